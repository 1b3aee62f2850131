//! The far end of a connection that has no socket.

use std::collections::VecDeque;
use std::io::{self, Cursor, IoSlice};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, OpCode};

use crate::config::MAX_INBOX_MESSAGES;
use crate::outbox::Sink;
use crate::wire::Message;

#[derive(Debug, PartialEq)]
pub(crate) enum Received {
    Message(Box<Message>),
    Ping,
    Close,
}

#[derive(Default)]
pub(crate) struct Inbox {
    received: Mutex<VecDeque<Received>>,
    pub(crate) arrived: Notify,
}

impl Inbox {
    pub(crate) fn pop(&self) -> Option<Received> {
        self.received.lock().pop_front()
    }
}

impl Sink for Inbox {
    /// Takes every frame whole, and so is never given part of one.
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        let mut received = self.received.lock();
        self.arrived.notify_one();
        if received.len() >= MAX_INBOX_MESSAGES {
            received.push_back(Received::Close);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        for frame in frames {
            received.push_back(parse(frame).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(frames.iter().map(|frame| frame.len()).sum())
    }
}

fn parse(frame: &[u8]) -> Option<Received> {
    let mut cursor = Cursor::new(frame);
    let (header, _) = FrameHeader::parse(&mut cursor).ok()??;
    let payload = Bytes::copy_from_slice(frame.get(cursor.position() as usize..)?);
    Some(match header.opcode {
        OpCode::Data(_) => Received::Message(Box::new(Message::decode(payload).ok()?)),
        OpCode::Control(Control::Close) => Received::Close,
        OpCode::Control(_) => Received::Ping,
    })
}
