//! Rooms as their operator sees them.

use serde::Serialize;
use tickseal_sim::replay::Mode;

use super::Rooms;
use super::room::Room;

/// How many rooms and players there are.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct RoomCounts {
    /// Rooms that have yet to start a round.
    pub waiting: usize,
    /// Rooms in a round, or after one.
    pub started: usize,
    /// Connected players in all of them.
    pub players: usize,
}

/// One room.
#[derive(Debug, Serialize)]
pub struct RoomSummary {
    code: String,
    game: String,
    mode: Option<Mode>,
    size: usize,
    started: bool,
    /// The names of those who are connected.
    players: Vec<String>,
}

impl Rooms {
    /// The counts as they stand.
    pub fn counts(&self) -> RoomCounts {
        let mut counts = RoomCounts::default();
        for room in self.lobby.lock().rooms() {
            *if room.has_started() { &mut counts.started } else { &mut counts.waiting } += 1;
            counts.players += connected(room).count();
        }
        counts
    }

    /// The `limit` rooms with the most players.
    pub fn busiest(&self, limit: usize) -> Vec<RoomSummary> {
        let lobby = self.lobby.lock();
        let mut rooms: Vec<_> = lobby.rooms().map(|room| (connected(room).count(), room)).collect();
        rooms.sort_unstable_by_key(|&(players, room)| (std::cmp::Reverse(players), &room.code));
        let summary = |(_, room): (usize, &Room)| RoomSummary {
            code: room.code.clone(),
            game: room.game.clone(),
            mode: room.settings.rules.as_ref().map(|rules| rules.mode),
            size: room.settings.size,
            started: room.has_started(),
            players: connected(room).map(str::to_owned).collect(),
        };
        rooms.into_iter().take(limit).map(summary).collect()
    }

    /// Refuses new rooms and new matches from now on. Players can still return to their seats.
    pub fn drain(&self) {
        self.lobby.lock().is_draining = true;
        self.live.drain();
    }
}

fn connected(room: &Room) -> impl Iterator<Item = &str> {
    room.members.values().filter(|member| member.is_connected()).map(|member| &*member.name)
}
