//! The answer to a request.

use std::net::SocketAddr;
use std::time::Duration;

use hmac::Mac;
use rtc_stun::addr::MappedAddress;
use rtc_stun::attributes::{ATTR_MESSAGE_INTEGRITY, AttrType};
use rtc_stun::error_code::*;
use rtc_stun::fingerprint::FINGERPRINT;
use rtc_stun::message::{
    CLASS_ERROR_RESPONSE, CLASS_SUCCESS_RESPONSE, Message, MessageClass, MessageType, Setter,
};
use rtc_stun::uattrs::UnknownAttributes;
use rtc_stun::xoraddr::XorMappedAddress;
use rtc_turn::proto::lifetime::Lifetime;
use rtc_turn::proto::relayaddr::RelayedAddress;

use super::{Family, Key, Stun};
use crate::Refusal;

/// RFC 8656 §18.12.
const ADDRESS_ERROR_CODE: AttrType = AttrType(0x8001);

pub(crate) struct Response {
    message: Message,
    /// A client that sends a fingerprint may need one to recognise the answer.
    fingerprint: bool,
    /// The client follows RFC 3489, which has no XOR addresses.
    is_classic: bool,
}

impl Response {
    pub(crate) fn success(request: &Stun) -> Self {
        Self::new(request, CLASS_SUCCESS_RESPONSE)
    }

    pub(crate) fn error(request: &Stun, refusal: Refusal) -> Self {
        Self::new(request, CLASS_ERROR_RESPONSE).with(code(refusal))
    }

    fn new(request: &Stun, class: MessageClass) -> Self {
        let mut message = Message::new();
        message.typ = MessageType::new(request.kind.method, class);
        message.transaction_id = request.id;
        message.write_header();
        if let Some(id) = request.classic_id {
            message.raw[4..8].copy_from_slice(&id);
        }
        Self {
            message,
            fingerprint: request.has_fingerprint,
            is_classic: request.classic_id.is_some(),
        }
    }

    pub(crate) fn mapped(self, address: SocketAddr) -> Self {
        let (ip, port) = (address.ip(), address.port());
        if self.is_classic {
            self.with(MappedAddress { ip, port })
        } else {
            self.with(XorMappedAddress { ip, port })
        }
    }

    pub(crate) fn relayed(self, address: SocketAddr) -> Self {
        self.with(RelayedAddress { ip: address.ip(), port: address.port() })
    }

    pub(crate) fn lifetime(self, lifetime: Duration) -> Self {
        self.with(Lifetime(lifetime))
    }

    /// Tells a client that asked for both families that it got only IPv4 (RFC 8656 §7.2).
    pub(crate) fn without_ipv6(mut self) -> Self {
        let value = [&[Family::V6 as u8, 0, 4, 40], &b"Address Family not Supported"[..]].concat();
        self.message.add(ADDRESS_ERROR_CODE, &value);
        self
    }

    pub(crate) fn unknown(self, attributes: Vec<AttrType>) -> Self {
        self.with(UnknownAttributes(attributes))
    }

    pub(crate) fn text(mut self, kind: AttrType, text: &str) -> Self {
        self.message.add(kind, text.as_bytes());
        self
    }

    /// No attribute may be added after this.
    pub(crate) fn signed(mut self, key: &Key) -> Self {
        let tag = key.mac(&self.message.raw).finalize().into_bytes();
        self.message.add(ATTR_MESSAGE_INTEGRITY, &tag);
        self
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        if self.fingerprint { self.with(FINGERPRINT) } else { self }.message.raw
    }

    fn with(mut self, attribute: impl Setter) -> Self {
        attribute.add_to(&mut self.message).expect("only an error code outside the RFCs can fail");
        self
    }
}

fn code(refusal: Refusal) -> ErrorCode {
    use Refusal::*;
    match refusal {
        BadRequest => CODE_BAD_REQUEST,
        Unsigned | WrongPassword | ExpiredCredentials => CODE_UNAUTHORIZED,
        ForbiddenPeer => CODE_FORBIDDEN,
        UnknownAttribute => CODE_UNKNOWN_ATTRIBUTE,
        AllocationMismatch => CODE_ALLOC_MISMATCH,
        StaleNonce => CODE_STALE_NONCE,
        AddressFamily => CODE_ADDR_FAMILY_NOT_SUPPORTED,
        OtherUser => CODE_WRONG_CREDENTIALS,
        Transport => CODE_UNSUPPORTED_TRANS_PROTO,
        PeerFamily => CODE_PEER_ADDR_FAMILY_MISMATCH,
        UserQuota | SourceQuota | TotalQuota | TrafficLimit => CODE_ALLOC_QUOTA_REACHED,
        Draining | NoPort | Reservation | TooManyPeers => CODE_INSUFFICIENT_CAPACITY,
    }
}
