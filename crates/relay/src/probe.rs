//! A client's side of STUN and TURN, for a program that checks a relay from outside. It does no
//! I/O: messages come out, and the relay's go in.

use std::net::SocketAddr;

use hmac::Mac;
use rtc_stun::attributes::*;
use rtc_stun::message::*;
use rtc_turn::proto::peeraddr::PeerAddress;

use crate::Credentials;
use crate::wire::{Frame, Key, Stun};

/// What a client can send.
#[derive(Clone, Copy)]
pub enum Request<'a> {
    /// Asks for the address that the server sees.
    Binding,
    /// Asks for a relayed address.
    Allocate,
    /// Lets a peer's IP through.
    Permit(SocketAddr),
    /// Data for a peer. It gets no answer.
    Send(SocketAddr, &'a [u8]),
    /// Gives the allocation up.
    Release,
}

/// What a server's message means.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    /// The last request succeeded.
    Success {
        /// The client's address, as the server sees it.
        mapped: Option<SocketAddr>,
        /// The address of a new allocation.
        relayed: Option<SocketAddr>,
    },
    /// It has to be made again, and will then be signed.
    Challenged,
    /// It failed with this code.
    Refused(u16),
    /// A peer sent this.
    Data(Vec<u8>),
}

/// One client, with one request under way at a time.
pub struct Probe {
    login: Credentials,
    /// The realm and the nonce.
    challenge: Option<(String, Vec<u8>)>,
    awaited: TransactionId,
}

impl Probe {
    /// Only [`Request::Binding`] works without a real `login`.
    pub fn new(login: Credentials) -> Self {
        Self { login, challenge: None, awaited: TransactionId::default() }
    }

    /// The message for a request, under a random `id`.
    pub fn encode(&mut self, request: Request, id: [u8; 12]) -> Vec<u8> {
        let (method, class) = match request {
            Request::Binding => (METHOD_BINDING, CLASS_REQUEST),
            Request::Allocate => (METHOD_ALLOCATE, CLASS_REQUEST),
            Request::Permit(_) => (METHOD_CREATE_PERMISSION, CLASS_REQUEST),
            Request::Send(..) => (METHOD_SEND, CLASS_INDICATION),
            Request::Release => (METHOD_REFRESH, CLASS_REQUEST),
        };
        self.awaited = TransactionId(id);
        let mut message = Message::new();
        (message.typ, message.transaction_id) = (MessageType::new(method, class), self.awaited);
        message.write_header();
        if let Request::Permit(peer) | Request::Send(peer, _) = request {
            let peer = PeerAddress { ip: peer.ip(), port: peer.port() };
            peer.add_to(&mut message).expect("every address has an encoding");
        }
        match request {
            Request::Binding | Request::Permit(_) => {}
            Request::Allocate => message.add(ATTR_REQUESTED_TRANSPORT, &[17, 0, 0, 0]),
            Request::Send(_, payload) => message.add(ATTR_DATA, payload),
            Request::Release => message.add(ATTR_LIFETIME, &[0; 4]),
        }
        if let Some((realm, nonce)) = self.challenge.as_ref().filter(|_| class == CLASS_REQUEST) {
            let Credentials { username, password } = &self.login;
            message.add(ATTR_USERNAME, username.as_bytes());
            message.add(ATTR_REALM, realm.as_bytes());
            message.add(ATTR_NONCE, nonce);
            let tag = Key::new(username.as_bytes(), realm, password).mac(&message.raw).finalize();
            message.add(ATTR_MESSAGE_INTEGRITY, &tag.into_bytes());
        }
        message.raw
    }

    /// Nothing, unless the message is data or answers the last request.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<Answer> {
        let Frame::Stun(message) = Frame::parse(bytes)? else { return None };
        match message.kind.class {
            CLASS_INDICATION => Some(Answer::Data(message.get(ATTR_DATA)?.to_vec())),
            _ if message.id != self.awaited => None,
            CLASS_SUCCESS_RESPONSE => Some(Answer::Success {
                mapped: message.address(ATTR_XORMAPPED_ADDRESS),
                relayed: message.address(ATTR_XOR_RELAYED_ADDRESS),
            }),
            _ => self.refusal(&message),
        }
    }

    fn refusal(&mut self, message: &Stun) -> Option<Answer> {
        let &[_, _, class, number] = message.get(ATTR_ERROR_CODE)?.first_chunk()?;
        match (message.get(ATTR_REALM), message.get(ATTR_NONCE)) {
            (Some(realm), Some(nonce)) if self.challenge.is_none() => {
                self.challenge = Some((String::from_utf8_lossy(realm).into(), nonce.to_vec()));
                Some(Answer::Challenged)
            }
            _ => Some(Answer::Refused(u16::from(class & 7) * 100 + u16::from(number))),
        }
    }
}
