//! The way of a message from a client that has logged in: past the gate, and on to its topic.
//!
//! A message is judged and carried out in one step, with every record that it or its rules need in
//! memory. Until they are, it is parked, and its connection sends no other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::broker::Next;
use crate::client::{Client, ClientId};
use crate::config::{ListenerOrder, Requestor};
use crate::events::Events;
use crate::gate::Gate;
use crate::limits::{Limits, MAX_BATCH_NAMES, MAX_LOADS_PER_MESSAGE, MAX_NAME_BYTES};
use crate::listening::{ListenRequest, ListenTopic, Pattern};
use crate::outbox::Post;
use crate::peers::Peers;
use crate::permissions::Permissions;
use crate::presence::Presence;
use crate::records::{self, Records, Retention, Unavailable, Wait};
use crate::rpc::Rpc;
use crate::wire::{Message, ParserAction, RecordAction};

/// What a message has come by on its way.
#[derive(Default)]
struct Progress {
    /// Records that stay in memory for its sake.
    held: HashSet<String>,
    loads: u8,
    /// For a notify, and in a cluster for any read: its records are being loaded afresh.
    refreshed: bool,
    /// In a cluster: the records that it opens have been sent to be created.
    created: bool,
}

pub(crate) struct Topics {
    permissions: Option<Arc<Permissions>>,
    peers: Option<Peers>,
    parked: HashMap<ClientId, (Client, Message, Progress)>,
    pub(crate) events: Events,
    pub(crate) records: Records,
    pub(crate) rpc: Rpc,
    pub(crate) presence: Presence,
}

impl Topics {
    pub(crate) fn new(
        limits: Limits,
        permissions: Option<Arc<Permissions>>,
        retention: Retention,
        requestor: Requestor,
        peers: Option<Peers>,
    ) -> Self {
        Self {
            permissions,
            parked: HashMap::new(),
            events: Events::new(limits, peers.clone()),
            records: Records::new(limits, retention, peers.clone()),
            rpc: Rpc::new(limits, requestor, peers.clone()),
            presence: Presence::new(limits, peers.clone()),
            peers,
        }
    }

    pub(crate) fn set_listener_order(&mut self, order: ListenerOrder) {
        self.events.audience.order = order;
        self.records.audience.order = order;
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        mut message: Message,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        // Replies echo the correlation id once for each name, so both are bounded first.
        let fault = match message.as_named() {
            None => ParserAction::UnknownTopic,
            Some(named) if named.correlation_id().len() > MAX_NAME_BYTES => {
                ParserAction::InvalidMessage
            }
            Some(named) if named.names().len() > MAX_BATCH_NAMES => ParserAction::InvalidMessage,
            Some(_) => return self.attempt(client, message, Progress::default(), now, post),
        };
        post.send(client.outbox(), fault);
        Next::Nothing
    }

    /// Goes on with a parked message.
    pub(crate) fn resume(
        &mut self,
        id: ClientId,
        loaded: Result<(), Unavailable>,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        let Some((client, mut message, progress)) = self.parked.remove(&id) else {
            return Next::Nothing;
        };
        if loaded.is_ok() && progress.loads <= MAX_LOADS_PER_MESSAGE {
            return self.attempt(&client, message, progress, now, post);
        }
        records::refuse_unloaded(&client, &mut message, post);
        self.release(progress);
        Next::Nothing
    }

