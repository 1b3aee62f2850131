//! The half of verifying that plays the game again.

use super::attendance::Attendance;
use super::report::{Finding, Verdict};
use crate::format::{Checkpoint, Claim, Entry, Input, Line, NO_METADATA, OccupantId, Seal, Start};
use crate::{Engine, Fault, Hex, Tick};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mismatch {
    /// A state or a result is not the game's.
    WrongState,
    /// There is a seal after the game was over.
    ExtraSeal,
}

/// The first place where the replay and the game disagree.
struct Divergence {
    tick: Tick,
    lines: [u64; 2],
    signers: Vec<Option<OccupantId>>,
    what: Mismatch,
}

pub(super) struct Rerun {
    engine: Result<Box<dyn Engine>, Fault>,
    sealer: Option<OccupantId>,
    /// What the game gets with the next seal.
    entries: Vec<Entry>,
    is_signed: bool,
    allows_extra_seals: bool,
    /// Whether the game was started with anything that a player picked in the lobby.
    has_metadata: bool,
    /// The last tick that was played.
    tick: Tick,
    /// What the game got in that tick, for the report if it fails.
    last_inputs: Vec<Input>,
    last_entries: Vec<Entry>,
    /// The hash at that tick, once somebody has asked.
    state: Option<Hex<8>>,
    result: Option<String>,
    compared: u64,
    confirmed: u64,
    /// The last tick at which a checkpoint was confirmed.
    confirmed_at: Option<Tick>,
    divergence: Option<Divergence>,
    /// Those who signed anything that the game contradicts.
    mistaken: Vec<OccupantId>,
}

impl Rerun {
    pub(super) fn new(sealer: Option<OccupantId>, engine: Result<Box<dyn Engine>, Fault>) -> Self {
        Self {
            engine,
            sealer,
            entries: Vec::new(),
            is_signed: true,
            allows_extra_seals: false,
            has_metadata: false,
            tick: 0,
            last_inputs: Vec::new(),
            last_entries: Vec::new(),
            state: None,
            result: None,
            compared: 0,
            confirmed: 0,
            confirmed_at: None,
            divergence: None,
            mistaken: Vec::new(),
        }
    }

    /// For a plain log, whose findings name no seat, since nobody has signed it.
    pub(super) fn of_plain_log(self) -> Self {
        Self { is_signed: false, ..self }
    }

    /// For a sealer that may lack the game, and then seals on while any seat plays. The fault is
    /// with the seat that signs a tick after the end.
    pub(super) fn allowing_extra_seals(self) -> Self {
        Self { allows_extra_seals: true, ..self }
    }

    /// Comes before the first seal or checkpoint.
    pub(super) fn start(&mut self, start: Result<Start<'_>, Fault>) {
        let Ok(engine) = &mut self.engine else { return };
        self.has_metadata = (start.iter().flat_map(|start| start.starters))
            .any(|starter| starter.metadata != NO_METADATA);
        if let Err(fault) = start.and_then(|start| engine.init_with(&start)) {
            self.engine = Err(fault);
        }
    }

    pub(super) fn follow(&mut self, line: &Line, number: u64) {
        let followed = match line {
            Line::Seal(seal) => self.play(seal, number),
            Line::Checkpoint(signed) => {
                let Checkpoint { tick, state, ref result, .. } = signed.body;
                let claim = Claim { result: result.clone(), state, tick };
                self.compare(&claim, signed.body.signer(), number)
            }
            Line::Claim(claim) => self.compare(claim, None, number),
            Line::Term(term) => {
                self.sealer = Some(term.body.sealer_id());
                // Seals are not signed, so an extra seal is blamed on the sealer that closes the
                // replay.
                if let Some(first) = &mut self.divergence
                    && first.what == Mismatch::ExtraSeal
                {
                    first.signers = vec![self.sealer];
                }
                Ok(())
            }
            Line::Admission(admission) => {
                self.entries.push(Entry::Admission(admission.clone()));
                Ok(())
            }
            Line::Action(action) => {
                self.entries.push(Entry::Action(action.clone()));
                Ok(())
            }
            Line::Header(_) | Line::Reveal(_) | Line::Inputs(_) | Line::Log(_) | Line::Close(_) => {
                Ok(())
            }
        };
        if let Err(fault) = followed {
            self.engine = Err(fault);
        }
    }

    fn play(&mut self, seal: &Seal, line: u64) -> Result<(), Fault> {
        let entries = std::mem::take(&mut self.entries);
        let Ok(engine) = &mut self.engine else { return Ok(()) };
        if self.result.is_some() {
            if !self.allows_extra_seals {
                self.diverge(seal.tick, line, self.sealer, Mismatch::ExtraSeal);
            }
            return Ok(());
        }
        let (commands, presence): (Vec<_>, Vec<_>) =
            seal.inputs.iter().map(|input| (input.command(), input.presence())).unzip();
        (self.tick, self.state) = (seal.tick, None);
        self.last_inputs.clone_from(&seal.inputs);
        self.last_entries = entries;
        engine.step_with(&commands, &presence, &self.last_entries)?;
        self.result = engine.result()?;
        Ok(())
    }

