//! Rooms as their operator sees them.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;
use tickseal_sim::format::Mode;

use crate::rules::Room;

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
    /// The names of the connected players.
    players: Vec<String>,
}

pub(crate) fn counts(rooms: &[Arc<Room>]) -> RoomCounts {
    let started = rooms.iter().filter(|room| room.has_started()).count();
    let players = rooms.iter().map(|room| room.connected().count()).sum();
    RoomCounts { waiting: rooms.len() - started, started, players }
}

pub(crate) fn busiest(mut rooms: Vec<Arc<Room>>, limit: usize) -> Vec<RoomSummary> {
    rooms.sort_by_cached_key(|room| (Reverse(room.connected().count()), room.code.clone()));
    let summary = |room: &Arc<Room>| RoomSummary {
        code: room.code.clone(),
        game: room.game.clone(),
        mode: room.settings.rules.as_ref().map(|rules| rules.mode),
        size: room.settings.size,
        started: room.has_started(),
        players: room.connected().map(|member| member.name.clone()).collect(),
    };
    rooms.iter().take(limit).map(summary).collect()
}
