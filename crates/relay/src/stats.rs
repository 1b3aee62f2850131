//! What the relay counts. It logs nothing that a client causes, so no flood can fill a log.

use std::net::SocketAddr;

use enum_map::{Enum, EnumMap};
use strum::IntoStaticStr;

/// The relay's counters. All but the first two only grow.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Allocations that are live.
    pub allocations: usize,
    /// TCP and TLS connections that have no allocation.
    pub waiting_connections: usize,
    /// Allocations ever made.
    pub allocations_made: u64,
    /// Data passed on to clients, from peers and from other allocations.
    pub to_clients: Traffic,
    /// Data passed on to peers elsewhere.
    pub to_peers: Traffic,
    /// Messages and connections that were discarded without a reply.
    pub dropped: EnumMap<Dropped, u64>,
    /// Requests that were refused.
    pub refused: EnumMap<Refusal, u64>,
}

impl Stats {
    /// All data that has left the relay, which is what a hosting provider bills.
    pub fn bytes_sent(&self) -> u64 {
        self.to_clients.bytes + self.to_peers.bytes
    }
}

/// One allocation, for its operator to see.
#[derive(Clone, Debug)]
pub struct AllocationSummary {
    /// Whose quota it counts against.
    pub user: String,
    /// The client, as the relay sees it.
    pub client: SocketAddr,
    /// Whether the client comes over TCP or TLS, rather than UDP.
    pub is_stream: bool,
    /// The relayed address.
    pub relayed: SocketAddr,
}

/// Data relayed in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Datagrams.
    pub packets: u64,
    /// Their payloads, and a fixed estimate of their headers.
    pub bytes: u64,
}

impl Traffic {
    pub(crate) fn add(&mut self, bytes: u64) {
        self.packets += 1;
        self.bytes += bytes;
    }
}

/// Why a message or a connection was discarded. Converts to its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Dropped {
    /// It is no STUN or TURN, or none that a client sends.
    Malformed,
    /// Data from a client, or for a port, that has no allocation.
    NoAllocation,
    /// Data on a channel that is not bound.
    NoChannel,
    /// Data to or from a peer without a permission.
    NoPermission,
    /// Data for a port of this server that is no live relayed address.
    OwnAddress,
    /// Data that does not fit a datagram once it is framed, or a long message from a client
    /// without an allocation.
    TooLarge,
    /// Data beyond [`Quotas::bytes_per_second`](crate::Quotas::bytes_per_second).
    ByteRate,
    /// A request from a source that has had its share of replies without credentials.
    ReplyRate,
    /// A request from a source that has had its share of wrong passwords.
    GuessRate,
    /// A message for a TCP or TLS client that is not reading.
    StalledClient,
    /// A datagram that the system would not send.
    SendFailed,
    /// A connection beyond the number that may be without an allocation.
    ConnectionQuota,
    /// A connection that stayed without an allocation for too long.
    ConnectionTimeout,
    /// A connection that broke the rules of TLS, or gave up on the certificate.
    TlsFailed,
    /// A datagram that Linux dropped before the relay could read it, as the socket's buffer was full.
    ReceiveBuffer,
    /// A message, or its connection, for which the buffers of TCP and TLS clients have no room: either
    /// those of its source or those of all.
    BufferQuota,
}

/// Why a request was refused. Converts to its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    /// 400: an attribute is missing or misshapen, or the method is unknown.
    BadRequest,
    /// 401: no credentials. Every client begins so.
    Unsigned,
    /// 401: an unknown user, or a wrong password.
    WrongPassword,
    /// 401: credentials past their time, on an Allocate.
    ExpiredCredentials,
    /// 403: the peer filter.
    ForbiddenPeer,
    /// 420: an attribute that the client requires and the relay lacks.
    UnknownAttribute,
    /// 437: an allocation where there should be none, or none where there should be one.
    AllocationMismatch,
    /// 438: a nonce that is old, or not from here.
    StaleNonce,
    /// 440: the relay has no address of the family asked for.
    AddressFamily,
    /// 441: the allocation is another user's.
    OtherUser,
    /// 442: an allocation for a transport other than UDP.
    Transport,
    /// 443: a peer of another family than the relayed address.
    PeerFamily,
    /// 486: [`Quotas::per_user`](crate::Quotas::per_user).
    UserQuota,
    /// 486: [`Quotas::per_source`](crate::Quotas::per_source).
    SourceQuota,
    /// 486: [`Quotas::total`](crate::Quotas::total).
    TotalQuota,
    /// 486: [`Relay::set_traffic_limit`](crate::Relay::set_traffic_limit).
    TrafficLimit,
    /// 508: [`Relay::drain`](crate::Relay::drain).
    Draining,
    /// 508: every relay port is taken, or the process is out of file descriptors.
    NoPort,
    /// 508: a reservation of a port.
    Reservation,
    /// 508: too many permissions or channels in one allocation.
    TooManyPeers,
}
