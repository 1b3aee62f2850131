//! Records in a cluster, where the database has the true value.
//!
//! A change is authorized and applied while its row is locked (`draft`), and no client hears of it
//! before the commit. So of two writes that race exactly one wins, and no fault takes back a
//! version that a client has seen. Every read goes to the database too. The cache holds only
//! `copies`, for subscribers and rules, which follow the updates that each node publishes after its
//! commits.
//!
//! This file queues the reads and writes. One worker on each node takes them to the database in
//! `batches`, one batch at a time.

mod batches;
mod copies;
mod draft;

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Notify, oneshot};

use super::{Commit, NeedsRecords, ThrottledWriters};
use crate::cache::Cache;
use crate::client::{Client, ClientId};
use crate::cluster::{ClusterLink, RecordUpdate};
use crate::limits::{CONGESTED_BYTES, MAX_QUEUED_WRITE_BYTES, Pool, WRITE_OVERHEAD};
use crate::memory::Charge;
use crate::next::{Next, Wait, Waiter};
use crate::outbox::Outgoing;
use crate::records::change::Rejected;
use crate::records::replies::about;
use crate::records::{Records, is_change, read_by};
use crate::refusal::Refusal;
use crate::wire::{Message, RecordAction as Action, RecordMessage};
use copies::InFlight;
pub(crate) use draft::Draft;

pub(crate) struct WriteThrough {
    cluster: ClusterLink,
    /// Notified when there is something for the worker.
    pub(crate) wake: Arc<Notify>,
    reads: VecDeque<QueuedRead>,
    writes: VecDeque<QueuedWrite>,
    queued_bytes: usize,
    writers: HashMap<ClientId, Writer>,
    throttled: ThrottledWriters,
    /// Copies that may have missed an update.
    stale: HashSet<String>,
    /// Records of a failed commit that may have happened all the same.
    maybe_saved: HashSet<String>,
    /// The copies whose rows are in the worker's present batch.
    in_flight: HashMap<String, InFlight>,
}

struct QueuedRead {
    /// The records that are still to load.
    names: Vec<String>,
    done: Waiter,
}

/// A write, a deletion or a creation that has not been authorized yet.
struct QueuedWrite {
    client: Client,
    request: RecordMessage,
    _charge: Charge,
}

impl QueuedWrite {
    /// The record counts too, since a small patch to a large record makes a large transaction.
    fn new(client: &Client, request: RecordMessage, record_bytes: usize) -> Self {
        let charge = client.account().charge(Pool::Unsaved, queued_size(&request) + record_bytes);
        Self { client: client.clone(), request, _charge: charge }
    }
}

fn queued_size(request: &RecordMessage) -> usize {
    WRITE_OVERHEAD + request.data().len() + request.path().len()
}

#[derive(Default)]
struct Writer {
    /// The size of this client's writes that are not done.
    bytes: usize,
    waiting: Option<Waiter>,
    /// Why a record that the client is opening could not be created.
    create_failure: Option<Refusal>,
}

impl Writer {
    /// Ends when all of the client's writes are done.
    fn wait(&mut self) -> Wait {
        let (waiter, wait) = oneshot::channel();
        match self.bytes {
            0 => _ = waiter.send(Ok(())),
            _ => self.waiting = Some(waiter),
        }
        wait
    }
}

impl WriteThrough {
    pub(crate) fn new(cluster: ClusterLink) -> Self {
        Self {
            cluster,
            wake: Arc::default(),
            reads: VecDeque::new(),
            writes: VecDeque::new(),
            queued_bytes: 0,
            writers: HashMap::new(),
            throttled: ThrottledWriters::default(),
            stale: HashSet::new(),
            maybe_saved: HashSet::new(),
            in_flight: HashMap::new(),
        }
    }

    fn check_queue(&self) -> Result<(), Refusal> {
        if !self.cluster.is_up() {
            Err(Refusal::ClusterDown)
        } else if self.queued_bytes >= MAX_QUEUED_WRITE_BYTES {
            Err(Refusal::TooManyWrites)
        } else {
            Ok(())
        }
    }

    fn enqueue(&mut self, write: QueuedWrite) {
        let size = queued_size(&write.request);
        self.queued_bytes += size;
        self.writers.entry(write.client.id()).or_default().bytes += size;
        self.writes.push_back(write);
        self.wake.notify_one();
    }

