//! One connection's place in the broker, whatever carries its bytes. It does the waiting that the
//! broker asks for.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;

use axum::extract::{ConnectInfo, Request, State};
use axum::response::Response;
use bytes::Bytes;
use tickseal_websocket::{CloseCode, Incoming};
use tokio::time::{Instant, sleep_until, timeout};

use crate::admission::Rejection;
use crate::batch;
use crate::broker::Next;
use crate::client::ClientId;
use crate::hub::{Shared, now};
use crate::inbox::Inbox;
use crate::limits::{DRAIN_TIMEOUT, MIN_REFUSED_CONNECTION_AGE};
use crate::listening::{ListenRequest, Pattern};
use crate::login::Caller;
use crate::memory::{Pool, wait_for_room};
use crate::outbox::{Frame, Goodbye, Outbox};
use crate::records::Unavailable;
use crate::scheduler::{checkpoint, schedule, without_queueing};
use crate::socket::Upgrade;
use crate::storage;
use crate::wire::{Message, WireError};

/// The route `/deepstream`.
pub(crate) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
) -> Result<Response, Rejection> {
    let caller = shared.login.caller(peer.ip(), request.headers());
    let (response, upgrade) = Upgrade::accept(&shared, caller.address, &mut request)?;
    tokio::spawn(schedule(upgrade.account.clone(), serve(shared, upgrade, caller)));
    Ok(response)
}

async fn serve(shared: Arc<Shared>, upgrade: Box<Upgrade>, caller: Caller) {
    let Some(mut socket) = upgrade.finish().await else { return };
    let opened = Instant::now();
    let mut connection = Connection::open(shared, socket.outbox.clone(), caller);
    let goodbye = loop {
        let rest = match socket.next_message().await {
            Ok(Incoming::Binary(bytes)) => connection.begin_encoded(bytes),
            Ok(_) => break Goodbye(CloseCode::Unsupported, "Only the binary protocol is served."),
            Err(goodbye) => break goodbye,
        };
        // Boxed, or every idle connection would carry the room for a query and a login.
        if let Some(rest) = rest
            && let Err(goodbye) =
                socket.outbox.write_during(Box::pin(connection.finish(*rest))).await
        {
            break goodbye;
        }
    };
    drop(connection);
    if matches!(goodbye.0, CloseCode::Size | CloseCode::Unsupported) {
        Box::pin(sleep_until(opened + MIN_REFUSED_CONNECTION_AGE)).await;
    }
    socket.close(goodbye).await;
}

/// What is left of a message after all that takes no waiting.
enum Rest {
    Next(Next),
    /// It has many names, and stays encoded until there is room for them.
    Batch {
        bytes: Bytes,
        weight: usize,
    },
}

/// Dropping it disconnects, also when a provider has panicked on its task.
pub(crate) struct Connection {
    shared: Arc<Shared>,
    outbox: Arc<Outbox>,
    caller: Caller,
    pub(crate) id: ClientId,
}

impl Connection {
    fn open(shared: Arc<Shared>, outbox: Arc<Outbox>, caller: Caller) -> Self {
        let id = shared.with_broker(|broker, _| broker.connect(&outbox, caller.address, now()));
        Self { shared, outbox, caller, id }
    }

    pub(crate) fn without_socket(shared: Arc<Shared>, caller: Caller) -> (Self, Arc<Inbox>) {
        let account = shared.memory.account(caller.address);
        let inbox = Arc::new(Inbox::new(&account, shared.limits.backlog_bytes()));
        // An inbox never blocks, and has a bound of its own.
        (Self::open(shared, Outbox::new(inbox.clone(), account, usize::MAX), caller), inbox)
    }

    /// Handles a message to its end, which is what keeps a connection's messages in order.
    pub(crate) async fn receive(&mut self, message: impl Into<Message>) {
        checkpoint().await;
        if let Some(next) = self.begin(Ok(message.into()))
            && let Err(goodbye) = self.follow(next).await
        {
            self.outbox.close(goodbye);
        }
    }

    /// Like [`Self::begin`], for a message off a socket.
    fn begin_encoded(&self, bytes: Bytes) -> Option<Box<Rest>> {
        let mut message = Message::decode(bytes.clone());
        match message.as_mut().map_or(0, batch::weight) {
            0 => self.begin(message).map(|next| Box::new(Rest::Next(next))),
            weight => Some(Box::new(Rest::Batch { bytes, weight })),
        }
    }

