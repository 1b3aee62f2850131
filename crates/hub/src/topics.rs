//! Takes a message from a client that has logged in past the authorizer, and on to its topic.
//!
//! A message is authorized and carried out in one step, with every record that it or its rules need
//! in memory. Until they are, the message is parked, and its connection sends no other. A message
//! with many names goes through in parts, and where its rules read much, authorizing one part takes
//! several steps.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use crate::authorizer::{Authorizer, Screening, Verdicts};
use crate::batch::Batch;
use crate::client::{Client, ClientId};
use crate::cluster::ClusterLink;
use crate::config::Config;
use crate::events::Events;
use crate::limits::{MAX_BATCH_NAMES, MAX_LOADS_PER_MESSAGE, MAX_NAME_BYTES};
use crate::listening::{ListenTopic, Registry};
use crate::next::Next;
use crate::outbox::Outgoing;
use crate::presence::Presence;
use crate::records::commit::{Commit, NeedsRecords};
use crate::records::{self, Records};
use crate::refusal::Refusal;
use crate::rpc::Rpc;
use crate::wire::{Message, ParserAction, RecordAction, RecordMessage};

/// What is kept with a message from one attempt to the next.
#[derive(Default)]
struct Progress {
    /// Records that stay in memory until the message is done.
    held: HashSet<String>,
    loads: u8,
    /// The records that it must not take from memory have been sent to be loaded again.
    is_reloaded: bool,
    /// It has been through [`Commit::create_ahead`].
    has_created: bool,
    verdicts: Verdicts,
    /// The parts that follow this one.
    batch: Option<Box<Batch>>,
}

pub(crate) struct Topics {
    cluster: ClusterLink,
    parked: HashMap<ClientId, (Client, Message, Progress)>,
    pub(crate) commit: Box<dyn Commit>,
    pub(crate) events: Events,
    pub(crate) records: Records,
    pub(crate) rpc: Rpc,
    pub(crate) presence: Presence,
}

impl Topics {
    pub(crate) fn new(config: &Config, commit: Box<dyn Commit>, cluster: &ClusterLink) -> Self {
        let Config { limits, listener_order, requestor, .. } = *config;
        let (retention, permissions) = (config.retention.clone(), config.permissions.clone());
        Self {
            cluster: cluster.clone(),
            parked: HashMap::new(),
            commit,
            events: Events::new(limits, listener_order, cluster),
            records: Records::new(limits, retention, permissions, listener_order, cluster),
            rpc: Rpc::new(limits, requestor, cluster),
            presence: Presence::new(limits, cluster),
        }
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        mut message: Message,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        if let Message::Record(request) = &mut message {
            // Only the server sends these, and they would be kept while the message is parked.
            request.versions = Vec::new();
        }
        // Replies echo the correlation id once for each name, so both are bounded first.
        let fault = match message.as_named() {
            None => ParserAction::UnknownTopic.refusal(),
            Some(named) if named.correlation_id().len() > MAX_NAME_BYTES => {
                ParserAction::InvalidMessage.refusal()
            }
            Some(named) if named.names().len() > MAX_BATCH_NAMES => {
                named.refusal("", Refusal::TooManyNames)
            }
            Some(_) => {
                let patterns = self.patterns(&message);
                let batch = Batch::split(&mut message, patterns);
                let progress = Progress { batch, ..Progress::default() };
                return self.attempt(client, message, progress, now, out);
            }
        };
        out.send(client.outbox(), fault);
        Next::Nothing
    }

    /// Goes on with a parked message.
    pub(crate) fn resume(
        &mut self,
        id: ClientId,
        loaded: Result<(), Refusal>,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        let Some((client, mut message, progress)) = self.parked.remove(&id) else {
            return Next::Nothing;
        };
        let refusal = match loaded {
            Ok(()) if progress.loads <= MAX_LOADS_PER_MESSAGE => {
                return self.attempt(&client, message, progress, now, out);
            }
            Ok(()) => Refusal::NotLoaded,
            Err(refusal) => refusal,
        };
        records::refuse_unloaded(&client, &mut message, refusal, out);
        self.finish(&client, progress, Next::Nothing, out)
    }

    fn attempt(
        &mut self,
        client: &Client,
        mut message: Message,
        mut progress: Progress,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        if let Some(wait) = self.commit.hold_back(client, &message) {
            return self.park(client, message, progress, Next::Wait(wait));
        }
        if let Message::Record(request) = &mut message {
            // A change is authorized where it is applied, against the value that it replaces.
            if records::is_change(request) {
                return match self.commit.submit(&mut self.records, client, request, now, out) {
                    Ok(()) => self.finish(client, progress, Next::Nothing, out),
                    Err(NeedsRecords(names)) => self.load(client, message, progress, names),
                };
            }
            // A load can tell subscribers what it finds, so a notify is authorized first.
            if request.action() != RecordAction::Notify && !progress.is_reloaded {
                progress.is_reloaded = true;
                let names = self.commit.untrusted_reads(request);
                if !names.is_empty() {
                    return self.load(client, message, progress, names);
                }
            }
        }

        let authorizer = Authorizer::new(self.records.permissions.as_ref(), &self.records.cache);
        let next = match authorizer.screen(client, &mut message, &mut progress.verdicts, out) {
            Screening::Refused => Next::Nothing,
            Screening::Needs(names) => return self.load(client, message, progress, names),
            Screening::Unfinished => return self.park(client, message, progress, Next::Continue),
            Screening::Passed => match message {
                Message::Record(request) => {
                    return self.attempt_record(client, request, progress, now, out);
                }
                Message::Event(request) => self.events.receive(client, request, now, out),
                Message::Rpc(request) => self.rpc.receive(client, request, now, out),
                Message::Presence(request) => self.presence.receive(client, request, out),
                Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => Next::Nothing,
            },
        };
        self.finish(client, progress, next, out)
    }

