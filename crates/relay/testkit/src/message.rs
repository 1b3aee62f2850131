//! What a client sends and receives.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};

use rtc_stun::attributes::*;
use rtc_stun::crypto::default_provider;
use rtc_stun::error_code::ErrorCodeAttribute;
use rtc_stun::fingerprint::FINGERPRINT;
use rtc_stun::integrity::MessageIntegrity;
use rtc_stun::message::*;
use rtc_stun::xoraddr::XorMappedAddress;
use rtc_turn::proto::peeraddr::PeerAddress;
use tickseal_relay::Credentials;

/// A STUN message under construction. Clones have the same transaction id.
#[derive(Clone)]
pub struct Request(Message);

impl Request {
    /// A request without attributes.
    pub fn new(method: Method) -> Self {
        Self::of_type(MessageType::new(method, CLASS_REQUEST))
    }

    /// An Allocate for UDP.
    pub fn allocate() -> Self {
        Self::new(METHOD_ALLOCATE).with(ATTR_REQUESTED_TRANSPORT, &[17, 0, 0, 0])
    }

    /// A Send indication without attributes.
    pub fn send() -> Self {
        Self::of_type(MessageType::new(METHOD_SEND, CLASS_INDICATION))
    }

    fn of_type(kind: MessageType) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        let mut message = Message::new();
        message.typ = kind;
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        message.transaction_id.0[4..].copy_from_slice(&number.to_be_bytes());
        message.write_header();
        Self(message)
    }

    /// Adds any attribute.
    pub fn with(mut self, kind: AttrType, value: &[u8]) -> Self {
        self.0.add(kind, value);
        self
    }

    /// Adds XOR-PEER-ADDRESS.
    pub fn peer(self, peer: SocketAddr) -> Self {
        self.set(PeerAddress { ip: peer.ip(), port: peer.port() })
    }

    /// Adds REQUESTED-ADDRESS-FAMILY for IPv6.
    pub fn ipv6(self) -> Self {
        self.with(ATTR_REQUESTED_ADDRESS_FAMILY, &[2, 0, 0, 0])
    }

    /// Adds FINGERPRINT.
    pub fn fingerprint(self) -> Self {
        self.set(FINGERPRINT)
    }

    /// Adds USERNAME, REALM, NONCE and MESSAGE-INTEGRITY.
    pub fn signed(self, login: &Credentials, realm: &str, nonce: &[u8]) -> Self {
        let provider = default_provider().expect("ring is compiled in");
        let key = key(login, realm);
        self.with(ATTR_USERNAME, login.username.as_bytes())
            .with(ATTR_REALM, realm.as_bytes())
            .with(ATTR_NONCE, nonce)
            .set(MessageIntegrity::new_raw_integrity_with_provider(key, provider.crypto()))
    }

    /// The message as it is sent.
    pub fn bytes(&self) -> &[u8] {
        &self.0.raw
    }

    fn set(mut self, attribute: impl Setter) -> Self {
        attribute.add_to(&mut self.0).expect("an attribute in its proper place");
        self
    }
}

fn key(login: &Credentials, realm: &str) -> Vec<u8> {
    let provider = default_provider().expect("ring is compiled in");
    let Credentials { username, password } = login.clone();
    MessageIntegrity::long_term_integrity_key(username, realm.into(), password, provider.crypto())
        .expect("ring's provider has MD5")
}

/// A STUN message from the server.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply(Message);

impl Reply {
    /// Panics unless the bytes are one sound message.
    pub fn parse(bytes: &[u8]) -> Self {
        let mut message = Message::new();
        message.unmarshal_binary(bytes).expect("a STUN message");
        assert_eq!(bytes.len(), MESSAGE_HEADER_SIZE + message.length as usize);
        if message.contains(ATTR_FINGERPRINT) {
            FINGERPRINT.check(&message).expect("a sound fingerprint");
        }
        Self(message)
    }

    /// The error code, unless this is a success.
    pub fn error(&self) -> Option<u16> {
        (self.0.typ.class == CLASS_ERROR_RESPONSE).then(|| {
            let mut error = ErrorCodeAttribute::default();
            error.get_from(&self.0).expect("an error has a code");
            error.code.0
        })
    }

    /// The value of an attribute.
    pub fn get(&self, kind: AttrType) -> Option<Vec<u8>> {
        self.0.get(kind).ok()
    }

    /// The address in an XOR attribute.
    pub fn address(&self, kind: AttrType) -> SocketAddr {
        let mut address = XorMappedAddress::default();
        address.get_from_as(&self.0, kind).expect("the address");
        SocketAddr::new(address.ip, address.port)
    }

    /// XOR-RELAYED-ADDRESS.
    pub fn relayed(&self) -> SocketAddr {
        self.address(ATTR_XOR_RELAYED_ADDRESS)
    }

    /// LIFETIME, in seconds.
    pub fn lifetime(&self) -> u32 {
        let value = self.get(ATTR_LIFETIME).and_then(|value| value.try_into().ok());
        u32::from_be_bytes(value.expect("a lifetime"))
    }

    /// The message as it was received.
    pub fn bytes(&self) -> &[u8] {
        &self.0.raw
    }

    pub(crate) fn is_signed_by(&self, login: &Credentials, realm: &str) -> bool {
        let provider = default_provider().expect("ring is compiled in");
        MessageIntegrity::check(&mut self.0.clone(), &key(login, realm), provider.crypto()).is_ok()
    }
}

/// Data that the server passed on to a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// ChannelData.
    Channel(u16, Vec<u8>),
    /// A Data indication.
    From(SocketAddr, Vec<u8>),
}

impl Data {
    /// Panics unless the bytes are one sound message, with zeros for any padding.
    pub fn parse(bytes: &[u8]) -> Self {
        if bytes[0] >> 6 == 0 {
            let message = Reply::parse(bytes);
            assert_eq!(message.0.typ, MessageType::new(METHOD_DATA, CLASS_INDICATION));
            let payload = message.get(ATTR_DATA).expect("the data");
            return Self::From(message.address(ATTR_XOR_PEER_ADDRESS), payload);
        }
        let (payload, padding) =
            bytes[4..].split_at(u16::from_be_bytes([bytes[2], bytes[3]]).into());
        assert!([0; 3].starts_with(padding), "padded with {padding:?}");
        Self::Channel(u16::from_be_bytes([bytes[0], bytes[1]]), payload.to_vec())
    }
}

/// ChannelData, padded with bytes that must not reach anybody.
pub fn channel_data(channel: u16, payload: &[u8]) -> Vec<u8> {
    let length = u16::try_from(payload.len()).expect("a payload that the length can state");
    let mut bytes = [&channel.to_be_bytes(), &length.to_be_bytes(), payload].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0xEE);
    bytes
}