    fn attempt(
        &mut self,
        client: &Client,
        mut message: Message,
        mut progress: Progress,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        if let Some(sharing) = &mut self.records.sharing {
            if let Some(wait) = sharing.hold_back(client.id(), &message) {
                return self.wait(client, message, progress, wait);
            }
            match (records::is_change(&message), message) {
                (true, Message::Record(request)) => {
                    self.records.submit(client, request, now, post);
                    return Next::Nothing;
                }
                // A load tells subscribers of what it finds, so a notify must pass the gate first.
                (_, Message::Record(request))
                    if !progress.refreshed && request.action() != RecordAction::Notify =>
                {
                    let names = records::read_by(&request);
                    progress.refreshed = true;
                    message = request.into();
                    if !names.is_empty() {
                        return self.park(client, message, progress, names);
                    }
                }
                (_, other) => message = other,
            }
        }
        let gate = Gate { permissions: self.permissions.as_deref(), cache: &self.records.cache };
        let next = match gate.screen(client, &mut message, post) {
            Ok(false) => Next::Nothing,
            Err(needed) => return self.park(client, message, progress, needed),
            Ok(true) => match message {
                Message::Record(request)
                    if request.action() == RecordAction::Notify && !progress.refreshed =>
                {
                    let names = records::read_by(&request);
                    if self.records.sharing.is_none() {
                        names.iter().for_each(|name| self.records.cache.invalidate(name));
                    }
                    progress.refreshed = true;
                    return self.park(client, request.into(), progress, names);
                }
                // Another notify has invalidated one of the records since they were loaded.
                Message::Record(request)
                    if request.action() == RecordAction::Notify
                        && !request.names.iter().all(|name| self.records.cache.is_loaded(name)) =>
                {
                    let names = records::read_by(&request);
                    return self.park(client, request.into(), progress, names);
                }
                Message::Record(mut request) => {
                    let retry = std::mem::replace(&mut progress.created, true);
                    if let Some(wait) = self.records.create_absent(client, &request, retry) {
                        return self.wait(client, request.into(), progress, wait);
                    }
                    let next = self.records.receive(client, &mut request, now, post);
                    if let Next::Continue = next {
                        progress.loads = 0;
                        self.parked.insert(client.id(), (client.clone(), request.into(), progress));
                        return next;
                    }
                    next
                }
                Message::Event(request) => self.events.receive(client, request, now, post),
                Message::Rpc(request) => self.rpc.receive(client, request, now, post),
                Message::Presence(request) => {
                    self.presence.receive(client, &request, post);
                    // One question to the directory at a time.
                    Next::Pace
                }
                Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => Next::Nothing,
            },
        };
        self.release(progress);
        self.confirm(client, next, post)
    }

    /// Waits for the cluster where that is due. A node on its own has nobody to wait for.
    pub(crate) fn confirm(&self, client: &Client, next: Next, post: &mut Post) -> Next {
        match (next, &self.peers) {
            (Next::Confirm(ack), None) => {
                post.send(client.outbox(), ack);
                Next::Nothing
            }
            (Next::Pace, None) => Next::Nothing,
            (Next::Nothing, Some(peers)) if peers.port.cluster().is_crowded() => Next::Pace,
            (next, _) => next,
        }
    }

    fn wait(
        &mut self,
        client: &Client,
        message: Message,
        mut progress: Progress,
        wait: Wait,
    ) -> Next {
        progress.loads += 1;
        self.parked.insert(client.id(), (client.clone(), message, progress));
        Next::Wait(wait)
    }

    fn park(
        &mut self,
        client: &Client,
        message: Message,
        mut progress: Progress,
        needed: Vec<String>,
    ) -> Next {
        let cache = &mut self.records.cache;
        for name in &needed {
            if progress.held.insert(name.clone()) {
                cache.hold(name);
            }
        }
        if let Some(sharing) = &mut self.records.sharing {
            let wait = sharing.read(needed);
            return self.wait(client, message, progress, wait);
        }
        let load = cache.load_for(&progress.held);
        progress.loads += 1;
        self.parked.insert(client.id(), (client.clone(), message, progress));
        Next::Load(load)
    }

    fn release(&mut self, progress: Progress) {
        progress.held.iter().for_each(|name| self.records.cache.release(name));
    }

    /// Continues after a [`Next::Listen`].
    pub(crate) fn listen(
        &mut self,
        request: ListenRequest,
        pattern: Result<Pattern, &'static str>,
        now: Instant,
        post: &mut Post,
    ) {
        let audience = match request.topic {
            ListenTopic::Events => &mut self.events.audience,
            ListenTopic::Records => &mut self.records.audience,
        };
        audience.listen(request, pattern, now, post);
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        self.events.audience.handle_timeout(now, post);
        self.records.handle_timeout(now, post);
        self.rpc.handle_timeout(now, post);
    }

    pub(crate) fn disconnect(&mut self, client: &Client, now: Instant, post: &mut Post) {
        let id = client.id();
        if let Some((_, _, progress)) = self.parked.remove(&id) {
            self.release(progress);
        }
        self.events.audience.disconnect(id, now, post);
        self.records.disconnect(id, now, post);
        self.rpc.disconnect(id);
        self.presence.disconnect(client, post);
    }
}
