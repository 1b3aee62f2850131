//! The queues of ladders. In `service`, `queue` answers their requests, `arrivals` reads their
//! ratings, and `matcher` books their rooms.
//!
//! A ticket belongs to the node that has its player's connection (`waiting`). That node tells the
//! ladder's *matcher*, which keeps the tickets of all nodes (`pool`), forms groups (`matching`), and
//! sends each ticket's outcome back. The matcher is the node with the lowest id among those that
//! have the ladder, so a single server sends these messages to itself.
//!
//! Nothing is stored, and nobody is elected. Each node repeats all its tickets every second, and a
//! matcher forgets those that are not repeated. That covers a lost message, a node that dies and a
//! change of matcher. A node names a ticket to one matcher at a time, so two never share a player.

mod matching;
mod pool;
#[cfg(test)]
mod tests;
mod ticket;
mod waiting;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tickseal_cluster::{Cluster, Event, Events, Node, NodeId, Port};
use tickseal_limits::Limit;
use tickseal_tasks::Supervisor;
use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

use self::pool::Pool;
pub(crate) use self::pool::Work;
use self::ticket::Message;
pub(crate) use self::ticket::{Outcome, Ticket, TicketId};
use self::waiting::{Answer, Waiting};
use crate::ladders::QueueRules;
use crate::limits::TICKET_LIST_INTERVAL;
use crate::protocol::{ErrorCode, Refusal, to_json};
use crate::transaction::LocalNode;

/// The key of a node's status under which it lists the ladders that it can match.
const STATUS_KEY: &str = "ladders";

pub(crate) struct Queues {
    node: Arc<LocalNode>,
    by_ladder: HashMap<String, Arc<Queue>>,
    /// Messages about tickets leave under this lock, so that they keep the order of the changes. It
    /// is taken before a queue's locks.
    waiting: Mutex<Waiting>,
    port: Option<Port>,
}

pub(crate) struct Queue {
    pub(crate) rules: QueueRules,
    /// Empty unless this node is the matcher.
    pub(crate) pool: Mutex<Pool>,
    /// Starts a pass of the matcher early.
    pub(crate) match_now: Notify,
    /// The node that has this node's tickets.
    matcher: Mutex<NodeId>,
}

impl Queues {
    pub(crate) fn start(
        supervisor: &Supervisor,
        node: Arc<LocalNode>,
        cluster: Option<Cluster>,
        ladders: Vec<QueueRules>,
        limit: Limit,
    ) -> Arc<Self> {
        let cluster = cluster.filter(|_| !ladders.is_empty());
        let (port, events) = cluster.map(|cluster| cluster.port("queues")).unzip();
        let queue = |rules: QueueRules| {
            let (pool, match_now, matcher) = (Mutex::default(), Notify::new(), Mutex::new(node.id));
            (rules.ladder.clone(), Arc::new(Queue { rules, pool, match_now, matcher }))
        };
        let by_ladder = ladders.into_iter().map(queue).collect();
        let waiting = Mutex::new(Waiting::new(node.id, limit));
        let queues = Arc::new(Self { node, by_ladder, waiting, port });
        queues.offer_to_match(queues.by_ladder.keys().collect());
        if let Some(events) = events {
            supervisor.spawn("queue messages", queues.clone().receive(events));
        }
        if !queues.by_ladder.is_empty() {
            supervisor.spawn("queue lists", queues.clone().send_lists_periodically());
        }
        queues
    }

