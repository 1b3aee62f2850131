//! Tunnels that carry a seat's frames between the node with its socket and the node with its match,
//! or a match's feed to a node that has watchers.
//!
//! Messages may be lost, as the netcode expects of any frame. Both ends send heartbeats, and close
//! a tunnel that is silent. The player then connects again, and learns where the match is by then.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use serde::Serialize;
use tickseal_cluster::{NodeId, Port};
use tickseal_limits::Permit;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio_util::task::TaskTracker;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::limits::{MAX_BRIDGED_FRAMES, MAX_FRAMES_PER_TURN, MISSED_HEARTBEATS};
use crate::placement::JoinRequest;
use crate::placement::WatchRequest;

/// A message is one of these, the number of its tunnel, and a payload.
const OPEN_SEAT: u8 = 0;
const FRAME: u8 = 1;
const HEARTBEAT: u8 = 2;
const CLOSE: u8 = 3;
const OPEN_FEED: u8 = 4;

/// What another node has opened a tunnel for.
pub(crate) enum Purpose {
    Seat(Box<JoinRequest>),
    Feed(WatchRequest),
}

/// The node at the other end, and a number that both know.
type TunnelId = (NodeId, [u8; 8]);

/// All tunnels of one node.
pub(super) struct Bridge {
    port: Port,
    tunnels: Mutex<HashMap<TunnelId, Incoming>>,
}

struct Incoming {
    frames: Sender<Result<Vec<u8>, CloseReason>>,
    missed_heartbeats: u8,
}

/// This node's end of a tunnel. Dropping it closes the other end.
pub(crate) struct Tunnel {
    bridge: Arc<Bridge>,
    id: TunnelId,
    frames: Receiver<Result<Vec<u8>, CloseReason>>,
    reason: CloseReason,
    /// On the match's node, a seat's tunnel counts as a connection.
    pub(crate) permit: Option<Permit>,
}

impl Bridge {
    pub(super) fn new(port: Port) -> Arc<Self> {
        Arc::new(Self { port, tunnels: Mutex::default() })
    }

    /// Opens a tunnel to a seat of a match on `node`.
    pub(super) fn open_seat(self: &Arc<Self>, node: NodeId, request: &JoinRequest) -> Tunnel {
        self.open(node, OPEN_SEAT, request)
    }

    /// Opens a tunnel to the feed of a match on `node`.
    pub(super) fn open_feed(self: &Arc<Self>, node: NodeId, request: WatchRequest) -> Tunnel {
        self.open(node, OPEN_FEED, &request)
    }

    fn open(self: &Arc<Self>, node: NodeId, kind: u8, request: &impl Serialize) -> Tunnel {
        let tunnel = self.add((node, rand::random()));
        self.send(tunnel.id, kind, &serde_json::to_vec(request).expect("it has no map"));
        tunnel
    }

    fn add(self: &Arc<Self>, id: TunnelId) -> Tunnel {
        let (sender, frames) = mpsc::channel(MAX_BRIDGED_FRAMES);
        self.tunnels.lock().insert(id, Incoming { frames: sender, missed_heartbeats: 0 });
        let reason = CloseReason::NodeUnreachable;
        Tunnel { bridge: self.clone(), id, frames, reason, permit: None }
    }

    fn send(&self, (node, number): TunnelId, kind: u8, payload: &[u8]) {
        self.port.send(node, &[&[kind], &number[..], payload].concat());
    }

    /// Takes a message from another node, and returns the tunnel that it opens, if any.
    pub(super) fn handle_message(
        self: &Arc<Self>,
        from: NodeId,
        message: &[u8],
    ) -> Option<(Purpose, Tunnel)> {
        let (&kind, rest) = message.split_first()?;
        let (&number, payload) = rest.split_first_chunk()?;
        let id = (from, number);
        match kind {
            OPEN_SEAT => {
                return Some((Purpose::Seat(serde_json::from_slice(payload).ok()?), self.add(id)));
            }
            OPEN_FEED => {
                return Some((Purpose::Feed(serde_json::from_slice(payload).ok()?), self.add(id)));
            }
            CLOSE => {
                let reason =
                    CloseReason::from_other_node(u16::from_be_bytes(*payload.first_chunk()?));
                _ = self.tunnels.lock().remove(&id)?.frames.try_send(Err(reason));
            }
            _ => {
                let mut tunnels = self.tunnels.lock();
                let incoming = tunnels.get_mut(&id)?;
                incoming.missed_heartbeats = 0;
                if kind == FRAME {
                    _ = incoming.frames.try_send(Ok(payload.to_vec()));
                }
            }
        }
        None
    }

    /// To be called once in each heartbeat interval.
    pub(super) fn heartbeat(&self) {
        self.tunnels.lock().retain(|&id, incoming| {
            self.send(id, HEARTBEAT, &[]);
            incoming.missed_heartbeats += 1;
            incoming.missed_heartbeats <= MISSED_HEARTBEATS
        });
    }
}

impl Connection for Tunnel {
    fn receive(
        &mut self,
        cx: &mut Context<'_>,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<(), CloseReason> {
        for _ in 0..MAX_FRAMES_PER_TURN {
            let Poll::Ready(frame) = self.frames.poll_recv(cx) else { return Ok(()) };
            take(&frame.ok_or(CloseReason::NodeUnreachable)??);
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    fn send(&mut self, frame: Vec<u8>) {
        self.bridge.send(self.id, FRAME, &frame);
    }

    /// A node that was paused finds tunnels that have been opened and closed again meanwhile.
    fn attach(&mut self) -> bool {
        !self.frames.is_closed()
    }

    fn close(mut self: Box<Self>, reason: CloseReason, _: &TaskTracker) {
        self.reason = reason;
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.bridge.tunnels.lock().remove(&self.id);
        self.bridge.send(self.id, CLOSE, &self.reason.frame().0.to_be_bytes());
    }
}
