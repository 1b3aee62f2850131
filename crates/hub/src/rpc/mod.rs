//! RPC: each request goes to one provider, and on to the next if that one rejects it.

mod cluster;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Instant;

use tickseal_cluster::NodeId;

use crate::client::{Client, ClientId};
use crate::cluster::{ClusterLink, NodeMessage, RPCS};
use crate::json;
use crate::limits::{ENTRY_OVERHEAD, Limits, Pool, RPC_ACCEPT_TIMEOUT, TIMEOUTS_PER_TICK};
use crate::memory::Charge;
use crate::next::Next;
use crate::outbox::Outgoing;
use crate::provider::{Providers, Request};
use crate::refusal::Refusal;
use crate::subscriptions::{Subscriptions, add_each, pick};
use crate::wire::{Named, ParserAction, RpcAction as Action, RpcMessage};

/// What a client that provides an RPC learns of its caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Requestor {
    /// Nothing.
    #[default]
    Hidden,
    /// The user id.
    Name,
    /// The user id, and the server data of the login.
    NameAndData,
}

/// The correlation id that a provider sees. Callers choose theirs freely, so two may be the same.
type CallId = u64;

/// Who gets a call's answers.
enum Origin {
    Client(Client),
    Node(NodeId),
}

#[derive(Clone, Copy, PartialEq)]
enum Asked {
    Provider(ClientId),
    Directory,
    Node(NodeId),
}

struct Call {
    origin: Origin,
    request: RpcMessage,
    /// Those asked so far. Only the last may answer.
    asked: Vec<Asked>,
    /// The other nodes that are still to ask, once the directory has named them.
    nodes: Option<Vec<NodeId>>,
    asked_at: Instant,
    accepted: bool,
    deadline: Instant,
    /// A call from another node counts against its caller's address there.
    _charge: Option<Charge>,
}

#[derive(Default)]
struct Caller {
    calls: HashSet<CallId>,
    bytes: usize,
}

pub(crate) struct Rpc {
    limits: Limits,
    requestor: Requestor,
    pub(crate) in_process: Providers,
    providers: Subscriptions,
    calls: HashMap<CallId, Call>,
    callers: HashMap<ClientId, Caller>,
    deadlines: BTreeSet<(Instant, CallId)>,
    next_id: CallId,
    cluster: ClusterLink,
}

impl Rpc {
    pub(crate) fn new(limits: Limits, requestor: Requestor, cluster: &ClusterLink) -> Self {
        Self {
            limits,
            requestor,
            in_process: Providers::default(),
            providers: Subscriptions::new(limits.subscriptions, cluster.list_watcher(RPCS)),
            calls: HashMap::new(),
            callers: HashMap::new(),
            deadlines: BTreeSet::new(),
            next_id: 0,
            cluster: cluster.clone(),
        }
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        message: RpcMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        if !json::is_valid_or_absent(message.data.as_deref()) {
            let refusal = Refusal::InvalidData(json::NOT_JSON);
            let error = message.error(&message.name, Action::InvalidMessageData, refusal);
            out.send(client.outbox(), RpcMessage { is_error: false, ..error });
            return Next::Nothing;
        }
        match message.action() {
            Action::Request => return self.request(client, message, now, out),
            Action::Provide => return self.provide(client, &message, out),
            Action::Unprovide => {
                for name in &message.names {
                    self.providers.remove(name, client.id());
                }
                return Next::Ack(message.ack());
            }
            Action::Accept | Action::Reject | Action::Response | Action::RequestError => {
                self.answer(client, message, now, out);
            }
            _ => out.send(client.outbox(), ParserAction::UnknownAction.refusal()),
        }
        Next::Nothing
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, out: &mut Outgoing) {
        for _ in 0..TIMEOUTS_PER_TICK {
            let due = self.deadlines.first().copied().filter(|(deadline, _)| *deadline <= now);
            let Some(call) = due.and_then(|(_, id)| self.take(id)) else { break };
            let action =
                if call.accepted { Action::ResponseTimeout } else { Action::AcceptTimeout };
            let error = call.request.error(&call.request.name, action, Refusal::RpcTimeout);
            self.send_to_caller(&call.origin, error, out);
        }
    }

    /// Calls that the client was asked to answer are left to time out. It may have acted on them,
    /// so asking another provider could run them twice.
    pub(crate) fn disconnect(&mut self, client: ClientId) {
        self.providers.remove_client(client);
        for id in self.callers.remove(&client).unwrap_or_default().calls {
            self.take(id);
        }
    }

    fn provide(&mut self, client: &Client, request: &RpcMessage, out: &mut Outgoing) -> Next {
        let ack = add_each(client, request, out, |name, _| match self.in_process.find(name) {
            Some(_) => Err(Refusal::RpcProvidedByServer),
            None => self.providers.add(name, client),
        });
        ack.map_or(Next::Nothing, Next::AckAfterFlush)
    }

    fn request(
        &mut self,
        client: &Client,
        message: RpcMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        // Only what is counted against the caller is kept.
        let RpcMessage { name, correlation_id, data, .. } = message;
        let request = RpcMessage { name, correlation_id, data, ..RpcMessage::new(Action::Request) };
        let pending = self.callers.get(&client.id()).map_or(0, |caller| caller.bytes);

        if let Some(provider) = self.in_process.find(&request.name) {
            out.send(client.outbox(), reply(&request, Action::Accept, None));
            return Next::Provide(provider, Request::new(client.clone(), request));
        } else if pending + weight(&request) > self.limits.backlog_bytes() {
            out.send(client.outbox(), request.refusal(&request.name, Refusal::TooManyRpcs));
        } else {
            self.begin(Origin::Client(client.clone()), request, now, out);
        }
        Next::Nothing
    }

