//! WebSockets over TCP or TLS, whatever they carry: the upgrade, pings, the message rate and the close.

pub(crate) mod frames;

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tickseal_stream::{Reader, Stream, Writer};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, Sleep, sleep, timeout};
use tungstenite::protocol::frame::coding::CloseCode;

use crate::admission::{Rejection, Ticket};
use crate::hub::{Shared, now};
use crate::limits::{HANDSHAKE_TIMEOUT, Limits, MISSED_PINGS, PING_INTERVAL};
use crate::memory::{Account, Charge, Pool, wait_for_room};
use crate::outbox::{Frame, Goodbye, Outbox, Sink};
use crate::rate::{Flood, Pace};
use crate::scheduler::checkpoint;
use frames::{Frames, Incoming};

const GONE: Goodbye = Goodbye(CloseCode::Away, "");
const SILENT: Goodbye = Goodbye(CloseCode::Away, "Pings went unanswered.");
const UNFINISHED: Goodbye = Goodbye(CloseCode::Policy, "The message did not arrive in time.");
const FLOOD: Goodbye = Goodbye(CloseCode::Policy, "Over the limit of messages a second.");

/// An upgrade that has been agreed to, and happens once the response has gone out.
pub(crate) struct Upgrade {
    upgraded: OnUpgrade,
    ticket: Ticket,
    limits: Limits,
    pub(crate) account: Arc<Account>,
}

impl Upgrade {
    pub(crate) fn accept(
        shared: &Shared,
        address: IpAddr,
        request: &mut Request,
    ) -> Result<(Response, Box<Self>), Rejection> {
        let response =
            tungstenite::handshake::server::create_response_with_body(request, Body::empty)
                .map_err(|_| (StatusCode::BAD_REQUEST, "This address takes WebSockets only.\n"))?;
        let ticket = shared.admission.admit(address)?;
        let upgraded = hyper::upgrade::on(request);
        let account = shared.memory.account(address);
        Ok((response, Box::new(Self { upgraded, ticket, limits: shared.limits, account })))
    }

    /// Boxed, like the end of a connection, so that an idle one has no room set aside for either.
    pub(crate) fn finish(self: Box<Self>) -> Pin<Box<impl Future<Output = Option<Box<Socket>>>>> {
        Box::pin(async move {
            let Self { upgraded, ticket, limits, account } = *self;
            let upgraded = timeout(HANDSHAKE_TIMEOUT, upgraded).await.ok()?.ok()?;
            let Ok(parts) = upgraded.downcast::<TokioIo<Stream>>() else {
                tracing::error!("the hub must be served over HTTP/1 on a TokioIo<Stream>");
                return None;
            };
            let stream = parts.io.into_inner();
            stream.socket().set_nodelay(true).ok()?;
            let (reader, writer) = stream.split();
            Some(Box::new(Socket {
                reader,
                frames: Frames::new(&parts.read_buf, limits.message_bytes),
                outbox: Outbox::new(Arc::new(writer), account, limits.backlog_bytes()),
                pace: Pace::new(limits.messages_per_second, now()),
                next_ping: Box::pin(sleep(PING_INTERVAL)),
                unanswered_pings: 0,
                input: None,
                _ticket: ticket,
            }))
        })
    }
}

pub(crate) struct Socket {
    reader: Reader,
    frames: Frames,
    pub(crate) outbox: Arc<Outbox>,
    pace: Pace,
    next_ping: Pin<Box<Sleep>>,
    unanswered_pings: u8,
    /// For a large message, from its header until the next one is asked for.
    input: Option<Charge>,
    _ticket: Ticket,
}

impl Socket {
    /// The next binary or text message, or how to close. Writes out any backlog meanwhile.
    pub(crate) async fn next_message(&mut self) -> Result<Incoming, Goodbye> {
        self.input = None;
        loop {
            checkpoint().await;
            let Some(incoming) = self.frames.pop()? else {
                if self.input.is_none() && self.frames.large_message_bytes() > 0 {
                    Box::pin(self.reserve_input()).await?;
                }
                poll_fn(|cx| self.poll_input(cx)).await?;
                continue;
            };
            let wait = self.pace.count(now()).map_err(|Flood| FLOOD)?;
            if !wait.is_zero() {
                Box::pin(self.outbox.write_during(sleep(wait))).await;
            }
            match incoming {
                Incoming::Binary(_) | Incoming::Text(_) => {
                    self.unanswered_pings = 0;
                    return Ok(incoming);
                }
                Incoming::Ping(payload) => self.outbox.send(&Frame::pong(payload)),
                Incoming::Close(code) => return Err(Goodbye(code, "")),
                Incoming::Pong | Incoming::Fragment => {}
            }
        }
    }

    /// Until there is room, the message stays with the kernel and its sender.
    async fn reserve_input(&mut self) -> Result<(), Goodbye> {
        let (outbox, bytes) = (&self.outbox, self.frames.large_message_bytes());
        let charge = || match outbox.is_closed() {
            true => Ok(None),
            false => outbox.account().try_charge(Pool::Input, bytes).map(Some),
        };
        self.input = Some(outbox.write_during(wait_for_room(charge)).await?.ok_or(GONE)?);
        // Until the message is whole, its bytes do not count as answers to pings.
        self.unanswered_pings = 0;
        Ok(())
    }

    /// Browsers answer WebSocket pings without running any script, so a hidden tab with throttled
    /// timers stays connected.
    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Goodbye>> {
        while self.next_ping.as_mut().poll(cx).is_ready() {
            if self.unanswered_pings == MISSED_PINGS {
                return Poll::Ready(Err(if self.input.is_some() { UNFINISHED } else { SILENT }));
            }
            self.unanswered_pings += 1;
            self.outbox.send(&Frame::ping());
            self.next_ping.as_mut().reset(Instant::now() + PING_INTERVAL);
        }
        if self.outbox.poll_closed(cx).is_ready() {
            return Poll::Ready(Err(GONE));
        }
        // Asked first, so that waiting takes no buffer.
        let read = match self.reader.poll_readable(cx) {
            Poll::Ready(()) => pin!(self.reader.read_buf(self.frames.buffer())).poll(cx),
            Poll::Pending => Poll::Pending,
        };
        match read {
            Poll::Ready(Ok(1..)) if self.input.is_some() => {}
            Poll::Ready(Ok(1..)) => self.unanswered_pings = 0,
            Poll::Ready(_) => return Poll::Ready(Err(GONE)),
            Poll::Pending => self.frames.rest(),
        }
        read.map(|_| Ok(()))
    }

    /// Gives the peer a moment to get the last frames. Closing a socket with unread input would
    /// reset it, and could take with it the frame that says why.
    pub(crate) fn close(mut self: Box<Self>, goodbye: Goodbye) -> Pin<Box<impl Future>> {
        self.outbox.close(goodbye);
        (self.frames, self.input) = (Frames::new(&[], 0), None);
        Box::pin(async move {
            let linger = async {
                poll_fn(|cx| self.outbox.poll_drained(cx)).await;
                // That drops the writing half, which shuts it down.
                self.outbox.abort();
                tokio::io::copy(&mut self.reader, &mut tokio::io::sink()).await
            };
            _ = timeout(HANDSHAKE_TIMEOUT, linger).await;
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
