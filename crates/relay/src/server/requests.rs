//! Binding, Allocate, Refresh, CreatePermission and ChannelBind.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rtc_stun::attributes::*;
use rtc_stun::error_code::*;
use rtc_stun::message::{
    METHOD_ALLOCATE, METHOD_BINDING, METHOD_CHANNEL_BIND, METHOD_CREATE_PERMISSION, METHOD_REFRESH,
};
use rtc_turn::proto::PROTO_UDP;

use super::allocation::{Allocation, Peers};
use super::allocations::Allocations;
use super::auth::Login;
use super::peer_filter::{PeerFilter, Reach};
use super::{Client, Network, RelayPort, Server};
use crate::limits::{
    MAX_ALLOCATION_LIFETIME, MAX_BIND_ATTEMPTS, MAX_PERMISSIONS, MAX_UNKNOWN_ATTRIBUTES,
    MIN_ALLOCATION_LIFETIME,
};
use crate::wire::{ChannelNumber, Malformed, Response, Stun};

type Outcome = Result<Response, ErrorCode>;

/// The bit of EVEN-PORT that asks to reserve the next port too (RFC 8656 §18.7).
const RESERVE_NEXT_PORT: u8 = 0x80;

impl From<Malformed> for ErrorCode {
    fn from(_: Malformed) -> Self {
        CODE_BAD_REQUEST
    }
}

impl Server {
    pub(super) fn handle_request(
        &mut self,
        client: Client,
        request: &Stun,
        net: &mut impl Network,
    ) {
        let (source, now) = (client.remote, self.now);
        let response = if request.kind.method == METHOD_BINDING {
            self.may_answer_stranger(client).then(|| {
                unknown_attributes(request)
                    .unwrap_or_else(|| Response::success(request).mapped(source))
            })
        } else {
            match self.auth.check(request, source, now.unix) {
                Ok(login) => Some(self.answer(client, request, &login, net).signed(&login.key)),
                Err(code) => self
                    .may_answer_stranger(client)
                    .then(|| self.auth.refuse(request, code, source, now.unix)),
            }
        };
        if let Some(response) = response {
            net.send_to_client(client, &[&response.into_bytes()]);
        }
    }

    fn may_answer_stranger(&mut self, client: Client) -> bool {
        self.limiter.as_mut().is_none_or(|l| l.allow(client.remote.ip(), self.now.uptime))
    }

