//! One connection's place in the broker, whatever carries its bytes. It does the waiting that the
//! broker asks for.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::response::Response;
use tokio::time::{Instant, sleep_until, timeout};
use tungstenite::protocol::frame::coding::CloseCode;

use crate::admission::Rejection;
use crate::broker::Next;
use crate::client::ClientId;
use crate::hub::{Shared, now};
use crate::inbox::Inbox;
use crate::limits::{DRAIN_TIMEOUT, MIN_REFUSED_CONNECTION_AGE};
use crate::listening::Pattern;
use crate::login::Caller;
use crate::outbox::{Frame, Goodbye, Outbox};
use crate::records::Unavailable;
use crate::socket::Upgrade;
use crate::socket::frames::Incoming;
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
    tokio::spawn(serve(shared, upgrade, caller));
    Ok(response)
}

async fn serve(shared: Arc<Shared>, upgrade: Box<Upgrade>, caller: Caller) {
    let Some(mut socket) = upgrade.finish().await else { return };
    let opened = Instant::now();
    let mut connection = Connection::open(shared, socket.outbox.clone(), caller);
    let goodbye = loop {
        let next = match socket.next_message().await {
            Ok(Incoming::Binary(bytes)) => connection.begin(Message::decode(bytes)),
            Ok(_) => break Goodbye(CloseCode::Unsupported, "Only the binary protocol is served."),
            Err(goodbye) => break goodbye,
        };
        if let Some(next) = next {
            // Boxed, or every idle connection would carry the room for a query and a login.
            Box::pin(connection.follow(*next)).await;
        }
    };
    drop(connection);
    if matches!(goodbye.0, CloseCode::Size | CloseCode::Unsupported) {
        Box::pin(sleep_until(opened + MIN_REFUSED_CONNECTION_AGE)).await;
    }
    socket.close(goodbye).await;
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
        let inbox = Arc::new(Inbox::new(shared.limits.backlog_bytes()));
        // An inbox never blocks, and has a bound of its own.
        (Self::open(shared, Outbox::new(inbox.clone(), usize::MAX), caller), inbox)
    }

    /// Handles a message to its end, which is what keeps a connection's messages in order.
    pub(crate) async fn receive(&mut self, message: impl Into<Message>) {
        if let Some(next) = self.begin(Ok(message.into())) {
            self.follow(*next).await;
        }
    }

    /// Does all that takes no waiting, and returns the rest.
    fn begin(&self, message: Result<Message, WireError>) -> Option<Box<Next>> {
        match self.shared.with_broker(|broker, post| broker.receive(self.id, message, now(), post))
        {
            Next::Nothing if !self.outbox.is_crowded() => None,
            next => Some(Box::new(next)),
        }
    }

    async fn follow(&mut self, mut next: Next) {
        let (shared, id) = (self.shared.clone(), self.id);
        loop {
            // Whoever asks for much gets it as fast as they read, and is not closed for asking.
            if self.outbox.is_crowded() {
                let drained = poll_fn(|cx| self.outbox.poll_drained(cx));
                let patience = timeout(DRAIN_TIMEOUT, drained);
                if !matches!(shared.closing.run_until_cancelled(patience).await, Some(Ok(()))) {
                    return self.outbox.abort();
                }
            }
            let loaded = match next {
                Next::Nothing => return,
                Next::Provide(provider, request) => return provider.request(request),
                Next::LogIn(data) => {
                    next = self.log_in(&data).await;
                    continue;
                }
                Next::Pace => return shared.flush().await,
                Next::Confirm(ack) => {
                    shared.flush().await;
                    return self.outbox.send(&Frame::message(ack));
                }
                Next::Listen(request) => {
                    let pattern = Pattern::compile(request.pattern());
                    return shared.with_broker(|broker, post| {
                        broker.topics.listen(request, pattern, now(), post);
                    });
                }
                Next::Load(load) => storage::load(&shared, load).await,
                Next::Wait(wait) => wait.await.unwrap_or(Err(Unavailable)),
                Next::Continue => Ok(()),
            };
            next = shared.with_broker(|broker, post| broker.topics.resume(id, loaded, now(), post));
        }
    }

    async fn log_in(&mut self, data: &str) -> Next {
        let outcome = self.shared.login.check(data, &self.caller).await;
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
