//! The hub's WebSockets, whatever they carry: their limits, their memory and their close codes.

mod message_rate;

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use tickseal_stream::{Reader, Writer};
use tickseal_websocket::{Incoming, Receiver, Upgraded};
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::admission::{ConnectionPermit, Rejection};
use crate::clock::now;
use crate::close_reason::CloseReason;
use crate::limits::{HANDSHAKE_TIMEOUT, Limits, PING_INTERVAL, PINGS, Pool};
use crate::memory::{Account, Charge, wait_for_room};
use crate::outbox::{Frame, Outbox, Sink};
use crate::refusal;
use crate::scheduler::checkpoint;
use crate::state::HubState;
use message_rate::{Flood, MessageRate};

/// An upgrade that has been agreed to, and happens once the response has gone out.
pub(crate) struct Upgrade {
    upgrade: tickseal_websocket::Upgrade,
    permit: ConnectionPermit,
    limits: Limits,
    pub(crate) account: Arc<Account>,
}

impl Upgrade {
    pub(crate) fn accept(
        hub: &HubState,
        address: IpAddr,
        request: &mut Request,
    ) -> Result<(Response, Box<Self>), Rejection> {
        let (response, upgrade) = tickseal_websocket::accept(request).ok_or_else(|| {
            refusal::count("not_websocket");
            (StatusCode::BAD_REQUEST, "This address takes WebSockets only.\n")
        })?;
        let permit = hub.admission.admit(address)?;
        let account = hub.memory.account(address);
        Ok((response, Box::new(Self { upgrade, permit, limits: hub.limits, account })))
    }

    /// Boxed, like the end of a connection, so that an idle one has no room set aside for either.
    pub(crate) fn finish(self: Box<Self>) -> Pin<Box<impl Future<Output = Option<Box<Socket>>>>> {
        Box::pin(async move {
            let Self { upgrade, permit, limits, account } = *self;
            let Upgraded { stream, early_bytes } =
                timeout(HANDSHAKE_TIMEOUT, upgrade.finish()).await.ok()??;
            let (reader, writer) = stream.split();
            Some(Box::new(Socket {
                receiver: Receiver::new(reader, &early_bytes, limits.message_bytes),
                outbox: Outbox::new(Arc::new(writer), account, limits.backlog_bytes()),
                rate: MessageRate::new(limits.messages_per_second, now()),
                next_ping: Box::pin(sleep(PING_INTERVAL)),
                input: None,
                _permit: permit,
            }))
        })
    }
}

pub(crate) struct Socket {
    receiver: Receiver,
    pub(crate) outbox: Arc<Outbox>,
    rate: MessageRate,
    next_ping: Pin<Box<Sleep>>,
    /// For a large message, from its header until the next one is asked for.
    input: Option<Charge>,
    _permit: ConnectionPermit,
}

impl Socket {
    /// The next binary or text message, or how to close. Writes out any backlog meanwhile.
    pub(crate) async fn next_message(&mut self) -> Result<Incoming, CloseReason> {
        self.input = None;
        loop {
            checkpoint().await;
            let Some(incoming) = self.receiver.pop()? else {
                if self.input.is_none() && self.receiver.large_message_bytes() > 0 {
                    Box::pin(self.reserve_input()).await?;
                }
                poll_fn(|cx| self.poll_input(cx)).await?;
                continue;
            };
            let wait = self.rate.count(now()).map_err(|Flood| CloseReason::MessageRate)?;
            if !wait.is_zero() {
                Box::pin(self.outbox.write_during(sleep(wait))).await;
            }
            match incoming {
                Incoming::Binary(_) | Incoming::Text(_) => return Ok(incoming),
                Incoming::Ping(payload) => self.outbox.send(&Frame::pong(payload)),
                Incoming::Pong | Incoming::Fragment => {}
            }
        }
    }

    /// Until there is room, the message stays with the kernel and its sender.
    async fn reserve_input(&mut self) -> Result<(), CloseReason> {
        let (outbox, bytes) = (&self.outbox, self.receiver.large_message_bytes());
        let charge = || match outbox.is_closed() {
            true => Ok(None),
            false => outbox.account().try_charge(Pool::Input, bytes).map(Some),
        };
        self.input = Some(
            outbox.write_during(wait_for_room(charge)).await?.ok_or(CloseReason::Disconnected)?,
        );
        Ok(())
    }

    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), CloseReason>> {
        while self.next_ping.as_mut().poll(cx).is_ready() {
            if self.receiver.ping_is_due(PINGS)? {
                self.outbox.send(&Frame::ping());
            }
            self.next_ping.as_mut().reset(Instant::now() + PING_INTERVAL);
        }
        if self.outbox.poll_closed(cx).is_ready() {
            return Poll::Ready(Err(CloseReason::Disconnected));
        }
        self.receiver.poll_read(cx).map_err(CloseReason::from)
    }

    /// Gives the peer a moment to get the last frames.
    pub(crate) fn close(mut self: Box<Self>, reason: CloseReason) -> Pin<Box<impl Future>> {
        self.outbox.close(reason);
        self.input = None;
        Box::pin(async move {
            let outbox = self.outbox.clone();
            let end_output = async move |_: &mut Reader| {
                poll_fn(|cx| outbox.poll_drained(cx)).await;
                // That drops the writing half, which shuts it down.
                outbox.abort();
            };
            self.receiver.linger(HANDSHAKE_TIMEOUT, end_output).await;
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.outbox.abort();
    }
}

impl Sink for Writer {
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        self.try_write(frames)
    }

    fn flush(&self) -> io::Result<()> {
        self.try_flush()
    }

    fn poll_writable(&self, cx: &mut Context<'_>) -> Poll<()> {
        Writer::poll_writable(self, cx)
    }
}
