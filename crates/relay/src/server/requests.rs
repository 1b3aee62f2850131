//! Who gets an answer, and the answers to Binding, CreatePermission and ChannelBind.

use std::net::IpAddr;

use rtc_stun::attributes::ATTR_CHANNEL_NUMBER;
use rtc_stun::message::{
    METHOD_ALLOCATE, METHOD_BINDING, METHOD_CHANNEL_BIND, METHOD_CREATE_PERMISSION, METHOD_REFRESH,
};

use super::allocation::{Allocation, spend_bytes};
use super::allocations::Allocations;
use super::auth::Login;
use super::host::Host;
use super::peer_filter::{PeerFilter, Reachability};
use super::{Client, Network, Server};
use crate::limits::{MAX_PERMISSIONS, MAX_UNAUTHENTICATED_REPLY, MAX_UNKNOWN_ATTRIBUTES};
use crate::wire::{ChannelNumber, Family, Malformed, Response, Stun};
use crate::{Dropped, Refusal};

pub(super) type Outcome = Result<Response, Refusal>;

enum Authentication<'a> {
    Accepted(Login<'a>),
    Refused(Refusal),
}

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self::BadRequest
    }
}

impl Server {
    pub(super) fn handle_request(
        &mut self,
        client: Client,
        request: &Stun,
        net: &mut impl Network,
    ) -> Result<(), Dropped> {
        let (outcome, key) = if request.kind.method == METHOD_BINDING {
            self.spend_reply(client)?;
            (
                check_attributes(request)
                    .map(|()| Response::success(request).mapped(client.remote)),
                None,
            )
        } else {
            match self.authenticate(client, request)? {
                Authentication::Accepted(login) => {
                    (self.answer(client, request, &login, net), Some(login.key))
                }
                Authentication::Refused(refusal) => (Err(refusal), None),
            }
        };
        let mut response = outcome.unwrap_or_else(|refusal| self.refuse(client, request, refusal));
        if let Some(key) = key {
            response = response.signed(&key);
        }
        net.reply(client, &response.into_bytes());
        Ok(())
    }