    /// Goes on with an authorized message about records that is not a change.
    fn attempt_record(
        &mut self,
        client: &Client,
        mut request: RecordMessage,
        mut progress: Progress,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        if request.action() == RecordAction::Notify {
            let cache = &mut self.records.cache;
            let is_first = !std::mem::replace(&mut progress.is_reloaded, true);
            if is_first {
                self.commit.invalidate(cache, &request.names);
            }
            // Another notify may have invalidated one of the records since they were loaded.
            if is_first || !request.names.iter().all(|name| cache.is_loaded(name)) {
                let names = records::read_by(&request);
                return self.load(client, request.into(), progress, names);
            }
        }
        if self.records.must_wait_for_readers(client, &request) {
            return self.park(client, request.into(), progress, Next::WaitForReaders);
        }
        let is_retry = std::mem::replace(&mut progress.has_created, true);
        if let Some(wait) = self.commit.create_ahead(&self.records, client, &request, is_retry) {
            progress.loads += 1;
            return self.park(client, request.into(), progress, Next::Wait(wait));
        }
        match self.records.receive(&mut *self.commit, client, &mut request, now, out) {
            Next::Continue => {
                progress.loads = 0;
                self.park(client, request.into(), progress, Next::Continue)
            }
            next => self.finish(client, progress, next, out),
        }
    }

    /// Ends a message, or parks its next part.
    fn finish(
        &mut self,
        client: &Client,
        mut progress: Progress,
        next: Next,
        out: &mut Outgoing,
    ) -> Next {
        let batch = progress.batch.take();
        self.release(progress);
        let Some(mut batch) = batch else { return self.acknowledge(client, next, out) };
        if let Next::AckAfterFlush(ack) | Next::Ack(ack) = next {
            batch.ack = Some(ack);
        }
        let Some(part) = batch.next_part(self.patterns(batch.message())) else {
            let next = batch.ack.map_or(Next::Nothing, Next::AckAfterFlush);
            return self.acknowledge(client, next, out);
        };
        let progress = Progress { batch: Some(batch), ..Progress::default() };
        self.park(client, part, progress, Next::Continue)
    }

    /// How many patterns each name of a message may be matched against.
    fn patterns(&self, message: &Message) -> usize {
        match message {
            Message::Event(_) => self.events.registry.patterns(),
            Message::Record(_) => self.records.registry.patterns(),
            _ => 0,
        }
    }

    /// Sends an acknowledgement that need not wait, and returns what is left for the connection.
    pub(crate) fn acknowledge(&self, client: &Client, next: Next, out: &mut Outgoing) -> Next {
        match (next, self.cluster.needs_flush()) {
            (Next::Ack(ack), _) | (Next::AckAfterFlush(ack), false) => {
                out.send(client.outbox(), ack);
                Next::Nothing
            }
            (Next::Flush, false) => Next::Nothing,
            (Next::Nothing, true) if self.cluster.is_congested() => Next::Flush,
            (next, _) => next,
        }
    }

    /// Keeps the message until its connection has done `next` and calls [`Self::resume`].
    fn park(&mut self, client: &Client, message: Message, progress: Progress, next: Next) -> Next {
        self.parked.insert(client.id(), (client.clone(), message, progress));
        next
    }

    /// Parks the message until these records are in memory.
    fn load(
        &mut self,
        client: &Client,
        message: Message,
        mut progress: Progress,
        names: Vec<String>,
    ) -> Next {
        let cache = &mut self.records.cache;
        for name in &names {
            if progress.held.insert(name.clone()) {
                cache.hold(name);
            }
            cache.request(name, client.account());
        }
        progress.loads += 1;
        let next = self.commit.load(cache, names, &progress.held);
        self.park(client, message, progress, next)
    }

    fn release(&mut self, progress: Progress) {
        progress.held.iter().for_each(|name| self.records.cache.release(name));
    }

    pub(crate) fn registry(&mut self, topic: ListenTopic) -> &mut Registry {
        match topic {
            ListenTopic::Events => &mut self.events.registry,
            ListenTopic::Records => &mut self.records.registry,
        }
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, out: &mut Outgoing) {
        self.events.registry.handle_timeout(now, out);
        self.records.handle_timeout(now, out);
        self.rpc.handle_timeout(now, out);
    }

    /// Goes on with the offers to listeners that [`Self::handle_timeout`] has left, and returns
    /// whether more are due.
    pub(crate) fn handle_listen_timeouts(&mut self, now: Instant, out: &mut Outgoing) -> bool {
        self.events.registry.handle_timeout(now, out)
            | self.records.registry.handle_timeout(now, out)
    }

    pub(crate) fn disconnect(&mut self, client: &Client, now: Instant, out: &mut Outgoing) {
        let id = client.id();
        if let Some((_, _, progress)) = self.parked.remove(&id) {
            self.release(progress);
        }
        self.events.registry.disconnect(id, now, out);
        self.commit.disconnect(id);
        self.records.disconnect(id, now, out);
        self.rpc.disconnect(id);
        self.presence.disconnect(client, out);
    }
}
