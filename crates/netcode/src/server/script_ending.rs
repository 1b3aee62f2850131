//! How a `refereed` match of a script ends if the server has no bundle of it, or the bundle fails.
//! The server cannot then tell whether a seat that signs an ending is early. It therefore seals on
//! for as long as another seat plays.

use tickseal_sim::Tick;
use tickseal_sim::format::Occupant;

use super::MatchState;
use crate::MatchTime;
use crate::limits::{PLAY_ON_FOR, SILENT_AFTER};
use crate::time::Schedule;

/// The tick to close at, once a seat has signed an ending and no other is worth waiting for.
pub(super) fn last_tick(
    state: &MatchState,
    first_ending_at: MatchTime,
    now: MatchTime,
) -> Option<Tick> {
    let MatchState { ledger, links, .. } = state;
    let (log, schedule) = (&ledger.log, Schedule::new(&ledger.header().rules));
    let first_ending = ledger.endings().map(|ending| ending.tick).min()?;
    let signed_ticks = |occupant: &Occupant| {
        ledger.attestations.last(Some(occupant.id)).map_or(0, |last| last.tick)
    };
    let is_playing = |occupant: &Occupant| {
        let (link, joined_at) = (&links[occupant.seat.index()], log.joined_at(occupant.id));
        let has_played_on = signed_ticks(occupant) >= first_ending;
        match joined_at.filter(|&tick| tick > first_ending) {
            // A seat whose game went on past that ending has as long to reconnect as in any match.
            _ if has_played_on && !log.has_left(occupant.id, log.sealed()) => true,
            // If that ending is the true one, a player who came after it will never sign.
            Some(tick) if !has_played_on => now < schedule.time_of(tick) + SILENT_AFTER,
            _ => link.occupant() == Some(occupant.id) && link.was_heard(SILENT_AFTER, now),
        }
    };
    if now < first_ending_at + PLAY_ON_FOR && ledger.unsigned(Tick::MAX).any(is_playing) {
        return None;
    }
    // Every checkpoint stays in the replay, for whoever plays it again.
    log.roster().seated().map(signed_ticks).max()
}
