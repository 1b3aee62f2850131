//! How a match ends, and its replay.

use tickseal_sim::replay::{Close, Line, Signed};
use tickseal_sim::{Fault, Seat};

use super::Session;
use crate::limits::{CLOSE_AFTER, SEALER_LOST_AFTER, SILENT_AFTER};
use crate::{MatchTime, Refusal};

/// How a match ended for one peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The sealer closed the replay, and this peer has all of it. If there is no
    /// [result](Session::result), the sealer left before the game was over.
    Closed,
    /// This peer asked to leave, and the sealer has its signed departure.
    Left,
    /// The sealer emptied this peer's seat, having heard nothing from it for too long.
    Dropped,
    /// The sealer stopped sealing, or never closed the replay.
    SealerLost,
    /// The sealer sealed a command that this peer never sent, or closed another replay than the
    /// one it had sent. This peer signs nothing more.
    Forged,
    /// The game trapped or broke its ABI.
    GameFailed(Fault),
}

impl Session {
    /// Starts to leave. It takes up to a second to have the seat emptied and to sign that, and
    /// without it the replay is `unconfirmed`. When the sealer leaves, the match ends for all.
    pub fn leave(&mut self) {
        self.wants_to_leave = true;
        if let Some(sealer) = &mut self.sealer {
            sealer.leave(self.seat);
        }
    }

    /// How the match ended, once it has. Go on passing packets for some seconds after that: the
    /// others may still lack something.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// The replay. After [`Outcome::Closed`] it is the same on every peer; otherwise it is as much
    /// as this peer has.
    pub fn replay(&self) -> String {
        let last =
            self.close.as_ref().map_or(self.timeline.confirmed().tick, |close| close.body.tick);
        let mut writer = self.attestations.write(&self.header, &self.log, last);
        if let Some(close) = &self.close {
            writer.push(&Line::Close(close.clone()));
        }
        writer.into_text()
    }

    pub(super) fn check_for_end(&mut self, now: MatchTime) {
        if self.sealer.is_some() {
            return self.close_when_signed(now);
        }
        let last = self.timeline.confirmed();
        let to_sealer = &self.links[self.header.body.sealer.index()];
        let has_departed = self.signed_off_at.is_some() && last.result.is_none();
        if self
            .close
            .as_ref()
            .is_some_and(|close| self.signed_off_at.is_some() || last.tick >= close.body.tick)
        {
            self.outcome = Some(Outcome::Closed);
        } else if has_departed && to_sealer.acknowledged >= self.signed.len() {
            self.outcome = Some(Outcome::Left);
        } else if now > self.signed_off_at.unwrap_or(self.last_progress) + SEALER_LOST_AFTER {
            self.outcome = Some(Outcome::SealerLost);
        }
    }

    fn close_when_signed(&mut self, now: MatchTime) {
        let (Some(since), Some(own)) = (self.signed_off_at, self.signed.last()) else { return };
        let is_awaited = |seat: Seat| {
            !self.attestations.has_signed_off(seat)
                && now < self.links[seat.index()].last_heard + SILENT_AFTER
        };
        // If the sealer left, there is no ending to wait for.
        let may_wait = own.body.result.is_some() && now < since + CLOSE_AFTER;
        if may_wait && Seat::all(self.links.len()).any(is_awaited) {
            return;
        }
        let tick = own.body.tick;
        let digest = self.attestations.write(&self.header, &self.log, tick).digest();
        self.close =
            Some(Signed::new(Close { digest, tick }, self.header.body.match_id, &self.key));
        self.outcome = Some(Outcome::Closed);
    }

    pub(super) fn receive_close(
        &mut self,
        from: Seat,
        close: Signed<Close>,
    ) -> Result<(), Refusal> {
        let header = &self.header.body;
        if from != header.sealer {
            return Err(Refusal::NotTheSealer);
        }
        if self.close.is_some() {
            return Ok(());
        }
        let Close { digest, tick } = close.body;
        if header.seat_signed(from, &close)
            && tick <= self.log.sealed()
            && digest == self.attestations.write(&self.header, &self.log, tick).digest()
        {
            self.close = Some(close);
            return Ok(());
        }
        self.outcome = Some(Outcome::Forged);
        Err(Refusal::BadSeal)
    }
}
