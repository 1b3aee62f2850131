//! The way out to one connection.
//!
//! A message is framed once, however many get it. It is queued while the broker is locked, which
//! fixes its order, and written by the sender's own task once the lock is released. The receiver's
//! task wakes only when its socket is full.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tungstenite::protocol::CloseFrame;
use tungstenite::protocol::frame::Frame as WebSocketFrame;
use tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};

use crate::limits::CROWDED_BYTES;
use crate::wire::Message;

const FRAMES_PER_WRITE: usize = 64;
/// Queue slots that a connection keeps once a burst is over.
const IDLE_CAPACITY: usize = 4;

/// Whole WebSocket frames, ready for any connection: a server's frames are not masked.
#[derive(Clone)]
pub(crate) struct Frame(Bytes);

impl Frame {
    pub(crate) fn message(message: impl Into<Message>) -> Self {
        Self::encoded(message.into().encode().into())
    }

    pub(crate) fn encoded(payload: Bytes) -> Self {
        Self::format(WebSocketFrame::message(payload, OpCode::Data(Data::Binary), true))
    }

    pub(crate) fn ping() -> Self {
        Self::format(WebSocketFrame::ping(Bytes::new()))
    }

    pub(crate) fn pong(payload: Bytes) -> Self {
        Self::format(WebSocketFrame::pong(payload))
    }

    pub(crate) fn text(text: String) -> Self {
        Self::format(WebSocketFrame::message(text, OpCode::Data(Data::Text), true))
    }

    fn format(frame: WebSocketFrame) -> Self {
        let mut bytes = Vec::with_capacity(frame.len());
        frame.format(&mut bytes).expect("writing to a Vec cannot fail");
        Self(bytes.into())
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

    /// Ready when a write that would have blocked is worth repeating.
    fn poll_writable(&self, cx: &mut Context<'_>) -> Poll<()>;
}

/// How a connection ends: a WebSocket close code, and a reason for whoever debugs the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Goodbye(pub(crate) CloseCode, pub(crate) &'static str);

impl Goodbye {
    pub(crate) const SHUTDOWN: Self = Self(CloseCode::Away, "The server is shutting down.");
}

pub(crate) struct Outbox(Mutex<State>);

struct State {
    /// Let go at the end, so that a `Client` that someone keeps does not keep a socket open.
    sink: Option<Arc<dyn Sink>>,
    queue: VecDeque<Bytes>,
    queued_bytes: usize,
    max_bytes: usize,
    /// The sink is full, and the connection's own task flushes when it has room again.
    blocked: bool,
    /// Nothing more will be queued, and that task must end the connection.
    closed: bool,
    waker: Option<Waker>,
}

impl Outbox {
    pub(crate) fn new(sink: Arc<dyn Sink>, max_bytes: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            sink: Some(sink),
            queue: VecDeque::new(),
            queued_bytes: 0,
            max_bytes,
            blocked: false,
            closed: false,
            waker: None,
        })))
    }

    /// Queues and writes. For use outside the broker's lock; inside it there is [`Post`].
    pub(crate) fn send(&self, frame: &Frame) {
        let mut state = self.0.lock();
        if state.push(frame) {
            state.flush();
        }
    }

    /// Ends the output with a close frame, after what is already queued.
    pub(crate) fn close(&self, Goodbye(code, reason): Goodbye) {
        let frame = WebSocketFrame::close(Some(CloseFrame { code, reason: reason.into() }));
        let mut state = self.0.lock();
        state.push(&Frame::format(frame));
        state.flush();
        state.closed = true;
        state.wake();
    }

    /// Ends the output now, dropping what is queued.
    pub(crate) fn abort(&self) {
        self.0.lock().abort();
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.0.lock().queued_bytes > CROWDED_BYTES
    }

    /// Writes out any backlog, and is ready once the outbox has been closed.
    pub(crate) fn poll_closed(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.0.lock();
        _ = state.poll_unblocked(cx);
        if state.closed { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Writes out any backlog, and is ready once there is none.
    pub(crate) fn poll_drained(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.0.lock();
        state.flush();
        state.poll_unblocked(cx)
    }
}

impl State {
    /// Says whether the caller must flush. If the queue held something, someone else already must.
    fn push(&mut self, Frame(bytes): &Frame) -> bool {
        let overflows = |state: &Self| {
            state.queued_bytes + bytes.len() + state.queue.len() * size_of::<Bytes>()
                > state.max_bytes
        };
        if overflows(self) {
            // The reader may be quick, and the queue long only because nobody has flushed it yet.
            self.flush();
            if overflows(self) {
                tracing::debug!("closing a connection that does not read its messages");
                self.abort();
            }
        }
        if self.closed {
            return false;
        }
        self.queued_bytes += bytes.len();
        self.queue.push_back(bytes.clone());
        self.queue.len() == 1
    }

    fn flush(&mut self) {
        while let (Some(sink), Some(first)) = (&self.sink, self.queue.front()) {
            let written = if self.queue.len() == 1 {
                sink.write(&[IoSlice::new(first)])
            } else {
                let frames = self.queue.iter().take(FRAMES_PER_WRITE);
                sink.write(&frames.map(|frame| IoSlice::new(frame)).collect::<Vec<_>>())
            };
            match written {
                Ok(count @ 1..) => self.advance(count),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return self.block(),
                Ok(0) | Err(_) => self.abort(),
            }
        }
        self.queue.shrink_to(IDLE_CAPACITY);
        match self.sink.as_ref().map_or(Ok(()), |sink| sink.flush()) {
            Ok(()) => self.blocked = false,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.block(),
            Err(_) => self.abort(),
        }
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

    fn advance(&mut self, mut count: usize) {
        self.queued_bytes -= count;
        while let Some(first) = self.queue.front_mut() {
            if count < first.len() {
                return first.advance(count);
            }
            count -= first.len();
            self.queue.pop_front();
        }
    }

    fn abort(&mut self) {
        self.sink = None;
        self.queue = VecDeque::new();
        self.queued_bytes = 0;
        (self.blocked, self.closed) = (false, true);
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
pub(crate) struct Post {
    to_flush: Vec<Arc<Outbox>>,
}

impl Post {
    pub(crate) fn send(&mut self, to: &Arc<Outbox>, message: impl Into<Message>) {
        self.send_frame(to, &Frame::message(message));
    }

    pub(crate) fn send_frame(&mut self, outbox: &Arc<Outbox>, frame: &Frame) {
        if outbox.0.lock().push(frame) {
            self.to_flush.push(outbox.clone());
        }
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        self.to_flush.iter().for_each(|outbox| outbox.0.lock().flush());
    }
}
