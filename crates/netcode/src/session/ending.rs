//! How a match ends for a session.

use tickseal_sim::Seat;

use super::Session;
use crate::attestations::place;
use crate::limits::{
    CLOSE_AFTER, CLOSE_ALONE_AFTER, GIVE_UP_AFTER, LEAVE_WITHIN, QUIET_AFTER, SILENT_AFTER,
};
use crate::wire::Flag;
use crate::{MatchTime, Outcome};

impl Session {
    pub(super) fn check_for_end(&mut self, now: MatchTime) {
        // The game may have run on to its end in the update in which this seat signed its departure.
        let has_departed = self.signed_off_at.is_some()
            && self.ledger.attestations.ending(Some(self.seat)).is_none();
        if self.is_sealing() && !has_departed {
            self.close_when_signed(now);
        }
        let is_played =
            |last| self.signed_off_at.is_some() || self.timeline.confirmed().tick >= last;
        let is_departure_taken = || {
            let (own, sealer) = (place(Some(self.seat)), self.link(self.authority.sealer()));
            self.is_sealing()
                || sealer.status.attested.get(own) >= self.ledger.attestations.counts().get(own)
        };
        let is_cut_off = self.is_mesh()
            && !self.is_sealing()
            && self.link(None).status.has(Flag::HasClose)
            && !self.ledger.log.cursor().reaches(self.link(None).status.cursor)
            && now > self.last_led.max(self.awake_at) + 3 * QUIET_AFTER;
        self.outcome = if self.ledger.closed_at().is_some_and(is_played) {
            Some(Outcome::Closed)
        } else if has_departed && is_departure_taken()
            || self.leaving_since.is_some_and(|since| now > since + LEAVE_WITHIN)
        {
            Some(Outcome::Left)
        } else if is_cut_off && self.ledger.closed_at().is_none() {
            Some(Outcome::Over)
        } else if !self.is_sealing() && now > self.last_progress + GIVE_UP_AFTER {
            Some(Outcome::SealerLost)
        } else {
            None
        };
    }

    /// A replay that some seat has not signed may be one of two, if that seat is playing on under
    /// another sealer. So the server is told first, and grants no term for any other chain after.
    fn close_when_signed(&mut self, now: MatchTime) {
        let Some(since) = self.signed_off_at else { return };
        let unsigned: Vec<_> =
            self.other_seats().filter(|&seat| !self.ledger.has_signed_off(Some(seat))).collect();
        let may_yet_sign = |&seat: &Seat| {
            let heard = self.link(Some(seat)).last_heard.max(self.awake_at);
            now < heard + SILENT_AFTER && now < since + CLOSE_AFTER && self.leaving_since.is_none()
        };
        self.wants_to_close |= !unsigned.iter().any(may_yet_sign);
        let server = &self.link(None).status;
        let is_noted = server.has(Flag::HasClose) && server.term == self.authority.number();
        let may_close = unsigned.is_empty() || is_noted || now >= since + CLOSE_ALONE_AFTER;
        if self.wants_to_close && may_close {
            self.ledger.close(self.timeline.confirmed().tick, &self.key);
        }
    }
}
