//! One connection's queue of outgoing frames.
//!
//! A message is framed once, however many get it. It is queued while the broker is locked, which
//! fixes its order, and written by the sender's own task once the lock is released. The receiver's
//! task wakes only when its socket is full, or when the sender has too many receivers to write to.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use tickseal_websocket::Frame as WebSocketFrame;

use crate::backlog::{Backlog, Buffer};
use crate::clock::now;
use crate::close_reason::CloseReason;
use crate::limits::{CONGESTED_BYTES, Pool, SMALL_MESSAGE_BYTES, STALL_TIMEOUT, TIME_SLICE};
use crate::memory::Account;
use crate::refusal;
use crate::slow_readers::SlowReader;
use crate::wire::Message;

const FRAMES_PER_WRITE: usize = 64;

/// Whole WebSocket frames, ready for any connection: a server's frames are not masked.
#[derive(Clone)]
pub(crate) struct Frame(Arc<Buffer>);

impl Frame {
    pub(crate) fn message(message: impl Into<Message>) -> Self {
        Self::encoded(message.into().encode().into())
    }

    pub(crate) fn encoded(payload: Bytes) -> Self {
        Self::format(WebSocketFrame::Binary(&payload))
    }

    pub(crate) fn ping() -> Self {
        Self::format(WebSocketFrame::Ping)
    }

    pub(crate) fn pong(payload: Bytes) -> Self {
        Self::format(WebSocketFrame::Pong(&payload))
    }

    pub(crate) fn text(text: String) -> Self {
        Self::format(WebSocketFrame::Text(&text))
    }

    /// A connection gets one at most, so this is where a refusal that closes it is counted.
    fn close(reason: CloseReason) -> Self {
        if reason.is_refusal() {
            refusal::count(reason);
        }
        let (code, text) = reason.code_and_text();
        Self::format(WebSocketFrame::Close(code, text))
    }

    fn format(frame: WebSocketFrame) -> Self {
        Self(Buffer::new(frame.encode()))
    }
}

/// Takes bytes without ever waiting.
pub(crate) trait Sink: Send + Sync {
    /// Says how many bytes it took, or fails with `WouldBlock`.
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize>;

    /// Passes on what it took and still holds, or fails with `WouldBlock`.
    fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whether it can be full, and so has a task that polls the outbox.
    fn is_socket(&self) -> bool {
        true
    }

    /// Ready when a write that would have blocked is worth repeating.
    fn poll_writable(&self, cx: &mut Context<'_>) -> Poll<()>;
}

pub(crate) struct Outbox {
    account: Arc<Account>,
    state: Mutex<State>,
}

struct State {
    outbox: Weak<Outbox>,
    /// Dropped at the end, so that a `Client` that someone keeps does not keep a socket open.
    sink: Option<Arc<dyn Sink>>,
    backlog: Backlog,
    max_bytes: usize,
    /// The connection's own task flushes, once the sink has room.
    blocked: bool,
    /// Since when the sink has been full and has taken nothing.
    stalled_since: Option<Instant>,
    /// It is in the list of slow readers.
    is_listed: bool,
    /// Nothing more will be queued, and that task must end the connection.
    closed: bool,
    waker: Option<Waker>,
}

impl Outbox {
    pub(crate) fn new(sink: Arc<dyn Sink>, account: Arc<Account>, max_bytes: usize) -> Arc<Self> {
        Arc::new_cyclic(|outbox| Self {
            state: Mutex::new(State {
                outbox: outbox.clone(),
                sink: Some(sink),
                backlog: Backlog::new(account.clone()),
                max_bytes,
                blocked: false,
                stalled_since: None,
                is_listed: false,
                closed: false,
                waker: None,
            }),
            account,
        })
    }

    /// The account of the connection's address.
    pub(crate) fn account(&self) -> &Arc<Account> {
        &self.account
    }

    /// Queues and writes. For use outside the broker's lock; inside it there is [`Outgoing`].
    pub(crate) fn send(&self, frame: &Frame) {
        let mut state = self.state.lock();
        if state.push(frame) {
            state.flush();
        }
    }

    /// Ends the output with a close frame, after what is already queued.
    pub(crate) fn close(&self, reason: CloseReason) {
        let mut state = self.state.lock();
        if !state.closed {
            state.push(&Frame::close(reason));
        }
        state.flush();
        state.closed = true;
        state.wake();
    }

    /// Ends the output with a close frame, in the place of what is queued.
    pub(crate) fn evict(&self, reason: CloseReason) {
        self.state.lock().evict(reason);
    }

    /// Ends the output now, dropping what is queued.
    pub(crate) fn abort(&self) {
        self.state.lock().abort();
    }

