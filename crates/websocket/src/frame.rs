//! Encodes the server's frames (RFC 6455, section 5).

use std::io::Cursor;

use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

/// A frame to send. A server's frames are not masked, so their bytes suit any connection.
#[derive(Clone, Copy, Debug)]
pub enum Frame<'a> {
    /// A whole binary message.
    Binary(&'a [u8]),
    /// A whole text message.
    Text(&'a str),
    /// A ping without a payload.
    Ping,
    /// The answer to a ping with this payload.
    Pong(&'a [u8]),
    /// A close code, and a reason of at most 123 bytes.
    Close(CloseCode, &'a str),
    /// A close frame without a code.
    EmptyClose,
}

impl Frame<'_> {
    /// The frame as it goes on the wire.
    pub fn encode(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes);
        bytes
    }

    /// The message in what [`Self::encode`] gave, unless that is a control frame.
    pub fn message_in(encoded: &[u8]) -> Option<&[u8]> {
        let mut cursor = Cursor::new(encoded);
        let (header, _) = FrameHeader::parse(&mut cursor).ok()??;
        let OpCode::Data(_) = header.opcode else { return None };
        encoded.get(cursor.position() as usize..)
    }

    pub(crate) fn append_to(self, bytes: &mut Vec<u8>) {
        let code;
        let (opcode, prefix, payload): (_, &[u8], &[u8]) = match self {
            Self::Binary(payload) => (OpCode::Data(Data::Binary), &[], payload),
            Self::Text(text) => (OpCode::Data(Data::Text), &[], text.as_bytes()),
            Self::Ping => (OpCode::Control(Control::Ping), &[], &[]),
            Self::Pong(payload) => (OpCode::Control(Control::Pong), &[], payload),
            Self::Close(close_code, reason) => {
                code = u16::from(close_code).to_be_bytes();
                (OpCode::Control(Control::Close), &code, reason.as_bytes())
            }
            Self::EmptyClose => (OpCode::Control(Control::Close), &[], &[]),
        };
        let header = FrameHeader { is_final: true, opcode, ..FrameHeader::default() };
        let length = prefix.len() + payload.len();
        bytes.reserve(header.len(length as u64) + length);
        header.format(length as u64, bytes).expect("writing to a Vec cannot fail");
        bytes.extend_from_slice(prefix);
        bytes.extend_from_slice(payload);
    }
}
