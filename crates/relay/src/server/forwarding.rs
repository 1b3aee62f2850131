//! Forwards relayed packets. Nothing here allocates, and nothing is answered.

use std::net::SocketAddr;

use rtc_stun::attributes::ATTR_DATA;
use rtc_stun::message::TransactionId;

use super::allocation::spend_bytes;
use super::{Client, Network, RelayPort, Server};
use crate::Dropped;
use crate::limits::{MAX_DATAGRAM, PACKET_OVERHEAD};
use crate::wire::{ChannelData, DataIndication, Stun};

/// Where data for a client came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Socket,
    Allocation,
}

impl Server {
    /// Handles a datagram that arrived at a relay port's socket (RFC 8656 §11.3).
    pub fn handle_peer(
        &mut self,
        port: RelayPort,
        peer: SocketAddr,
        payload: &[u8],
        net: &mut impl Network,
    ) {
        if let Err(reason) = self.deliver(port, peer, Origin::Socket, payload, net) {
            self.count(reason, 1);
        }
    }

    /// RFC 8656 §11.2.
    pub(super) fn handle_send(
        &mut self,
        client: Client,
        send: &Stun,
        net: &mut impl Network,
    ) -> Result<(), Dropped> {
        let port = self.allocations.of(client).ok_or(Dropped::NoAllocation)?.port();
        match (send.peers().next(), send.get(ATTR_DATA), send.unknown_attributes().next()) {
            (Some(Ok(peer)), Some(payload), None) => self.forward(port, peer, payload, net),
            _ => Err(Dropped::Malformed),
        }
    }

    /// RFC 8656 §12.6.
    pub(super) fn handle_channel_data(
        &mut self,
        client: Client,
        data: &ChannelData,
        net: &mut impl Network,
    ) -> Result<(), Dropped> {
        let allocation = self.allocations.of(client).ok_or(Dropped::NoAllocation)?;
        let peer = allocation.peers.peer_on(data.channel, self.now.uptime);
        self.forward(allocation.port(), peer.ok_or(Dropped::NoChannel)?, data.payload, net)
    }

    /// Data between two allocations never touches a socket. That saves two system calls, and
    /// works where the relay ports are closed or a NAT does not loop back.
    fn forward(
        &mut self,
        from: RelayPort,
        peer: SocketAddr,
        payload: &[u8],
        net: &mut impl Network,
    ) -> Result<(), Dropped> {
        let now = self.now.uptime;
        let sender = self.allocations.at_mut(from).ok_or(Dropped::NoAllocation)?;
        let reach = sender.peers.reach(peer, now).ok_or(Dropped::NoPermission)?;
        if payload.len() > MAX_DATAGRAM {
            return Err(Dropped::TooLarge);
        }
        if !spend_bytes(&mut sender.sending, wire_bytes(payload), self.quotas.bytes_per_second, now)
        {
            return Err(Dropped::ByteRate);
        }
        let (relayed, to) = (sender.relayed, RelayPort(peer.port()));
        if reach.allocations && self.allocations.at(to).is_some_and(|a| a.relayed == peer) {
            self.deliver(to, relayed, Origin::Allocation, payload, net)
        } else if reach.network || self.filter.is_cluster_relay(peer) {
            net.send_to_peer(from, peer, payload);
            self.stats.to_peers.add(wire_bytes(payload));
            Ok(())
        } else {
            Err(Dropped::OwnAddress)
        }
    }

    /// Hands a permitted peer's data to the client, on a channel if it has one (RFC 8656 §12.7).
    fn deliver(
        &mut self,
        to: RelayPort,
        peer: SocketAddr,
        origin: Origin,
        payload: &[u8],
        net: &mut impl Network,
    ) -> Result<(), Dropped> {
        let now = self.now.uptime;
        let receiver = self.allocations.at_mut(to).ok_or(Dropped::NoAllocation)?;
        let reach = receiver.peers.reach(peer, now);
        let is_relay = || origin == Origin::Allocation || self.filter.is_cluster_relay(peer);
        if !reach.is_some_and(|reach| reach.network || is_relay()) {
            return Err(Dropped::NoPermission);
        }
        if !spend_bytes(
            &mut receiver.receiving,
            wire_bytes(payload),
            self.quotas.bytes_per_second,
            now,
        ) {
            return Err(Dropped::ByteRate);
        }
        let client = receiver.client;
        let send = |pieces: &[&[u8]]| net.send_to_client(client, pieces);
        match receiver.peers.channel_to(peer, now) {
            Some(channel) => {
                ChannelData { channel, payload }.write(client.connection.is_some(), send)?;
            }
            None => {
                let [id @ .., _, _, _, _] = self.random.bytes();
                DataIndication { id: TransactionId(id), peer, payload }.write(send)?;
            }
        }
        self.stats.to_clients.add(wire_bytes(payload));
        Ok(())
    }
}

/// Headers count too, or empty packets would be free.
fn wire_bytes(payload: &[u8]) -> u64 {
    payload.len() as u64 + PACKET_OVERHEAD
}
