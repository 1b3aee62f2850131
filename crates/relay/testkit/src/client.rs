//! The client's side of TURN, over any link.

use std::net::SocketAddr;

use rtc_stun::attributes::*;
use rtc_stun::message::{METHOD_CHANNEL_BIND, METHOD_CREATE_PERMISSION, METHOD_REFRESH};
use tickseal_relay::Credentials;

use crate::{Data, Reply, Request, channel_data};

/// Stands in for an error code when the server says nothing.
pub const NO_REPLY: u16 = 0;

/// A way to the server that carries whole messages.
pub trait Link {
    /// Sends one.
    fn transmit(&mut self, message: &[u8]);
    /// The next one, unless none is coming.
    fn receive(&mut self) -> Option<Vec<u8>>;
}

/// Requests give the server's error code when they fail.
pub struct TurnClient<L> {
    /// For what a proper client would not do.
    pub link: L,
    /// What requests are signed with.
    pub login: Credentials,
    /// From the last challenge.
    pub nonce: Vec<u8>,
    realm: String,
}

impl<L: Link> TurnClient<L> {
    /// A client that has sent nothing yet.
    pub fn new(link: L, login: Credentials) -> Self {
        Self { link, login, nonce: Vec::new(), realm: String::new() }
    }

    /// Sends a request just as it is, and remembers any challenge in the reply.
    pub fn exchange(&mut self, request: &Request) -> Result<Reply, u16> {
        let reply = self.reply_to(request).ok_or(NO_REPLY)?;
        reply.error().map_or(Ok(reply), Err)
    }

    /// As [`Self::exchange`], but gives errors whole too.
    pub fn reply_to(&mut self, request: &Request) -> Option<Reply> {
        self.link.transmit(request.bytes());
        let reply = Reply::parse(&self.link.receive()?);
        assert_eq!(reply.bytes()[8..20], request.bytes()[8..20], "the transaction id");
        if let (Some(realm), Some(nonce)) = (reply.get(ATTR_REALM), reply.get(ATTR_NONCE)) {
            (self.realm, self.nonce) = (String::from_utf8_lossy(&realm).into(), nonce);
        }
        Some(reply)
    }

    /// Signs with the nonce at hand, after fetching one if there is none.
    pub fn sign(&mut self, request: Request) -> Request {
        if self.nonce.is_empty() {
            self.reply_to(&Request::allocate());
        }
        request.signed(&self.login, &self.realm, &self.nonce)
    }

    /// Sends a signed request, and once more if its nonce was stale.
    pub fn ask(&mut self, request: Request) -> Result<Reply, u16> {
        let mut attempt = || {
            let signed = self.sign(request.clone());
            self.exchange(&signed)
        };
        let reply = match attempt() {
            Err(438) => attempt(),
            outcome => outcome,
        }?;
        assert!(reply.is_signed_by(&self.login, &self.realm), "a success must be signed");
        Ok(reply)
    }

    /// Gives the relayed address.
    pub fn allocate(&mut self) -> Result<SocketAddr, u16> {
        Ok(self.ask(Request::allocate())?.relayed())
    }

    /// Gives the lifetime granted.
    pub fn refresh(&mut self, seconds: u32) -> Result<u32, u16> {
        let request = Request::new(METHOD_REFRESH).with(ATTR_LIFETIME, &seconds.to_be_bytes());
        Ok(self.ask(request)?.lifetime())
    }

    /// One CreatePermission for all of `peers`.
    pub fn permit(&mut self, peers: &[SocketAddr]) -> Result<(), u16> {
        let request = Request::new(METHOD_CREATE_PERMISSION);
        self.ask(peers.iter().copied().fold(request, Request::peer)).map(drop)
    }

    /// ChannelBind.
    pub fn bind(&mut self, channel: u16, peer: SocketAddr) -> Result<(), u16> {
        let number = (u32::from(channel) << 16).to_be_bytes();
        let request = Request::new(METHOD_CHANNEL_BIND).with(ATTR_CHANNEL_NUMBER, &number);
        self.ask(request.peer(peer)).map(drop)
    }

    /// Allocates for both clients, binds `channel` each way, and gives their relayed addresses.
    pub fn pair_with(
        &mut self,
        other: &mut TurnClient<impl Link>,
        channel: u16,
    ) -> [SocketAddr; 2] {
        let relayed = [self.allocate(), other.allocate()].map(|a| a.expect("an allocation"));
        self.bind(channel, relayed[1]).expect("a channel");
        other.bind(channel, relayed[0]).expect("a channel back");
        relayed
    }

    /// Sends a Send indication.
    pub fn send_to(&mut self, peer: SocketAddr, payload: &[u8]) {
        self.link.transmit(Request::send().peer(peer).with(ATTR_DATA, payload).bytes());
    }

    /// Sends ChannelData.
    pub fn send_on(&mut self, channel: u16, payload: &[u8]) {
        self.link.transmit(&channel_data(channel, payload));
    }

    /// The next data from a peer.
    pub fn receive(&mut self) -> Option<Data> {
        self.link.receive().map(|bytes| Data::parse(&bytes))
    }
}
