//! Messages as bytes.
//!
//! What arrives is read in place, because `rtc-stun` copies every attribute and is lenient where a
//! server must not be. Responses are built with it; relayed data is framed without allocating.

mod address;
mod data;
mod framer;
mod integrity;
mod response;
mod stun;

pub(crate) use address::Family;
pub(crate) use data::{ChannelData, ChannelNumber, DataIndication};
pub use framer::{Framer, NotTurn};
pub(crate) use integrity::{HmacSha1, Key, hmac_sha1};
pub(crate) use response::Response;
pub(crate) use stun::{Malformed, Stun};

/// One message from a client.
pub(crate) enum Frame<'a> {
    Stun(Stun<'a>),
    ChannelData(ChannelData<'a>),
}

impl<'a> Frame<'a> {
    /// The first two bits tell the two kinds apart.
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        match bytes.first()? >> 6 {
            0 => Stun::parse(bytes).map(Self::Stun),
            1 => ChannelData::parse(bytes).map(Self::ChannelData),
            _ => None,
        }
    }
}
