//! Records in a cluster, where the database has the one true value.
//!
//! A write is judged and carried out while its row is locked (`draft`), and nobody hears of it
//! before the commit. So of two that race exactly one wins, and no fault takes back a version that
//! a client has seen. Every read goes to the database too. The cache holds only `copies`, for
//! subscribers and rules, which follow the news that each node publishes after its commits.
//!
//! One `clerk` makes a node's trips to the database, one at a time, each for all who are waiting.

mod clerk;
mod copies;
mod draft;
mod rounds;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Notify, oneshot};

pub(crate) use clerk::keep_serving;

use super::write::Rejected;
use super::{Kind, Records, Unavailable, about};
use crate::client::{Client, ClientId};
use crate::limits::{CROWDED_BYTES, MAX_QUEUED_WRITE_BYTES, WRITE_OVERHEAD, is_valid_name};
use crate::memory::{Charge, Pool, TOO_MANY_WAITING};
use crate::outbox::Post;
use crate::peers::{Peers, RecordNews};
use crate::wire::{Message, RecordAction as Action, RecordMessage};

const CUT_OFF: &str = "The server cannot reach its other nodes at the moment.";

/// Says when a parked message may go on.
pub(crate) type Wait = oneshot::Receiver<Result<(), Unavailable>>;
pub(super) type Waker = oneshot::Sender<Result<(), Unavailable>>;

pub(crate) struct Sharing {
    peers: Peers,
    /// Wakes the clerk.
    work: Arc<Notify>,
    readings: VecDeque<Reading>,
    /// Copies that may have missed something.
    stale: HashSet<String>,
    jobs: VecDeque<Job>,
    queued_bytes: usize,
    writers: HashMap<ClientId, Writer>,
    /// Records of a commit that may or may not have happened.
    unsure: HashSet<String>,
    /// The copies that the clerk is out for.
    busy: HashMap<String, Busy>,
}

struct Reading {
    /// Those that are still to load.
    names: Vec<String>,
    done: Waker,
}

/// A write, a deletion or a creation that has not been judged yet.
struct Job {
    client: Client,
    request: RecordMessage,
    _charge: Charge,
}

impl Job {
    /// A small patch to a large record is a large job.
    fn new(client: &Client, request: RecordMessage, record_bytes: usize) -> Self {
        let bytes = WRITE_OVERHEAD + request.data().len() + request.path().len() + record_bytes;
        let charge = client.account().charge(Pool::Unsaved, bytes);
        Self { client: client.clone(), request, _charge: charge }
    }

    fn weight(&self) -> usize {
        WRITE_OVERHEAD + self.request.data().len() + self.request.path().len()
    }
}

#[derive(Default)]
struct Writer {
    /// The weight of its jobs that are not done.
    bytes: usize,
    waiting: Option<Waker>,
    /// Why a record that it is opening could not be created.
    uncreated: Option<&'static str>,
}

struct Busy {
    /// The copy's version when the clerk went.
    version: Option<i32>,
    /// News that did not follow from the copy, and may from what the clerk brings.
    kept: Vec<RecordNews>,
}

impl Sharing {
    pub(super) fn new(peers: Peers) -> Self {
        Self {
            peers,
            work: Arc::default(),
            readings: VecDeque::new(),
            stale: HashSet::new(),
            jobs: VecDeque::new(),
            queued_bytes: 0,
            writers: HashMap::new(),
            unsure: HashSet::new(),
            busy: HashMap::new(),
        }
    }

    /// Loads held records afresh.
    pub(crate) fn read(&mut self, names: Vec<String>) -> Wait {
        let (done, wait) = oneshot::channel();
        self.readings.push_back(Reading { names, done });
        self.work.notify_one();
        wait
    }

    /// Keeps a client's messages in order: any other waits for the writes before it. Further
    /// writes queue behind them, up to a bound.
    pub(crate) fn hold_back(&mut self, client: ClientId, message: &Message) -> Option<Wait> {
        let writer = self.writers.get_mut(&client)?;
        let allowed = if is_change(message) { CROWDED_BYTES } else { 0 };
        (writer.bytes > allowed).then(|| writer.wait())
    }

