//! The opening handshake (RFC 6455, section 4).

use bytes::Bytes;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tickseal_stream::Stream;
use tungstenite::handshake::server::create_response_with_body;

/// An upgrade that has been agreed to, and happens once the response has gone out.
pub struct Upgrade(OnUpgrade);

/// A connection that speaks WebSocket.
pub struct Upgraded {
    /// The connection, taken back from hyper.
    pub stream: Stream,
    /// What hyper has read past the request.
    pub early_bytes: Bytes,
}

/// The response that agrees to an upgrade, unless the request asks for no WebSocket.
///
/// The request must come from hyper's `http1` connection, `with_upgrades`, on a `TokioIo<Stream>`.
pub fn accept<B: Default>(request: &mut Request<B>) -> Option<(Response<B>, Upgrade)> {
    let response = create_response_with_body(request, B::default).ok()?;
    Some((response, Upgrade(hyper::upgrade::on(request))))
}

impl Upgrade {
    /// Waits for the response to go out. Gives nothing if the client has left.
    pub async fn finish(self) -> Option<Upgraded> {
        let Ok(parts) = self.0.await.ok()?.downcast::<TokioIo<Stream>>() else {
            tracing::error!("WebSockets must be served over HTTP/1 on a TokioIo<Stream>");
            return None;
        };
        let stream = parts.io.into_inner();
        stream.socket().set_nodelay(true).ok()?;
        Some(Upgraded { stream, early_bytes: parts.read_buf })
    }
}
