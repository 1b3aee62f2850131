//! How a player who was not there at the start gets its seat.
//!
//! A newcomer first follows the log, as a reloaded page does. Once its game is up to date and its
//! commands are on their way, it asks the sealer for its seat. So nobody waits for it, and it misses
//! no tick of its own. Whether it has a seat is always read from the log, since a rewind can take
//! that back.

use super::Session;
use crate::limits::JOIN_WITHIN;
use crate::{MatchTime, Outcome};

pub(super) struct Joining {
    /// Whether a sealer may have taken a request, so that this page cannot just go.
    has_asked: bool,
    /// When this page last had a seat, or got on with catching up.
    waiting_since: MatchTime,
    /// When it was last up to date. The seals that came until then were no catching up.
    up_to_date_at: MatchTime,
}

impl Joining {
    pub(super) fn new(now: MatchTime) -> Self {
        Self { has_asked: false, waiting_since: now, up_to_date_at: MatchTime::NEVER }
    }
}

impl Session {
    /// Whether the log has given this player its seat, which it may have left since.
    pub(super) fn is_seated(&self) -> bool {
        self.ledger.log.joined_at(self.own.id).is_some()
    }

    /// Whether the seat is still this player's, and the game did not end before it came. Only then
    /// does the replay hold the key that its hand-over or its close is checked with.
    pub(super) fn is_in_the_game(&self) -> bool {
        let log = &self.ledger.log;
        log.occupant_in(self.own.seat) == Some(self.own.id)
            && log.was_seated_by(self.own.id, self.timeline.confirmed().tick)
    }

    /// Whether a packet to the sealer asks for the seat. A player who leaves after it has asked goes
    /// on asking: it must be seated to sign its departure.
    pub(super) fn asks_for_seat(&mut self, now: MatchTime) -> bool {
        let asks = !self.is_seated()
            && self.phase.is_playing()
            && self.timeline.confirmed().result.is_none()
            && (self.leaving_since.is_none() || self.joining.has_asked)
            && !(self.recovery.is_under_way() || self.is_catching_up(now))
            && self.commands.began_by(self.ledger.log.sealed() + 1);
        self.joining.has_asked |= asks;
        asks
    }

    /// How the match ends for a newcomer that stops waiting for its seat.
    pub(super) fn check_joining(&mut self, now: MatchTime) -> Option<Outcome> {
        if self.is_seated() {
            self.joining.waiting_since = now;
            return None;
        }
        let progress = if self.has_ticks_to_play() { now } else { self.last_progress };
        if self.is_up_to_date(now) {
            self.joining.up_to_date_at = now;
        } else if progress > self.joining.up_to_date_at {
            self.joining.waiting_since = self.joining.waiting_since.max(progress);
        }
        let may_be_seated = self.joining.has_asked || self.recovery.is_under_way();
        if self.leaving_since.is_some() && !may_be_seated {
            return Some(Outcome::Left);
        }
        let is_superseded = self.ledger.log.occupant_in(self.own.seat) > Some(self.own.id);
        let is_overdue = now > self.joining.waiting_since.max(self.awake_at) + JOIN_WITHIN;
        (is_superseded || is_overdue).then_some(Outcome::NotSeated)
    }
}
