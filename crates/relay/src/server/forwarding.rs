//! The way of a relayed packet. Nothing here allocates, and nothing is answered.

use std::net::SocketAddr;
use std::time::Duration;

use rtc_stun::attributes::ATTR_DATA;
use rtc_stun::message::TransactionId;

use super::allocation::Allocation;
use super::random::Random;
use super::{Client, Network, RelayPort, Server};
use crate::wire::{ChannelData, DataIndication, Stun};

impl Server {
    /// Handles a datagram that arrived at a relay port's socket (RFC 8656 §11.3).
    pub(crate) fn handle_peer(
        &mut self,
        port: RelayPort,
        peer: SocketAddr,
        payload: &[u8],
        net: &mut impl Network,
    ) {
        let now = self.now.uptime;
        let Some(allocation) = self.allocations.at(port) else { return };
        if allocation.peers.permission(peer.ip(), now).is_some_and(|reach| reach.network) {
            deliver(allocation, peer, payload, now, &mut self.random, net);
        }
    }

    /// RFC 8656 §11.2.
    pub(super) fn handle_send(&mut self, client: Client, send: &Stun, net: &mut impl Network) {
        if let Some(port) = self.allocations.of(client).map(Allocation::port)
            && let Some(Ok(peer)) = send.peers().next()
            && let Some(payload) = send.get(ATTR_DATA)
            && send.unknown_attributes().next().is_none()
        {
            self.forward(port, peer, payload, net);
        }
    }

    /// RFC 8656 §12.6.
    pub(super) fn handle_channel_data(
        &mut self,
        client: Client,
        data: &ChannelData,
        net: &mut impl Network,
    ) {
        if let Some(allocation) = self.allocations.of(client)
            && let Some(peer) = allocation.peers.peer_on(data.channel, self.now.uptime)
        {
            self.forward(allocation.port(), peer, data.payload, net);
        }
    }

    /// Data between two allocations never touches a socket. That saves two system calls, and
    /// works where the relay ports are closed or a NAT does not loop back.
    fn forward(
        &mut self,
        from: RelayPort,
        peer: SocketAddr,
        payload: &[u8],
        net: &mut impl Network,
    ) {
        let now = self.now.uptime;
        let Some(sender) = self.allocations.at(from) else { return };
        let Some(reach) = sender.peers.permission(peer.ip(), now) else { return };
        if reach.allocations
            && let Some(receiver) = self.allocations.at(RelayPort(peer.port()))
            && receiver.relayed == peer
        {
            if receiver.peers.permission(sender.relayed.ip(), now).is_some() {
                deliver(receiver, sender.relayed, payload, now, &mut self.random, net);
            }
        } else if reach.network {
            net.send_to_peer(from, peer, payload);
        }
    }
}

/// Hands a permitted peer's data to the client, on a channel if it has one (RFC 8656 §12.7).
fn deliver(
    allocation: &Allocation,
    peer: SocketAddr,
    payload: &[u8],
    now: Duration,
    random: &mut Random,
    net: &mut impl Network,
) {
    let send = |pieces: &[&[u8]]| net.send_to_client(allocation.client, pieces);
    match allocation.peers.channel_to(peer, now) {
        Some(channel) => ChannelData { channel, payload }.write(send),
        None => {
            let [id @ .., _, _, _, _] = random.bytes();
            DataIndication { id: TransactionId(id), peer, payload }.write(send);
        }
    }
}
