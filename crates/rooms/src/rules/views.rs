//! What players are told about a room.

use tickseal_sim::Seat;

use super::caller::CallerId;
use super::member::Member;
use super::room::Room;
use crate::protocol::{ErrorCode, Player, Refusal, RoomListing, RoomSettings, RoomState};

impl Room {
    pub(crate) fn state(&self) -> RoomState<'_> {
        let RoomSettings { size, public, ref metadata, ref rules } = self.settings;
        RoomState {
            code: &self.code,
            game: &self.game,
            version: &self.version,
            size,
            public,
            metadata,
            rules,
            host: self.host,
            players: self.members.iter().map(|(&seat, member)| player(seat, member)).collect(),
            round: &self.round,
        }
    }

    /// `None` unless the room is public and can be joined.
    pub(crate) fn listing(&self) -> Option<RoomListing<'_>> {
        (self.settings.public && self.is_open()).then_some(RoomListing {
            code: &self.code,
            version: &self.version,
            size: self.settings.size,
            players: self.members.len(),
            metadata: &self.settings.metadata,
        })
    }

    /// Why `caller`, who had a seat in the room as it was `before`, has none `after`.
    pub(crate) fn removal_reason(caller: CallerId, before: &Self, after: Option<&Self>) -> Refusal {
        let seat = before.seat_of(caller);
        match after {
            Some(room) if room.bans.iter().any(|ban| ban.caller.id == caller) => {
                ErrorCode::Kicked.because("the host removed this player")
            }
            Some(room) if seat.is_some_and(|seat| room.members.contains_key(&seat)) => {
                ErrorCode::Replaced.because("another connection has taken this seat")
            }
            // The other nodes took the caller's node for dead.
            _ => ErrorCode::Replaced
                .because("another connection has taken this seat, or it was not kept"),
        }
    }
}

fn player(seat: Seat, member: &Member) -> Player<'_> {
    Player {
        seat,
        name: &member.name,
        user: &member.caller.user,
        authenticated: member.caller.authenticated,
        key: member.key(),
        metadata: &member.metadata,
        ready: member.ready,
        connected: member.is_connected(),
    }
}
