//! WebSockets over TCP: the upgrade, and the task that reads each one.

use std::future::poll_fn;
use std::io::{self, IoSlice, Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message as WebSocketMessage};

use crate::config::HANDSHAKE_TIMEOUT;
use crate::connection::Connection;
use crate::hub::Shared;
use crate::outbox::{Frame, Outbox, Sink};
use crate::wire::Message;

/// tungstenite's default is 128 KiB for each connection, zeroed before every read.
const READ_BUFFER_BYTES: usize = 1024;

pub(crate) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
) -> Response {
    let accepted = tungstenite::handshake::server::create_response_with_body(&request, Body::empty);
    let Ok(response) = accepted else {
        let text = "This address takes WebSocket connections from deepstream clients.\n";
        return (StatusCode::BAD_REQUEST, text).into_response();
    };
    if shared.sockets.is_closed() || shared.sockets.len() >= shared.config.max_connections {
        let text = "The hub is taking no more connections. Try again later.\n";
        return (StatusCode::SERVICE_UNAVAILABLE, text).into_response();
    }
    let upgrade = hyper::upgrade::on(&mut request);
    shared.sockets.spawn(serve(shared.clone(), upgrade, peer.ip().to_canonical()));
    response
}

async fn serve(shared: Arc<Shared>, upgrade: OnUpgrade, address: IpAddr) {
    // The start and the end are boxed, so that an idle connection has no room set aside for them.
    let Some((stream, early_bytes)) = Box::pin(take_stream(upgrade)).await else { return };
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(shared.config.max_message_bytes))
        .max_message_size(Some(shared.config.max_message_bytes));
    let mut context =
        WebSocketContext::from_partially_read(early_bytes, Role::Server, Some(config));
    let outbox = Outbox::new(stream.clone(), shared.config.max_backlog_bytes);
    let mut socket = Socket { stream, outbox: outbox.clone(), may_read: false };

    let mut connection = Connection::open(shared, outbox, address);
    connection.start_pinging();
    let code = socket.read_messages(&mut context, &mut connection).await;
    socket.outbox.close(code);
    drop(connection);
    Box::pin(socket.finish()).await;
}

/// The socket, and whatever hyper had already read beyond the request.
async fn take_stream(upgrade: OnUpgrade) -> Option<(Arc<TcpStream>, Vec<u8>)> {
    let upgraded = timeout(HANDSHAKE_TIMEOUT, upgrade).await.ok()?.ok()?;
    let Ok(parts) = upgraded.downcast::<TokioIo<TcpStream>>() else {
        tracing::error!("the hub's routes must be served over HTTP/1 on a TokioIo<TcpStream>");
        return None;
    };
    let stream = parts.io.into_inner();
    stream.set_nodelay(true).ok()?;
    Some((Arc::new(stream), parts.read_buf.to_vec()))
}

struct Socket {
    stream: Arc<TcpStream>,
    outbox: Arc<Outbox>,
    /// One read for each wait. Waiting is where tokio lets other tasks run, so a client that never
    /// stops sending cannot keep a thread to itself.
    may_read: bool,
}

impl Socket {
    /// Runs until the connection is over, and returns the code to close it with.
    async fn read_messages(
        &mut self,
        context: &mut WebSocketContext,
        connection: &mut Connection,
    ) -> CloseCode {
        loop {
            match context.read(self) {
                Ok(WebSocketMessage::Binary(bytes)) => {
                    connection.receive(Message::decode(bytes)).await;
                }
                Ok(WebSocketMessage::Text(_)) => return CloseCode::Unsupported,
                Ok(WebSocketMessage::Close(frame)) => {
                    return frame.map_or(CloseCode::Normal, |frame| frame.code);
                }
                Ok(_) => connection.heard(),
                Err(Error::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.may_read = self.wait_for_input().await;
                    if !self.may_read {
                        return CloseCode::Away;
                    }
                }
                Err(Error::Capacity(_)) => return CloseCode::Size,
                Err(_) => return CloseCode::Protocol,
            }
        }
    }

    /// Writes out any backlog meanwhile. False if the connection has been closed instead.
    async fn wait_for_input(&self) -> bool {
        poll_fn(|cx| {
            let mut status = self.outbox.watch(cx.waker());
            while status.blocked && self.stream.poll_write_ready(cx).is_ready() {
                self.outbox.flush();
                status = self.outbox.watch(cx.waker());
            }
            if status.closed {
                return Poll::Ready(false);
            }
            self.stream.poll_read_ready(cx).map(|ready| ready.is_ok())
        })
        .await
    }

    /// Gives the peer a moment to get the last frames. Closing a socket with unread input would
    /// reset it, and could take with it the frame that says why.
    async fn finish(self) {
        let Self { stream, outbox, .. } = self;
        let linger = async {
            while poll_fn(|cx| Poll::Ready(outbox.watch(cx.waker()).blocked)).await {
                stream.writable().await.ok()?;
                outbox.flush();
            }
            outbox.abort();
            let mut stream = Arc::into_inner(stream)?;
            stream.shutdown().await.ok()?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok()
        };
        _ = timeout(HANDSHAKE_TIMEOUT, linger).await;
        outbox.abort();
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::take(&mut self.may_read) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.stream.try_read(buffer)
    }
}

/// tungstenite writes only pongs. They join the queue, so that none lands inside another frame.
impl Write for Socket {
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        self.outbox.send(&Frame::from_formatted(frames));
        Ok(frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for TcpStream {
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        match frames {
            [frame] => self.try_write(frame),
            _ => self.try_write_vectored(frames),
        }
    }
}