    pub(crate) fn has_socket(&self) -> bool {
        self.state.lock().has_socket()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    /// Whether the client should read before it asks for more.
    pub(crate) fn is_congested(&self) -> bool {
        let state = self.state.lock();
        let is_short = || self.account.check_headroom(Pool::Output).is_err();
        state.backlog.bytes() > CONGESTED_BYTES || state.stalled_since.is_some() && is_short()
    }

    /// Writes out any backlog, and is ready once the outbox has been closed.
    pub(crate) fn poll_closed(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.state.lock();
        _ = state.poll_unblocked(cx);
        if state.closed { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Writes out any backlog, and is ready once there is none.
    pub(crate) fn poll_drained(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.state.lock();
        state.flush();
        state.poll_unblocked(cx)
    }

    /// Keeps writing out any backlog while the connection's task waits for something else.
    pub(crate) async fn write_during<F: Future>(&self, wait: F) -> F::Output {
        let mut wait = pin!(wait);
        poll_fn(|cx| {
            _ = self.poll_closed(cx);
            wait.as_mut().poll(cx)
        })
        .await
    }
}

impl SlowReader for Outbox {
    fn check_stall(&self, now: Instant) -> bool {
        let mut state = self.state.lock();
        if state.stalled_since.is_some_and(|since| since + STALL_TIMEOUT <= now)
            && let Err(full) = self.account.check_headroom(Pool::Output)
        {
            state.evict(full.into());
        }
        state.is_listed = state.stalled_since.is_some() && !state.closed;
        state.is_listed
    }
}

impl State {
    /// Says whether the caller must flush. If the queue held something, someone else already must.
    fn push(&mut self, Frame(frame): &Frame) -> bool {
        if self.closed {
            return false;
        }
        let overflows = |state: &Self| state.backlog.bytes() + frame.len() > state.max_bytes;
        if overflows(self) {
            // The reader may be quick, and the queue long only because nobody has flushed it yet.
            self.flush();
            if overflows(self) {
                self.evict(CloseReason::NotReading);
            }
            if self.closed {
                return false;
            }
        }
        self.backlog.push(frame.clone());
        if self.blocked {
            self.charge_or_flush();
        }
        self.backlog.len() == 1
    }

    /// Counts what waits for the connection's task. Where the pool is full, the sink must take it.
    fn charge_or_flush(&mut self) {
        let will_last =
            self.stalled_since.is_some() || self.backlog.uncharged_bytes() > SMALL_MESSAGE_BYTES;
        if will_last && self.backlog.charge().is_err() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        while let (Some(sink), 1..) = (&self.sink, self.backlog.len()) {
            let written = if self.backlog.len() == 1 {
                sink.write(self.backlog.slices().next().as_slice())
            } else {
                sink.write(&self.backlog.slices().take(FRAMES_PER_WRITE).collect::<Vec<_>>())
            };
            match written {
                Ok(count @ 1..) => {
                    self.backlog.advance(count);
                    self.stalled_since = None;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return self.stall(),
                Ok(0) | Err(_) => self.abort(),
            }
        }
        match self.sink.as_ref().map_or(Ok(()), |sink| sink.flush()) {
            Ok(()) => self.blocked = false,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.block(),
            Err(_) => self.abort(),
        }
    }

    /// The sink is full, so the backlog stays in memory.
    fn stall(&mut self) {
        self.block();
        self.stalled_since.get_or_insert_with(now);
        if !self.is_listed
            && let Some(outbox) = self.outbox.upgrade()
        {
            self.is_listed = true;
            outbox.account.memory.slow_readers.insert(self.outbox.clone());
        }
        if let Err(full) = self.backlog.charge() {
            self.evict(full.into());
        }
    }

    fn has_socket(&self) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.is_socket())
    }

    fn block(&mut self) {
        if !std::mem::replace(&mut self.blocked, true) {
            self.wake();
        }
    }

    /// Also has the task woken when the outbox next blocks or closes.
    fn poll_unblocked(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if !self.waker.as_ref().is_some_and(|known| known.will_wake(cx.waker())) {
            self.waker = Some(cx.waker().clone());
        }
        while let (true, Some(sink)) = (self.blocked, &self.sink) {
            ready!(sink.poll_writable(cx));
            self.flush();
        }
        Poll::Ready(())
    }

    fn evict(&mut self, reason: CloseReason) {
        if std::mem::replace(&mut self.closed, true) {
            return;
        }
        let Frame(close) = Frame::close(reason);
        if !self.backlog.drop_unbegun() {
            return self.abort();
        }
        self.backlog.push(close);
        self.blocked = true;
        self.wake();
    }

    fn abort(&mut self) {
        self.sink = None;
        self.backlog.clear();
        (self.blocked, self.stalled_since, self.closed) = (false, None, true);
        self.wake();
    }

    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

/// Queues messages now and writes them when it is dropped, which is after the broker's lock.
#[derive(Default)]
pub(crate) struct Outgoing {
    to_flush: Vec<Arc<Outbox>>,
}

impl Outgoing {
    pub(crate) fn send(&mut self, to: &Arc<Outbox>, message: impl Into<Message>) {
        self.send_frame(to, &Frame::message(message));
    }

    pub(crate) fn send_frame(&mut self, outbox: &Arc<Outbox>, frame: &Frame) {
        if outbox.state.lock().push(frame) {
            self.to_flush.push(outbox.clone());
        }
    }
}

impl Drop for Outgoing {
    /// Writes for one time slice, and leaves the rest to the receivers' tasks.
    fn drop(&mut self) {
        let start = (self.to_flush.len() > 1).then(Instant::now);
        let mut is_late = false;
        for outbox in &self.to_flush {
            let mut state = outbox.state.lock();
            if is_late && state.has_socket() {
                state.block();
                state.charge_or_flush();
            } else {
                state.flush();
                is_late = start.is_some_and(|start| start.elapsed() >= TIME_SLICE);
            }
        }
    }
}
