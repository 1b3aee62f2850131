//! A matchbox peer without a socket.

use std::io::{self, IoSlice};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde_json::Value;
use tickseal_websocket::Frame;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{Node, PATIENCE};
use crate::matchbox::Membership;
use crate::outbox::{Outbox, Sink};

pub(super) struct MatchboxPeer {
    pub(super) id: Value,
    events: mpsc::UnboundedReceiver<Value>,
    _membership: Membership,
}

impl MatchboxPeer {
    pub(super) async fn join(node: &Node) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let account = node.hub.state.memory.account(Ipv4Addr::LOCALHOST.into());
        let outbox = Outbox::new(Arc::new(JsonSink(sender)), account, usize::MAX);
        let membership = node.hub.matchbox.join(("room".into(), None), &outbox).unwrap();
        let mut peer = Self { id: Value::Null, events, _membership: membership };
        peer.id = peer.next().await["IdAssigned"].take();
        assert!(peer.id.is_string());
        peer
    }

    pub(super) async fn next(&mut self) -> Value {
        timeout(PATIENCE, self.events.recv()).await.expect("no event came").unwrap()
    }
}

struct JsonSink(mpsc::UnboundedSender<Value>);

impl Sink for JsonSink {
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        for frame in frames {
            _ = self.0.send(serde_json::from_slice(Frame::message_in(frame).unwrap()).unwrap());
        }
        Ok(frames.iter().map(|frame| frame.len()).sum())
    }

    fn is_socket(&self) -> bool {
        false
    }

    fn poll_writable(&self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}
