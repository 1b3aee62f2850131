//! How a `refereed` match of a script ends if the server has no bundle of it, or the bundle fails.
//! The server cannot then tell whether a seat that signs an ending is early. It therefore seals on
//! for as long as another seat plays.

use tickseal_sim::{Seat, Tick};

use super::MatchState;
use crate::MatchTime;
use crate::limits::{PLAY_ON_FOR, SILENT_AFTER};

/// The tick to close at, once a seat has signed an ending and no other is worth waiting for.
pub(super) fn last_tick(
    state: &MatchState,
    first_ending_at: MatchTime,
    now: MatchTime,
) -> Option<Tick> {
    let MatchState { ledger, links, .. } = state;
    let endings = ledger.seats().filter_map(|seat| ledger.attestations.ending(Some(seat)));
    let first_ending = endings.map(|ending| ending.tick).min()?;
    let signed_ticks = |seat| ledger.attestations.last(Some(seat)).map_or(0, |last| last.tick);
    let is_playing = |seat: Seat| {
        // A seat whose game went on past that ending has as long to reconnect as in any match.
        let may_return =
            signed_ticks(seat) >= first_ending && !ledger.log.has_left(seat, ledger.log.sealed());
        !ledger.has_signed_off(Some(seat))
            && (may_return || links[seat.index()].was_heard(SILENT_AFTER, now))
    };
    if now < first_ending_at + PLAY_ON_FOR && ledger.seats().any(is_playing) {
        return None;
    }
    // Every checkpoint stays in the replay, for whoever plays it again.
    ledger.seats().map(signed_ticks).max()
}
