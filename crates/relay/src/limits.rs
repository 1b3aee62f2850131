//! Every bound and lifetime of the relay.
//!
//! Allocations are bounded by [`Config::relay_ports`](crate::Config::relay_ports): one to a port.

use std::time::Duration;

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
/// How old the list of this host's addresses may be when a request is judged by it.
pub(crate) const HOST_ADDRESSES_LIFETIME: Duration = Duration::from_secs(10);

/// Permissions of one allocation.
pub(crate) const MAX_PERMISSIONS: usize = 128;
/// Channels of one allocation.
pub(crate) const MAX_CHANNELS: usize = 128;
/// Bytes of a username (RFC 5389 §15.3; RFC 8489 allows a few less).
pub(crate) const MAX_USERNAME: usize = 512;
/// Attributes named in a 420 response, which must stay too small to amplify a flood.
pub(crate) const MAX_UNKNOWN_ATTRIBUTES: usize = 8;
/// Ports held by other programs that one Allocate tries before it gives up.
pub(crate) const MAX_BIND_ATTEMPTS: usize = 64;

/// Replies that a source without credentials gets at once. Eight players behind one router make
/// 56 connections, each with a Binding and a challenge for every network interface.
pub(crate) const REPLY_BURST: u32 = 256;
/// The time in which such a source earns one more reply.
pub(crate) const REPLY_INTERVAL: Duration = Duration::from_millis(20);
/// Budgets that all those sources are hashed into.
pub(crate) const REPLY_BUCKETS: usize = 8192;

/// The largest UDP payload over IPv4.
pub(crate) const MAX_DATAGRAM: usize = 65_507;
/// Datagrams that one system call receives or sends.
pub(crate) const BATCH: usize = 64;
/// Ready sockets that one wake-up learns of.
pub(crate) const MAX_EVENTS: usize = 1024;
/// Bytes of kernel buffer, each way, asked for the socket that all clients share.
pub(crate) const LISTENER_BUFFER: usize = 4 << 20;
