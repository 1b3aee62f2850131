//! The way of a message from a client that has logged in: past the gate, and on to its topic.
//!
//! A message is judged and carried out in one step, with every record that it or its rules need in
//! memory. Until they are, it is parked, and its connection sends no other. A message with many names
//! takes that way part by part, and where its rules read much, judging a part takes several steps.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::batch::Batch;
use crate::broker::Next;
use crate::client::{Client, ClientId};
use crate::config::{ListenerOrder, Requestor};
use crate::events::Events;
use crate::gate::{Gate, Screening, Verdicts};
use crate::limits::{Limits, MAX_BATCH_NAMES, MAX_LOADS_PER_MESSAGE, MAX_NAME_BYTES};
use crate::listening::{Audience, ListenTopic};
use crate::outbox::Post;
use crate::peers::Peers;
use crate::permissions::Permissions;
use crate::presence::Presence;
use crate::records::{self, Records, Retention, Unavailable, Wait};
use crate::rpc::Rpc;
use crate::wire::{Message, ParserAction, RecordAction, Refusal};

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
    verdicts: Verdicts,
    /// The parts that follow this one.
    batch: Option<Box<Batch>>,
}

const TOO_MANY_NAMES: Refusal = Refusal::Denied("The message has too many names.");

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
        let is_presence = matches!(message, Message::Presence(_));
        if let Message::Record(request) = &mut message {
            // Only the server sends these, and they would be kept while the message is parked.
            request.versions = Vec::new();
        }
        // Replies echo the correlation id once for each name, so both are bounded first.
        let fault = match message.as_named() {
            None => ParserAction::UnknownTopic.into(),
            Some(named) if named.correlation_id().len() > MAX_NAME_BYTES => {
                ParserAction::InvalidMessage.into()
            }
            Some(named) if named.names().len() > MAX_BATCH_NAMES => {
                named.refusal("", TOO_MANY_NAMES)
            }
            Some(_) => {
                // In a cluster, presence sends its own acknowledgement.
                let (is_whole, patterns) =
                    (is_presence && self.peers.is_some(), self.patterns(&message));
                let batch = if is_whole { None } else { Batch::split(&mut message, patterns) };
                let progress = Progress { batch, ..Progress::default() };
                return self.attempt(client, message, progress, now, post);
            }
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
        let cause = match loaded {
            Ok(()) if progress.loads <= MAX_LOADS_PER_MESSAGE => {
                return self.attempt(&client, message, progress, now, post);
            }
            Ok(()) => Unavailable::NOT_LOADED,
            Err(cause) => cause,
        };
        records::refuse_unloaded(&client, &mut message, cause, post);
        self.finish(&client, progress, Next::Nothing, post)
    }

    fn attempt(
        &mut self,
        client: &Client,
        mut message: Message,
        mut progress: Progress,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        if let Some(wait) = self.records.wait_for_commit(client, &message) {
            self.parked.insert(client.id(), (client.clone(), message, progress));
            return Next::Wait(wait);
        }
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
        let gate = Gate::new(self.permissions.as_deref(), &self.records.cache);
        let next = match gate.screen(client, &mut message, &mut progress.verdicts, post) {
            Screening::Refused => Next::Nothing,
            Screening::Needs(needed) => return self.park(client, message, progress, needed),
            Screening::Unfinished => {
                self.parked.insert(client.id(), (client.clone(), message, progress));
                return Next::Continue;
            }
            Screening::Passed => match message {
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
                Message::Record(request)
                    if self.records.must_wait_for_readers(client, &request) =>
                {
                    self.parked.insert(client.id(), (client.clone(), request.into(), progress));
                    return Next::WaitForReaders;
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
                    match self.presence.receive(client, &request, post) {
                        Some(reply) if self.peers.is_none() => Next::Acknowledge(reply),
                        reply => {
                            reply.into_iter().for_each(|reply| post.send(client.outbox(), reply));
                            // One question to the directory at a time.
                            Next::Pace
                        }
                    }
                }
                Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => Next::Nothing,
            },
        };
        self.finish(client, progress, next, post)
    }

    /// Ends a message, or parks its next part.
    fn finish(
        &mut self,
        client: &Client,
        mut progress: Progress,
        next: Next,
        post: &mut Post,
    ) -> Next {
        let batch = progress.batch.take();
        self.release(progress);
        let Some(mut batch) = batch else { return self.confirm(client, next, post) };
        if let Next::Confirm(ack) | Next::Acknowledge(ack) = next {
            batch.ack = Some(ack);
        }
        let Some(part) = batch.next_part(self.patterns(batch.message())) else {
            return self.confirm(client, batch.ack.map_or(Next::Nothing, Next::Confirm), post);
        };
        let progress = Progress { batch: Some(batch), ..Progress::default() };
        self.parked.insert(client.id(), (client.clone(), part, progress));
        Next::Continue
    }

    /// How many patterns each name of a message may be matched against.
    fn patterns(&self, message: &Message) -> usize {
        match message {
            Message::Event(_) => self.events.audience.patterns(),
            Message::Record(_) => self.records.audience.patterns(),
            _ => 0,
        }
    }

    /// Waits for the cluster where that is due. A node on its own has nobody to wait for.
    pub(crate) fn confirm(&self, client: &Client, next: Next, post: &mut Post) -> Next {
        match (next, &self.peers) {
            (Next::Confirm(ack), None) | (Next::Acknowledge(ack), _) => {
                post.send(client.outbox(), ack);
                Next::Nothing
            }
            (Next::Pace, None) => Next::Nothing,
            (Next::Nothing, Some(peers)) if peers.port.cluster().is_congested() => Next::Pace,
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
            cache.request(name, client.account());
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

    pub(crate) fn audience(&mut self, topic: ListenTopic) -> &mut Audience {
        match topic {
            ListenTopic::Events => &mut self.events.audience,
            ListenTopic::Records => &mut self.records.audience,
        }
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        self.events.audience.handle_timeout(now, post);
        self.records.handle_timeout(now, post);
        self.rpc.handle_timeout(now, post);
    }

    /// Goes on with what [`Self::handle_timeout`] has left of the offers to listeners, and says
    /// whether there is more.
    pub(crate) fn handle_listen_timeouts(&mut self, now: Instant, post: &mut Post) -> bool {
        self.events.audience.handle_timeout(now, post)
            | self.records.audience.handle_timeout(now, post)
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
