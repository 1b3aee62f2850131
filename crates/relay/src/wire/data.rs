//! The framing around relayed data. The payload is borrowed throughout.

use std::net::SocketAddr;

use rtc_stun::attributes::{ATTR_DATA, ATTR_XOR_PEER_ADDRESS};
use rtc_stun::message::{
    CLASS_INDICATION, MAGIC_COOKIE, MESSAGE_HEADER_SIZE, METHOD_DATA, MessageType, TransactionId,
};

use super::address;
use crate::Dropped;
use crate::limits::MAX_DATAGRAM;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ChannelNumber(u16);

impl ChannelNumber {
    /// RFC 8656 stops at 0x4FFF, but clients of RFC 5766 use this whole range.
    pub(crate) fn new(number: u16) -> Option<Self> {
        (0x4000..=0x7FFF).contains(&number).then_some(Self(number))
    }
}

/// RFC 8656 §12.4.
pub(crate) struct ChannelData<'a> {
    pub(crate) channel: ChannelNumber,
    pub(crate) payload: &'a [u8],
}

impl<'a> ChannelData<'a> {
    /// Whatever follows the stated length is padding.
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&[n0, n1, l0, l1], rest) = bytes.split_first_chunk()?;
        let channel = ChannelNumber::new(u16::from_be_bytes([n0, n1]))?;
        Some(Self { channel, payload: rest.get(..usize::from(u16::from_be_bytes([l0, l1])))? })
    }

    /// Gives `send` the pieces of the message. A stream needs it `padded` (RFC 8656 §12.5).
    pub(crate) fn write(&self, padded: bool, send: impl FnOnce(&[&[u8]])) -> Result<(), Dropped> {
        if 4 + self.payload.len() > MAX_DATAGRAM {
            return Err(Dropped::TooLarge);
        }
        let padding = if padded { padding(self.payload) } else { &[] };
        send(&[&tag(self.channel.0, self.payload.len()), self.payload, padding]);
        Ok(())
    }
}

/// RFC 8656 §11.3.
pub(crate) struct DataIndication<'a> {
    pub(crate) id: TransactionId,
    pub(crate) peer: SocketAddr,
    pub(crate) payload: &'a [u8],
}

impl DataIndication<'_> {
    /// Gives `send` the pieces of the message.
    pub(crate) fn write(&self, send: impl FnOnce(&[&[u8]])) -> Result<(), Dropped> {
        let mut peer = [0; address::MAX_LEN];
        let peer_len = address::encode(self.peer, self.id, &mut peer);
        let length = 4 + peer_len + 4 + self.payload.len().next_multiple_of(4);
        if MESSAGE_HEADER_SIZE + length > MAX_DATAGRAM {
            return Err(Dropped::TooLarge);
        }
        send(&[
            &tag(MessageType::new(METHOD_DATA, CLASS_INDICATION).value(), length),
            &MAGIC_COOKIE.to_be_bytes(),
            &self.id.0,
            &tag(ATTR_XOR_PEER_ADDRESS.0, peer_len),
            &peer[..peer_len],
            &tag(ATTR_DATA.0, self.payload.len()),
            self.payload,
            padding(self.payload),
        ]);
        Ok(())
    }
}

fn padding(payload: &[u8]) -> &'static [u8] {
    &[0; 3][..payload.len().next_multiple_of(4) - payload.len()]
}

/// The type and length with which a message, an attribute and ChannelData all begin.
fn tag(kind: u16, length: usize) -> [u8; 4] {
    (u32::from(kind) << 16 | length as u32).to_be_bytes()
}