    pub(super) fn uncreated(&self, client: ClientId) -> Option<&'static str> {
        self.writers.get(&client)?.uncreated
    }

    /// Its writes are carried out all the same.
    pub(super) fn disconnect(&mut self, client: ClientId) {
        self.writers.remove(&client);
    }

    fn queue(&mut self, job: Job) -> Result<(), (Box<Job>, &'static str)> {
        if !self.peers.is_up() {
            return Err((job.into(), CUT_OFF));
        }
        if self.queued_bytes >= MAX_QUEUED_WRITE_BYTES {
            return Err((job.into(), TOO_MANY_WAITING));
        }
        self.queued_bytes += job.weight();
        self.writers.entry(job.client.id()).or_default().bytes += job.weight();
        self.jobs.push_back(job);
        self.work.notify_one();
        Ok(())
    }

    fn retire(&mut self, job: &Job) {
        self.queued_bytes -= job.weight();
        let Some(writer) = self.writers.get_mut(&job.client.id()) else { return };
        writer.bytes -= job.weight();
        if let Some(waiting) = writer.waiting.take_if(|_| writer.bytes == 0) {
            _ = waiting.send(Ok(()));
        }
    }
}

impl Writer {
    fn wait(&mut self) -> Wait {
        let (waker, wait) = oneshot::channel();
        match self.bytes {
            0 => _ = waker.send(Ok(())),
            _ => self.waiting = Some(waker),
        }
        wait
    }
}

/// Whether it is a write or a deletion that the database can be asked about.
pub(crate) fn is_change(message: &Message) -> bool {
    matches!(message, Message::Record(request)
        if matches!(Kind::of(request.action()), Kind::Write | Kind::Delete)
            && is_valid_name(&request.name))
}

impl Records {
    /// Takes a change that has yet to pass the gate.
    pub(crate) fn submit(
        &mut self,
        client: &Client,
        request: RecordMessage,
        now: Instant,
        post: &mut Post,
    ) {
        let Some(sharing) = &mut self.sharing else { return };
        // Only what is weighed is kept.
        let RecordMessage {
            action, name, correlation_id, is_write_ack, version, path, data, ..
        } = request;
        let request = RecordMessage {
            action,
            name,
            correlation_id,
            is_write_ack,
            version,
            path,
            data,
            ..RecordMessage::default()
        };
        let record_bytes = self.cache.get(&request.name).map_or(0, |record| record.data.len());
        if let Err((job, reason)) = sharing.queue(Job::new(client, request, record_bytes)) {
            self.fail(&job, reason, now, post);
        }
    }

    /// Creates those records of a subscription that need it. On a `retry`, only if they were made
    /// and have already been deleted again.
    pub(crate) fn create_absent(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        retry: bool,
    ) -> Option<Wait> {
        let creates = request.action() == Action::SubscribeCreateAndRead;
        let sharing = self.sharing.as_mut().filter(|_| creates)?;
        let room = self.audience.subscribers().room_for(client.id());
        let absent = request.names.iter().filter(|name| self.cache.get(name).is_none());
        let mut absent = absent.take(room).peekable();
        if absent.peek().is_none() || retry && sharing.uncreated(client.id()).is_some() {
            return None;
        }
        let job = |name: &String| Job::new(client, about(name, Action::Create), 0);
        let refusal = absent.try_for_each(|name| sharing.queue(job(name))).err();
        let writer = sharing.writers.entry(client.id()).or_default();
        writer.uncreated = refusal.map(|(_, reason)| reason);
        Some(writer.wait())
    }

    /// The writer already shows its write, so it is sent the record again.
    fn fail(
        &mut self,
        Job { client, request, .. }: &Job,
        reason: &'static str,
        now: Instant,
        post: &mut Post,
    ) {
        if request.action() == Action::Create {
            let writer = self.sharing.as_mut().and_then(|all| all.writers.get_mut(&client.id()));
            writer.into_iter().for_each(|writer| writer.uncreated = Some(reason));
        } else {
            self.doubts.raise(client, &request.name, now);
            self.answer_write(client, request, Err(Rejected::Failed(reason)), now, post);
        }
    }
}
