//! Signaling for `matchbox_socket`: peers that name the same room are introduced to each other,
//! and pass offers, answers and candidates through the server. It shares the hub's sockets, limits
//! and login, and nothing of its protocol.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tungstenite::protocol::frame::coding::CloseCode;
use uuid::Uuid;

use crate::http::Failure;
use crate::hub::Shared;
use crate::limits::{MAX_MATCHBOX_PEERS, is_valid_name};
use crate::outbox::{Frame, Goodbye, Outbox, Post};
use crate::socket::frames::Incoming;
use crate::socket::{Socket, Upgrade};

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

#[derive(Deserialize)]
pub(crate) struct Options {
    /// Groups peers in sets of this size, in the order of their arrival.
    next: Option<NonZeroUsize>,
    /// A URL is all that `matchbox_socket` lets a game send.
    token: Option<String>,
}

/// The same name with another `next` is another room.
type Room = (String, Option<NonZeroUsize>);

/// A group is named after the peer that began it.
type GroupId = Uuid;

#[derive(Default)]
pub(crate) struct Matchbox(Mutex<Groups>);

#[derive(Default)]
struct Groups {
    members: HashMap<GroupId, BTreeMap<Uuid, Arc<Outbox>>>,
    /// For each room, the group that still takes peers.
    open: HashMap<Room, GroupId>,
}

impl Groups {
    fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
        post: &mut Post,
    ) -> Option<GroupId> {
        let group = *self.open.entry(room.clone()).or_insert(id);
        let members = self.members.entry(group).or_default();
        if members.len() >= MAX_MATCHBOX_PEERS {
            return None;
        }
        post.send_frame(outbox, &PeerEvent::IdAssigned(id).frame());
        let news = PeerEvent::NewPeer(id).frame();
        members.values().for_each(|member| post.send_frame(member, &news));
        members.insert(id, outbox.clone());
        if room.1.is_some_and(|size| members.len() == size.get()) {
            self.open.remove(room);
        }
        Some(group)
    }

    fn leave(&mut self, room: &Room, group: GroupId, id: Uuid, post: &mut Post) {
        let Some(members) = self.members.get_mut(&group) else { return };
        members.remove(&id);
        let news = PeerEvent::PeerLeft(id).frame();
        members.values().for_each(|member| post.send_frame(member, &news));
        if members.is_empty() {
            self.members.remove(&group);
            if self.open.get(room) == Some(&group) {
                self.open.remove(room);
            }
        }
    }
}

impl Matchbox {
    fn with_groups<T>(&self, work: impl FnOnce(&mut Groups, &mut Post) -> T) -> T {
        let mut post = Post::default();
        let mut groups = self.0.lock();
        work(&mut groups, &mut post)
    }

    async fn serve(&self, socket: &mut Socket, group: GroupId, id: Uuid) -> Goodbye {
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
                    let find =
                        |groups: &Groups| groups.members.get(&group)?.get(&receiver).cloned();
                    let receiver = find(&self.0.lock());
                    if let Some(outbox) = receiver {
                        outbox.send(&PeerEvent::Signal { sender: id, data }.frame());
                    }
                }
                Err(_) => return Goodbye(CloseCode::Invalid, "That is not a matchbox request."),
            }
        }
    }
}

/// The route `/v1/matchbox/{room}`.
pub(crate) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Path(name): Path<String>,
    Query(Options { next, token }): Query<Options>,
    mut request: Request,
) -> Result<Response, Failure> {
    if !is_valid_name(&name) || next.is_some_and(|size| size.get() > MAX_MATCHBOX_PEERS) {
        return Err((StatusCode::BAD_REQUEST, "The room's name or its next is too large.\n").into());
    }
    let (response, upgrade) = Upgrade::accept(&shared, peer.ip(), &mut request)?;
    let credentials = token.map_or(json!({}), |token| json!({ "token": token })).to_string();
    shared.login.check(&credentials, &shared.login.caller(peer.ip(), request.headers())).await?;

    tokio::spawn(async move {
        let Some(mut socket) = upgrade.finish().await else { return };
        let (matchbox, room, id) = (&shared.matchbox, (name, next), Uuid::new_v4());
        let joined =
            matchbox.with_groups(|groups, post| groups.join(&room, id, &socket.outbox, post));
        let mut goodbye = Goodbye(CloseCode::Policy, "The room is full.");
        if let Some(group) = joined {
            let served = shared.closing.run_until_cancelled(matchbox.serve(&mut socket, group, id));
            goodbye = served.await.unwrap_or(Goodbye::SHUTDOWN);
            matchbox.with_groups(|groups, post| groups.leave(&room, group, id, post));
        }
        socket.close(goodbye).await;
    });
    Ok(response)
}
