//! Allocate and Refresh.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rtc_stun::attributes::*;
use rtc_turn::proto::PROTO_UDP;
use tickseal_limits::TokenBucket;

use super::allocation::{Allocation, Peers};
use super::auth::Login;
use super::host::RelayIp;
use super::requests::{Outcome, own_allocation};
use super::{Client, Network, RelayPort, Server};
use crate::Refusal;
use crate::limits::{MAX_ALLOCATION_LIFETIME, MAX_BIND_ATTEMPTS, MIN_ALLOCATION_LIFETIME};
use crate::wire::{Family, Malformed, Response, Stun};

/// RFC 8656 §18.11.
const ADDITIONAL_ADDRESS_FAMILY: AttrType = AttrType(0x8000);
/// The bit of EVEN-PORT that asks to reserve the next port too (RFC 8656 §18.7).
const RESERVE_NEXT_PORT: u8 = 0x80;

impl Server {
    /// RFC 8656 §7.2.
    pub(super) fn allocate(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Outcome {
        if let Some(existing) = self.allocations.of(client) {
            let (id, lifetime) = existing.made_by;
            let is_repeat = id == request.id && *existing.username == *login.username;
            return is_repeat
                .then(|| granted(request, client, existing.relayed, lifetime))
                .ok_or(Refusal::AllocationMismatch);
        }
        if login.expiry <= self.now.unix {
            return Err(Refusal::ExpiredCredentials);
        }
        let [protocol, _, _, _] = request.fixed(ATTR_REQUESTED_TRANSPORT)?.ok_or(Malformed)?;
        if protocol != PROTO_UDP.0 {
            return Err(Refusal::Transport);
        }
        let even = wants_even_port(request)?;
        let ip = self.choose_ip(client, request)?;
        let lifetime = grant(requested_lifetime(request)?);
        self.check_quotas(client, login)?;

        let port = self.open_port(ip.bound, even, net).ok_or(Refusal::NoPort)?;
        let relayed = SocketAddr::new(ip.advertised, port.0);
        let allocation = Allocation {
            client,
            relayed,
            username: login.username.into(),
            user: login.user.clone(),
            made_by: (request.id, lifetime),
            peers: Peers::default(),
            sending: TokenBucket::default(),
            receiving: TokenBucket::default(),
        };
        self.allocations.insert(allocation, self.now.uptime + lifetime);
        self.per_user.add(login.user.clone(), 1);
        self.per_source.add(client.source(), 1);
        if let Some(id) = client.connection {
            self.waiting.remove(id);
        }
        self.stats.allocations_made += 1;
        Ok(granted(request, client, relayed, lifetime))
    }

    /// RFC 8656 §8.2.
    pub(super) fn refresh(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Outcome {
        let allocation = own_allocation(&mut self.allocations, client, login)?;
        let family = Family::of(allocation.relayed.ip()) as u8;
        if family_code(request, ATTR_REQUESTED_ADDRESS_FAMILY)?.is_some_and(|f| f != family) {
            return Err(Refusal::PeerFamily);
        }
        let port = allocation.port();
        let requested = requested_lifetime(request)?;
        if requested == Some(Duration::ZERO) {
            self.release(port, net);
            return Ok(Response::success(request).lifetime(Duration::ZERO));
        }
        let lifetime = grant(requested);
        self.allocations.set_expiry(port, self.now.uptime + lifetime);
        Ok(Response::success(request).lifetime(lifetime))
    }

    fn choose_ip(&self, client: Client, request: &Stun) -> Result<RelayIp, Refusal> {
        let ip_of = |family| self.host.relay_ip(client.local.ip(), family);
        let requested = family_code(request, ATTR_REQUESTED_ADDRESS_FAMILY)?;
        let additional = family_code(request, ADDITIONAL_ADDRESS_FAMILY)?;
        match (requested, additional.map(Family::from_code)) {
            (Some(code), None) => Family::from_code(code).and_then(ip_of),
            (None, None) => self.host.default_relay_ip(client.local.ip()),
            (None, Some(Some(Family::V6))) => ip_of(Family::V4),
            _ => return Err(Refusal::BadRequest),
        }
        .ok_or(Refusal::AddressFamily)
    }

    fn check_quotas(&self, client: Client, login: &Login) -> Result<(), Refusal> {
        if self.is_draining {
            Err(Refusal::Draining)
        } else if self.stats.bytes_sent() >= self.traffic_limit {
            Err(Refusal::TrafficLimit)
        } else if self.per_source.get(&client.source()) >= self.quotas.per_source {
            Err(Refusal::SourceQuota)
        } else if self.per_user.get(&login.user) >= self.quotas.per_user {
            Err(Refusal::UserQuota)
        } else if self.allocations.len() >= self.quotas.total {
            Err(Refusal::TotalQuota)
        } else {
            Ok(())
        }
    }

    fn open_port(&mut self, ip: IpAddr, even: bool, net: &mut impl Network) -> Option<RelayPort> {
        let [a, b, c, d, ..] = self.random.bytes();
        let free = self.allocations.free_ports(u32::from_le_bytes([a, b, c, d]));
        for port in free.filter(|port| !even || port.0.is_multiple_of(2)).take(MAX_BIND_ATTEMPTS) {
            match net.open_port(ip, port) {
                Ok(()) => return Some(port),
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                Err(_) => break,
            }
        }
        None
    }
}

fn granted(request: &Stun, client: Client, relayed: SocketAddr, lifetime: Duration) -> Response {
    let response =
        Response::success(request).relayed(relayed).lifetime(lifetime).mapped(client.remote);
    match request.get(ADDITIONAL_ADDRESS_FAMILY) {
        Some(_) => response.without_ipv6(),
        None => response,
    }
}

/// Refuses reservations. They pair RTP with RTCP, which WebRTC carries on one port.
fn wants_even_port(request: &Stun) -> Result<bool, Refusal> {
    let has = |attribute| request.get(attribute).is_some();
    let dual = has(ADDITIONAL_ADDRESS_FAMILY);
    if has(ATTR_RESERVATION_TOKEN) {
        let contradicts = has(ATTR_EVEN_PORT) || has(ATTR_REQUESTED_ADDRESS_FAMILY) || dual;
        return Err(if contradicts { Refusal::BadRequest } else { Refusal::Reservation });
    }
    match request.fixed(ATTR_EVEN_PORT)? {
        Some([flags]) if flags & RESERVE_NEXT_PORT != 0 => {
            Err(if dual { Refusal::BadRequest } else { Refusal::Reservation })
        }
        even => Ok(even.is_some()),
    }
}

fn family_code(request: &Stun, attribute: AttrType) -> Result<Option<u8>, Malformed> {
    Ok(request.fixed(attribute)?.map(|[code, _, _, _]| code))
}

fn requested_lifetime(request: &Stun) -> Result<Option<Duration>, Malformed> {
    let seconds = request.fixed(ATTR_LIFETIME)?.map(u32::from_be_bytes);
    Ok(seconds.map(|seconds| Duration::from_secs(seconds.into())))
}

fn grant(requested: Option<Duration>) -> Duration {
    requested.unwrap_or_default().clamp(MIN_ALLOCATION_LIFETIME, MAX_ALLOCATION_LIFETIME)
}
