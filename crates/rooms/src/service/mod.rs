//! Answers requests, in the same way wherever rooms are kept.

mod arrivals;
mod bookings;
mod entry;
mod matcher;
mod queue;
mod results;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use rand::random;
use tickseal_limits::RateLimit;
use tickseal_sim::Seat;
use tickseal_sim::format::{GameId, Hash, sha256};
use tickseal_tasks::Supervisor;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tracing::{Instrument, Span};

use self::arrivals::Arrival;
use self::results::ResultPoller;
use crate::backlog::{Admission, Backlogs, Call, Next, Order, Wait};
use crate::connections::Connections;
use crate::games::Games;
use crate::ladders::Ladders;
use crate::limits::{MAX_QUEUED, MAX_REQUEST_BYTES, REQUEST_TIMEOUT, RoomLimits};
use crate::matches::{GameModules, Matches};
use crate::protocol::{
    ErrorCode, Event, Incoming, Outgoing, Refusal, Request, Scope, Verb, to_json,
};
use crate::ranked::Queues;
use crate::rpc::Rpc;
use crate::rules::{CallerId, Change, EntryKind, Room, RoomKey};
use crate::storage::{RoomStorage, Storage};
use crate::transaction::{LocalNode, Transaction, room_span};

pub(crate) struct Service {
    node: Arc<LocalNode>,
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) queues: Arc<Queues>,
    ladders: Arc<dyn Ladders>,
    arrivals: mpsc::Sender<Arrival>,
    results: Arc<ResultPoller>,
    backlogs: Mutex<Backlogs>,
    order: Order,
    entries: RateLimit,
    /// Makes challenges differ from those of any other run or server.
    salt: [u8; 32],
}

impl Service {
    pub(crate) fn start(
        supervisor: &Supervisor,
        storage: RoomStorage,
        matches: Arc<dyn Matches>,
        games: Arc<dyn GameModules>,
        ladders: Arc<dyn Ladders>,
        limits: RoomLimits,
    ) -> Arc<Self> {
        let games = Games::new(games);
        let node = LocalNode::new(storage.node_id(), matches, games, storage.lost_seat_message());
        let order = storage.order();
        let backlogs = Mutex::new(Backlogs::new(order));
        let queues = Queues::start(
            supervisor,
            node.clone(),
            storage.cluster(),
            ladders.queues(),
            limits.max_queued,
        );
        let storage = storage.start(supervisor, node.clone(), limits.max_rooms);
        let watched = node.clone();
        supervisor.spawn("room watchers", async move {
            Connections::update_watchers(&watched.connections).await;
        });
        let (arrivals, unrated) = mpsc::channel(MAX_QUEUED.total);
        let service = Arc::new(Self {
            results: ResultPoller::new(node.clone(), storage.clone()),
            node,
            storage,
            queues,
            ladders,
            arrivals,
            backlogs,
            order,
            entries: RateLimit::per_minute(limits.entries_per_minute),
            salt: random(),
        });
        supervisor.spawn("queue ratings", service.clone().rate_arrivals(unrated));
        for queue in service.queues.all() {
            supervisor.spawn("ladder matcher", service.clone().match_periodically(queue.clone()));
        }
        service
    }

    /// Takes a connection's requests one after another. It never waits.
    pub(crate) fn handle_request(self: &Arc<Self>, mut rpc: Box<dyn Rpc>) {
        let verb = match self.check_limits(&*rpc) {
            Ok(verb) => verb,
            Err(refusal) => return rpc.refuse(&refusal),
        };
        let call = Call { rpc, verb, deadline: Instant::now() + REQUEST_TIMEOUT };
        let admission = self.backlogs.lock().admit(call);
        let service = self.clone();
        match admission {
            Admission::Immediate(call) => run(async move { service.answer(call).await }),
            Admission::First(call) => run(service.answer_in_order(call)),
            Admission::Queued => {}
            Admission::Overflow(mut call) => call.rpc.refuse(
                &ErrorCode::RateLimited
                    .because("too many requests are waiting: await their answers"),
            ),
        }
    }

    pub(crate) fn handle_disconnect(self: &Arc<Self>, connection: u64) {
        self.queues.leave(connection);
        if self.backlogs.lock().close(connection) {
            let service = self.clone();
            run(async move { service.disconnect(connection).await });
        }
    }

