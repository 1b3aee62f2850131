//! Watchers on real sockets.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tickseal_netcode::FeedPiece;
use tickseal_sim::format::{MatchId, Mode};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;

use super::{Client, LIMITS, LOCALHOST, Rig, address, assert_closed, connection, open, until};
use crate::SocketRefusal;
use crate::close_reason::CloseReason;
use crate::limits::FEEDS;
use crate::placement::WatchRequest;
use crate::runner::Arrival;

async fn watch(rig: &Rig, id: MatchId) -> Client {
    let (client, stream) = connection().await;
    let permit = rig.live.permit_watcher(LOCALHOST).unwrap();
    tokio::spawn(rig.live.clone().watch(id, permit, async { Some(stream) }));
    client
}

/// The next message that is not a heartbeat.
async fn next(client: &mut Client) -> Message {
    loop {
        let message = client.next().await.unwrap().unwrap();
        if !message.is_empty() {
            return message;
        }
    }
}

/// All binary messages together, and the close code.
async fn rest(mut client: Client) -> (Vec<u8>, u16) {
    let mut feed = Vec::new();
    loop {
        match next(&mut client).await {
            Message::Binary(message) => feed.extend_from_slice(&message),
            Message::Close(frame) => return (feed, frame.unwrap().code.into()),
            other => panic!("{other:?}"),
        }
    }
}

#[tokio::test]
async fn early_and_late_watchers_get_one_feed_and_one_who_sends_a_command_is_sent_away() {
    let rig = Rig::new().await;
    let mut header = open(rig.header(Mode::Hosted));
    header.rules.options = tickseal_arena::options(30);
    let header = rig.launch(header, [LOCALHOST]).unwrap();
    let id = header.body.match_id;
    let read = async |mut client| {
        let first: Value = next(&mut client).await.into_text().unwrap().parse().unwrap();
        assert_eq!(first, json!({ "header": header }));
        rest(client).await
    };
    let (feed, code) = read(watch(&rig, id).await).await;
    assert_eq!(code, CloseReason::FeedComplete.frame().0);
    assert_eq!(read(watch(&rig, id).await).await, (feed.clone(), code));
    let update = tickseal_netcode::FeedLines::new(header).unwrap().push(&feed).unwrap();
    assert_eq!((update.lines.lines().count(), update.is_over), (30, true));
    assert_eq!(rig.live.counts().watched, 1);

    let id = rig.launch(open(rig.header(Mode::Refereed)), [LOCALHOST]).unwrap().body.match_id;
    for command in [Message::binary(vec![255, 1]), Message::text("x".repeat(200))] {
        let mut meddler = watch(&rig, id).await;
        meddler.send(command).await.unwrap();
        assert_closed(meddler, CloseReason::MessageFromWatcher).await;
    }
    let mut last = watch(&rig, id).await;
    assert!(next(&mut last).await.is_text());
    tokio::join!(rig.live.stop(), assert_closed(last, CloseReason::Stopping));
}

#[tokio::test]
async fn a_match_whose_header_does_not_allow_it_cannot_be_watched() {
    let rig = Rig::new().await;
    let client = watch(&rig, rig.start(Mode::Refereed)).await;
    assert_eq!(rest(client).await, (Vec::new(), CloseReason::NotWatchable.frame().0));
}

#[tokio::test]
async fn a_watcher_who_does_not_read_holds_up_no_other_and_loses_nothing() {
    let (rig, (inbox, mut arrivals)) = (Rig::new().await, mpsc::channel(1));
    let id = rig.header(Mode::Refereed).match_id;
    rig.live.running.lock().as_mut().unwrap().insert(id, inbox);
    let (mut slow, mut quick) = (watch(&rig, id).await, watch(&rig, id).await);
    let Some(Arrival::Tap(tap)) = arrivals.recv().await else { panic!("it is not a tap") };
    let send = |bytes: &[u8]| tap.send(Ok(FeedPiece { bytes: bytes.into(), ..Default::default() }));
    send(b"{}");
    assert!(next(&mut slow).await.is_text() && next(&mut quick).await.is_text());

    // Far more than the buffers of both kernels take.
    let pieces: Vec<_> = (0..40).map(|number| vec![number; 30_000]).collect();
    for piece in &pieces {
        send(piece);
        assert!(next(&mut quick).await.into_data() == *piece);
    }
    tap.send(Err(CloseReason::FeedComplete));
    assert!(rest(slow).await == (pieces.concat(), CloseReason::FeedComplete.frame().0));
}

#[tokio::test]
async fn watchers_have_limits_of_their_own_and_take_nothing_from_players() {
    let rig = Rig::with(u64::MAX, Some(LIMITS)).await;
    let permit = |last| rig.live.permit_watcher(address(last));
    let held = [permit(1).unwrap(), permit(1).unwrap()];
    assert_eq!(permit(1).err(), Some(SocketRefusal::AddressFull));
    let _third = permit(2).unwrap();
    assert_eq!(permit(3).err(), Some(SocketRefusal::Full));
    let counts = rig.live.counts();
    assert_eq!((counts.watchers, counts.connections), (3, 0));
    assert!(rig.live.permit_socket(address(1)).is_ok());
    drop(held);
    assert!(permit(1).is_ok());

    let feed = |id, last| rig.live.feed(WatchRequest { id, address: address(last) }).err();
    let ids: Vec<_> = (0..=FEEDS.per_address).map(|_| rig.header(Mode::Mesh).match_id).collect();
    assert!(ids[1..].iter().all(|&id| feed(id, 1).is_none()));
    assert_eq!(feed(ids[0], 1), Some(CloseReason::Busy));
    assert_eq!((feed(ids[1], 1), feed(ids[0], 2)), (None, None));
    tokio::time::pause();
    until(async || rig.live.counts().watched == 0).await;
}
