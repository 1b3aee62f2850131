//! A WebSocket for messages that are worthless once they are late.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tungstenite::protocol::frame::coding::CloseCode;

use crate::frame::Frame;
use crate::frame_reader::{Ended, Incoming};
use crate::receiver::{PingPolicy, Receiver};
use crate::throttled::Throttled;
use crate::upgrade::Upgraded;

/// The bounds of a [`RealtimeSocket`].
#[derive(Clone, Copy, Debug)]
pub struct RealtimeConfig {
    /// The longest message from the peer.
    pub max_message_bytes: usize,
    /// What is read in a second. The rest waits in the sender's kernel.
    pub read_bytes_per_second: usize,
    /// The most that is queued for one flush, and so the longest frame that can be sent.
    pub max_queued_bytes: usize,
    /// The kernel's buffer for output. Left alone, it grows to hold minutes of traffic.
    pub send_buffer_bytes: usize,
    /// On Linux, how much of that buffer may be waiting for its first transmission.
    pub max_unsent_bytes: u32,
}

/// A WebSocket that one task owns and never waits for. It drops frames for a peer that is behind:
/// by the time that they could go, newer ones say more.
pub struct RealtimeSocket {
    receiver: Receiver<Throttled>,
    queue: Vec<u8>,
    max_queued_bytes: usize,
    output: Output,
    /// Once the peer has ended the connection, what to send in place of the usual close frame.
    close_reply: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Flushed,
    Queued,
    /// The kernel has not taken all of the last flush.
    Blocked,
}

impl RealtimeSocket {
    /// Fails if the connection has ended already.
    pub fn new(upgraded: Upgraded, config: RealtimeConfig) -> io::Result<Self> {
        let Upgraded { stream, early_bytes } = upgraded;
        let options = SockRef::from(stream.socket());
        options.set_send_buffer_size(config.send_buffer_bytes)?;
        // Some kernels that pass for Linux lack it, and the size of the buffer is bound enough.
        #[cfg(target_os = "linux")]
        options.set_tcp_notsent_lowat(config.max_unsent_bytes).ok();
        let input = Throttled::new(stream, config.read_bytes_per_second);
        Ok(Self {
            receiver: Receiver::new(input, &early_bytes, config.max_message_bytes),
            queue: Vec::new(),
            max_queued_bytes: config.max_queued_bytes,
            output: Output::Flushed,
            close_reply: None,
        })
    }

    /// Has the calling thread's runtime watch the connection, so that no frame crosses threads.
    pub fn move_here(&mut self) {
        self.receiver.input.move_here();
    }

    /// The next frame. A ping has been answered already.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Incoming, Ended>> {
        let next = ready!(self.poll_frame(cx));
        match &next {
            // Even for a peer that is behind, since no later frame makes up for a lost pong.
            Ok(Incoming::Ping(payload)) => {
                self.enqueue(Frame::Pong(payload));
                self.flush(cx);
            }
            Err(Ended::Closed(Some(frame))) => {
                self.close_reply = Some(Frame::Close(frame.code, &frame.reason).encode());
            }
            Err(Ended::Closed(None)) => self.close_reply = Some(Frame::EmptyClose.encode()),
            Err(Ended::Disconnected) => self.close_reply = Some(Vec::new()),
            _ => {}
        }
        Poll::Ready(next)
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Result<Incoming, Ended>> {
        loop {
            match self.receiver.pop()? {
                Some(incoming) => return Poll::Ready(Ok(incoming)),
                None => ready!(self.receiver.poll_read(cx))?,
            }
        }
    }

    /// Queues a frame for the next [`Self::flush`], unless the peer is behind.
    pub fn send(&mut self, frame: Frame<'_>) {
        if self.output != Output::Blocked {
            self.enqueue(frame);
        }
    }

    fn enqueue(&mut self, frame: Frame<'_>) {
        let queued = self.queue.len();
        frame.append_to(&mut self.queue);
        if self.queue.len() > self.max_queued_bytes {
            self.queue.truncate(queued);
        }
        self.output = Output::Queued;
    }

    /// Writes what it can without waiting, and has the task woken when it can write the rest. A
    /// broken connection shows in [`Self::poll_next`].
    pub fn flush(&mut self, cx: &mut Context<'_>) {
        if self.output != Output::Flushed {
            self.output = match poll_write(&mut self.receiver.input, &mut self.queue, cx) {
                Poll::Pending => Output::Blocked,
                Poll::Ready(_) => {
                    self.queue.clear();
                    Output::Flushed
                }
            };
        }
    }

    /// Like [`Self::flush`], and ready once the kernel has everything. A sender that waits for this
    /// before each frame loses none.
    pub fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.flush(cx);
        if self.output == Output::Blocked { Poll::Pending } else { Poll::Ready(()) }
    }

    /// To be called at the end of each ping interval. Queues a ping if one is due.
    pub fn keep_alive(&mut self, policy: PingPolicy) -> Result<(), Ended> {
        if self.receiver.ping_is_due(policy)? {
            self.send(Frame::Ping);
        }
        Ok(())
    }

    /// Sends what is queued and a close frame, and gives the peer up to `limit` to read them. A
    /// peer that closed first gets its own code and reason back, and one that disconnected nothing.
    pub async fn close(self, code: CloseCode, reason: &str, limit: Duration) {
        let Self { mut receiver, mut queue, close_reply, .. } = self;
        queue.extend(close_reply.unwrap_or_else(|| Frame::Close(code, reason).encode()));
        let end_output = async move |connection: &mut Throttled| {
            if poll_fn(|cx| poll_write(connection, &mut queue, cx)).await.is_ok()
                && let Ok(mut stream) = connection.stream()
            {
                _ = stream.shutdown().await;
            }
        };
        receiver.linger(limit, end_output).await;
    }
}

/// Ready once the kernel has all of `queue`.
fn poll_write(
    connection: &mut Throttled,
    queue: &mut Vec<u8>,
    cx: &mut Context<'_>,
) -> Poll<io::Result<()>> {
    while !queue.is_empty() {
        match ready!(connection.stream()?.poll_write(cx, queue))? {
            0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
            written => _ = queue.drain(..written),
        }
    }
    connection.stream()?.poll_flush(cx)
}
