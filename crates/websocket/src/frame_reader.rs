//! Turns a client's bytes into WebSocket messages (RFC 6455, section 5).
//!
//! tungstenite parses the headers. Its own reader is not used, because it keeps a buffer as large
//! as the largest message that the connection ever sent. This one keeps none between messages.

use std::io::Cursor;

use bytes::{Buf, Bytes, BytesMut};
use tungstenite::protocol::CloseFrame;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

/// A longer message is large: see [`FrameReader::large_message_bytes`].
pub const SMALL_MESSAGE_BYTES: usize = 4096;
const FIRST_READ_BYTES: usize = 1000;
const MAX_CONTROL_BYTES: u64 = 125;

/// What a frame from the client came to.
#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// A whole binary message.
    Binary(Bytes),
    /// A whole text message, not yet checked to be UTF-8.
    Text(Bytes),
    /// A ping, whose payload must go back in a pong.
    Ping(Bytes),
    /// The answer to a ping.
    Pong,
    /// Part of a message.
    Fragment,
}

/// Why no more messages will come.
#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    /// The peer sent a close frame, which is to be answered with this code and reason.
    Closed(Option<CloseFrame>),
    /// The connection ended without a close frame.
    Disconnected,
    /// The peer broke the protocol.
    Malformed,
    /// The peer began a message that is over the size limit.
    TooLarge,
    /// The peer has not answered its pings.
    Silent,
    /// The peer has not finished a large message in the time that it has to answer pings.
    Unfinished,
}

/// Parses a client's frames. It does no I/O.
pub struct FrameReader {
    max_message_bytes: usize,
    unread: BytesMut,
    /// The kind and the start of a message that comes in fragments.
    fragments: Option<(Data, Vec<u8>)>,
    /// The bytes that the next frame still lacks, once its header has arrived.
    missing: usize,
    /// The most that the unfinished message can come to, if it is not a small one.
    large_message_bytes: usize,
}

impl FrameReader {
    /// A reader that starts with `early_bytes`.
    pub fn new(early_bytes: &[u8], max_message_bytes: usize) -> Self {
        Self {
            max_message_bytes,
            unread: early_bytes.into(),
            fragments: None,
            missing: 0,
            large_message_bytes: 0,
        }
    }

    /// The memory that an unfinished large message may need, or else zero. It is the most that the
    /// message can come to, so that two cannot each hold some memory and wait for the other's.
    pub fn large_message_bytes(&self) -> usize {
        self.large_message_bytes
    }

    /// The buffer, with room for a read.
    pub(crate) fn buffer(&mut self) -> &mut BytesMut {
        self.unread.reserve(self.missing.max(FIRST_READ_BYTES));
        &mut self.unread
    }

    /// Frees the buffer, unless it holds part of a frame.
    pub(crate) fn release_buffer(&mut self) {
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
        }
    }

    /// The next frame, if it has arrived whole.
    pub fn pop(&mut self) -> Result<Option<Incoming>, Ended> {
        let mut cursor = Cursor::new(&self.unread[..]);
        let Some((header, length)) =
            FrameHeader::parse(&mut cursor).map_err(|_| Ended::Malformed)?
        else {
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
            OpCode::Control(Control::Close) => return Err(Ended::Closed(close_reply(payload))),
            OpCode::Control(_) => Incoming::Pong,
        }))
    }

    /// The length and the mask of a frame that may come now.
    fn check(&self, header: &FrameHeader, length: u64) -> Result<(usize, [u8; 4]), Ended> {
        let is_expected = match header.opcode {
            OpCode::Control(_) => header.is_final && length <= MAX_CONTROL_BYTES,
            OpCode::Data(kind) => (kind == Data::Continue) == self.fragments.is_some(),
        };
        let uses_extension = header.rsv1 || header.rsv2 || header.rsv3;
        let mask =
            header.mask.filter(|_| is_expected && !uses_extension).ok_or(Ended::Malformed)?;
        let length = usize::try_from(length).map_err(|_| Ended::TooLarge)?;
        let earlier = self.fragments.as_ref().map_or(0, |(_, bytes)| bytes.len());
        match header.opcode {
            OpCode::Data(_) if length > self.max_message_bytes - earlier => Err(Ended::TooLarge),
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

fn close_reply(mut payload: BytesMut) -> Option<CloseFrame> {
    let code = CloseCode::from(payload.try_get_u16().ok()?);
    Some(match code.is_allowed() {
        true => CloseFrame { code, reason: payload.freeze().try_into().unwrap_or_default() },
        false => CloseFrame { code: CloseCode::Protocol, reason: "Protocol violation".into() },
    })
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, tail) = payload.as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    tail.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}
