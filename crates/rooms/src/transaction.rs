//! One change of one room, as the storage carries it out.
//!
//! The storage reads the room, has the transaction [`draft`](Transaction::draft) the new one, writes
//! that, and then lets the transaction [`publish`](Transaction::publish) it. Nobody hears of a
//! change, and no match starts, before the room is stored.

use std::sync::Arc;

use parking_lot::Mutex;
use rand::random;
use tickseal_cluster::NodeId;
use tickseal_sim::Hex;
use tickseal_sim::format::{FORMAT, Header};
use tracing::{Span, debug, debug_span};

use crate::connections::Connections;
use crate::matches::{Matches, PreparedMatch, StartError};
use crate::protocol::{ErrorCode, Refusal, Welcome, to_json};
use crate::rpc::Rpc;
use crate::rules::{self, Change, NewMatch, Outcome, Room, RoomKey};

/// The parts of this server that a change reaches.
pub(crate) struct LocalNode {
    pub(crate) id: NodeId,
    pub(crate) matches: Arc<dyn Matches>,
    pub(crate) connections: Mutex<Connections>,
}

pub(crate) struct Transaction<'a> {
    node: &'a LocalNode,
    change: Change,
    /// The request that is answered on success. The caller answers it on failure.
    rpc: Option<&'a mut dyn Rpc>,
}

/// A room that has yet to be stored. Dropping it leaves no trace.
pub(crate) struct Draft {
    /// `None` if the room is to be deleted.
    pub(crate) room: Option<Arc<Room>>,
    pub(crate) new_match: Option<PreparedMatch>,
}

impl LocalNode {
    pub(crate) fn new(
        id: NodeId,
        matches: Arc<dyn Matches>,
        lost_seat_message: &'static str,
    ) -> Arc<Self> {
        let connections = Mutex::new(Connections::new(id, lost_seat_message));
        Arc::new(Self { id, matches, connections })
    }

    fn prepare(&self, new_match: NewMatch) -> Result<PreparedMatch, Refusal> {
        let NewMatch { booked_id, rules, sealer, seats, start_ms, addresses } = new_match;
        let header = Header {
            format: FORMAT,
            issuer: Hex([0; 32]), // `Matches::prepare` sets it.
            match_id: booked_id.unwrap_or_else(|| Hex(random())),
            rules,
            sealer,
            seats,
            seed: Hex(random()),
            start_ms,
        };
        self.matches.prepare(header, addresses).map_err(|error| match error {
            StartError::Stopping => Refusal::stopping(),
            StartError::Busy(message) => ErrorCode::TooManyMatches.because(message),
        })
    }
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(node: &'a LocalNode, change: Change, rpc: Option<&'a mut dyn Rpc>) -> Self {
        Self { node, change, rpc }
    }

    /// Applies the rules to the room that is stored under `key`. It may be called again.
    pub(crate) fn draft(&self, key: &RoomKey, stored: Option<Room>) -> Result<Draft, Refusal> {
        let Outcome { mut room, new_match } =
            rules::apply(stored, &self.change, self.node.matches.now())?;
        // A quick match has opened its own room, because the one that it was to join is gone.
        if room.as_ref().is_some_and(|room| room.key() != *key) {
            return Err(Refusal::no_such_room());
        }
        let new_match = new_match.map(|new_match| self.node.prepare(new_match)).transpose()?;
        if let (Some(room), Some(prepared)) = (&mut room, &new_match) {
            room.set_header(prepared.header.clone());
        }
        Ok(Draft { room: room.map(Arc::new), new_match })
    }

    /// Starts the match of a draft that is stored as `version`, sends the events, and answers.
    ///
    /// `tell_other_nodes`, the events and the answer share one lock. So neither the answer nor a
    /// player's message overtakes a state event that it follows, or falls behind a newer one.
    pub(crate) fn publish(
        &mut self,
        key: &RoomKey,
        version: i64,
        Draft { room, new_match }: Draft,
        tell_other_nodes: impl FnOnce(),
    ) -> Result<(), Refusal> {
        let _span = room_span(key).entered();
        let verb = self.rpc.as_ref().map(|rpc| rpc.verb());
        let players = room.as_ref().map(|room| room.connected().count());
        debug!(verb, version, players, "the room has changed");
        if let Some(PreparedMatch { header, launch, .. }) = new_match {
            debug!(match_id = %header.body.match_id, "the room starts a match");
            launch();
        }

        let mut connections = self.node.connections.lock();
        tell_other_nodes();
        match room {
            Some(room) => connections.room_stored(key, version, room),
            None => connections.room_deleted(key),
        }
        let Some(rpc) = &mut self.rpc else { return Ok(()) };
        let answer = if let Change::Enter(_) = self.change {
            connections.subscribe(rpc.connection(), key);
            let (room, seat) = connections.seat_of(rpc.connection()).ok_or_else(|| {
                ErrorCode::Replaced.because("the seat was lost in the moment in which it was taken")
            })?;
            to_json(&Welcome { seat, room: room.state() })
        } else {
            to_json(&())
        };
        rpc.respond(Ok(answer));
        Ok(())
    }
}

pub(crate) fn room_span(key: &RoomKey) -> Span {
    debug_span!("room", code = ?key.as_str())
}
