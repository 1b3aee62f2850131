//! The checkpoints that the seats of a `mesh` match lodge with the server as they play.
//!
//! The sealer chooses what a replay holds, and may upload none. These do not pass through it. The
//! server has no log to hold them against, so they show what each seat said, and not who was right.

use std::collections::{BTreeMap, VecDeque};

use tickseal_sim::abi::MAX_RESULT_BYTES;
use tickseal_sim::format::{Checkpoint, FORMAT_2, Header, Occupant, OccupantId, Roster, Signed};
use tickseal_sim::{Seat, Tick};

use crate::budget::Budget;
use crate::limits::{LODGE_BUDGET, LODGER_SILENT_AFTER, MAX_LODGED};
use crate::time::Schedule;
use crate::{MatchTime, Refusal};

/// What the server has from one player of a `mesh` match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lodged {
    /// Who it is.
    pub occupant: Occupant,
    /// What the server last saw of it.
    pub status: LodgedStatus,
    /// The tick at which this server last heard from it, if it has.
    pub heard_at: Option<Tick>,
    /// Its latest checkpoint.
    pub latest: Option<Signed<Checkpoint>>,
    /// Its checkpoint for the last tick at which all who were playing lodged the same.
    pub agreed: Option<Signed<Checkpoint>>,
}

/// What the server last saw of a player. As a `&str`, it is the name in the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum LodgedStatus {
    /// It is still heard.
    Playing,
    /// It has lodged an ending.
    Ended,
    /// It has said that it leaves.
    Left,
    /// It has done neither, and is no longer heard.
    Silent,
}

struct Entry {
    seat: Seat,
    heard_at: Option<MatchTime>,
    is_leaving: bool,
    /// Oldest first. Only the last may have a result.
    recent: VecDeque<Signed<Checkpoint>>,
    agreed: Option<Signed<Checkpoint>>,
}

pub(super) struct Lodging {
    schedule: Schedule,
    /// Nobody counts as silent before this.
    since: MatchTime,
    entries: BTreeMap<OccupantId, Entry>,
    /// By seat.
    budgets: Vec<Budget>,
}

impl Entry {
    fn new(seat: Seat) -> Self {
        Self { seat, heard_at: None, is_leaving: false, recent: VecDeque::new(), agreed: None }
    }

    /// Its checkpoint that says the same as `other`.
    fn matching(&self, other: &Checkpoint) -> Option<&Signed<Checkpoint>> {
        self.recent.iter().find(|Signed { body, .. }| {
            (body.tick, body.chain, body.state, &body.result)
                == (other.tick, other.chain, other.state, &other.result)
        })
    }
}

/// A new term may have taken ticks back.
fn order(signed: &Signed<Checkpoint>) -> (u32, Tick) {
    (signed.body.term, signed.body.tick)
}

impl Lodging {
    /// `None` in format 1, whose pages lodge nothing.
    pub(super) fn new(header: &Header, now: MatchTime) -> Option<Self> {
        let starters = header.starters.iter().map(|starter| (starter.id, Entry::new(starter.seat)));
        (header.format >= FORMAT_2).then(|| Self {
            schedule: Schedule::new(&header.rules),
            since: now.max(MatchTime::default()),
            entries: starters.collect(),
            budgets: (0..header.size).map(|_| Budget::per_second(LODGE_BUDGET)).collect(),
        })
    }

    /// Takes note of a packet from the occupant of `seat`, and of the checkpoint in it.
    pub(super) fn hear(
        &mut self,
        (seat, id): (Seat, OccupantId),
        is_leaving: bool,
        checkpoint: Option<Signed<Checkpoint>>,
        roster: &Roster,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let entry = self.entries.entry(id).or_insert_with(|| Entry::new(seat));
        (entry.heard_at, entry.is_leaving) = (Some(now), is_leaving);
        // A reloaded page signs the old ticks again.
        let is_new = |new: &_| entry.recent.back().is_none_or(|last| order(last) < order(new));
        let Some(signed) = checkpoint.filter(is_new) else { return Ok(()) };
        let Checkpoint { tick, ref result, .. } = signed.body;
        if self.schedule.is_too_early(tick, now) {
            return Err(Refusal::TooEarly);
        }
        self.budgets[seat.index()].spend(1, now)?;
        if signed.body.signer() != Some(id)
            || result.as_ref().is_some_and(|result| result.len() > MAX_RESULT_BYTES)
            || !roster.is_genuine(&signed)
        {
            return Err(Refusal::BadCheckpoint);
        }
        entry.recent.pop_back_if(|last| last.body.result.is_some());
        entry.recent.push_back(signed.clone());
        entry.recent.drain(..entry.recent.len().saturating_sub(MAX_LODGED));
        self.look_for_agreement(&signed.body);
        Ok(())
    }

    fn look_for_agreement(&mut self, new: &Checkpoint) {
        let is_excused = |id: OccupantId, entry: &Entry| {
            let tick = |signed: &Signed<Checkpoint>| signed.body.tick;
            let (first, last) = (entry.recent.front().map(tick), entry.recent.back().map(tick));
            let has_yet_to_come = id != entry.seat.into()
                && entry.agreed.is_none()
                && first.is_none_or(|first| first > new.tick);
            let is_replaced = self.entries.range(id..).skip(1).any(|it| it.1.seat == entry.seat);
            has_yet_to_come || (entry.is_leaving || is_replaced) && last < Some(new.tick)
        };
        if self.entries.iter().all(|(&id, it)| it.matching(new).is_some() || is_excused(id, it)) {
            for entry in self.entries.values_mut() {
                let own = entry.matching(new).cloned();
                entry.agreed = entry.agreed.take().into_iter().chain(own).max_by_key(order);
            }
        }
    }

    /// By rising id.
    pub(super) fn list(&self, roster: &Roster, now: MatchTime) -> Vec<Lodged> {
        let lodged = |(&id, entry): (&OccupantId, &Entry)| {
            let latest = entry.recent.back().cloned();
            let heard_at = entry.heard_at.map_or(self.since, |time| time.max(self.since));
            let status = match &latest {
                Some(latest) if latest.body.result.is_some() => LodgedStatus::Ended,
                _ if entry.is_leaving => LodgedStatus::Left,
                _ if now >= heard_at + LODGER_SILENT_AFTER => LodgedStatus::Silent,
                _ => LodgedStatus::Playing,
            };
            Some(Lodged {
                occupant: roster.get(id)?.clone(),
                status,
                heard_at: entry.heard_at.map(|time| self.schedule.tick_at(time)),
                latest,
                agreed: entry.agreed.clone(),
            })
        };
        self.entries.iter().filter_map(lodged).collect()
    }
}