    fn begin(&mut self, origin: Origin, request: RpcMessage, now: Instant, out: &mut Outgoing) {
        let charge = match &origin {
            Origin::Client(caller) => {
                let bytes = size_of::<Call>() + weight(&request);
                match caller.account().try_charge(Pool::Requests, bytes) {
                    Ok(charge) => Some(charge),
                    Err(full) => {
                        return out
                            .send(caller.outbox(), request.refusal(&request.name, full.into()));
                    }
                }
            }
            Origin::Node(_) => None,
        };
        let (asked, nodes) = (Vec::new(), None);
        let call = Call {
            origin,
            request,
            asked,
            nodes,
            asked_at: now,
            accepted: false,
            deadline: now,
            _charge: charge,
        };
        self.next_id += 1;
        self.route(self.next_id, call, now, out);
    }

    /// Asks a provider that has not been asked yet.
    fn route(&mut self, id: CallId, mut call: Call, now: Instant, out: &mut Outgoing) {
        (call.asked_at, call.accepted, call.deadline) = (now, false, now + RPC_ACCEPT_TIMEOUT);
        let is_untried = |provider: &&Client| !call.asked.contains(&Asked::Provider(provider.id()));
        let untried = self.providers.holders(&call.request.name).filter(is_untried);
        let Some(provider) = pick(untried, id).cloned() else {
            return self.route_to_other_node(id, call, out);
        };
        out.send(provider.outbox(), self.forwarded(id, &call));
        call.asked.push(Asked::Provider(provider.id()));
        self.put(id, call);
    }

    /// The request as a provider gets it. One from another node already says who calls.
    fn forwarded(&self, id: CallId, call: &Call) -> RpcMessage {
        let mut forwarded = RpcMessage { correlation_id: id.to_string(), ..call.request.clone() };
        if let Origin::Client(caller) = &call.origin {
            if self.requestor != Requestor::Hidden {
                forwarded.requestor_name.clone_from(&caller.user().id);
            }
            if self.requestor == Requestor::NameAndData {
                forwarded.requestor_data = caller.user().data.clone().unwrap_or_default();
            }
        }
        forwarded
    }

    fn answer(&mut self, provider: &Client, answer: RpcMessage, now: Instant, out: &mut Outgoing) {
        let error = |action, refusal| answer.error(&answer.name, action, refusal);
        let id = answer.correlation_id.parse().ok();
        let asked = Asked::Provider(provider.id());
        let Some((id, mut call)) = id.and_then(|id| Some((id, self.take_from(id, asked)?))) else {
            let unknown = error(Action::InvalidRpcCorrelationId, Refusal::UnknownRpcCall);
            return out.send(provider.outbox(), unknown);
        };
        match answer.action() {
            Action::Reject => self.route(id, call, now, out),
            Action::Accept => {
                if std::mem::replace(&mut call.accepted, true) {
                    let repeated = error(Action::MultipleAccept, Refusal::RpcAlreadyAccepted);
                    out.send(provider.outbox(), repeated);
                } else {
                    let accepted = reply(&call.request, Action::Accept, None);
                    self.send_to_caller(&call.origin, accepted, out);
                }
                call.deadline = call.asked_at + self.limits.rpc_timeout;
                self.put(id, call);
            }
            action => {
                self.send_to_caller(&call.origin, reply(&call.request, action, answer.data), out)
            }
        }
    }

    fn send_to_caller(&self, origin: &Origin, message: RpcMessage, out: &mut Outgoing) {
        match origin {
            Origin::Client(caller) => out.send(caller.outbox(), message),
            Origin::Node(node) => self.cluster.send(*node, NodeMessage::Rpc(message)),
        }
    }

    fn put(&mut self, id: CallId, call: Call) {
        if let Origin::Client(client) = &call.origin {
            let caller = self.callers.entry(client.id()).or_default();
            caller.calls.insert(id);
            caller.bytes += weight(&call.request);
        }
        self.deadlines.insert((call.deadline, id));
        self.calls.insert(id, call);
    }

    /// The call, if it waits for an answer from `asked`.
    fn take_from(&mut self, id: CallId, asked: Asked) -> Option<Call> {
        (self.calls.get(&id)?.asked.last() == Some(&asked)).then(|| self.take(id))?
    }

    fn take(&mut self, id: CallId) -> Option<Call> {
        let call = self.calls.remove(&id)?;
        self.deadlines.remove(&(call.deadline, id));
        if let Origin::Client(client) = &call.origin
            && let Some(caller) = self.callers.get_mut(&client.id())
        {
            caller.calls.remove(&id);
            caller.bytes -= weight(&call.request);
        }
        Some(call)
    }
}

fn weight(request: &RpcMessage) -> usize {
    ENTRY_OVERHEAD + request.name.len() + request.correlation_id.len() + request.data().len()
}

fn reply(request: &RpcMessage, action: Action, data: Option<String>) -> RpcMessage {
    RpcMessage { data, ..request.reply(&request.name, action) }
}
