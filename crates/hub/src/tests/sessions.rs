//! The handshake, the login and staying alive.

use std::net::Ipv4Addr;

use axum::Extension;
use axum::extract::ConnectInfo;
use futures_util::{SinkExt, StreamExt};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::{WebSocketStream, client_async};

use super::events::emit;
use super::harness::{TestHub, login};
use crate::limits::{Limits, PING_INTERVAL};
use crate::wire::{AuthAction, ConnectionAction, Message};
use crate::{Config, Login, Users};

#[tokio::test]
async fn nothing_passes_before_the_login_and_the_login_has_a_deadline() {
    let server = TestHub::new(Config::default()).await;
    let mut client = server.connect();
    client.send(login("{}")).await;
    client.expect(ConnectionAction::InvalidMessage).await;
    client.send(ConnectionAction::Challenge).await;
    client.expect(ConnectionAction::Accept).await;
    client.send(emit("e", "1")).await;
    client.expect(AuthAction::InvalidMessage).await;
    server.skip(Limits::DEFAULT.login_timeout);
    client.expect(ConnectionAction::AuthenticationTimeout).await;
    assert_eq!(client.next().await, None);
}

#[tokio::test]
async fn the_third_failed_login_closes_the_connection() {
    let users = Some(Users::parse("ann: {password: right}", None).unwrap());
    let config = Config { login: Login { users, ..Login::default() }, ..Config::default() };
    let server = TestHub::new(config).await;
    let mut client = server.connect();
    client.send(ConnectionAction::Challenge).await;
    client.expect(ConnectionAction::Accept).await;
    for (name, password) in [("ann", "wrong"), ("bob", "right"), ("ann", "")] {
        client.send(login(&format!(r#"{{"username":"{name}","password":"{password}"}}"#))).await;
        client.expect(AuthAction::AuthUnsuccessful).await;
    }
    client.expect(AuthAction::TooManyAuthAttempts).await;
    assert_eq!(client.next().await, None);
}

async fn log_in_over_tcp(server: &TestHub) -> WebSocketStream<TcpStream> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (accepted, peer) = listener.accept().await.unwrap();
    let accepted = tickseal_stream::Stream::from(accepted);
    let service = TowerToHyperService::new(server.hub.router().layer(Extension(ConnectInfo(peer))));
    tokio::spawn(
        http1::Builder::new().serve_connection(TokioIo::new(accepted), service).with_upgrades(),
    );
    let (mut socket, _) = client_async("ws://localhost/deepstream", stream).await.unwrap();
    for message in [Message::from(ConnectionAction::Challenge), login("{}").into()] {
        socket.send(message.encode().into()).await.unwrap();
        socket.next().await.unwrap().unwrap();
    }
    socket
}

#[tokio::test]
async fn a_client_that_only_answers_pings_stays_and_one_that_does_not_is_closed() {
    let server = TestHub::new(Config::default()).await;
    let mut socket = log_in_over_tcp(&server).await;
    tokio::time::pause();
    // The client library answers a ping when it is next used.
    for _ in 0..10 {
        assert!(socket.next().await.unwrap().unwrap().is_ping());
        socket.flush().await.unwrap();
    }
    sleep(PING_INTERVAL * 4).await;
    timeout(PING_INTERVAL, server.hub.state.admission.close())
        .await
        .expect("it is still connected");
}

#[tokio::test]
async fn a_large_message_that_trickles_in_is_not_waited_for_without_end() {
    let server = TestHub::new(Config::default()).await;
    let mut socket = log_in_over_tcp(&server).await;
    let header_of_65_535_bytes = [0x82, 0xfe, 0xff, 0xff, 0, 0, 0, 0];
    socket.get_mut().write_all(&header_of_65_535_bytes).await.unwrap();
    tokio::time::pause();
    for _ in 0..100 {
        // It fails once the hub has closed the connection.
        _ = socket.get_mut().write_all(&[0]).await;
        sleep(PING_INTERVAL / 10).await;
    }
    assert_eq!(server.hub.stats().connections, 0);
}
