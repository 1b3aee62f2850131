//! Every bound and lifetime of the relay, but for the [`Quotas`](crate::Quotas) that an operator
//! sets.

use std::time::Duration;

use tickseal_limits::{Limit, Rate};

/// The default lifetime of an allocation, and the shortest (RFC 8656 §7.2).
pub(crate) const MIN_ALLOCATION_LIFETIME: Duration = Duration::from_secs(600);
/// The longest lifetime that one request is granted (RFC 8656 §7.2).
pub(crate) const MAX_ALLOCATION_LIFETIME: Duration = Duration::from_secs(3600);
/// RFC 8656 §9.
pub(crate) const PERMISSION_LIFETIME: Duration = Duration::from_secs(300);
/// RFC 8656 §12.
pub(crate) const CHANNEL_LIFETIME: Duration = Duration::from_secs(600);
/// RFC 8656 §5 wants a new nonce at least once an hour.
pub(crate) const NONCE_LIFETIME: Duration = Duration::from_secs(3600);
/// How long a connection may be without an allocation.
pub(crate) const WAITING_LIFETIME: Duration = Duration::from_secs(15);
/// How old the list of this host's addresses may be when a request is judged by it.
pub(crate) const HOST_ADDRESSES_LIFETIME: Duration = Duration::from_secs(10);
/// How late an idle relay may be in closing what has expired.
pub(crate) const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(1);

/// Permissions of one allocation.
pub(crate) const MAX_PERMISSIONS: usize = 128;
/// Channels of one allocation.
pub(crate) const MAX_CHANNELS: usize = 128;
/// Bytes of a username (RFC 5389 §15.3; RFC 8489 allows a few less).
pub(crate) const MAX_USERNAME: usize = 512;
/// Bytes of a message from a client without an allocation that are parsed, or kept for it.
pub(crate) const MAX_UNAUTHENTICATED_MESSAGE: usize = 2048;
/// Bytes of a reply to a request without credentials, which must be too few to amplify a flood.
pub(crate) const MAX_UNAUTHENTICATED_REPLY: u64 = 128;
/// Attributes named in a 420 response, so that it stays within [`MAX_UNAUTHENTICATED_REPLY`].
pub(crate) const MAX_UNKNOWN_ATTRIBUTES: usize = 8;
/// Ports held by other programs that one Allocate tries before it gives up.
pub(crate) const MAX_BIND_ATTEMPTS: usize = 64;

/// Replies to a source without credentials, and wrong passwords that it may try: 256 at once, and
/// 50 a second. Eight players behind one router have 56 ends of connections, each with a Binding
/// and a challenge for every network interface.
pub(crate) const SOURCE_RATE: Rate =
    Rate { interval: Duration::from_millis(20), burst: Duration::from_millis(256 * 20) };
/// How much of its byte rate an allocation may use at once.
pub(crate) const BYTE_RATE_BURST: Duration = Duration::from_secs(1);
/// Bytes that a packet counts for beside its payload: Ethernet, IPv4, UDP and ChannelData headers.
pub(crate) const PACKET_OVERHEAD: u64 = 46;

/// Connections without an allocation. Beyond this many, the oldest is closed.
pub(crate) const MAX_WAITING: usize = 1024;
/// Such connections from one source. Beyond this many, a new one is refused.
pub(crate) const MAX_WAITING_PER_SOURCE: usize = 384;
/// Connections that the system holds until they are accepted.
pub(crate) const ACCEPT_BACKLOG: i32 = 1024;
/// Bytes that one read takes from a connection.
pub(crate) const STREAM_READ: usize = 16 << 10;
/// Bytes of kernel buffer asked for sending on a connection. More would only hold stale data.
pub(crate) const STREAM_SEND_BUFFER: usize = 64 << 10;
/// Unsent bytes beyond that buffer at which a connection's data is dropped.
pub(crate) const MAX_DATA_BACKLOG: usize = 16 << 10;
/// Unsent bytes at which a connection is closed. Data alone cannot get there, so replies have room.
pub(crate) const MAX_BACKLOG: usize = 2 * MAX_DATA_BACKLOG + MAX_DATAGRAM;
/// Bytes that a connection may always hold, each way: a packet of an ordinary MTU, and a reply.
pub(crate) const FREE_BUFFER: usize = 2048;
/// Bytes that connections may hold beyond that, unsent or half received. One source's share is a
/// full backlog of data for more than a hundred connections.
pub(crate) const BUFFERED: Limit = Limit { total: 16 << 20, per_address: 2 << 20 };
/// An upper bound on what TLS adds to the largest message.
pub(crate) const TLS_OVERHEAD: usize = 160;

/// The largest UDP payload over IPv4.
pub(crate) const MAX_DATAGRAM: usize = 65_507;
/// Datagrams that one system call receives or sends.
pub(crate) const BATCH: usize = 64;
/// Datagrams that one system call receives at a relay port, which seldom has more than one.
#[cfg(target_os = "linux")]
pub(crate) const PORT_BATCH: usize = 8;
/// Ready sockets that one poll reports.
pub(crate) const MAX_EVENTS: usize = 1024;
/// Bytes of kernel buffer, each way, asked for a socket that clients share.
pub(crate) const LISTENER_BUFFER: usize = 4 << 20;
/// Threads that relay packets. More would only wait for the server's lock.
pub(crate) const MAX_THREADS: usize = 16;