    /// Checks the credentials. Fails if the sender is over a rate, and so gets no answer at all.
    fn authenticate<'a>(
        &mut self,
        client: Client,
        request: &Stun<'a>,
    ) -> Result<Authentication<'a>, Dropped> {
        // Checked first: if only wrong guesses went unanswered, the right one would stand out.
        if self.guesses.is_exhausted(client.source(), self.now.uptime)
            && !self.has_allocation(client)
        {
            return Err(Dropped::GuessRate);
        }
        let refusal = match self.auth.check(request, client.remote, self.now.unix) {
            Ok(login) => return Ok(Authentication::Accepted(login)),
            Err(refusal) => refusal,
        };
        if refusal != Refusal::WrongPassword {
            self.spend_reply(client)?;
        } else if !self.guesses.try_spend(client.source(), self.now.uptime) {
            return Err(Dropped::GuessRate);
        }
        Ok(Authentication::Refused(refusal))
    }

    /// Counts a reply to a request whose source may be forged.
    fn spend_reply(&mut self, client: Client) -> Result<(), Dropped> {
        let (now, rate) = (self.now.uptime, self.quotas.bytes_per_second);
        let allowed = client.connection.is_some()
            || self.replies.try_spend(client.source(), now)
            // A flood that forges a client's address must not keep it from its next nonce.
            || self.allocations.of_mut(client).is_some_and(|allocation| {
                spend_bytes(&mut allocation.receiving, MAX_UNAUTHENTICATED_REPLY, rate, now)
            });
        allowed.then_some(()).ok_or(Dropped::ReplyRate)
    }

    fn refuse(&mut self, client: Client, request: &Stun, refusal: Refusal) -> Response {
        self.stats.refused[refusal] += 1;
        let response = Response::error(request, refusal);
        match refusal {
            Refusal::Unsigned
            | Refusal::WrongPassword
            | Refusal::ExpiredCredentials
            | Refusal::StaleNonce => self.auth.challenge(response, client.remote, self.now.unix),
            Refusal::UnknownAttribute => response
                .unknown(request.unknown_attributes().take(MAX_UNKNOWN_ATTRIBUTES).collect()),
            _ => response,
        }
    }

    fn answer(
        &mut self,
        client: Client,
        request: &Stun,
        login: &Login,
        net: &mut impl Network,
    ) -> Outcome {
        check_attributes(request)?;
        match request.kind.method {
            METHOD_ALLOCATE => self.allocate(client, request, login, net),
            METHOD_REFRESH => self.refresh(client, request, login, net),
            METHOD_CREATE_PERMISSION => self.create_permission(client, request, login),
            METHOD_CHANNEL_BIND => self.bind_channel(client, request, login),
            _ => Err(Refusal::BadRequest),
        }
    }

    /// RFC 8656 §10.2.
    fn create_permission(&mut self, client: Client, request: &Stun, login: &Login) -> Outcome {
        let allocation = own_allocation(&mut self.allocations, client, login)?;
        let mut peers = Vec::new();
        for (index, peer) in request.peers().enumerate() {
            if index == MAX_PERMISSIONS {
                return Err(Refusal::TooManyPeers);
            }
            let ip = peer?.ip();
            let entry = (ip, check_peer(&self.filter, &self.host, allocation, ip)?);
            if !peers.contains(&entry) {
                peers.push(entry);
            }
        }
        if peers.is_empty() {
            return Err(Refusal::BadRequest);
        }
        allocation.peers.permit(&peers, self.now.uptime)?;
        Ok(Response::success(request))
    }

    /// RFC 8656 §12.2.
    fn bind_channel(&mut self, client: Client, request: &Stun, login: &Login) -> Outcome {
        let peer = request.peers().next().unwrap_or(Err(Malformed));
        let to_relay_port = peer.as_ref().is_ok_and(|p| self.allocations.is_relay_port(p.port()));
        let allocation = own_allocation(&mut self.allocations, client, login)?;
        let peer = peer?;
        let [high, low, _, _] = request.fixed(ATTR_CHANNEL_NUMBER)?.ok_or(Malformed)?;
        let number = ChannelNumber::new(u16::from_be_bytes([high, low])).ok_or(Malformed)?;
        let reach = check_peer(&self.filter, &self.host, allocation, peer.ip())?;
        let is_relayed = (reach.allocations && to_relay_port) || self.filter.is_cluster_relay(peer);
        if !reach.network && !is_relayed {
            return Err(Refusal::ForbiddenPeer);
        }
        allocation.peers.bind(number, peer, reach, self.now.uptime)?;
        Ok(Response::success(request))
    }
}

/// The client's allocation, if the same user made it (RFC 8656 §5).
pub(super) fn own_allocation<'a>(
    allocations: &'a mut Allocations,
    client: Client,
    login: &Login,
) -> Result<&'a mut Allocation, Refusal> {
    let allocation = allocations.of_mut(client).ok_or(Refusal::AllocationMismatch)?;
    (*allocation.username == *login.username).then_some(allocation).ok_or(Refusal::OtherUser)
}

fn check_peer(
    filter: &PeerFilter,
    host: &Host,
    allocation: &Allocation,
    peer: IpAddr,
) -> Result<Reachability, Refusal> {
    let relayed = allocation.relayed.ip();
    if Family::of(peer) != Family::of(relayed) {
        return Err(Refusal::PeerFamily);
    }
    filter.reach(host, relayed, peer).ok_or(Refusal::ForbiddenPeer)
}

/// RFC 8489 §6.3.1.
fn check_attributes(request: &Stun) -> Result<(), Refusal> {
    request.unknown_attributes().next().map_or(Ok(()), |_| Err(Refusal::UnknownAttribute))
}
