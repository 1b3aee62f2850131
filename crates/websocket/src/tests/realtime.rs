//! A real-time socket against peers that are slow, silent or too fast.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tungstenite::Message;
use tungstenite::protocol::{CloseFrame, Role};

use super::tcp_pair;
use crate::{Ended, Frame, Incoming, PingPolicy, RealtimeConfig, RealtimeSocket, Upgraded};

const CONFIG: RealtimeConfig = RealtimeConfig {
    max_message_bytes: 64 * 1024,
    read_bytes_per_second: 512 * 1024,
    max_queued_bytes: 256 * 1024,
    send_buffer_bytes: 64 * 1024,
    max_unsent_bytes: 4096,
};
const LINGER: Duration = Duration::from_secs(60);

type Client = WebSocketStream<TcpStream>;

async fn pair() -> (Client, RealtimeSocket) {
    let (client, server) = tcp_pair().await;
    server.set_nodelay(true).unwrap();
    let upgraded = Upgraded { stream: server.into(), early_bytes: Bytes::new() };
    let client = Client::from_raw_socket(client, Role::Client, None).await;
    (client, RealtimeSocket::new(upgraded, CONFIG).unwrap())
}

async fn flush(socket: &mut RealtimeSocket) {
    poll_fn(|cx| {
        socket.flush(cx);
        Poll::Ready(())
    })
    .await;
    tokio::task::yield_now().await;
}

async fn next(socket: &mut RealtimeSocket) -> Result<Incoming, Ended> {
    poll_fn(|cx| socket.poll_next(cx)).await
}

async fn last_message(mut client: Client) -> Message {
    client.next().await.unwrap().unwrap()
}

fn close(code: u16, reason: &str) -> Option<CloseFrame> {
    Some(CloseFrame { code: code.into(), reason: reason.into() })
}

#[tokio::test]
async fn stale_frames_do_not_pile_up_for_a_slow_reader() {
    const FRAME_BYTES: usize = 1000;
    let (mut client, mut socket) = pair().await;
    for _ in 0..10_000 {
        socket.send(Frame::Binary(&[0; FRAME_BYTES]));
        flush(&mut socket).await;
    }

    let reader = tokio::spawn(async move {
        let mut stale = 0;
        while client.next().await.unwrap().unwrap().into_data() != [1; FRAME_BYTES][..] {
            stale += FRAME_BYTES;
        }
        stale
    });
    while !reader.is_finished() {
        socket.send(Frame::Binary(&[1; FRAME_BYTES]));
        flush(&mut socket).await;
    }
    let stale = reader.await.unwrap();
    assert!((1..3 * CONFIG.send_buffer_bytes).contains(&stale), "{stale} of 10 MB were kept");
}

#[tokio::test]
async fn a_frame_that_does_not_fit_the_queue_is_dropped_whole() {
    let (client, mut socket) = pair().await;
    socket.send(Frame::Binary(&vec![0; CONFIG.max_queued_bytes]));
    socket.send(Frame::Text("next"));
    flush(&mut socket).await;
    assert_eq!(last_message(client).await, Message::text("next"));
}

#[tokio::test(start_paused = true)]
async fn a_flood_is_read_no_faster_than_the_rate() {
    const FRAME_BYTES: usize = 16 * 1024;
    let started = Instant::now();
    let (mut client, mut socket) = pair().await;
    let frames = CONFIG.read_bytes_per_second * 3 / 2 / FRAME_BYTES;
    let flood = async {
        for _ in 0..frames {
            client.send(Message::binary(vec![0; FRAME_BYTES])).await.unwrap();
        }
    };
    let receive = async {
        for _ in 0..frames {
            assert_eq!(next(&mut socket).await, Ok(Incoming::Binary(vec![0; FRAME_BYTES].into())));
        }
    };
    tokio::join!(flood, receive);
    assert_eq!(started.elapsed().as_secs(), 1);
}

#[tokio::test]
async fn a_silent_peer_is_pinged_and_then_given_up() {
    let policy = PingPolicy { ping_when_active: false, missed_pings: 3 };
    let (mut client, mut socket) = pair().await;
    socket.keep_alive(policy).unwrap();
    socket.send(Frame::Text("no ping yet"));
    socket.keep_alive(policy).unwrap();
    flush(&mut socket).await;
    assert!(client.next().await.unwrap().unwrap().is_text());
    assert!(client.next().await.unwrap().unwrap().is_ping());
    client.flush().await.unwrap();
    assert_eq!(next(&mut socket).await, Ok(Incoming::Pong));

    (0..=policy.missed_pings).for_each(|_| socket.keep_alive(policy).unwrap());
    assert_eq!(socket.keep_alive(policy), Err(Ended::Silent));
}

#[tokio::test]
async fn a_ping_is_answered_with_its_payload_also_after_a_move() {
    let (mut client, mut socket) = pair().await;
    socket.move_here();
    client.send(Message::Ping("ab".into())).await.unwrap();
    next(&mut socket).await.unwrap();
    assert_eq!(last_message(client).await, Message::Pong("ab".into()));
}

#[tokio::test]
async fn a_peer_that_is_still_sending_learns_why_it_is_closed() {
    let (mut client, mut socket) = pair().await;
    let peer = async move {
        client.send(Message::binary(vec![0; 4 * CONFIG.max_message_bytes])).await.unwrap();
        last_message(client).await
    };
    let server = async move {
        assert_eq!(next(&mut socket).await, Err(Ended::TooLarge));
        socket.close(1009.into(), "Too long.", LINGER).await;
    };
    assert_eq!(tokio::join!(peer, server).0, Message::Close(close(1009, "Too long.")));
}

#[tokio::test]
async fn a_peer_that_is_behind_still_gets_its_pong() {
    let (mut client, mut socket) = pair().await;
    for _ in 0..1000 {
        socket.send(Frame::Binary(&[0; 10_000]));
        flush(&mut socket).await;
    }
    client.send(Message::Ping("ab".into())).await.unwrap();
    next(&mut socket).await.unwrap();
    let peer = async move {
        loop {
            let message = client.next().await.unwrap().unwrap();
            if !message.is_binary() {
                return message;
            }
        }
    };
    let (first, ()) = tokio::join!(peer, socket.close(1000.into(), "", LINGER));
    assert_eq!(first, Message::Pong("ab".into()));
}

#[tokio::test]
async fn a_peer_that_disconnects_without_a_close_frame_gets_none() {
    let (mut client, mut socket) = pair().await;
    client.get_mut().shutdown().await.unwrap();
    assert_eq!(next(&mut socket).await, Err(Ended::Disconnected));
    socket.close(1000.into(), "", LINGER).await;
    assert_eq!(client.get_mut().read(&mut [0; 4]).await.unwrap(), 0);
}

#[tokio::test]
async fn a_peer_that_closes_first_gets_its_own_code_and_reason_back() {
    for frame in [close(4321, "Bye."), None] {
        let (mut client, mut socket) = pair().await;
        client.close(frame.clone()).await.unwrap();
        assert!(matches!(next(&mut socket).await, Err(Ended::Closed(_))));
        let (reply, ()) = tokio::join!(last_message(client), socket.close(1000.into(), "", LINGER));
        assert_eq!(reply, Message::Close(frame));
    }
}
