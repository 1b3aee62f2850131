//! RPC: each request goes to one provider, and on to the next if that one rejects it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::client::{Client, ClientId};
use crate::config::Requestor;
use crate::json;
use crate::limits::{ENTRY_OVERHEAD, Limits, RPC_ACCEPT_TIMEOUT};
use crate::outbox::Post;
use crate::provider::{Provider, Providers, Request};
use crate::subscriptions::{Subscriptions, add_each, draw};
use crate::wire::{Named, ParserAction, Refusal, RpcAction as Action, RpcMessage};

/// The correlation id that a provider sees. Callers choose theirs freely, so two may be the same.
type CallId = u64;

struct Call {
    caller: Client,
    request: RpcMessage,
    /// The providers asked so far. Only the last may answer.
    asked: Vec<ClientId>,
    asked_at: Instant,
    accepted: bool,
    deadline: Instant,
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
}

impl Rpc {
    pub(crate) fn new(limits: Limits, requestor: Requestor) -> Self {
        Self {
            limits,
            requestor,
            in_process: Providers::default(),
            providers: Subscriptions::new(limits.subscriptions),
            calls: HashMap::new(),
            callers: HashMap::new(),
            deadlines: BTreeSet::new(),
            next_id: 0,
        }
    }

    /// Returns a request for an in-process provider, to be handed over outside the lock.
    pub(crate) fn receive(
        &mut self,
        client: &Client,
        message: RpcMessage,
        now: Instant,
        post: &mut Post,
    ) -> Option<(Arc<dyn Provider>, Request)> {
        if !json::is_valid_or_absent(message.data.as_deref()) {
            post.send(client.outbox(), message.notice(&message.name, Action::InvalidMessageData));
            return None;
        }
        match message.action() {
            Action::Request => return self.request(client, message, now, post),
            Action::Provide => self.provide(client, &message, post),
            Action::Unprovide => {
                for name in &message.names {
                    self.providers.remove(name, client.id());
                }
                post.send(client.outbox(), message.ack());
            }
            Action::Accept | Action::Reject | Action::Response | Action::RequestError => {
                self.answer(client, message, now, post);
            }
            _ => post.send(client.outbox(), ParserAction::UnknownAction),
        }
        None
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        while let Some(&(deadline, id)) = self.deadlines.first()
            && deadline <= now
            && let Some(call) = self.take(id)
        {
            let action =
                if call.accepted { Action::ResponseTimeout } else { Action::AcceptTimeout };
            refuse(&call.caller, &call.request, action, "The provider did not answer.", post);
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

    fn provide(&mut self, client: &Client, request: &RpcMessage, post: &mut Post) {
        add_each(client, request, post, |name, _| match self.in_process.find(name) {
            Some(_) => Err(Refusal::Denied("The server provides this RPC itself.")),
            None => self.providers.add(name, client),
        });
    }

    fn request(
        &mut self,
        client: &Client,
        message: RpcMessage,
        now: Instant,
        post: &mut Post,
    ) -> Option<(Arc<dyn Provider>, Request)> {
        // Only what is counted against the caller is kept.
        let RpcMessage { name, correlation_id, data, .. } = message;
        let request = RpcMessage { name, correlation_id, data, ..RpcMessage::new(Action::Request) };
        let pending = self.callers.get(&client.id()).map_or(0, |caller| caller.bytes);

        if let Some(provider) = self.in_process.find(&request.name) {
            post.send(client.outbox(), reply(&request, Action::Accept, None));
            return Some((provider, Request::new(client.clone(), request)));
        } else if pending + weight(&request) > self.limits.backlog_bytes() {
            let reason = "This connection has too many unanswered requests.";
            refuse(client, &request, Action::MessageDenied, reason, post);
        } else {
            self.next_id += 1;
            self.route(self.next_id, client.clone(), request, Vec::new(), now, post);
        }
        None
    }

    /// Asks a provider that is not among `asked`.
    fn route(
        &mut self,
        id: CallId,
        caller: Client,
        request: RpcMessage,
        mut asked: Vec<ClientId>,
        now: Instant,
        post: &mut Post,
    ) {
        let untried = self.providers.holders(&request.name).filter(|p| !asked.contains(&p.id()));
        let Some(provider) = draw(untried, id).cloned() else {
            return post.send(caller.outbox(), reply(&request, Action::NoRpcProvider, None));
        };
        let mut forwarded = RpcMessage { correlation_id: id.to_string(), ..request.clone() };
        if self.requestor != Requestor::Hidden {
            forwarded.requestor_name.clone_from(&caller.user().id);
        }
        if self.requestor == Requestor::NameAndData {
            forwarded.requestor_data = caller.user().data.clone().unwrap_or_default();
        }
        post.send(provider.outbox(), forwarded);
        asked.push(provider.id());
        let deadline = now + RPC_ACCEPT_TIMEOUT;
        self.put(id, Call { caller, request, asked, asked_at: now, accepted: false, deadline });
    }

    fn answer(&mut self, provider: &Client, answer: RpcMessage, now: Instant, post: &mut Post) {
        let was_asked = |id: &CallId| {
            self.calls.get(id).is_some_and(|call| call.asked.last() == Some(&provider.id()))
        };
        let id = answer.correlation_id.parse().ok().filter(was_asked);
        let Some((id, mut call)) = id.and_then(|id| Some((id, self.take(id)?))) else {
            let reason = "No such request is waiting for this provider.";
            return refuse(provider, &answer, Action::InvalidRpcCorrelationId, reason, post);
        };
        match answer.action() {
            Action::Reject => self.route(id, call.caller, call.request, call.asked, now, post),
            Action::Accept => {
                if std::mem::replace(&mut call.accepted, true) {
                    refuse(provider, &answer, Action::MultipleAccept, "Already accepted.", post);
                } else {
                    post.send(call.caller.outbox(), reply(&call.request, Action::Accept, None));
                }
                call.deadline = call.asked_at + self.limits.rpc_timeout;
                self.put(id, call);
            }
            action => post.send(call.caller.outbox(), reply(&call.request, action, answer.data)),
        }
    }

    fn put(&mut self, id: CallId, call: Call) {
        let caller = self.callers.entry(call.caller.id()).or_default();
        caller.calls.insert(id);
        caller.bytes += weight(&call.request);
        self.deadlines.insert((call.deadline, id));
        self.calls.insert(id, call);
    }

    fn take(&mut self, id: CallId) -> Option<Call> {
        let call = self.calls.remove(&id)?;
        self.deadlines.remove(&(call.deadline, id));
        if let Some(caller) = self.callers.get_mut(&call.caller.id()) {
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

fn refuse(client: &Client, request: &RpcMessage, action: Action, reason: &str, post: &mut Post) {
    post.send(client.outbox(), request.error(&request.name, action, reason));
}
