//! How a match ends for a session.

use tickseal_sim::format::Occupant;

use super::Session;
use super::phase::Phase;
use crate::attestations::{count_at, signer_index};
use crate::limits::{
    CLOSE_AFTER, CLOSE_ALONE_AFTER, GIVE_UP_AFTER, LEAVE_WITHIN, QUIET_AFTER, SILENT_AFTER,
};
use crate::wire::Flag;
use crate::{MatchTime, Outcome};

impl Session {
    pub(super) fn check_for_end(&mut self, now: MatchTime) {
        let (is_sealing, has_signed_off) = (self.succession.is_sealing(), !self.phase.is_playing());
        // The game may have run on to its end in the update in which this seat signed its departure.
        let has_departed =
            has_signed_off && self.ledger.attestations.ending(Some(self.own.id)).is_none();
        if is_sealing && !has_departed {
            self.close_when_signed(now);
        }
        let unseated = self.check_joining(now);
        let is_played = |last| has_signed_off || self.timeline.confirmed().tick >= last;
        let is_departure_taken = || {
            let (own, sealer) = (signer_index(Some(self.own.id)), self.link(self.sealer()));
            let signed = count_at(&self.ledger.attestations.counts(), own);
            is_sealing || count_at(&sealer.status.attested, own) >= signed
        };
        let is_cut_off = self.is_mesh()
            && !is_sealing
            && self.link(None).status.has(Flag::HasClose)
            && !self.ledger.log.cursor().reaches(self.link(None).status.cursor)
            && now > self.succession.sealer_heard_at().max(self.awake_at) + 3 * QUIET_AFTER;
        self.phase = Phase::Ended(if self.ledger.closed_at().is_some_and(is_played) {
            Outcome::Closed
        } else if has_departed && is_departure_taken()
            || self.leaving_since.is_some_and(|since| now > since + LEAVE_WITHIN)
        {
            Outcome::Left
        } else if is_cut_off && self.ledger.closed_at().is_none() {
            Outcome::Over
        } else if !is_sealing && now > self.last_progress + GIVE_UP_AFTER {
            Outcome::SealerLost
        } else if let Some(outcome) = unseated {
            outcome
        } else {
            return;
        });
    }

    /// Closes the replay once every seat has signed off, or is not worth waiting for.
    ///
    /// A seat that has not signed may be playing on under another sealer, which would give the
    /// match two replays. So the sealer tells the server first, which then grants no term for
    /// another chain.
    fn close_when_signed(&mut self, now: MatchTime) {
        let Some(since) = self.phase.signed_off_since() else { return };
        let last = self.timeline.confirmed().tick;
        let unsigned: Vec<_> = self.ledger.unsigned(last).collect();
        let may_yet_sign = |occupant: &&Occupant| {
            let link = self.link(Some(occupant.seat));
            let is_replaced = link.occupant() > Some(occupant.id) || occupant.seat == self.own.seat;
            now < link.last_heard.max(self.awake_at) + SILENT_AFTER
                && now < since + CLOSE_AFTER
                && self.leaving_since.is_none()
                && !is_replaced
        };
        if !unsigned.iter().any(may_yet_sign) {
            self.succession.start_closing();
        }
        let server = &self.link(None).status;
        let is_acknowledged = server.has(Flag::HasClose) && server.term == self.term();
        let may_close = unsigned.is_empty() || is_acknowledged || now >= since + CLOSE_ALONE_AFTER;
        if self.succession.is_closing() && may_close {
            self.ledger.close(last, &self.key);
        }
    }
}