    fn answer(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Response {
        if let Some(response) = unknown_attributes(request) {
            return response;
        }
        match request.kind.method {
            METHOD_ALLOCATE => self.allocate(client, request, login, net),
            METHOD_REFRESH => self.refresh(client, request, login, net),
            METHOD_CREATE_PERMISSION => self.create_permission(client, request, login),
            METHOD_CHANNEL_BIND => self.bind_channel(client, request, login),
            _ => Err(CODE_BAD_REQUEST),
        }
        .unwrap_or_else(|code| self.auth.refuse(request, code, client.remote, self.now.unix))
    }

    /// RFC 8656 §7.2.
    fn allocate(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Outcome {
        let success = |relayed, lifetime| {
            Response::success(request).relayed(relayed).lifetime(lifetime).mapped(client.remote)
        };
        if let Some(existing) = self.allocations.of(client) {
            let (id, lifetime) = existing.made_by;
            let is_repeat = id == request.id && *existing.username == *login.username;
            return is_repeat
                .then(|| success(existing.relayed, lifetime))
                .ok_or(CODE_ALLOC_MISMATCH);
        }
        if login.expiry <= self.now.unix {
            return Err(CODE_UNAUTHORIZED);
        }
        let [protocol, _, _, _] = request.fixed(ATTR_REQUESTED_TRANSPORT)?.ok_or(Malformed)?;
        if protocol != PROTO_UDP.0 {
            return Err(CODE_UNSUPPORTED_TRANS_PROTO);
        }
        let relayed_ip = self.public_ip.unwrap_or(client.local.ip());
        if asks_for_other_family(request, relayed_ip)? {
            return Err(CODE_ADDR_FAMILY_NOT_SUPPORTED);
        }
        // Reservations pair RTP with RTCP, which WebRTC carries on one port.
        let even = request.fixed(ATTR_EVEN_PORT)?;
        if even.is_some_and(|[flags]| flags & RESERVE_NEXT_PORT != 0)
            || request.get(ATTR_RESERVATION_TOKEN).is_some()
        {
            return Err(CODE_INSUFFICIENT_CAPACITY);
        }
        let lifetime = grant(requested_lifetime(request)?);

        // Behind a NAT the public IP is not one that a socket can have.
        let ip = if self.filter.is_host(relayed_ip) { relayed_ip } else { client.local.ip() };
        let port = self.open_port(ip, even.is_some(), net).ok_or(CODE_INSUFFICIENT_CAPACITY)?;
        let relayed = SocketAddr::new(relayed_ip, port.0);
        let allocation = Allocation {
            client,
            relayed,
            username: login.username.into(),
            made_by: (request.id, lifetime),
            peers: Peers::default(),
        };
        self.allocations.insert(allocation, self.now.uptime + lifetime);
        Ok(success(relayed, lifetime))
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

    /// RFC 8656 §8.2.
    fn refresh(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Outcome {
        let allocation = owned(&mut self.allocations, client, login)?;
        if asks_for_other_family(request, allocation.relayed.ip())? {
            return Err(CODE_PEER_ADDR_FAMILY_MISMATCH);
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

    /// RFC 8656 §10.2.
    fn create_permission(&mut self, client: Client, request: &Stun, login: &Login) -> Outcome {
        let allocation = owned(&mut self.allocations, client, login)?;
        let mut peers = Vec::new();
        for peer in request.peers() {
            let ip = peer?.ip();
            let entry = (ip, admit(&self.filter, allocation, ip)?);
            if !peers.contains(&entry) {
                peers.push(entry);
            }
            if peers.len() > MAX_PERMISSIONS {
                return Err(CODE_INSUFFICIENT_CAPACITY);
            }
        }
        if peers.is_empty() {
            return Err(CODE_BAD_REQUEST);
        }
        allocation.peers.permit(&peers, self.now.uptime)?;
        Ok(Response::success(request))
    }

    /// RFC 8656 §12.2.
    fn bind_channel(&mut self, client: Client, request: &Stun, login: &Login) -> Outcome {
        let peer = request.peers().next().unwrap_or(Err(Malformed));
        let to_relay_port = peer.as_ref().is_ok_and(|p| self.allocations.is_relay_port(p.port()));
        let allocation = owned(&mut self.allocations, client, login)?;
        let peer = peer?;
        let [high, low, _, _] = request.fixed(ATTR_CHANNEL_NUMBER)?.ok_or(Malformed)?;
        let number = ChannelNumber::new(u16::from_be_bytes([high, low])).ok_or(Malformed)?;
        let reach = admit(&self.filter, allocation, peer.ip())?;
        if !reach.network && !to_relay_port {
            return Err(CODE_FORBIDDEN);
        }
        allocation.peers.bind(number, peer, reach, self.now.uptime)?;
        Ok(Response::success(request))
    }
}

/// The client's allocation, if the same user made it (RFC 8656 §5).
fn owned<'a>(
    allocations: &'a mut Allocations,
    client: Client,
    login: &Login,
) -> Result<&'a mut Allocation, ErrorCode> {
    let allocation = allocations.of_mut(client).ok_or(CODE_ALLOC_MISMATCH)?;
    (*allocation.username == *login.username).then_some(allocation).ok_or(CODE_WRONG_CREDENTIALS)
}

fn admit(filter: &PeerFilter, allocation: &Allocation, peer: IpAddr) -> Result<Reach, ErrorCode> {
    if peer.is_ipv4() != allocation.relayed.is_ipv4() {
        return Err(CODE_PEER_ADDR_FAMILY_MISMATCH);
    }
    filter.reach(peer, allocation.relayed.ip()).ok_or(CODE_FORBIDDEN)
}

/// The 420 response, if the request earns one (RFC 8489 §6.3.1).
fn unknown_attributes(request: &Stun) -> Option<Response> {
    let unknown: Vec<_> = request.unknown_attributes().take(MAX_UNKNOWN_ATTRIBUTES).collect();
    (!unknown.is_empty()).then(|| Response::error(request, CODE_UNKNOWN_ATTRIBUTE).unknown(unknown))
}

fn asks_for_other_family(request: &Stun, ip: IpAddr) -> Result<bool, Malformed> {
    let ours = if ip.is_ipv4() { 1 } else { 2 };
    Ok(request.fixed(ATTR_REQUESTED_ADDRESS_FAMILY)?.is_some_and(|[asked, _, _, _]| asked != ours))
}

fn requested_lifetime(request: &Stun) -> Result<Option<Duration>, Malformed> {
    let seconds = request.fixed(ATTR_LIFETIME)?.map(u32::from_be_bytes);
    Ok(seconds.map(|seconds| Duration::from_secs(seconds.into())))
}

fn grant(requested: Option<Duration>) -> Duration {
    requested.unwrap_or_default().clamp(MIN_ALLOCATION_LIFETIME, MAX_ALLOCATION_LIFETIME)
}
