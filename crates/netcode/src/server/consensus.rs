//! How a `refereed` match of a script ends. The server cannot play it, so the seats' word counts.

use tickseal_sim::{Seat, Tick};

use super::Table;
use crate::MatchTime;
use crate::limits::{CLOSE_AFTER, SILENT_AFTER};

#[derive(Default)]
pub(super) struct Consensus {
    /// Since when half of the seats that are still there have signed an ending. Fewer must not be
    /// able to stop the others' match.
    half_ended_at: Option<MatchTime>,
}

impl Consensus {
    /// The tick to close at, once a seat has signed an ending and no other is worth waiting for.
    pub(super) fn last_tick(&mut self, table: &Table, now: MatchTime) -> Option<Tick> {
        let Table { ledger, links, .. } = table;
        let has_ended = |seat: &Seat| ledger.attestations.ending(Some(*seat)).is_some();
        let ended = ledger.seats().filter(has_ended).count();
        let may_yet_sign = |seat: &Seat| {
            !ledger.has_signed_off(Some(*seat)) && links[seat.index()].was_heard(SILENT_AFTER, now)
        };
        let awaited = ledger.seats().filter(may_yet_sign).count();
        if ended == 0 || ended < awaited {
            self.half_ended_at = None;
            return None;
        }
        if awaited > 0 && now < *self.half_ended_at.get_or_insert(now) + CLOSE_AFTER {
            return None;
        }
        // Every checkpoint stays in the replay, for whoever plays it again.
        ledger.seats().filter_map(|seat| Some(ledger.attestations.last(Some(seat))?.tick)).max()
    }
}
