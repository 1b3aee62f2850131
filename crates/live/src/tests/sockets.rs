//! One socket against peers that are slow, silent or hasty.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use tickseal_netcode::MAX_FRAME_BYTES;
use tokio_tungstenite::tungstenite::Message;

use super::{Client, LOCALHOST, connection};
use crate::close_reason::CloseReason;
use crate::limits::{MISSED_PINGS, READ_BYTES_PER_SECOND, SEND_BUFFER_BYTES};
use crate::quota::Quota;
use crate::socket::Socket;

async fn pair() -> (Client, Socket) {
    let (client, stream) = connection().await;
    let place = Quota::new(None).take([LOCALHOST]).unwrap();
    (client, Socket::new(stream, Vec::new(), place).await.unwrap())
}

async fn flush(socket: &mut Socket) {
    poll_fn(|cx| {
        socket.flush(cx);
        Poll::Ready(())
    })
    .await;
    tokio::task::yield_now().await;
}

async fn receive(socket: &mut Socket, mut bytes: usize) {
    poll_fn(|cx| {
        socket.receive(cx, |frame| bytes -= frame.len()).unwrap();
        if bytes == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[tokio::test]
async fn stale_frames_do_not_pile_up_for_a_slow_reader() {
    const FRAME_BYTES: usize = 1000;
    let (mut client, mut socket) = pair().await;
    for _ in 0..10_000 {
        socket.send(vec![0; FRAME_BYTES]);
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
        socket.send(vec![1; FRAME_BYTES]);
        flush(&mut socket).await;
    }
    let stale = reader.await.unwrap();
    assert!((1..3 * SEND_BUFFER_BYTES).contains(&stale), "{stale} of 10 MB were kept");
}

#[tokio::test]
async fn a_flood_is_read_no_faster_than_the_pace() {
    let started = Instant::now();
    let (mut client, mut socket) = pair().await;
    let frames = READ_BYTES_PER_SECOND * 3 / 2 / MAX_FRAME_BYTES;
    let flood = async {
        for _ in 0..frames {
            client.send(Message::binary(vec![0; MAX_FRAME_BYTES])).await.unwrap();
        }
    };
    tokio::join!(flood, receive(&mut socket, frames * MAX_FRAME_BYTES));
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_silent_peer_is_pinged_and_then_given_up() {
    let (mut client, mut socket) = pair().await;
    socket.check_pulse().unwrap();
    socket.check_pulse().unwrap();
    flush(&mut socket).await;
    assert!(client.next().await.unwrap().unwrap().is_ping());
    client.send(Message::binary(vec![0])).await.unwrap();
    receive(&mut socket, 1).await;

    (0..=MISSED_PINGS).for_each(|_| socket.check_pulse().unwrap());
    assert_eq!(socket.check_pulse(), Err(CloseReason::PingTimeout));
}