    /// Undoes [`Self::enqueue`] for a write that has been answered.
    fn mark_done(&mut self, write: &QueuedWrite) {
        let size = queued_size(&write.request);
        self.queued_bytes -= size;
        let Some(writer) = self.writers.get_mut(&write.client.id()) else { return };
        writer.bytes -= size;
        if let Some(waiting) = writer.waiting.take_if(|_| writer.bytes == 0) {
            _ = waiting.send(Ok(()));
        }
    }

    fn create_failure(&self, client: ClientId) -> Option<Refusal> {
        self.writers.get(&client)?.create_failure
    }

    /// Refuses a write for a fault of the server. The writer's own copy already shows the write, so
    /// the writer is sent the record again.
    fn fail(
        &mut self,
        records: &mut Records,
        QueuedWrite { client, request, .. }: &QueuedWrite,
        refusal: Refusal,
        now: Instant,
        out: &mut Outgoing,
    ) {
        if request.action() != Action::Create {
            records.resyncs.suspect(client, &request.name, now);
            records.answer(client, request, Err(Rejected::Failed(refusal)), now, out);
        } else if let Some(writer) = self.writers.get_mut(&client.id()) {
            writer.create_failure = Some(refusal);
        }
    }
}

impl Commit for WriteThrough {
    /// Also keeps a client's messages in order: any other message waits for the writes before it.
    /// Further writes queue behind them, up to a bound.
    fn hold_back(&mut self, client: &Client, message: &Message) -> Option<Wait> {
        if let Some(wait) = self.throttled.add_if_over_share(client, message) {
            return Some(wait);
        }
        let writer = self.writers.get_mut(&client.id())?;
        let allowed = match message {
            Message::Record(request) if is_change(request) => CONGESTED_BYTES,
            _ => 0,
        };
        (writer.bytes > allowed).then(|| writer.wait())
    }

    fn submit(
        &mut self,
        records: &mut Records,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Result<(), NeedsRecords> {
        // Only the fields that are counted against the client are kept.
        let request = RecordMessage {
            is_write_ack: request.is_write_ack,
            version: request.version,
            path: take(&mut request.path),
            data: take(&mut request.data),
            ..request.reply(&request.name, request.action())
        };
        let record_bytes = records.cache.get(&request.name).map_or(0, |record| record.data.len());
        let write = QueuedWrite::new(client, request, record_bytes);
        match self.check_queue() {
            Ok(()) => self.enqueue(write),
            Err(refusal) => self.fail(records, &write, refusal, now, out),
        }
        Ok(())
    }

    fn load(&mut self, _: &Cache, names: Vec<String>, _: &HashSet<String>) -> Next {
        let (done, wait) = oneshot::channel();
        self.reads.push_back(QueuedRead { names, done });
        self.wake.notify_one();
        Next::Wait(wait)
    }

    fn untrusted_reads(&self, request: &RecordMessage) -> Vec<String> {
        read_by(request)
    }

    /// A retry creates only records that were created and have already been deleted again.
    fn create_ahead(
        &mut self,
        records: &Records,
        client: &Client,
        request: &RecordMessage,
        is_retry: bool,
    ) -> Option<Wait> {
        if request.action() != Action::SubscribeCreateAndRead
            || is_retry && self.create_failure(client.id()).is_some()
        {
            return None;
        }
        let room = records.registry.subscribers().room_for(client.id());
        let absent = request.names.iter().filter(|name| records.cache.get(name).is_none());
        let mut absent = absent.take(room).peekable();
        absent.peek()?;
        let queued = absent.try_for_each(|name| {
            self.check_queue()?;
            self.enqueue(QueuedWrite::new(client, about(name, Action::Create), 0));
            Ok(())
        });
        let writer = self.writers.entry(client.id()).or_default();
        writer.create_failure = queued.err();
        Some(writer.wait())
    }

    /// The record is absent only because [`Self::create_ahead`] has failed.
    fn create(
        &mut self,
        _: &mut Cache,
        client: &Client,
        _: &str,
        _: Instant,
    ) -> Result<(), Refusal> {
        Err(self.create_failure(client.id()).unwrap_or(Refusal::NotSaved))
    }

    /// The load has already told this node's subscribers of any difference.
    fn announce_reloaded(&mut self, _: &mut Records, name: &str, _: &mut Outgoing) -> usize {
        self.publish(name, RecordUpdate::default());
        0
    }

    fn disconnect(&mut self, client: ClientId) {
        self.writers.remove(&client);
    }
}
