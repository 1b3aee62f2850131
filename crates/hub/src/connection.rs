//! Drives one connection's messages through the broker, whatever carries its bytes. It does the
//! waiting that the broker asks for.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;

use axum::extract::{ConnectInfo, Request, State};
use axum::response::Response;
use bytes::Bytes;
use tickseal_websocket::Incoming;
use tokio::time::{Instant, sleep_until, timeout};
use tracing::{Span, debug_span, field};

use crate::admission::Rejection;
use crate::batch;
use crate::client::ClientId;
use crate::clock::now;
use crate::close_reason::CloseReason;
use crate::inbox::Inbox;
use crate::limits::{DRAIN_TIMEOUT, MIN_REFUSED_CONNECTION_AGE, Pool};
use crate::listening::{ListenRequest, Pattern};
use crate::login::Caller;
use crate::memory::wait_for_room;
use crate::next::Next;
use crate::outbox::{Frame, Outbox};
use crate::refusal::Refusal;
use crate::scheduler::{checkpoint, schedule, spawn_in, without_queueing};
use crate::socket::Upgrade;
use crate::state::HubState;
use crate::storage::write_behind;
use crate::wire::{Message, WireError};

/// The route `/deepstream`.
pub(crate) async fn upgrade(
    State(hub): State<Arc<HubState>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
) -> Result<Response, Rejection> {
    let caller = hub.login.caller(peer.ip(), request.headers());
    let (response, upgrade) = Upgrade::accept(&hub, caller.address, &mut request)?;
    let span = debug_span!("connection", address = %peer, id = field::Empty);
    spawn_in(span, schedule(upgrade.account.clone(), serve(hub, upgrade, caller)));
    Ok(response)
}

async fn serve(hub: Arc<HubState>, upgrade: Box<Upgrade>, caller: Caller) {
    let Some(mut socket) = upgrade.finish().await else { return };
    let opened = Instant::now();
    let mut connection = Connection::open(hub, socket.outbox.clone(), caller);
    Span::current().record("id", u64::from(connection.id));
    let reason = loop {
        let rest = match socket.next_message().await {
            Ok(Incoming::Binary(bytes)) => connection.begin_encoded(bytes),
            Ok(_) => break CloseReason::NotBinary,
            Err(reason) => break reason,
        };
        // Boxed, or every idle connection would carry the room for a query and a login.
        if let Some(rest) = rest
            && let Err(reason) =
                socket.outbox.write_during(Box::pin(connection.finish(*rest))).await
        {
            break reason;
        }
    };
    tracing::debug!(?reason, "closed");
    drop(connection);
    if matches!(reason, CloseReason::MessageTooLarge | CloseReason::NotBinary) {
        Box::pin(sleep_until(opened + MIN_REFUSED_CONNECTION_AGE)).await;
    }
    socket.close(reason).await;
}

/// What is left of a message after all that takes no waiting.
enum Remaining {
    Next(Next),
    /// It has many names, and stays encoded until there is room for them.
    Batch {
        bytes: Bytes,
        weight: usize,
    },
}

/// Dropping it disconnects, also when a provider has panicked on its task.
pub(crate) struct Connection {
    hub: Arc<HubState>,
    outbox: Arc<Outbox>,
    caller: Caller,
    pub(crate) id: ClientId,
}

impl Connection {
    fn open(hub: Arc<HubState>, outbox: Arc<Outbox>, caller: Caller) -> Self {
        let id = hub.with_broker(|broker, _| broker.connect(&outbox, caller.address, now()));
        Self { hub, outbox, caller, id }
    }

    pub(crate) fn without_socket(hub: Arc<HubState>, caller: Caller) -> (Self, Arc<Inbox>) {
        let account = hub.memory.account(caller.address);
        let inbox = Arc::new(Inbox::new(&account, hub.limits.backlog_bytes()));
        // An inbox never blocks, and has a bound of its own.
        (Self::open(hub, Outbox::new(inbox.clone(), account, usize::MAX), caller), inbox)
    }

    /// Handles a message to its end, which is what keeps a connection's messages in order.
    pub(crate) async fn receive(&mut self, message: impl Into<Message>) {
        checkpoint().await;
        if let Some(next) = self.begin(Ok(message.into()))
            && let Err(reason) = self.run(next).await
        {
            self.outbox.close(reason);
        }
    }

    /// Like [`Self::begin`], for a message off a socket.
    fn begin_encoded(&self, bytes: Bytes) -> Option<Box<Remaining>> {
        let mut message = Message::decode(bytes.clone());
        match message.as_mut().map_or(0, batch::weight) {
            0 => self.begin(message).map(|next| Box::new(Remaining::Next(next))),
            weight => Some(Box::new(Remaining::Batch { bytes, weight })),
        }
    }

