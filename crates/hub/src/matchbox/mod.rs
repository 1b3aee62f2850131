//! Signaling for `matchbox_socket`: peers that name the same room are introduced to each other,
//! and pass offers, answers and candidates through the server. It shares the hub's sockets, limits
//! and login, and nothing of its protocol.

mod groups;
mod shared;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, Query, Request, State};
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use tickseal_cluster::{Events, Port};
use tickseal_websocket::{CloseCode, Incoming};
use uuid::Uuid;

use crate::http::Failure;
use crate::hub::Shared;
use crate::limits::is_valid_name;
use crate::outbox::{Frame, Goodbye, Post};
use crate::scheduler::schedule;
use crate::socket::{Socket, Upgrade};
use groups::Groups;
use shared::SharedRooms;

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
type Room = (String, Option<NonZeroUsize>);

const FULL: Goodbye = Goodbye(CloseCode::Policy, "The room is full.");

pub(crate) struct Matchbox(Mutex<Rooms>);

enum Rooms {
    Own(Groups),
    Shared(SharedRooms),
}

impl Matchbox {
    pub(crate) fn new(port: Option<Port>) -> Self {
        Self(Mutex::new(match port {
            Some(port) => Rooms::Shared(SharedRooms::new(port)),
            None => Rooms::Own(Groups::default()),
        }))
    }

    fn with_rooms<T>(&self, work: impl FnOnce(&mut Rooms, &mut Post) -> T) -> T {
        let mut post = Post::default();
        let mut rooms = self.0.lock();
        work(&mut rooms, &mut post)
    }

    async fn serve(&self, socket: &mut Socket, room: &Room, id: Uuid) -> Goodbye {
        let joined = self.with_rooms(|rooms, post| match rooms {
            Rooms::Own(groups) => groups.join(room, id, &socket.outbox, post),
            Rooms::Shared(rooms) => rooms.join(room, id, &socket.outbox),
        });
        if let Err(goodbye) = joined {
            return goodbye;
        }
        loop {
            let text = match socket.next_message().await {
                Ok(Incoming::Text(text)) => text,
                Ok(_) => return Goodbye(CloseCode::Unsupported, "Matchbox signaling is text."),
                Err(goodbye) => return goodbye,
            };
            match serde_json::from_slice(&text) {
                Ok(PeerRequest::KeepAlive) => {}
                // A receiver that has just left is no fault of the sender's.
                Ok(PeerRequest::Signal { receiver, data }) => {
                    self.with_rooms(|rooms, post| match rooms {
                        Rooms::Own(groups) => groups.signal(id, receiver, data, post),
                        Rooms::Shared(rooms) => rooms.signal(id, receiver, data, post),
                    })
                }
                Err(_) => return Goodbye(CloseCode::Invalid, "That is not a matchbox request."),
            }
        }
    }

    fn leave(&self, room: &Room, id: Uuid) {
        self.with_rooms(|rooms, post| match rooms {
            Rooms::Own(groups) => groups.leave(room, id, post),
            Rooms::Shared(rooms) => rooms.leave(id, post),
        });
    }
}

/// Hands what comes from the cluster to the rooms.
pub(crate) async fn keep_receiving(shared: Arc<Shared>, mut events: Events) {
    while let Some(event) = shared.stop.run_until_cancelled(events.next()).await {
        shared.matchbox.with_rooms(|rooms, post| {
            if let Rooms::Shared(rooms) = rooms {
                rooms.receive(event, post);
            }
        });
    }
}

/// Takes every name and every `next`, as `matchbox_server` does. A name that is empty, long or has
/// a NUL in it is kept as its hash, and a `next` that is no positive number is ignored.
fn room(name: String, query: &HashMap<String, String>) -> Room {
    let name = if is_valid_name(&name) { name } else { BASE64.encode(Sha256::digest(name)) };
    (name, query.get("next").and_then(|next| next.parse().ok()))
}

/// The route `/v1/matchbox/{room}`, and the same without a room.
pub(crate) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    name: Option<Path<String>>,
    Query(query): Query<HashMap<String, String>>,
    mut request: Request,
) -> Result<Response, Failure> {
    let room = room(name.map(|Path(name)| name).unwrap_or_default(), &query);
    let (response, upgrade) = Upgrade::accept(&shared, peer.ip(), &mut request)?;
    // A URL is all that `matchbox_socket` lets a game send.
    let token = query.get("token");
    let credentials = token.map_or(json!({}), |token| json!({ "token": token })).to_string();
    shared.login.check(&credentials, &shared.login.caller(peer.ip(), request.headers())).await?;

    tokio::spawn(schedule(upgrade.account.clone(), async move {
        let Some(mut socket) = upgrade.finish().await else { return };
        let (matchbox, id) = (&shared.matchbox, Uuid::new_v4());
        let served =
            shared.closing.run_until_cancelled(matchbox.serve(&mut socket, &room, id)).await;
        matchbox.leave(&room, id);
        socket.close(served.unwrap_or(Goodbye::SHUTDOWN)).await;
    }));
    Ok(response)
}
