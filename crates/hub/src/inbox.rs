//! The far end of a connection that has no socket.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tickseal_websocket::Frame;
use tokio::sync::Notify;

use crate::limits::{ENTRY_OVERHEAD, Pool, SMALL_MESSAGE_BYTES};
use crate::memory::{Account, Charge};
use crate::outbox::Sink;
use crate::wire::Message;

pub(crate) struct Inbox {
    queue: Mutex<Queue>,
    max_bytes: usize,
    arrived: Notify,
}

struct Queue {
    messages: VecDeque<(Message, usize)>,
    charge: Charge,
    closed: bool,
}

impl Inbox {
    pub(crate) fn new(account: &Arc<Account>, max_bytes: usize) -> Self {
        let charge = account.charge(Pool::Output, 0);
        let queue = Queue { messages: VecDeque::new(), charge, closed: false };
        Self { queue: Mutex::new(queue), max_bytes, arrived: Notify::new() }
    }

    pub(crate) fn pop(&self) -> Option<Message> {
        let mut queue = self.queue.lock();
        let (message, weight) = queue.messages.pop_front()?;
        let left = queue.charge.bytes() - weight;
        queue.charge.resize(left);
        Some(message)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.queue.lock().closed
    }

    /// The next message, or `None` once the hub has closed the connection.
    pub(crate) async fn next(&self) -> Option<Message> {
        loop {
            let closed = self.is_closed();
            match self.pop() {
                None if !closed => self.arrived.notified().await,
                message => return message,
            }
        }
    }
}

impl Sink for Inbox {
    /// Takes every frame whole, and so is never given part of one.
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        let mut queue = self.queue.lock();
        self.arrived.notify_one();
        for frame in frames {
            let weight = ENTRY_OVERHEAD + frame.len();
            let bytes = queue.charge.bytes() + weight;
            // It may pass the pool's limit by one message, so that its reader gets to say why not.
            let has_room = queue.charge.account().check(Pool::Output, 1).is_ok();
            let fits = bytes <= SMALL_MESSAGE_BYTES || bytes <= self.max_bytes && has_room;
            let Some(message) = parse(frame).filter(|_| fits) else {
                queue.closed = true;
                return Err(io::ErrorKind::BrokenPipe.into());
            };
            queue.charge.resize(bytes);
            queue.messages.push_back((message, weight));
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

/// `None` for a close frame, which is the only other kind that comes here.
fn parse(frame: &[u8]) -> Option<Message> {
    Message::decode(Bytes::copy_from_slice(Frame::message_in(frame)?)).ok()
}
