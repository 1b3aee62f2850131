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
use tickseal_sim::format::{FORMAT_1, Reveal, Seed};
use tickseal_store::BookingProgress;
use tracing::{Span, debug, debug_span};

use crate::connections::Connections;
use crate::games::Games;
use crate::matches::{Matches, PreparedMatch, StartError};
use crate::protocol::{ErrorCode, Refusal, Request, Welcome, to_json};
use crate::rpc::{self, Rpc};
use crate::rules::{self, Change, Effect, NewMatch, Outcome, Room, RoomKey};

/// The parts of this server that a change reaches.
pub(crate) struct LocalNode {
    pub(crate) id: NodeId,
    pub(crate) matches: Arc<dyn Matches>,
    pub(crate) games: Arc<Games>,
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
        games: Arc<Games>,
        lost_seat_message: &'static str,
    ) -> Arc<Self> {
        let connections = Mutex::new(Connections::new(id, lost_seat_message));
        Arc::new(Self { id, matches, games, connections })
    }

    /// Gives `room` the signed header of its new match.
    fn prepare(&self, room: &mut Room, new_match: NewMatch) -> Result<PreparedMatch, Refusal> {
        let NewMatch { booked_id, booked_seed, mut header, reveal, addresses } = new_match;
        header.match_id = booked_id.unwrap_or_else(|| Hex(random()));
        if let Seed::Public(seed) = &mut header.seed {
            *seed = booked_seed.unwrap_or_else(|| Hex(random()));
        }
        if header.format > FORMAT_1 && header.bundle.is_none() {
            // The bundle may have been added since the room was opened.
            header.bundle = self.games.modules.info(&header.rules.module).and_then(|it| it.bundle);
        }
        let prepared = self.matches.prepare(header, reveal, addresses)?;
        room.set_header(prepared.header.clone());
        Ok(prepared)
    }

    /// The same for a round that has started by itself. If its game has yet to be compiled here,
    /// the round stays due, and a later timeout starts it.
    fn prepare_unasked(&self, mut room: Room, new_match: NewMatch, mut unstarted: Room) -> Draft {
        if self.games.warm_up(&new_match.header.rules) {
            match self.prepare(&mut room, new_match) {
                Ok(prepared) => return Draft::new(room, Some(prepared)),
                Err(refusal) => rpc::record("start", &refusal),
            }
            unstarted.take_ready_back();
        }
        Draft::new(unstarted, None)
    }
}

impl Draft {
    fn new(mut room: Room, new_match: Option<PreparedMatch>) -> Self {
        room.commit(|| Reveal { share: Hex(random()) });
        Self { room: Some(Arc::new(room)), new_match }
    }

    /// What the row of the room's booking must say before this is published. So a booked match starts
    /// at most once, whatever crashes, and never after its cancellation or no-show.
    pub(crate) fn progress(&self) -> Option<BookingProgress> {
        let room = self.room.as_ref()?;
        if self.new_match.is_some() { room.progress_at_start() } else { room.progress() }
    }
}

impl From<StartError> for Refusal {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Stopping => Self::stopping(),
            StartError::Busy(message) => ErrorCode::TooManyMatches.because(message),
        }
    }
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(node: &'a LocalNode, change: Change, rpc: Option<&'a mut dyn Rpc>) -> Self {
        Self { node, change, rpc }
    }

    /// Applies the rules to the room that is stored under `key`. It may be called again.
    pub(crate) fn draft(&self, key: &RoomKey, stored: Option<Room>) -> Result<Draft, Refusal> {
        let Outcome { room, effect, unstarted } =
            rules::apply(stored, &self.change, self.node.matches.now())?;
        let Some(mut room) = room else { return Ok(Draft { room: None, new_match: None }) };
        // A quick match has opened its own room, because the one that it was to join is gone.
        if room.key() != *key {
            return Err(Refusal::no_such_room());
        }
        let mut prepared = None;
        match (effect, unstarted) {
            (Some(Effect::Match(new_match)), Some(unstarted)) => {
                return Ok(self.node.prepare_unasked(room, *new_match, unstarted));
            }
            (Some(Effect::Match(new_match)), None) => {
                prepared = Some(self.node.prepare(&mut room, *new_match)?);
            }
            (Some(Effect::Admission(occupant)), _) => {
                let header = room.header().expect("the rules admit only to a match");
                room.set_admission(self.node.matches.admit(header, occupant)?);
            }
            (None, _) => {}
        }
        Ok(Draft::new(room, prepared))
    }

    /// Whether a client waits for the answer, and so can try again.
    pub(crate) fn is_request(&self) -> bool {
        self.rpc.is_some()
    }

    /// For a room that has been deleted in place of this change, because its booking is closed.
    pub(crate) fn booking_closed(&self, key: &RoomKey) -> Refusal {
        self.node.connections.lock().room_deleted(key);
        Refusal::booking_closed()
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
        match &room {
            Some(room) => connections.room_stored(key, version, room.clone()),
            None => connections.room_deleted(key),
        }
        let Some(rpc) = &mut self.rpc else { return Ok(()) };
        let answer = match &self.change {
            Change::Enter(_) => {
                connections.subscribe(rpc.connection(), key);
                let (room, seat) = connections.seat_of(rpc.connection()).ok_or_else(|| {
                    let message = "the seat was lost in the moment in which it was taken";
                    ErrorCode::Replaced.because(message)
                })?;
                to_json(&Welcome { seat: Some(seat), room: room.state() })
            }
            Change::Request(caller, Request::Admission(_)) => {
                to_json(&room.as_ref().and_then(|room| room.admission(room.seat_of(*caller)?)))
            }
            _ => to_json(&()),
        };
        rpc.respond(Ok(answer));
        Ok(())
    }
}

pub(crate) fn room_span(key: &RoomKey) -> Span {
    debug_span!("room", code = ?key.as_str())
}
