//! Turns a client's bytes into WebSocket messages (RFC 6455, section 5).
//!
//! tungstenite parses the headers. Its own reader is not used, because it keeps a buffer as large
//! as the largest message that the connection ever sent. This one keeps none between messages.

use std::io::Cursor;

use bytes::{Buf, Bytes, BytesMut};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use crate::limits::SMALL_MESSAGE_BYTES;
use crate::outbox::Goodbye;

const FIRST_READ_BYTES: usize = 1000;
const MAX_CONTROL_BYTES: u64 = 125;

const MALFORMED: Goodbye = Goodbye(CloseCode::Protocol, "That is not a valid WebSocket frame.");
const TOO_LARGE: Goodbye = Goodbye(CloseCode::Size, "The message is over the size limit.");

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Incoming {
    Binary(Bytes),
    /// Not yet checked to be UTF-8.
    Text(Bytes),
    Ping(Bytes),
    Pong,
    Close(CloseCode),
    /// Part of a message.
    Fragment,
}

pub(crate) struct Frames {
    max_message_bytes: usize,
    unread: BytesMut,
    /// The kind and the start of a message that comes in fragments.
    fragments: Option<(Data, Vec<u8>)>,
    /// The bytes that the next frame still lacks, once its header has arrived.
    missing: usize,
    /// The most that the unfinished message can come to, if it is not a small one.
    large_message_bytes: usize,
}

impl Frames {
    pub(crate) fn new(early_bytes: &[u8], max_message_bytes: usize) -> Self {
        Self {
            max_message_bytes,
            unread: early_bytes.into(),
            fragments: None,
            missing: 0,
            large_message_bytes: 0,
        }
    }

    /// The memory to set aside before reading on. A message asks once, for all that it may need,
    /// so that several cannot each wait for the others' room.
    pub(crate) fn large_message_bytes(&self) -> usize {
        self.large_message_bytes
    }

    /// The buffer, with room for a read.
    pub(crate) fn buffer(&mut self) -> &mut BytesMut {
        self.unread.reserve(self.missing.max(FIRST_READ_BYTES));
        &mut self.unread
    }

    /// Frees the buffer, unless it holds part of a frame.
    pub(crate) fn rest(&mut self) {
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
        }
    }

    /// The next frame, if it has arrived whole.
    pub(crate) fn pop(&mut self) -> Result<Option<Incoming>, Goodbye> {
        let mut cursor = Cursor::new(&self.unread[..]);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(|_| MALFORMED)? else {
            return Ok(None);
        };
        let start = cursor.position() as usize;
        let (length, mask) = self.check(&header, length)?;
        self.missing = length.saturating_sub(self.unread.len() - start);
        let earlier = self.fragments.as_ref().map(|(_, bytes)| bytes.len());
        if earlier.unwrap_or(0) + length > SMALL_MESSAGE_BYTES {
            let is_whole = header.is_final && earlier.is_none();
            self.large_message_bytes = if is_whole { length } else { self.max_message_bytes };
        }
        if self.missing > 0 {
            return Ok(None);
        }
        self.unread.advance(start);
        let mut payload = self.unread.split_to(length);
        unmask(&mut payload, mask);
        if length > SMALL_MESSAGE_BYTES {
            // What follows must not keep the large buffer alive.
            self.unread = self.unread[..].into();
        }

        Ok(Some(match header.opcode {
            OpCode::Data(kind) => self.assemble(kind, payload, header.is_final),
            OpCode::Control(Control::Ping) => Incoming::Ping(payload.freeze()),
            OpCode::Control(Control::Close) => {
                let code = payload.try_get_u16().map_or(CloseCode::Normal, CloseCode::from);
                Incoming::Close(if code.is_allowed() { code } else { CloseCode::Protocol })
            }
            OpCode::Control(_) => Incoming::Pong,
        }))
    }

    /// The length and the mask of a frame that may come now.
    fn check(&self, header: &FrameHeader, length: u64) -> Result<(usize, [u8; 4]), Goodbye> {
        let is_in_place = match header.opcode {
            OpCode::Control(_) => header.is_final && length <= MAX_CONTROL_BYTES,
            OpCode::Data(kind) => (kind == Data::Continue) == self.fragments.is_some(),
        };
        let uses_extension = header.rsv1 || header.rsv2 || header.rsv3;
        let mask = header.mask.filter(|_| is_in_place && !uses_extension).ok_or(MALFORMED)?;
        let length = usize::try_from(length).map_err(|_| TOO_LARGE)?;
        let earlier = self.fragments.as_ref().map_or(0, |(_, bytes)| bytes.len());
        match header.opcode {
            OpCode::Data(_) if length > self.max_message_bytes - earlier => Err(TOO_LARGE),
            _ => Ok((length, mask)),
        }
    }

    fn assemble(&mut self, kind: Data, payload: BytesMut, is_final: bool) -> Incoming {
        let (kind, whole) = match self.fragments.take() {
            None if is_final => (kind, payload.freeze()),
            started => {
                let (kind, mut bytes) = started.unwrap_or((kind, Vec::new()));
                bytes.extend_from_slice(&payload);
                if !is_final {
                    self.fragments = Some((kind, bytes));
                    return Incoming::Fragment;
                }
                (kind, bytes.into())
            }
        };
        self.large_message_bytes = 0;
        if kind == Data::Text { Incoming::Text(whole) } else { Incoming::Binary(whole) }
    }
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, tail) = payload.as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    tail.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}
