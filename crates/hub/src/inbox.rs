//! The far end of a connection that has no socket.

use std::collections::VecDeque;
use std::io::{self, Cursor, IoSlice};
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::OpCode;

use crate::limits::ENTRY_OVERHEAD;
use crate::outbox::Sink;
use crate::wire::Message;

pub(crate) struct Inbox {
    queue: Mutex<Queue>,
    max_bytes: usize,
    arrived: Notify,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<(Message, usize)>,
    bytes: usize,
    closed: bool,
}

impl Inbox {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { queue: Mutex::default(), max_bytes, arrived: Notify::new() }
    }

    pub(crate) fn pop(&self) -> Option<Message> {
        let mut queue = self.queue.lock();
        let (message, weight) = queue.messages.pop_front()?;
        queue.bytes -= weight;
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
            let fits = queue.bytes + weight <= self.max_bytes;
            let Some(message) = parse(frame).filter(|_| fits) else {
                queue.closed = true;
                return Err(io::ErrorKind::BrokenPipe.into());
            };
            queue.bytes += weight;
            queue.messages.push_back((message, weight));
        }
        Ok(frames.iter().map(|frame| frame.len()).sum())
    }

    fn poll_writable(&self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

/// `None` for a close frame, which is the only other kind that comes here.
fn parse(frame: &[u8]) -> Option<Message> {
    let mut cursor = Cursor::new(frame);
    let (header, _) = FrameHeader::parse(&mut cursor).ok()??;
    let OpCode::Data(_) = header.opcode else { return None };
    Message::decode(Bytes::copy_from_slice(frame.get(cursor.position() as usize..)?)).ok()
}
