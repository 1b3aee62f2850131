//! The seed of a secret match: the server commits to its share, and then takes the players'.

use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Occupant, Reveal, Secret, Share};

use super::booking::Booking;
use super::checks;
use super::room::Room;
use crate::protocol::{ErrorCode, Refusal};

impl Room {
    /// Gives a secret room the server's share for its next round, unless it has one. The rules
    /// have no random numbers, so this follows them, before the room is stored.
    pub(crate) fn commit(&mut self, draw: impl FnOnce() -> Reveal) {
        if self.settings.is_secret() && self.booking.as_ref().is_none_or(Booking::is_open) {
            self.server_share.get_or_insert_with(draw);
        }
    }

    /// All that anybody is told of the server's share.
    pub(super) fn commitment(&self) -> Option<Hash> {
        self.server_share.as_ref().map(Reveal::commitment)
    }

    /// Keeps a player's share for the next round. It may send another: while the server's is
    /// hidden, no share is better for it than any other.
    pub(super) fn add_share(&mut self, seat: Seat, share: Option<Share>) -> Result<(), Refusal> {
        let (Some(share), commitment) = (share, self.commitment()) else { return Ok(()) };
        checks::require(commitment.is_some(), || {
            "only a room whose state has a commitment takes a share".into()
        })?;
        let member = self.members.get_mut(&seat).ok_or_else(Refusal::not_in_room)?;
        let signer = member.key().zip(commitment);
        if !signer.is_some_and(|(key, commitment)| share.is_by(&key, commitment)) {
            let message =
                "a share needs this player's signature on it and on the room's commitment";
            return Err(ErrorCode::BadProof.because(message));
        }
        member.share = Some(share);
        Ok(())
    }

    /// Uses up all shares for a round of `starters`. The replay will reveal the server's, so none
    /// may count twice.
    pub(super) fn take_shares(&mut self, starters: &[Occupant]) -> Option<(Secret, Reveal)> {
        let reveal = self.server_share.take()?;
        let share_of = |starter: &Occupant| self.members.get(&starter.seat)?.share;
        let shares = starters.iter().map(share_of).collect();
        self.members.values_mut().for_each(|member| member.share = None);
        Some((Secret { commitment: reveal.commitment(), shares }, reveal))
    }
}
