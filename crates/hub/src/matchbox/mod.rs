//! Signaling for `matchbox_socket`: peers that name the same room are introduced to each other,
//! and pass offers, answers and candidates through the server. It shares the hub's sockets, limits
//! and login, and nothing of its protocol.

mod cluster;
mod single;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Path, Query, Request, State};
use axum::response::Response;
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use tickseal_cluster::Cluster;
use tickseal_websocket::Incoming;
use tracing::debug_span;
use uuid::Uuid;

use crate::close_reason::CloseReason;
use crate::http::Failure;
use crate::limits::is_valid_name;
use crate::outbox::{Frame, Outbox, Outgoing};
use crate::scheduler::{schedule, spawn_in};
use crate::socket::{Socket, Upgrade};
use crate::state::HubState;
use cluster::ClusterRooms;
use single::SingleRooms;

#[derive(Deserialize)]
enum PeerRequest<'a> {
    Signal {
        receiver: Uuid,
        #[serde(borrow)]
        data: &'a RawValue,
    },
    KeepAlive,
}

#[derive(Serialize)]
enum PeerEvent<'a> {
    IdAssigned(Uuid),
    /// Goes to those who were there first. They make the offers.
    NewPeer(Uuid),
    PeerLeft(Uuid),
    Signal {
        sender: Uuid,
        data: &'a RawValue,
    },
}

impl PeerEvent<'_> {
    fn frame(&self) -> Frame {
        Frame::text(serde_json::to_string(self).expect("ids and JSON text always serialize"))
    }
}

/// A name, and `next`, which groups peers in sets of that size in the order of their arrival. The
/// same name with another `next` is another room.
pub(crate) type Room = (String, Option<NonZeroUsize>);

/// Where the peers of each room are kept. A single server keeps one list for each group. In a
/// cluster no node has that list, and each peer has its own, which takes much more memory.
trait Rooms: Send {
    /// Sends the peer its id, and introduces it to those who are there, now or later.
    fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
        out: &mut Outgoing,
    ) -> Result<(), CloseReason>;

    /// Passes a signal on, if the two peers have been introduced.
    fn signal(&mut self, sender: Uuid, receiver: Uuid, data: &RawValue, out: &mut Outgoing);

    fn leave(&mut self, room: &Room, id: Uuid, out: &mut Outgoing);
}

/// Runs `work` under the lock, and writes out what it sent after releasing that.
fn with_rooms<R: ?Sized, T>(rooms: &Mutex<R>, work: impl FnOnce(&mut R, &mut Outgoing) -> T) -> T {
    let mut out = Outgoing::default();
    let mut rooms = rooms.lock();
    work(&mut rooms, &mut out)
}

#[derive(Clone)]
pub(crate) struct Matchbox(Arc<Mutex<dyn Rooms>>);

/// A peer's membership of a room. Dropping it leaves, also when the peer's task has panicked.
pub(crate) struct Membership {
    matchbox: Matchbox,
    room: Room,
    id: Uuid,
}

impl Matchbox {
    pub(crate) fn single() -> Self {
        Self(Arc::new(Mutex::new(SingleRooms::default())))
    }

    /// Also returns the task that hands the rooms what comes from the cluster.
    pub(crate) fn in_cluster(cluster: &Cluster) -> (Self, impl Future<Output = ()> + use<>) {
        let (port, mut events) = cluster.port("matchbox");
        let rooms = Arc::new(Mutex::new(ClusterRooms::new(port)));
        (Self(rooms.clone()), async move {
            loop {
                let event = events.next().await;
                with_rooms(&rooms, |rooms, out| rooms.receive(event, out));
            }
        })
    }

    pub(crate) fn router(&self, hub: &Arc<HubState>) -> Router {
        Router::new()
            .route("/v1/matchbox", get(upgrade))
            .route("/v1/matchbox/", get(upgrade))
            .route("/v1/matchbox/{room}", get(upgrade))
            .with_state((hub.clone(), self.clone()))
    }

    pub(crate) fn join(&self, room: Room, outbox: &Arc<Outbox>) -> Result<Membership, CloseReason> {
        let id = Uuid::new_v4();
        with_rooms(&self.0, |rooms, out| rooms.join(&room, id, outbox, out))?;
        Ok(Membership { matchbox: self.clone(), room, id })
    }

    async fn serve(&self, socket: &mut Socket, room: Room) -> CloseReason {
        let sender = match self.join(room, &socket.outbox) {
            Ok(membership) => membership,
            Err(reason) => return reason,
        };
        loop {
            let text = match socket.next_message().await {
                Ok(Incoming::Text(text)) => text,
                Ok(_) => return CloseReason::NotText,
                Err(reason) => return reason,
            };
            match serde_json::from_slice(&text) {
                Ok(PeerRequest::KeepAlive) => {}
                // A receiver that has just left is no fault of the sender's.
                Ok(PeerRequest::Signal { receiver, data }) => {
                    with_rooms(&self.0, |rooms, out| rooms.signal(sender.id, receiver, data, out));
                }
                Err(_) => return CloseReason::NotMatchbox,
            }
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        with_rooms(&self.matchbox.0, |rooms, out| rooms.leave(&self.room, self.id, out));
    }
}

/// Takes every name and every `next`, as `matchbox_server` does. A name that is empty, long or has
/// a NUL in it is kept as its hash, and a `next` that is no positive number is ignored.
fn room(name: String, query: &HashMap<String, String>) -> Room {
    let name = if is_valid_name(&name) { name } else { BASE64.encode(Sha256::digest(name)) };
    (name, query.get("next").and_then(|next| next.parse().ok()))
}

/// The route `/v1/matchbox/{room}`, and the same without a room.
async fn upgrade(
    State((hub, matchbox)): State<(Arc<HubState>, Matchbox)>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    name: Option<Path<String>>,
    Query(query): Query<HashMap<String, String>>,
    mut request: Request,
) -> Result<Response, Failure> {
    let room = room(name.map(|Path(name)| name).unwrap_or_default(), &query);
    let (response, upgrade) = Upgrade::accept(&hub, peer.ip(), &mut request)?;
    // A URL is all that `matchbox_socket` lets a game send.
    let token = query.get("token");
    let credentials = token.map_or(json!({}), |token| json!({ "token": token })).to_string();
    hub.login.check(&credentials, &hub.login.caller(peer.ip(), request.headers())).await?;

    let account = upgrade.account.clone();
    let serve = async move {
        let Some(mut socket) = upgrade.finish().await else { return };
        let served = hub.closing.run_until_cancelled(matchbox.serve(&mut socket, room)).await;
        let reason = served.unwrap_or(CloseReason::Shutdown);
        tracing::debug!(?reason, "closed");
        socket.close(reason).await;
    };
    let span = debug_span!("connection", address = %peer, protocol = "matchbox");
    spawn_in(span, schedule(account, serve));
    Ok(response)
}