    fn compare(
        &mut self,
        claim: &Claim,
        signer: Option<OccupantId>,
        line: u64,
    ) -> Result<(), Fault> {
        let Ok(engine) = &mut self.engine else { return Ok(()) };
        if self.state.is_none() {
            self.state = Some(Hex(engine.hash()?.to_be_bytes()));
        }
        self.compared += 1;
        if (claim.tick, Some(claim.state), &claim.result) != (self.tick, self.state, &self.result) {
            self.mistaken.extend(signer.filter(|id| !self.mistaken.contains(id)));
            self.diverge(claim.tick, line, signer, Mismatch::WrongState);
        } else {
            self.confirmed += 1;
            if self.divergence.as_ref().is_none_or(|first| first.tick == claim.tick) {
                self.confirmed_at = Some(claim.tick);
            }
        }
        Ok(())
    }

    fn diverge(&mut self, tick: Tick, line: u64, signer: Option<OccupantId>, what: Mismatch) {
        let first = Divergence { tick, lines: [line; 2], signers: Vec::new(), what };
        let first = self.divergence.get_or_insert(first);
        if (first.tick, first.what) == (tick, what) {
            first.lines[1] = line;
            first.signers.extend(self.is_signed.then_some(signer));
        }
    }

    pub(super) fn mistaken(&self) -> &[OccupantId] {
        &self.mistaken
    }

    pub(super) fn is_over(&self) -> bool {
        self.result.is_some()
    }

    pub(super) fn fault(&self) -> Option<Finding> {
        // The text may be a stranger's module's, so it is quoted.
        let Fault(why) = self.engine.as_ref().err()?;
        let message = match self.tick {
            0 if self.has_metadata => format!("The game could not be started: {why:?}."),
            0 => format!("The game could not be started: {why:?}. No player is to blame."),
            tick => format!(
                "The game failed at tick {tick}: {why:?}. A command may have caused it, or something \
                 else that a player sent, in this tick or before. The replay cannot show whether \
                 that is so, or whose it was."
            ),
        };
        let actions = self.last_entries.iter().filter_map(|entry| match entry {
            Entry::Action(action) => Some(action.clone()),
            _ => None,
        });
        Some(Finding {
            tick: Some(self.tick),
            commands: self.last_inputs.clone(),
            actions: actions.collect(),
            ..Finding::new(Verdict::Inconclusive, message)
        })
    }

    /// `unanimous_until` is for a script, whose pages may have run other code than the verifier:
    /// the last tick up to which all seats signed the same.
    pub(super) fn divergence(
        &self,
        unanimous_until: Option<Tick>,
        attendance: &Attendance,
    ) -> Option<Finding> {
        let Divergence { tick, lines, signers, what } = self.divergence.as_ref()?;
        let who = attendance.name_signers(signers);
        let what = match (what, self.is_signed) {
            (Mismatch::WrongState, true) => {
                let is_unanimous = unanimous_until.is_some_and(|until| until >= *tick);
                let doubt = match signers[..] {
                    // One seat's word casts no doubt on the game.
                    [Some(_)] => "",
                    [Some(_), ..] if is_unanimous => {
                        " Every seat agrees, and only the verifier's run differs, so the builds \
                         probably differ: check that the pages and the bundle were made from the \
                         same source, and raise the game's version with every change."
                    }
                    _ if self.confirmed_at == Some(*tick) => "",
                    _ => {
                        " Nobody signed what they do lead to, so the game itself may not be \
                         deterministic."
                    }
                };
                format!("{who} signed a state or result that the commands do not lead to.{doubt}")
            }
            (Mismatch::WrongState, false) => {
                "the log claims a state or result that the commands do not lead to.".to_owned()
            }
            (Mismatch::ExtraSeal, true) => {
                format!("{who} closed the replay with a tick after the game was over.")
            }
            (Mismatch::ExtraSeal, false) => "the log goes on after the game was over.".to_owned(),
        };
        let finding = Finding {
            lines: Some(*lines),
            tick: Some(*tick),
            ..Finding::new(Verdict::Diverged, format!("At tick {tick}, {what}"))
        };
        Some(attendance.pointing_at(signers.iter().flatten().copied(), finding))
    }

    /// What has been found to hold.
    pub(super) fn summary(&self) -> Option<String> {
        let Self { tick, compared, confirmed, .. } = self;
        let noun = if self.is_signed { "Checkpoints" } else { "Claims" };
        (*tick > 0).then(|| {
            format!("The game was played again up to tick {tick}. {noun} that it confirms: {confirmed} of {compared}.")
        })
    }

    pub(super) fn into_result(self) -> Option<String> {
        self.result
    }
}
