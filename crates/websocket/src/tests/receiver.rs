//! Silence and the lingering close, on a connection in memory.

use std::future::{pending, poll_fn};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{Instant, sleep};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::Data;

use super::{data, masked};
use crate::{Ended, Incoming, Input, PingPolicy, Receiver, SMALL_MESSAGE_BYTES};

const POLICY: PingPolicy = PingPolicy { ping_when_active: true, missed_pings: 2 };
const LINGER: Duration = Duration::from_secs(2);

impl Input for DuplexStream {
    fn poll_readable(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

struct Pair {
    client: DuplexStream,
    receiver: Receiver<DuplexStream>,
}

impl Pair {
    fn new() -> Self {
        let (client, server) = duplex(1024);
        Self { client, receiver: Receiver::new(server, &[], 1 << 20) }
    }

    async fn deliver(&mut self, bytes: &[u8]) -> Option<Incoming> {
        self.client.write_all(bytes).await.unwrap();
        poll_fn(|cx| self.receiver.poll_read(cx)).await.unwrap();
        self.receiver.pop().unwrap()
    }
}

#[tokio::test]
async fn a_peer_stays_for_as_long_as_it_answers_pings() {
    let mut pair = Pair::new();
    for _ in 0..10 {
        assert_eq!(pair.receiver.ping_is_due(POLICY), Ok(true));
        assert_eq!(pair.deliver(&masked(Frame::pong(""))).await, Some(Incoming::Pong));
    }
    let intervals = [(); 3].map(|()| pair.receiver.ping_is_due(POLICY));
    assert_eq!(intervals, [Ok(true), Ok(true), Err(Ended::Silent)]);
}

#[tokio::test]
async fn the_bytes_of_an_unfinished_large_message_do_not_count_as_answers() {
    let mut pair = Pair::new();
    pair.deliver(&data(Data::Binary, SMALL_MESSAGE_BYTES + 1, true)[..8]).await;
    for _ in 0..POLICY.missed_pings {
        assert_eq!(pair.receiver.ping_is_due(POLICY), Ok(true));
        assert_eq!(pair.deliver(&[0]).await, None);
    }
    assert_eq!(pair.receiver.ping_is_due(POLICY), Err(Ended::Unfinished));
}

#[tokio::test]
async fn a_connection_that_ends_within_a_frame_gives_no_message() {
    let mut pair = Pair::new();
    assert_eq!(pair.deliver(&data(Data::Binary, 10, true)[..9]).await, None);
    drop(pair.client);
    assert_eq!(poll_fn(|cx| pair.receiver.poll_read(cx)).await, Err(Ended::Disconnected));
}

#[tokio::test(start_paused = true)]
async fn lingering_discards_input_until_the_peer_closes() {
    let (Pair { mut client, mut receiver }, start) = (Pair::new(), Instant::now());
    let peer = async move {
        client.write_all(&[0; 100_000]).await.unwrap();
        sleep(LINGER / 2).await;
    };
    tokio::join!(peer, receiver.linger(LINGER, async |_| {}));
    assert_eq!(start.elapsed(), LINGER / 2);
}

#[tokio::test(start_paused = true)]
async fn lingering_ends_in_time_if_the_peer_never_closes_or_never_reads() {
    let (mut pair, start) = (Pair::new(), Instant::now());
    pair.receiver.linger(LINGER, async |_| {}).await;
    assert_eq!(start.elapsed(), LINGER);
    pair.receiver.linger(LINGER, async |_| pending().await).await;
    assert_eq!(start.elapsed(), 2 * LINGER);
}