    async fn finish(&mut self, rest: Rest) -> Result<(), Goodbye> {
        let (bytes, weight) = match rest {
            Rest::Next(next) => return self.follow(next).await,
            Rest::Batch { bytes, weight } => (bytes, weight),
        };
        let room = wait_for_room(|| self.outbox.account().try_charge(Pool::Requests, weight));
        let _charge =
            self.shared.closing.run_until_cancelled(room).await.ok_or(Goodbye::SHUTDOWN)??;
        checkpoint().await;
        let next = self.begin(Message::decode(bytes));
        self.follow(next.unwrap_or(Next::Nothing)).await
    }

    /// Does all that takes no waiting, and returns the rest.
    fn begin(&self, message: Result<Message, WireError>) -> Option<Next> {
        match self.shared.with_broker(|broker, post| broker.receive(self.id, message, now(), post))
        {
            Next::Nothing if !self.outbox.is_crowded() => None,
            next => Some(next),
        }
    }

    /// After an error the message is unfinished, so the connection must end.
    async fn follow(&mut self, mut next: Next) -> Result<(), Goodbye> {
        let (shared, id, account) = (self.shared.clone(), self.id, self.outbox.account().clone());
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
                Next::Pace => {
                    shared.flush().await;
                    break;
                }
                Next::Confirm(ack) | Next::Acknowledge(ack) => {
                    shared.flush().await;
                    self.outbox.send(&Frame::message(ack));
                    break;
                }
                Next::Listen(request) => return self.listen(request).await,
                Next::Load(load) => storage::load(&shared, &account, load).await,
                Next::Wait(wait) => wait.await.unwrap_or(Err(Unavailable::NOT_LOADED)),
                Next::WaitForReaders => {
                    let room = wait_for_room(|| account.check_headroom(Pool::Output));
                    let room = shared.closing.run_until_cancelled(room).await;
                    room.ok_or(Goodbye::SHUTDOWN)?.map_err(|full| Unavailable(full.reason()))
                }
                Next::Continue => Ok(()),
            };
            next = shared.with_broker(|broker, post| broker.topics.resume(id, loaded, now(), post));
        }
        Ok(())
    }

    /// Whoever asks for much gets it as fast as they read, and is not closed for asking.
    async fn wait_until_read(&self) -> Result<(), Goodbye> {
        if !self.outbox.is_crowded() {
            return Ok(());
        }
        let drained = poll_fn(|cx| match self.outbox.poll_closed(cx) {
            Poll::Ready(()) => Poll::Ready(false),
            Poll::Pending => self.outbox.poll_drained(cx).map(|()| true),
        });
        match self.shared.closing.run_until_cancelled(timeout(DRAIN_TIMEOUT, drained)).await {
            Some(Ok(true)) => Ok(()),
            Some(_) => {
                self.outbox.evict(Goodbye::NOT_READING);
                Err(Goodbye::NOT_READING)
            }
            None => Err(Goodbye::SHUTDOWN),
        }
    }

    /// Adds a listener, and offers it the names that are subscribed already, a few at a time.
    async fn listen(&self, request: ListenRequest) -> Result<(), Goodbye> {
        let (shared, topic) = (&self.shared, request.topic);
        let _share = self.outbox.account().scans.acquire().await;
        while shared.with_broker(|broker, post| {
            broker.topics.audience(topic).hand_over_before(&request, now(), post)
        }) {
            checkpoint().await;
        }
        let pattern = Pattern::compile(request.pattern());
        checkpoint().await;
        let _total = shared.memory.scans.acquire().await;
        let mut scan = shared.with_broker(|broker, post| {
            broker.topics.audience(topic).listen(request, pattern, post)
        });
        while let Some(rest) = scan {
            self.wait_until_read().await?;
            checkpoint().await;
            scan = shared
                .with_broker(|broker, post| broker.topics.audience(topic).scan(rest, now(), post));
        }
        Ok(())
    }

    async fn log_in(&mut self, data: &str) -> Next {
        let outcome = without_queueing(self.shared.login.check(data, &self.caller)).await;
        if outcome.is_ok() {
            self.caller.forget_headers();
        }
        self.shared.with_broker(|broker, post| broker.finish_login(self.id, outcome, post))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let providers =
            self.shared.with_broker(|broker, post| broker.disconnect(self.id, now(), post));
        for provider in providers {
            provider.disconnected(self.id);
        }
    }
}