    async fn finish(&mut self, rest: Remaining) -> Result<(), CloseReason> {
        let (bytes, weight) = match rest {
            Remaining::Next(next) => return self.run(next).await,
            Remaining::Batch { bytes, weight } => (bytes, weight),
        };
        let room = wait_for_room(|| self.outbox.account().try_charge(Pool::Requests, weight));
        let _charge =
            self.hub.closing.run_until_cancelled(room).await.ok_or(CloseReason::Shutdown)??;
        checkpoint().await;
        let next = self.begin(Message::decode(bytes));
        self.run(next.unwrap_or(Next::Nothing)).await
    }

    /// Does all that takes no waiting, and returns the rest.
    fn begin(&self, message: Result<Message, WireError>) -> Option<Next> {
        match self.hub.with_broker(|broker, out| broker.receive(self.id, message, now(), out)) {
            Next::Nothing if !self.outbox.is_congested() => None,
            next => Some(next),
        }
    }

    /// After an error the message is unfinished, so the connection must end.
    async fn run(&mut self, mut next: Next) -> Result<(), CloseReason> {
        let (hub, id, account) = (self.hub.clone(), self.id, self.outbox.account().clone());
        loop {
            self.wait_until_read().await?;
            checkpoint().await;
            let loaded = match next {
                Next::Nothing => break,
                Next::Provide(provider, request) => {
                    provider.request(request);
                    break;
                }
                Next::LogIn(data) => {
                    next = self.log_in(&data).await;
                    continue;
                }
                Next::Flush => {
                    hub.cluster.flush().await;
                    break;
                }
                Next::AckAfterFlush(ack) | Next::Ack(ack) => {
                    hub.cluster.flush().await;
                    self.outbox.send(&Frame::message(ack));
                    break;
                }
                Next::Listen(request) => return self.listen(request).await,
                Next::Load(load) => write_behind::load(&hub, &account, load).await,
                Next::Wait(wait) => wait.await.unwrap_or(Err(Refusal::NotLoaded)),
                Next::WaitForReaders => {
                    let room = wait_for_room(|| account.check_headroom(Pool::Output));
                    let room = hub.closing.run_until_cancelled(room).await;
                    room.ok_or(CloseReason::Shutdown)?.map_err(Refusal::from)
                }
                Next::Continue => Ok(()),
            };
            next = hub.with_broker(|broker, out| broker.topics.resume(id, loaded, now(), out));
        }
        Ok(())
    }

    /// A client that asks for much gets it as fast as it reads, and is not closed for asking.
    async fn wait_until_read(&self) -> Result<(), CloseReason> {
        if !self.outbox.is_congested() {
            return Ok(());
        }
        let drained = poll_fn(|cx| match self.outbox.poll_closed(cx) {
            Poll::Ready(()) => Poll::Ready(false),
            Poll::Pending => self.outbox.poll_drained(cx).map(|()| true),
        });
        match self.hub.closing.run_until_cancelled(timeout(DRAIN_TIMEOUT, drained)).await {
            Some(Ok(true)) => Ok(()),
            Some(_) => {
                self.outbox.evict(CloseReason::NotReading);
                Err(CloseReason::NotReading)
            }
            None => Err(CloseReason::Shutdown),
        }
    }

    /// Adds a listener, and offers it the names that are subscribed already, a few at a time.
    async fn listen(&self, request: ListenRequest) -> Result<(), CloseReason> {
        let (hub, topic) = (&self.hub, request.topic);
        let _share = self.outbox.account().scans.acquire().await;
        while hub.with_broker(|broker, out| {
            broker.topics.registry(topic).reassign_before(&request, now(), out)
        }) {
            checkpoint().await;
        }
        let pattern = Pattern::compile(request.pattern());
        checkpoint().await;
        let _total = hub.memory.scans.acquire().await;
        let mut scan = hub
            .with_broker(|broker, out| broker.topics.registry(topic).listen(request, pattern, out));
        while let Some(rest) = scan {
            self.wait_until_read().await?;
            checkpoint().await;
            scan =
                hub.with_broker(|broker, out| broker.topics.registry(topic).scan(rest, now(), out));
        }
        Ok(())
    }

    async fn log_in(&mut self, data: &str) -> Next {
        let outcome = without_queueing(self.hub.login.check(data, &self.caller)).await;
        if let Ok(accepted) = &outcome {
            tracing::debug!(user = ?accepted.user.id, "logged in");
            self.caller.forget_headers();
        }
        self.hub.with_broker(|broker, out| broker.finish_login(self.id, outcome, out))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let providers = self.hub.with_broker(|broker, out| broker.disconnect(self.id, now(), out));
        for provider in providers {
            provider.disconnected(self.id);
        }
    }
}
