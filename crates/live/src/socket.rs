//! One seat's WebSocket.

use std::io;
use std::task::{Context, Poll};

use futures_util::{SinkExt, StreamExt};
use tickseal_netcode::MAX_FRAME_BYTES;
use tickseal_stream::Stream;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Error, Message, Utf8Bytes};

use super::close_reason::CloseReason;
use super::limits::{
    BUFFER_BYTES, CLOSE_TIMEOUT, MAX_FRAMES_PER_TURN, MAX_HELLO_BYTES, MAX_UNWRITTEN_BYTES,
    MISSED_PINGS,
};
use super::quota::Place;
use super::wire::Wire;

pub(super) struct Socket {
    stream: WebSocketStream<Wire>,
    output: Output,
    /// The ping intervals that have ended since the peer was last heard.
    silences: u8,
    _place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Written,
    Collecting,
    /// The kernel has not taken all of the last frames.
    BackedUp,
}

impl Socket {
    /// `early` is what was read past the request for the upgrade.
    pub(super) async fn new(stream: Stream, early: Vec<u8>, place: Place) -> io::Result<Self> {
        let longest = Some(MAX_HELLO_BYTES.max(MAX_FRAME_BYTES));
        let config = WebSocketConfig::default()
            .read_buffer_size(BUFFER_BYTES)
            .write_buffer_size(MAX_UNWRITTEN_BYTES / 4)
            .max_write_buffer_size(MAX_UNWRITTEN_BYTES)
            .max_frame_size(longest)
            .max_message_size(longest);
        let wire = Wire::new(stream)?;
        let stream =
            WebSocketStream::from_partially_read(wire, early, Role::Server, Some(config)).await;
        Ok(Self { stream, output: Output::Written, silences: 0, _place: place })
    }

    /// Sends `question`, and waits for text in return.
    pub(super) async fn ask(&mut self, question: String) -> Result<Utf8Bytes, CloseReason> {
        self.stream.send(Message::text(question)).await.map_err(|_| CloseReason::PeerClosed)?;
        loop {
            match self.stream.next().await {
                Some(Ok(Message::Text(answer))) => return Ok(answer),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Ok(Message::Close(_))) | None => return Err(CloseReason::PeerClosed),
                Some(_) => return Err(CloseReason::MalformedHello),
            }
        }
    }

    /// See [`Wire::move_here`].
    pub(super) fn move_here(&mut self) {
        self.stream.get_mut().move_here();
    }

    /// Hands over the frames that have come, or says why the socket must close.
    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), CloseReason> {
        for _ in 0..MAX_FRAMES_PER_TURN {
            let Poll::Ready(message) = self.stream.poll_next_unpin(cx) else { return Ok(()) };
            self.silences = 0;
            match message.ok_or(CloseReason::PeerClosed)? {
                Ok(Message::Binary(frame)) if frame.len() <= MAX_FRAME_BYTES => take(&frame),
                Ok(Message::Binary(_)) | Err(Error::Capacity(_)) => {
                    return Err(CloseReason::FrameTooLong);
                }
                Ok(Message::Text(_)) => return Err(CloseReason::NotBinary),
                Ok(Message::Close(_)) => return Err(CloseReason::PeerClosed),
                Ok(_) => {}
                Err(_) => return Err(CloseReason::ProtocolError),
            }
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    /// Adds a frame to the next [`flush`](Self::flush). A peer that has not taken the last ones
    /// loses it: by the time it could go, a newer one says more.
    pub(super) fn send(&mut self, frame: Vec<u8>) {
        self.push(Message::binary(frame));
    }

    fn push(&mut self, message: Message) {
        if self.output != Output::BackedUp && self.stream.start_send_unpin(message).is_ok() {
            self.output = Output::Collecting;
        }
    }

    /// Writes what it can without waiting. A broken connection shows in `receive`.
    pub(super) fn flush(&mut self, cx: &mut Context<'_>) {
        if self.output != Output::Written {
            let is_done = self.stream.poll_flush_unpin(cx).is_ready();
            self.output = if is_done { Output::Written } else { Output::BackedUp };
        }
    }

    /// To be called once in each ping interval. Browsers answer pings without running any script,
    /// so a hidden tab stays connected.
    pub(super) fn check_pulse(&mut self) -> Result<(), CloseReason> {
        match self.silences {
            0 => {}
            1..=MISSED_PINGS => self.push(Message::Ping(Bytes::new())),
            _ => return Err(CloseReason::PingTimeout),
        }
        self.silences += 1;
        Ok(())
    }

    /// Reads on for a moment: closing with unread input would reset the connection, and could take
    /// with it the frame that says why.
    pub(super) async fn close(mut self, reason: CloseReason) {
        let (code, reason) = reason.frame();
        let frame = CloseFrame { code: code.into(), reason: Utf8Bytes::from_static(reason) };
        let farewell = async {
            // That fails if the peer closed first, and then the answer to its frame is what waits.
            self.stream.close(Some(frame)).await.ok();
            self.stream.flush().await.ok();
            self.stream.get_mut().shutdown().await?;
            tokio::io::copy(self.stream.get_mut(), &mut tokio::io::sink()).await
        };
        _ = timeout(CLOSE_TIMEOUT, farewell).await;
    }
}
