//! What the seats' own signatures say of the match, without any game.

use std::collections::BTreeMap;

use super::attendance::{Attendance, Participation};
use super::report::{Finding, Verdict};
use crate::Tick;
use crate::format::{Checkpoint, Header, Line, OccupantId};

pub(super) struct Agreement {
    pub(super) attendance: Attendance,
    /// Each occupant's last checkpoint.
    last: BTreeMap<OccupantId, Checkpoint>,
    /// The first tick at which two seats signed different states, or only one of them an ending.
    differs_from: Option<Tick>,
    /// The last tick for which every seat that was still there signed the same.
    common: Tick,
    /// The tick and the result of the server's ending.
    server_ending: Option<(Tick, String)>,
    /// Whether a seat has sealed, and so has chosen which checkpoints the replay holds.
    is_mesh: bool,
}

impl Agreement {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            attendance: Attendance::new(header.size, &header.starters, header.join_in_progress),
            last: BTreeMap::new(),
            differs_from: None,
            common: 0,
            server_ending: None,
            is_mesh: header.sealer.is_some(),
        }
    }

    /// Takes a line that the audit has admitted.
    pub(super) fn follow(&mut self, line: &Line) {
        self.attendance.follow(line);
        if let Line::Checkpoint(signed) = line {
            self.note(&signed.body);
        }
    }

    fn note(&mut self, new: &Checkpoint) {
        let Some(signer) = new.signer() else {
            self.server_ending = new.result.clone().map(|result| (new.tick, result));
            return;
        };
        let contradicts = |earlier: &&Checkpoint| match earlier.tick == new.tick {
            true => (earlier.state, &earlier.result) != (new.state, &new.result),
            false => earlier.result.is_some(),
        };
        let difference = self.last.values().filter(contradicts).map(|earlier| earlier.tick).min();
        self.differs_from = self.differs_from.or(difference);

        self.last.insert(signer, new.clone());
        let has_signed =
            |each: &Participation| each.left_at.is_some() || each.signed_ticks == new.tick;
        if self.differs_from.is_none() && self.attendance.iter().all(has_signed) {
            self.common = new.tick;
        }
    }

    fn ending_of(&self, occupant: OccupantId) -> Option<(Tick, &str)> {
        let last = self.last.get(&occupant)?;
        Some((last.tick, last.result.as_deref()?))
    }

    fn endings(&self) -> impl Iterator<Item = (Tick, &str)> {
        self.last.keys().filter_map(|&occupant| self.ending_of(occupant))
    }

    /// Whether every occupant signed an ending or its departure.
    pub(super) fn has_all_signed_off(&self) -> bool {
        self.attendance.iter().all(|each| each.signed)
    }

    /// The last tick up to which all seats that were there signed the same, if none ever differed.
    pub(super) fn unanimous_until(&self) -> Option<Tick> {
        self.differs_from.is_none().then_some(self.common)
    }

    /// The tick at which the server signed an ending, if it did.
    pub(super) fn server_ended_at(&self) -> Option<Tick> {
        self.server_ending.as_ref().map(|(tick, _)| *tick)
    }

    /// The result, if all who signed an ending signed the same, and no other seat played past it.
    pub(super) fn common_result(&self) -> Option<&str> {
        let (tick, result) = self.endings().next()?;
        let concurs = |each: &Participation| match self.ending_of(each.id()) {
            Some(ending) => ending == (tick, result),
            None => each.signed_ticks < tick,
        };
        let server_concurs =
            self.server_ending.as_ref().is_none_or(|its| (its.0, its.1.as_str()) == (tick, result));
        (server_concurs && self.attendance.iter().all(concurs)).then_some(result)
    }

    /// Why the seats' signatures do not confirm a result. `mistaken` are those whose checkpoints
    /// the game contradicts, if it was played again.
    pub(super) fn unconfirmed(&self, mistaken: Option<&[OccupantId]>) -> Finding {
        let name = |occupants: &[OccupantId]| self.attendance.name(occupants);
        let silent = self.occupants_where(|each| !each.signed);
        let silence = match self.is_mesh {
            true => format!(
                "The replay lacks the ending or departure of {} of its {} players.",
                silent.len(),
                self.attendance.iter().count()
            ),
            false => format!("There is no signed ending or departure from {}.", name(&silent)),
        };
        let finding = |tick, occupants: Vec<_>, message| {
            let finding =
                Finding { tick: Some(tick), ..Finding::new(Verdict::Unconfirmed, message) };
            self.attendance.pointing_at(occupants, finding)
        };
        let Some(tick) = self.differs_from else {
            // A newcomer has nothing to sign before it comes.
            let excused = |each: &Participation| self.common.min(each.joined_at.saturating_sub(1));
            let unsigned = self.attendance.iter().filter(|each| !each.signed);
            let signed = unsigned.map(|each| each.signed_ticks.max(excused(each)));
            let tick = signed.min().unwrap_or_default();
            let message = format!(
                "{silence} All seats signed up to tick {tick}. A lost connection looks like this, \
                 and so does a refusal to sign"
            );
            return match self.is_mesh {
                true => {
                    let doubt = "or a sealer that leaves out what another seat signed";
                    finding(tick, Vec::new(), format!("{message}, {doubt}. So nobody is named."))
                }
                false => finding(tick, silent, format!("{message}.")),
            };
        };

        let signers = self.occupants_where(|each| each.signed_ticks >= tick);
        let is_at_an_ending = self.endings().any(|end| end.0 == tick);
        let has_ended = |occupant: &OccupantId| self.ending_of(*occupant).is_some();
        if is_at_an_ending && silent.is_empty() && signers.iter().all(has_ended) {
            let message = format!(
                "The endings that {} signed differ. All seats signed the same up to tick {}. \
                 Only playing the game again can tell which is right.",
                name(&signers),
                self.common
            );
            return finding(self.common, signers, message);
        }
        let mut message =
            format!("The checkpoints of {} differ from tick {tick}. ", name(&signers));
        let (wrong, right): (Vec<_>, Vec<_>) =
            signers.iter().partition(|id| mistaken.is_none_or(|mistaken| mistaken.contains(id)));
        message += &match mistaken {
            None => "Only playing the game again can tell which is right.".to_owned(),
            Some(_) if right.is_empty() => {
                "Playing the game again confirms none of them, so it may not be deterministic."
                    .to_owned()
            }
            Some(_) => format!(
                "Playing the game again confirms {}, and contradicts {}.",
                name(&right),
                name(&wrong)
            ),
        };
        if !silent.is_empty() {
            message = format!("{message} {silence}");
        }
        finding(tick, wrong, message)
    }

    fn occupants_where(&self, holds: impl Fn(&Participation) -> bool) -> Vec<OccupantId> {
        self.attendance.iter().filter(|each| holds(each)).map(Participation::id).collect()
    }
}
