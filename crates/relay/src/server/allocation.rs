//! One client's relayed address, with its permissions and channels.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::time::Duration;

use rtc_stun::message::TransactionId;
use smallvec::SmallVec;
use tickseal_limits::TokenBucket;

use super::peer_filter::Reachability;
use super::{Client, RelayPort};
use crate::Refusal;
use crate::limits::{
    BYTE_RATE_BURST, CHANNEL_LIFETIME, MAX_CHANNELS, MAX_PERMISSIONS, PERMISSION_LIFETIME,
};
use crate::wire::ChannelNumber;

pub(super) struct Allocation {
    pub(super) client: Client,
    /// As the client was told it; behind a NAT the socket has another IP.
    pub(super) relayed: SocketAddr,
    pub(super) username: Box<[u8]>,
    /// Whose quota it counts against.
    pub(super) user: Box<str>,
    /// The Allocate that made it and the lifetime granted, to answer a retransmission alike.
    pub(super) made_by: (TransactionId, Duration),
    pub(super) peers: Peers,
    /// Each direction has its own byte rate, so a peer's flood cannot stop the client sending.
    pub(super) sending: TokenBucket,
    pub(super) receiving: TokenBucket,
}

impl Allocation {
    pub(super) fn port(&self) -> RelayPort {
        RelayPort(self.relayed.port())
    }
}

/// Whether `bytes` more are within `rate` bytes a second, in which case they are counted.
pub(super) fn spend_bytes(
    bucket: &mut TokenBucket,
    bytes: u64,
    rate: NonZero<u64>,
    now: Duration,
) -> bool {
    bucket.try_spend(Duration::from_nanos(bytes * 1_000_000_000 / rate), BYTE_RATE_BURST, now)
}

struct Permission {
    ip: IpAddr,
    /// The filter's verdict, kept so that no packet has to ask for it.
    reach: Reachability,
    expires: Duration,
}

struct Channel {
    number: ChannelNumber,
    peer: SocketAddr,
    reach: Reachability,
    expires: Duration,
}

/// Permissions and channels. They need no timers: look-ups pass over what has expired, and the
/// next change clears it out. A browser has a handful of each, so they are lists.
#[derive(Default)]
pub(super) struct Peers {
    permissions: SmallVec<[Permission; 1]>,
    channels: SmallVec<[Channel; 1]>,
}

impl Peers {
    /// How data may pass to and from `peer`, if at all.
    ///
    /// A channel lets its one peer through after the permission for that IP has expired, where
    /// RFC 8656 §11.3 would drop its data. coturn allows that, and aioice relies on it: it renews
    /// nothing but its channels, every 500 seconds.
    pub(super) fn reach(&self, peer: SocketAddr, now: Duration) -> Option<Reachability> {
        let permission = self.permissions.iter().find(|p| p.ip == peer.ip() && now < p.expires);
        permission.map(|p| p.reach).or_else(|| self.channel(peer, now).map(|c| c.reach))
    }

    pub(super) fn peer_on(&self, number: ChannelNumber, now: Duration) -> Option<SocketAddr> {
        self.channels.iter().find(|c| c.number == number && now < c.expires).map(|c| c.peer)
    }

    pub(super) fn channel_to(&self, peer: SocketAddr, now: Duration) -> Option<ChannelNumber> {
        self.channel(peer, now).map(|c| c.number)
    }

    /// Installs or refreshes a permission for all of `peers`, which are distinct, or for none.
    pub(super) fn permit(
        &mut self,
        peers: &[(IpAddr, Reachability)],
        now: Duration,
    ) -> Result<(), Refusal> {
        let stays = |p: &Permission| now < p.expires && peers.iter().all(|&(ip, _)| ip != p.ip);
        if self.permissions.iter().filter(|p| stays(p)).count() + peers.len() > MAX_PERMISSIONS {
            return Err(Refusal::TooManyPeers);
        }
        let expires = now + PERMISSION_LIFETIME;
        self.permissions.retain(|p| stays(p));
        self.permissions.extend(peers.iter().map(|&(ip, reach)| Permission { ip, reach, expires }));
        Ok(())
    }

    /// Binds or refreshes a channel, and the permission that goes with it (RFC 8656 §12.2).
    pub(super) fn bind(
        &mut self,
        number: ChannelNumber,
        peer: SocketAddr,
        reach: Reachability,
        now: Duration,
    ) -> Result<(), Refusal> {
        self.channels.retain(|c| now < c.expires);
        if self.channels.iter().any(|c| (c.number == number) != (c.peer == peer)) {
            return Err(Refusal::BadRequest);
        }
        if self.channels.iter().filter(|c| c.number != number).count() >= MAX_CHANNELS {
            return Err(Refusal::TooManyPeers);
        }
        self.permit(&[(peer.ip(), reach)], now)?;
        self.channels.retain(|c| c.number != number);
        self.channels.push(Channel { number, peer, reach, expires: now + CHANNEL_LIFETIME });
        Ok(())
    }

    fn channel(&self, peer: SocketAddr, now: Duration) -> Option<&Channel> {
        self.channels.iter().find(|c| c.peer == peer && now < c.expires)
    }
}