    pub(crate) fn get(&self, ladder: &str) -> Option<&Arc<Queue>> {
        self.by_ladder.get(ladder)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Queue>> {
        self.by_ladder.values()
    }

    /// How many of this node's connections wait for a ladder.
    pub(crate) fn count(&self, ladder: &str) -> usize {
        self.waiting.lock().tickets(ladder).count()
    }

    pub(crate) fn ladder_of(&self, connection: u64) -> Option<String> {
        self.waiting.lock().ladder_of(connection).map(str::to_owned)
    }

    /// Takes a place for a connection, whose ticket follows with [`Self::enter`].
    pub(crate) fn reserve(
        &self,
        connection: u64,
        address: IpAddr,
        ladder: &str,
    ) -> Result<TicketId, Refusal> {
        self.waiting.lock().insert(connection, address, ladder)
    }

    /// Does nothing if the connection has left since it took its place.
    pub(crate) fn enter(&self, ticket: Ticket) {
        let mut waiting = self.waiting.lock();
        let Some(waiter) = waiting.unanswered(ticket.id) else { return };
        waiter.ticket = Some(ticket.clone());
        self.tell_matcher(&waiter.ladder, |ladder| Message::Enter { ladder, ticket });
    }

    /// Returns false if the connection was in no queue.
    pub(crate) fn leave(&self, connection: u64) -> bool {
        let mut waiting = self.waiting.lock();
        let Some(waiter) = waiting.remove(connection) else { return false };
        self.tell_matcher(&waiter.ladder, |ladder| Message::Leave { ladder, ticket: waiter.id });
        true
    }

    /// Takes one of this node's tickets out of its queue.
    pub(crate) fn answer(&self, ticket: TicketId, answer: Answer) {
        let mut waiting = self.waiting.lock();
        let Some(waiter) = waiting.unanswered(ticket) else { return };
        waiter.set_answer(answer);
        self.tell_matcher(&waiter.ladder, |ladder| Message::Leave { ladder, ticket });
    }

    pub(crate) fn hold(&self, connection: u64) -> oneshot::Receiver<()> {
        self.waiting.lock().hold(connection)
    }

    pub(crate) fn take_answer(&self, connection: u64) -> Option<Answer> {
        self.waiting.lock().take_answer(connection)
    }

    /// For the matcher, which must not hold a pool's lock.
    pub(crate) fn send_outcome(&self, ticket: TicketId, outcome: Outcome) {
        self.send(ticket.node, Message::Outcome { ticket, outcome });
    }

    /// Turns this node's players away, so that they queue on another or after the restart.
    pub(crate) fn drain(&self) {
        self.offer_to_match(Vec::new());
        let tickets = self.waiting.lock().drain();
        for ticket in tickets {
            self.answer(ticket, Err(Refusal::stopping()));
        }
    }

    fn offer_to_match(&self, ladders: Vec<&String>) {
        if let Some(port) = &self.port {
            port.cluster().set_status(STATUS_KEY, json!(ladders));
            port.cluster().announce();
        }
    }

    fn tell_matcher(&self, ladder: &str, message: impl FnOnce(String) -> Message) {
        if let Some(queue) = self.get(ladder) {
            let matcher = *queue.matcher.lock();
            self.send(matcher, message(ladder.to_owned()));
        }
    }

    fn send(&self, to: NodeId, message: Message) {
        match &self.port {
            Some(port) if to != self.node.id => port.send(to, to_json(&message).as_bytes()),
            _ => self.handle(self.node.id, message),
        }
    }

    fn handle(&self, from: NodeId, message: Message) {
        let now = self.node.matches.now();
        match message {
            Message::Enter { ladder, ticket } => {
                let Some(queue) = self.get(&ladder) else { return };
                queue.pool.lock().enter(ticket, now);
                // Others gain from a short wait, in which a nearer opponent may come.
                if queue.rules.size() == 1 {
                    queue.match_now.notify_one();
                }
            }
            Message::Leave { ladder, ticket } => {
                let Some(queue) = self.get(&ladder) else { return };
                queue.pool.lock().leave(ticket);
            }
            Message::List { ladder, tickets } => {
                let Some(queue) = self.get(&ladder) else { return };
                queue.pool.lock().replace(from, tickets, now);
            }
            Message::Outcome { ticket, outcome } => self.answer(ticket, answer_to(outcome)),
        }
    }

    async fn receive(self: Arc<Self>, mut events: Events) {
        loop {
            match events.next().await {
                Event::Sent { from, payload } => {
                    // One that cannot be read is from a node of a later version.
                    if let Ok(message) = serde_json::from_slice(&payload) {
                        self.handle(from, message);
                    }
                }
                Event::Gone(node) => self.forget(|other| other == node),
                // No outcome could reach the other nodes' players.
                Event::Down => self.forget(|other| other != self.node.id),
                _ => {}
            }
        }
    }

    fn forget(&self, is_lost: impl Fn(NodeId) -> bool) {
        for queue in self.all() {
            queue.pool.lock().forget_nodes(&is_lost);
        }
    }

    async fn send_lists_periodically(self: Arc<Self>) {
        loop {
            self.waiting.lock().remove_silent();
            self.send_lists();
            sleep(TICKET_LIST_INTERVAL).await;
        }
    }

    fn send_lists(&self) {
        // A node that is cut off matches its own players.
        let cluster = self.port.as_ref().map(Port::cluster).filter(|cluster| cluster.is_up());
        let nodes = cluster.map(Cluster::nodes).unwrap_or_default();
        for (ladder, queue) in &self.by_ladder {
            let able = nodes.iter().filter(|node| can_match(node, ladder)).map(|node| node.id);
            let matcher = able.min().unwrap_or(self.node.id);
            let waiting = self.waiting.lock();
            let list = |tickets| Message::List { ladder: ladder.clone(), tickets };
            let former = std::mem::replace(&mut *queue.matcher.lock(), matcher);
            if former != matcher {
                self.send(former, list(Vec::new()));
            }
            self.send(matcher, list(waiting.tickets(ladder).cloned().collect()));
        }
    }
}

fn can_match(node: &Node, ladder: &str) -> bool {
    node.status[STATUS_KEY].as_array().is_some_and(|names| names.iter().any(|name| name == ladder))
}

fn answer_to(outcome: Outcome) -> Answer {
    match outcome {
        Outcome::Booked(code) => Ok(code),
        Outcome::Replaced => {
            Err(ErrorCode::Replaced.because("this user has entered the queue from another page"))
        }
        Outcome::Failed(why) => {
            Err(ErrorCode::BadRequest.because(format!("the ladder cannot book a room: {why}")))
        }
    }
}
