//! Calls across nodes. When no provider is left here, the directory says which nodes have one.
//! They are asked in turn, and each tries its own providers as it would for a client.

use std::time::Instant;

use tickseal_cluster::{Listing, NodeId};

use super::{Asked, Call, CallId, Origin, Rpc, reply};
use crate::limits::{RPC_ACCEPT_TIMEOUT, RPC_DETOUR};
use crate::outbox::Post;
use crate::peers::{Body, RPCS};
use crate::subscriptions::draw;
use crate::wire::{RpcAction as Action, RpcMessage};

impl Rpc {
    /// Goes on with a call that no provider of this node takes.
    pub(super) fn look_elsewhere(&mut self, id: CallId, mut call: Call, post: &mut Post) {
        let may_leave = matches!(call.origin, Origin::Client(_));
        let Some(peers) = self.peers.as_ref().filter(|peers| may_leave && peers.is_up()) else {
            return self.tell(
                &call.origin,
                reply(&call.request, Action::NoRpcProvider, None),
                post,
            );
        };
        match &mut call.nodes {
            None => {
                peers.port.look_up(id, RPCS, Some(std::slice::from_ref(&call.request.name)));
                call.asked.push(Asked::Directory);
            }
            Some(nodes) => {
                let Some(place) = draw(0..nodes.len(), id) else {
                    let refusal = reply(&call.request, Action::NoRpcProvider, None);
                    return self.tell(&call.origin, refusal, post);
                };
                let node = nodes.swap_remove(place);
                peers.send(node, Body::Rpc(self.forwarded(id, &call)));
                call.asked.push(Asked::Node(node));
            }
        }
        // That node keeps the time. This deadline is for when it is no longer heard.
        call.deadline = call.asked_at + RPC_ACCEPT_TIMEOUT + RPC_DETOUR;
        self.put(id, call);
    }

    pub(crate) fn found(&mut self, id: CallId, listing: &Listing, now: Instant, post: &mut Post) {
        let Some(mut call) = self.take_from(id, Asked::Directory) else { return };
        let own = self.peers.as_ref().map(|peers| peers.id());
        let others =
            listing.iter().filter(|(node, names)| Some(**node) != own && !names.is_empty());
        call.nodes = Some(others.map(|(node, _)| *node).collect());
        self.route(id, call, now, post);
    }

    pub(crate) fn hear(
        &mut self,
        from: NodeId,
        message: RpcMessage,
        now: Instant,
        post: &mut Post,
    ) {
        if message.action() == Action::Request {
            return self.begin(Origin::Node(from), message, now, post);
        }
        let Ok(id) = message.correlation_id.parse() else { return };
        let Some(mut call) = self.take_from(id, Asked::Node(from)) else { return };
        let action = message.action();
        if action == Action::NoRpcProvider {
            return self.route(id, call, now, post);
        }
        let correlation_id = call.request.correlation_id.clone();
        self.tell(&call.origin, RpcMessage { correlation_id, ..message }, post);
        if action == Action::Accept {
            (call.accepted, call.deadline) = (true, now + self.limits.rpc_timeout + RPC_DETOUR);
            self.put(id, call);
        }
    }
}
