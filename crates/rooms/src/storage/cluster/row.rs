//! A room as a row of the database.

use tickseal_store::{RoomRow, StoreError};

use crate::protocol::{ErrorCode, Refusal, to_json};
use crate::rules::Room;

pub(crate) fn encode(room: &Room) -> RoomRow {
    let queue = room.queue();
    let identities = room.members().filter_map(|member| member.identity.as_ref());
    RoomRow {
        state: to_json(room),
        nodes: room.nodes().map(|node| node.0).collect(),
        due_ms: room.next_timeout().map(|due| due.as_millis() as i64 + 1),
        game: room.game.clone(),
        game_version: room.version.clone(),
        free_seats: room.free_seats() as i32,
        listing: room.listing(false).as_ref().map(to_json),
        live_listing: room.listing(true).as_ref().map(to_json),
        queue: queue.map(|queue| queue.to_string()),
        waiting: room.waiting() as i32,
        identities: identities.filter(|_| queue.is_some()).map(to_json).collect(),
        booking: None,
    }
}

pub(crate) fn decode(state: &str) -> Result<Room, Refusal> {
    serde_json::from_str(state).map_err(|error| {
        tracing::error!("{}", StoreError::Damaged(format!("a room cannot be read: {error}")));
        ErrorCode::Unavailable
            .because("this node cannot read the room: it may be of an older version")
    })
}
