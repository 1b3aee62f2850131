//! Connects rooms to the hub, and to the rest of the server.

use std::net::IpAddr;
use std::sync::Arc;

use tickseal_hub::{Client, ClientId, Hub, Provider, Request, User};
use tickseal_store::StoreError;
use tickseal_tasks::Supervisor;

use crate::ladders::Ladders;
use crate::limits::RoomLimits;
use crate::matches::{GameModules, Matches};
use crate::overview::{self, RoomCounts, RoomSummary};
use crate::protocol::{Booked, BookingError, BookingRequest, PREFIX};
use crate::rpc::{EventSender, Rpc};
use crate::service::Service;
use crate::storage::RoomStorage;

/// The provider of every `tickseal/rooms/` RPC.
pub struct Rooms(Arc<Service>);

impl Rooms {
    /// Serves rooms on `hub`.
    pub fn start(
        supervisor: &Supervisor,
        hub: &Hub,
        storage: RoomStorage,
        matches: Arc<dyn Matches>,
        games: Arc<dyn GameModules>,
        ladders: Arc<dyn Ladders>,
        limits: RoomLimits,
    ) -> Arc<Self> {
        let rooms =
            Arc::new(Self(Service::start(supervisor, storage, matches, games, ladders, limits)));
        hub.provide(PREFIX, rooms.clone());
        rooms
    }

    /// Opens an empty room for the request's users alone.
    pub async fn book(&self, request: BookingRequest) -> Result<Booked, BookingError> {
        self.0.book(request).await
    }

    /// Cancels a booking and closes its room. False if no match could still start under this code.
    pub async fn cancel_booking(&self, code: &str) -> Result<bool, BookingError> {
        self.0.cancel_booking(code).await
    }

    /// Opens the booked rooms that a restart has ended. It must return before any client connects.
    pub async fn restore_bookings(&self) -> Result<(), StoreError> {
        self.0.restore_bookings().await
    }

    /// In a cluster, a room counts on the node of its first connected player.
    pub fn counts(&self) -> RoomCounts {
        overview::counts(&self.0.storage.own_rooms())
    }

    /// How many of this server's connections are in a ladder's queue.
    pub fn queued(&self, ladder: &str) -> usize {
        self.0.queues.count(ladder)
    }

    /// The `limit` rooms with the most players.
    pub fn busiest(&self, limit: usize) -> Vec<RoomSummary> {
        overview::busiest(self.0.storage.own_rooms(), limit)
    }

    /// Refuses new rooms from here on if they would end with this server, as those in memory do.
    /// Players can still return to their seats. Those in a queue are turned away.
    pub fn drain(&self) {
        self.0.storage.drain();
        self.0.queues.drain();
    }
}

impl Provider for Rooms {
    fn request(&self, request: Request) {
        let client = request.client().clone();
        self.0.handle_request(Box::new(HubRpc { client, unanswered: Some(request) }));
    }

    fn disconnected(&self, client: ClientId) {
        self.0.handle_disconnect(client.into());
    }
}

struct HubRpc {
    client: Client,
    unanswered: Option<Request>,
}

impl Rpc for HubRpc {
    fn verb(&self) -> &str {
        let name = self.unanswered.as_ref().map(Request::name);
        name.and_then(|name| name.strip_prefix(PREFIX)).unwrap_or_default()
    }

    fn argument(&self) -> &str {
        self.unanswered.as_ref().and_then(Request::data).unwrap_or("null")
    }

    fn connection(&self) -> u64 {
        self.client.id().into()
    }

    fn address(&self) -> IpAddr {
        self.client.address()
    }

    fn user(&self) -> &User {
        self.client.user()
    }

    fn event_sender(&self) -> EventSender {
        let client = self.client.clone();
        Box::new(move |name, json| client.emit(name, json))
    }

    fn respond(&mut self, answer: Result<String, String>) {
        if let Some(request) = self.unanswered.take() {
            request.respond(answer);
        }
    }
}
