//! A STUN message, read in place.

use std::iter;
use std::net::SocketAddr;

use hmac::Mac;
use rtc_stun::attributes::*;
use rtc_stun::fingerprint::fingerprint_value;
use rtc_stun::message::{
    BINDING_REQUEST, MAGIC_COOKIE, MESSAGE_HEADER_SIZE, MessageType, TransactionId,
};

use super::{Key, address};

/// The comprehension-required attributes that the relay acts on or knowingly ignores.
/// DONT-FRAGMENT is absent, which is how a server says that it cannot set the bit (RFC 8656 §7.2).
const UNDERSTOOD: [AttrType; 18] = [
    ATTR_XOR_PEER_ADDRESS,
    ATTR_DATA,
    ATTR_USERNAME,
    ATTR_REALM,
    ATTR_NONCE,
    ATTR_LIFETIME,
    ATTR_CHANNEL_NUMBER,
    ATTR_REQUESTED_TRANSPORT,
    ATTR_REQUESTED_ADDRESS_FAMILY,
    ATTR_EVEN_PORT,
    ATTR_RESERVATION_TOKEN,
    ATTR_MAPPED_ADDRESS,
    ATTR_XORMAPPED_ADDRESS,
    ATTR_XOR_RELAYED_ADDRESS,
    ATTR_ERROR_CODE,
    ATTR_UNKNOWN_ATTRIBUTES,
    ATTR_PRIORITY,
    ATTR_USE_CANDIDATE,
];

/// An attribute's value does not have the form that its type demands.
pub(crate) struct Malformed;

/// A message whose framing, and fingerprint if it has one, are sound.
pub(crate) struct Stun<'a> {
    pub(crate) kind: MessageType,
    pub(crate) id: TransactionId,
    /// What an RFC 3489 client sent in place of the magic cookie: the start of its longer
    /// transaction id.
    pub(super) classic_id: Option<[u8; 4]>,
    pub(super) has_fingerprint: bool,
    /// The message up to MESSAGE-INTEGRITY. Anyone on the path can add attributes after that, so
    /// they are out of reach (RFC 8489 §14.5).
    signed: &'a [u8],
    integrity: Option<&'a [u8]>,
}

impl<'a> Stun<'a> {
    /// Makes the checks of RFC 8489 §6.3. Only a Binding request may lack the magic cookie
    /// (RFC 5389 §12.2), as those of libnice before 0.1.23 do.
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&[t0, t1, l0, l1, c0, c1, c2, c3, id @ ..], mut rest) =
            bytes.split_first_chunk::<MESSAGE_HEADER_SIZE>()?;
        let mut kind = MessageType::default();
        kind.read_value(u16::from_be_bytes([t0, t1]));
        let classic_id = Some([c0, c1, c2, c3]).filter(|&c| c != MAGIC_COOKIE.to_be_bytes());
        if (classic_id.is_some() && kind != BINDING_REQUEST)
            || usize::from(u16::from_be_bytes([l0, l1])) != rest.len()
        {
            return None;
        }
        let id = TransactionId(id);
        let mut message =
            Self { kind, id, classic_id, has_fingerprint: false, signed: bytes, integrity: None };

        while !rest.is_empty() {
            let before = &bytes[..bytes.len() - rest.len()];
            match take_attribute(&mut rest)? {
                (ATTR_MESSAGE_INTEGRITY, value) if message.integrity.is_none() => {
                    message.signed = before;
                    message.integrity = Some(value);
                }
                (ATTR_FINGERPRINT, value) => {
                    if !rest.is_empty() || value != fingerprint_value(before).to_be_bytes() {
                        return None;
                    }
                    message.has_fingerprint = true;
                }
                _ => {}
            }
        }
        Some(message)
    }

    pub(crate) fn has_integrity(&self) -> bool {
        self.integrity.is_some()
    }

    pub(crate) fn is_signed_with(&self, key: &Key) -> bool {
        self.integrity.is_some_and(|tag| key.mac(self.signed).verify_slice(tag).is_ok())
    }

    /// The first attribute of a type; repeats do not count (RFC 8489 §14).
    pub(crate) fn get(&self, wanted: AttrType) -> Option<&'a [u8]> {
        self.all(wanted).next()
    }

    /// An attribute whose value has a fixed size.
    pub(crate) fn fixed<const N: usize>(
        &self,
        wanted: AttrType,
    ) -> Result<Option<[u8; N]>, Malformed> {
        self.get(wanted).map(|value| value.try_into().map_err(|_| Malformed)).transpose()
    }

    /// An attribute that holds an XOR address.
    pub(crate) fn address(&self, wanted: AttrType) -> Option<SocketAddr> {
        address::decode(self.get(wanted)?, self.id)
    }

    /// Every XOR-PEER-ADDRESS.
    pub(crate) fn peers(&self) -> impl Iterator<Item = Result<SocketAddr, Malformed>> {
        self.all(ATTR_XOR_PEER_ADDRESS)
            .map(|value| address::decode(value, self.id).ok_or(Malformed))
    }

    /// The attributes that the sender requires the relay to understand, and that it does not.
    pub(crate) fn unknown_attributes(&self) -> impl Iterator<Item = AttrType> {
        self.attributes()
            // RFC 3489 clients often send one that asks for no change.
            .filter(|&(kind, value)| kind != ATTR_CHANGE_REQUEST || value != [0; 4])
            .map(|(kind, _)| kind)
            .filter(|kind| kind.required() && !UNDERSTOOD.contains(kind))
    }

    fn all(&self, wanted: AttrType) -> impl Iterator<Item = &'a [u8]> {
        self.attributes().filter_map(move |(kind, value)| (kind == wanted).then_some(value))
    }

    fn attributes(&self) -> impl Iterator<Item = (AttrType, &'a [u8])> {
        let mut rest = &self.signed[MESSAGE_HEADER_SIZE..];
        iter::from_fn(move || take_attribute(&mut rest))
    }
}

fn take_attribute<'a>(bytes: &mut &'a [u8]) -> Option<(AttrType, &'a [u8])> {
    let (&[t0, t1, l0, l1], rest) = bytes.split_first_chunk()?;
    let length = usize::from(u16::from_be_bytes([l0, l1]));
    let (padded, rest) = rest.split_at_checked(length.next_multiple_of(4))?;
    *bytes = rest;
    Some((AttrType(u16::from_be_bytes([t0, t1])), &padded[..length]))
}