    fn check_limits(&self, rpc: &dyn Rpc) -> Result<Verb, Refusal> {
        let length = rpc.argument().len();
        if length > MAX_REQUEST_BYTES {
            let message =
                format!("the request has {length} bytes; the limit is {MAX_REQUEST_BYTES}");
            return Err(ErrorCode::BadRequest.because(message));
        }
        let verb: Verb = rpc.verb().parse().map_err(|_| {
            ErrorCode::BadRequest.because(format!("rooms have no RPC {:?}", rpc.verb()))
        })?;
        if verb.scope() == Scope::Lobby {
            self.count_entry(rpc)?;
        }
        Ok(verb)
    }

    fn count_entry(&self, rpc: &dyn Rpc) -> Result<(), Refusal> {
        if self.entries.allows(rpc.address(), Instant::now().into_std()) {
            return Ok(());
        }
        Err(ErrorCode::RateLimited.because("too many requests for rooms: wait a minute"))
    }

    async fn answer_in_order(self: Arc<Self>, mut call: Call) {
        let connection = call.rpc.connection();
        loop {
            self.answer(call).await;
            let next = self.backlogs.lock().next(connection);
            call = match next {
                Next::Call(call) => call,
                Next::Disconnect => return self.disconnect(connection).await,
                Next::Idle => return,
            };
        }
    }

    /// A panic costs only this request, and the connection's backlog goes on.
    async fn answer(&self, mut call: Call) {
        match AssertUnwindSafe(self.dispatch(&mut call)).catch_unwind().await {
            Ok(Ok(())) => {}
            Ok(Err(refusal)) => {
                let room = self.room_of(call.rpc.connection());
                let span = room.map_or_else(|_| Span::none(), |key| room_span(&key));
                span.in_scope(|| call.rpc.refuse(&refusal));
            }
            Err(_) => tracing::error!(verb = ?call.verb, "a request for a room has panicked"),
        }
    }

    /// Answers the request, unless it is refused.
    async fn dispatch(&self, call: &mut Call) -> Result<(), Refusal> {
        let connection = call.rpc.connection();
        if call.verb == Verb::Leave
            && (self.queues.leave(connection)
                || self.node.connections.lock().stop_watching(connection))
        {
            call.rpc.respond(Ok(to_json(&())));
            return Ok(());
        }
        if call.verb.scope() == Scope::Room {
            // `not-in-room` comes before any mistake in the argument.
            self.room_of(connection)?;
        }
        let answer = match Request::parse(call.verb, call.rpc.argument())? {
            Request::Time => to_json(&(self.node.matches.now().as_secs_f64() * 1000.0)),
            Request::Challenge => to_json(&self.challenge(connection)),
            Request::List(filter) => within(call.deadline, self.storage.list(&filter)).await?,
            Request::Create(entry) => return self.enter(call, EntryKind::Create, entry).await,
            Request::Join(entry) => return self.enter(call, EntryKind::Join, entry).await,
            Request::QuickMatch(entry) => {
                return self.enter(call, EntryKind::QuickMatch, entry).await;
            }
            Request::Queue(entry) => return self.queue(call, entry).await,
            Request::Send(message) => self.relay(connection, &message, Event::Message)?,
            Request::Signal(message) => self.relay(connection, &message, Event::Signal)?,
            request => return self.change_own_room(call, request).await,
        };
        call.rpc.respond(Ok(answer));
        Ok(())
    }

    async fn change_own_room(&self, call: &mut Call, request: Request) -> Result<(), Refusal> {
        let connection = call.rpc.connection();
        // No countdown may start before the server can play the match.
        if request.asks_for_round()
            && let Some(module) = self.uncompiled_module(connection)
        {
            let compiled = self.node.games.compile(&module);
            self.wait_for_module(connection, Wait::Compiler, compiled).await?;
            call.deadline = Instant::now() + REQUEST_TIMEOUT;
        }
        let key = self.room_of(connection)?;
        let is_leaving = matches!(request, Request::Leave);
        let change = Change::Request(self.caller_id(connection), request);
        let transaction = &mut Transaction::new(&self.node, change, Some(&mut *call.rpc));

        self.node.connections.lock().set_leaving(connection, is_leaving);
        let stored = within(call.deadline, self.storage.update(&key, transaction)).await;
        self.node.connections.lock().set_leaving(connection, false);
        if call.verb == Verb::Finish {
            self.await_results(connection);
        }
        if let Err(refusal) = &stored {
            self.excuse_refused_start(connection, refusal).await;
        }
        stored
    }

