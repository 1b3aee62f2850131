//! RPC: each request goes to one provider, and on to the next if that one rejects it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::client::{Client, ClientId};
use crate::config::{Config, ENTRY_OVERHEAD, is_reserved};
use crate::json;
use crate::outbox::Post;
use crate::provider::{Provider, Providers, Request};
use crate::subscriptions::{Added, Subscriptions};
use crate::wire::{ParserAction, RpcAction as Action, RpcMessage};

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
    config: Config,
    pub(crate) in_process: Providers,
    providers: Subscriptions,
    calls: HashMap<CallId, Call>,
    callers: HashMap<ClientId, Caller>,
    deadlines: BTreeSet<(Instant, CallId)>,
    next_id: CallId,
}

impl Rpc {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            in_process: Providers::default(),
            providers: Subscriptions::new(config.max_subscriptions),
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
            refuse(client, &message, &message.name, Action::InvalidMessageData, post);
            return None;
        }
        match message.action() {
            Action::Request => return self.request(client, message, now, post),
            Action::Provide => self.provide(client, &message, post),
            Action::Unprovide => {
                for name in &message.names {
                    self.providers.remove(name, client.id());
                }
                post.send(client.outbox(), ack(&message));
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
            refuse(&call.caller, &call.request, &call.request.name, action, post);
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
        let mut any_held = request.names.is_empty();
        for name in &request.names {
            let refusal = if !self.config.is_valid_name(name) {
                Some(Action::InvalidMessageData)
            } else if is_reserved(name) || self.in_process.find(name).is_some() {
                Some(Action::MessageDenied)
            } else {
                match self.providers.add(name, client) {
                    Added::New => None,
                    Added::Repeated => Some(Action::MultipleProviders),
                    Added::OverLimit => Some(Action::MessageDenied),
                }
            };
            any_held |= matches!(refusal, None | Some(Action::MultipleProviders));
            if let Some(action) = refusal {
                refuse(client, request, name, action, post);
            }
        }
        if any_held {
            post.send(client.outbox(), ack(request));
        }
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

        if !self.config.is_valid_name(&request.name) {
            refuse(client, &request, &request.name, Action::InvalidMessageData, post);
        } else if let Some(provider) = self.in_process.find(&request.name) {
            post.send(client.outbox(), reply(&request, Action::Accept, None));
            return Some((provider, Request::new(client.clone(), request)));
        } else if pending + weight(&request) > self.config.max_pending_rpc_bytes {
            refuse(client, &request, &request.name, Action::MessageDenied, post);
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
        // Scrambled, since plain turns would starve a provider when calls to two names alternate.
        let draw = (id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        let chosen = draw.checked_rem(untried.clone().count()).and_then(|n| { untried }.nth(n));
        let Some(provider) = chosen.cloned() else {
            return post.send(caller.outbox(), reply(&request, Action::NoRpcProvider, None));
        };
        post.send(
            provider.outbox(),
            RpcMessage { correlation_id: id.to_string(), ..request.clone() },
        );
        asked.push(provider.id());
        let deadline = now + self.config.rpc_accept_timeout;
        self.put(id, Call { caller, request, asked, asked_at: now, accepted: false, deadline });
    }

    fn answer(&mut self, provider: &Client, answer: RpcMessage, now: Instant, post: &mut Post) {
        let was_asked = |id: &CallId| {
            self.calls.get(id).is_some_and(|call| call.asked.last() == Some(&provider.id()))
        };
        let id = answer.correlation_id.parse().ok().filter(was_asked);
        let Some((id, mut call)) = id.and_then(|id| Some((id, self.take(id)?))) else {
            return refuse(provider, &answer, &answer.name, Action::InvalidRpcCorrelationId, post);
        };
        match answer.action() {
            Action::Reject => self.route(id, call.caller, call.request, call.asked, now, post),
            Action::Accept => {
                if std::mem::replace(&mut call.accepted, true) {
                    refuse(provider, &answer, &answer.name, Action::MultipleAccept, post);
                } else {
                    post.send(call.caller.outbox(), reply(&call.request, Action::Accept, None));
                }
                call.deadline = call.asked_at + self.config.rpc_response_timeout;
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

fn ack(request: &RpcMessage) -> RpcMessage {
    RpcMessage { is_ack: true, ..reply(request, request.action(), None) }
}

fn reply(request: &RpcMessage, action: Action, data: Option<String>) -> RpcMessage {
    RpcMessage {
        name: request.name.clone(),
        correlation_id: request.correlation_id.clone(),
        data,
        ..RpcMessage::new(action)
    }
}

fn refuse(client: &Client, request: &RpcMessage, name: &str, action: Action, post: &mut Post) {
    let refusal = RpcMessage {
        name: name.to_owned(),
        original_action: request.action,
        is_error: !matches!(action, Action::InvalidMessageData | Action::MultipleProviders),
        ..reply(request, action, None)
    };
    post.send(client.outbox(), refusal);
}
