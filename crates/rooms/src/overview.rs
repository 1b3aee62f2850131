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
    /// In a cluster, a room counts on the node of its first connected player.
    fn survey<T>(&self, look: impl FnOnce(&mut dyn Iterator<Item = &Room>) -> T) -> T {
        match &self.shared {
            Some(shared) => look(&mut shared.guests.lock().rooms()),
            None => look(&mut self.lobby.lock().rooms()),
        }
    }

    /// The counts as they stand.
    pub fn counts(&self) -> RoomCounts {
        let mut counts = RoomCounts::default();
        self.survey(|rooms| {
            for room in rooms {
                *if room.has_started() { &mut counts.started } else { &mut counts.waiting } += 1;
                counts.players += connected(room).count();
            }
        });
        counts
    }

    /// The `limit` rooms with the most players.
    pub fn busiest(&self, limit: usize) -> Vec<RoomSummary> {
        let summary = |(_, room): (usize, &Room)| RoomSummary {
            code: room.code.clone(),
            game: room.game.clone(),
            mode: room.settings.rules.as_ref().map(|rules| rules.mode),
            size: room.settings.size,
            started: room.has_started(),
            players: connected(room).map(str::to_owned).collect(),
        };
        self.survey(|rooms| {
            let mut rooms: Vec<_> = rooms.map(|room| (connected(room).count(), room)).collect();
            rooms.sort_unstable_by_key(|&(players, room)| (std::cmp::Reverse(players), &room.code));
            rooms.into_iter().take(limit).map(summary).collect()
        })
    }

    /// Refuses new rooms and new matches from now on. Players can still return to their seats.
    /// In a cluster rooms go on, and their matches start on other nodes.
    pub fn drain(&self) {
        self.lobby.lock().is_draining = true;
        self.live.drain();
    }
}

fn connected(room: &Room) -> impl Iterator<Item = &str> {
    room.members.values().filter(|member| member.is_connected()).map(|member| &*member.name)
}
