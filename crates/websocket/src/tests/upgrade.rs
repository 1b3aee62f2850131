//! The opening handshake, through hyper.

use std::convert::Infallible;

use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tickseal_stream::Stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

use super::tcp_pair;
use crate::accept;

#[tokio::test]
async fn an_upgrade_gives_the_stream_back_with_what_followed_the_request() {
    let (mut client, server) = tcp_pair().await;
    // The key and its answer are the example of RFC 6455, section 1.3.
    let request = "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\nearly";
    client.write_all(request.as_bytes()).await.unwrap();
    let (sender, mut upgrades) = mpsc::unbounded_channel();
    let service = service_fn(move |request: Request<Incoming>| {
        let (response, upgrade) = accept(&mut request.map(|_| String::new())).unwrap();
        sender.send(upgrade).unwrap();
        async { Ok::<_, Infallible>(response) }
    });
    let io = TokioIo::new(Stream::from(server));
    tokio::spawn(http1::Builder::new().serve_connection(io, service).with_upgrades());

    let upgraded = upgrades.recv().await.unwrap().finish().await.unwrap();
    assert_eq!(upgraded.early_bytes, "early");
    drop(upgraded);
    let mut response = String::new();
    client.read_to_string(&mut response).await.unwrap();
    assert!(response.starts_with("HTTP/1.1 101 "), "{response}");
    assert!(response.contains("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="), "{response}");
}

#[test]
fn a_plain_request_is_not_accepted() {
    assert!(accept(&mut Request::new(())).is_none());
}
