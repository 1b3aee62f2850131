//! Calls across nodes. When this node has no provider left, the directory says which nodes have
//! one. They are asked in turn, and each tries its own providers as it would for a client.

use std::time::Instant;

use tickseal_cluster::{Listing, NodeId};

use super::{Asked, Call, CallId, Origin, Rpc, reply};
use crate::cluster::{Lookup, NodeMessage, RPCS};
use crate::limits::{RPC_ACCEPT_TIMEOUT, RPC_FORWARDING_TIME};
use crate::outbox::Outgoing;
use crate::subscriptions::pick;
use crate::wire::{RpcAction as Action, RpcMessage};

impl Rpc {
    /// Goes on with a call that no provider of this node takes.
    pub(super) fn route_to_other_node(&mut self, id: CallId, mut call: Call, out: &mut Outgoing) {
        let Some(asked) = self.ask_cluster(id, &mut call) else {
            let no_provider = reply(&call.request, Action::NoRpcProvider, None);
            return self.send_to_caller(&call.origin, no_provider, out);
        };
        call.asked.push(asked);
        // The other node has the usual timeouts. This deadline is for when that node falls silent.
        call.deadline = call.asked_at + RPC_ACCEPT_TIMEOUT + RPC_FORWARDING_TIME;
        self.put(id, call);
    }

    /// Asks the directory, or the next of the nodes that it has named, if there is one to ask.
    fn ask_cluster(&self, id: CallId, call: &mut Call) -> Option<Asked> {
        if let Origin::Node(_) = call.origin {
            return None;
        }
        let Some(nodes) = &mut call.nodes else {
            let name = std::slice::from_ref(&call.request.name);
            let lookup = self.cluster.look_up(id, RPCS, Some(name));
            return matches!(lookup, Lookup::Sent).then_some(Asked::Directory);
        };
        let index = pick(0..nodes.len(), id).filter(|_| self.cluster.is_up())?;
        let node = nodes.swap_remove(index);
        self.cluster.send(node, NodeMessage::Rpc(self.forwarded(id, call)));
        Some(Asked::Node(node))
    }

    pub(crate) fn receive_listing(
        &mut self,
        id: CallId,
        listing: &Listing,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let Some(mut call) = self.take_from(id, Asked::Directory) else { return };
        let others = listing
            .iter()
            .filter(|(node, names)| !self.cluster.is_this_node(**node) && !names.is_empty());
        call.nodes = Some(others.map(|(node, _)| *node).collect());
        self.route(id, call, now, out);
    }

    pub(crate) fn receive_from_node(
        &mut self,
        from: NodeId,
        message: RpcMessage,
        now: Instant,
        out: &mut Outgoing,
    ) {
        if message.action() == Action::Request {
            return self.begin(Origin::Node(from), message, now, out);
        }
        let Ok(id) = message.correlation_id.parse() else { return };
        let Some(mut call) = self.take_from(id, Asked::Node(from)) else { return };
        let action = message.action();
        if action == Action::NoRpcProvider {
            return self.route(id, call, now, out);
        }
        let correlation_id = call.request.correlation_id.clone();
        self.send_to_caller(&call.origin, RpcMessage { correlation_id, ..message }, out);
        if action == Action::Accept {
            (call.accepted, call.deadline) =
                (true, now + self.limits.rpc_timeout + RPC_FORWARDING_TIME);
            self.put(id, call);
        }
    }
}