    /// Passes a message or a signal on, and returns the answer.
    fn relay<'a>(
        &self,
        connection: u64,
        Outgoing { to, data }: &'a Outgoing,
        event: fn(Incoming<'a>) -> Event<'a>,
    ) -> Result<String, Refusal> {
        let connections = self.node.connections.lock();
        let (room, from) = own_seat(&connections, connection)?;
        let (local, remote): (Vec<_>, Vec<_>) =
            room.receivers(from, *to)?.into_iter().partition(|id| id.node == self.node.id);
        let event = event(Incoming { from, data });
        let json = to_json(&event);
        self.storage.forward(&remote, event.name(), &json)?;
        connections.send(local.iter().map(|id| id.number), event.name(), &json);
        Ok(to_json(&()))
    }

    async fn disconnect(&self, connection: u64) {
        let Some(key) = self.node.connections.lock().remove(connection) else { return };
        let change = Change::Disconnect(self.caller_id(connection));
        // A cluster's storage logs a failure, and repairs the room later. Nothing repairs a room in
        // memory, so there the change has no deadline.
        _ = match self.order {
            Order::Strict => self.change_without_rpc(&key, change).await,
            Order::Relaxed => {
                self.storage.update(&key, &mut Transaction::new(&self.node, change, None)).await
            }
        };
    }

    async fn change_without_rpc(&self, key: &RoomKey, change: Change) -> Result<(), Refusal> {
        let transaction = &mut Transaction::new(&self.node, change, None);
        within(Instant::now() + REQUEST_TIMEOUT, self.storage.update(key, transaction)).await
    }

    /// Fails if a close has dropped the request meanwhile, so that nobody is seated after leaving.
    async fn wait_for_module<T>(
        &self,
        connection: u64,
        wait: Wait,
        work: impl Future<Output = T>,
    ) -> Result<T, Refusal> {
        self.backlogs.lock().set_wait(connection, wait);
        let output = work.await;
        let is_open = self.backlogs.lock().set_wait(connection, Wait::Storage);
        if is_open { Ok(output) } else { Err(Refusal::not_in_room()) }
    }

    /// The game that the server would have to compile for a match in the connection's room.
    fn uncompiled_module(&self, connection: u64) -> Option<GameId> {
        let rules = self.node.connections.lock().seat_of(connection)?.0.settings.rules.clone()?;
        self.node.games.uncompiled(&rules)
    }

    fn await_results(&self, connection: u64) {
        if let Ok(key) = self.room_of(connection) {
            self.results.wake(&key);
        }
    }

    /// The room in which the connection has a seat.
    fn room_of(&self, connection: u64) -> Result<RoomKey, Refusal> {
        Ok(own_seat(&self.node.connections.lock(), connection)?.0.key())
    }

    fn caller_id(&self, number: u64) -> CallerId {
        CallerId { node: self.node.id, number }
    }

    /// What a client signs to prove its key. No two connections get the same challenge, so an
    /// overheard proof is of no use.
    fn challenge(&self, connection: u64) -> Hash {
        sha256(&[&self.salt[..], &connection.to_be_bytes()].concat())
    }
}

fn own_seat(connections: &Connections, connection: u64) -> Result<(&Room, Seat), Refusal> {
    connections.seat_of(connection).ok_or_else(|| {
        match connections.watchers().room_of(connection) {
            Some(_) => Refusal::only_watching(),
            None => Refusal::not_in_room(),
        }
    })
}

/// Runs `work` on the spot, and moves it to a task only if it has to wait. Rooms in memory make it
/// wait only for a booking, so a single server answers before it reads the connection's next message.
fn run(work: impl Future<Output = ()> + Send + 'static) {
    let mut work = Box::pin(work);
    if work.as_mut().now_or_never().is_none() {
        tokio::spawn(work.in_current_span());
    }
}

/// A change that times out may have been stored all the same. The cluster's repair then undoes an
/// entry, and shows any other change to the players.
async fn within<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    timeout_at(deadline, work).await.unwrap_or_else(|_| Err(Refusal::no_database()))
}
