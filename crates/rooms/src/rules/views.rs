//! What players are told about a room.

use tickseal_sim::Seat;

use super::caller::CallerId;
use super::member::Member;
use super::room::Room;
use crate::protocol::{Player, RoomListing, RoomState};

impl Room {
    pub(crate) fn state(&self) -> RoomState<'_> {
        let (settings, results) = (&self.settings, &self.results.known);
        RoomState {
            code: &self.code,
            game: &self.game,
            version: &self.version,
            size: settings.size,
            public: settings.public,
            metadata: &settings.metadata,
            rules: &settings.rules,
            host: self.host,
            players: self.members.iter().map(|(&seat, member)| self.player(seat, member)).collect(),
            round: &self.round,
            last_round: (self.round.is_none() && self.rounds > 0).then_some(self.rounds),
            min_size: settings.min_size,
            join_in_progress: settings.join_in_progress,
            countdown_ms: settings.countdown_ms,
            start_after_ms: settings.start_after_ms,
            allow_watchers: settings.allow_watchers.or(self.booking.as_ref().map(|_| false)),
            watch_delay_ms: settings.watch_delay_ms,
            commitment: self.commitment(),
            results: (!results.is_empty()).then_some(results),
        }
    }

    /// `None` unless the room is public, and can be joined or, if `live`, its match be watched.
    pub(crate) fn listing(&self, live: bool) -> Option<RoomListing<'_>> {
        let watchable = self.running_match().filter(|header| header.watch_delay_ms.is_some());
        let is_played = self.connected().next().is_some();
        let is_listed = if live { watchable.is_some() && is_played } else { self.is_open() };
        (self.settings.public && is_listed).then_some(RoomListing {
            code: &self.code,
            version: &self.version,
            size: self.settings.size,
            players: self.members.len(),
            metadata: &self.settings.metadata,
            match_id: watchable.map(|header| header.match_id),
        })
    }

    pub(crate) fn has_kicked(&self, caller: CallerId) -> bool {
        self.bans.iter().any(|ban| ban.caller.id == caller)
    }

    fn player<'a>(&self, seat: Seat, member: &'a Member) -> Player<'a> {
        Player {
            seat,
            name: &member.name,
            user: &member.caller.user,
            authenticated: member.caller.authenticated,
            key: member.key(),
            metadata: &member.metadata,
            ready: member.ready,
            connected: member.is_connected(),
            occupant: self.admission(seat).map(|admission| admission.body.id),
            tally: member.tally,
        }
    }
}
