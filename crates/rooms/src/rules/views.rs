//! What players are told about a room.

use tickseal_sim::Seat;

use super::caller::CallerId;
use super::member::Member;
use super::room::Room;
use crate::protocol::{Player, RoomListing, RoomSettings, RoomState};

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

    pub(crate) fn has_kicked(&self, caller: CallerId) -> bool {
        self.bans.iter().any(|ban| ban.caller.id == caller)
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
