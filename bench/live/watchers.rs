//! The watchers of one match. All read the whole feed, and the first also plays it.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use tickseal_arena::Arena;
use tickseal_netcode::close_code::FEED_COMPLETE;
use tickseal_netcode::{MatchTime, Settings, Via, watch};
use tickseal_sim::format::{Header, Signed};
use tickseal_sim::v2;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

use crate::Window;
use crate::rooms::open;

/// What all watchers get while the server is measured.
#[derive(Default)]
pub(crate) struct Received {
    pub(crate) messages: u64,
    pub(crate) bytes: u64,
}

/// Runs them on a thread of their own, so that they hold up no player's frame.
pub(crate) fn start(
    server: SocketAddr,
    header: Signed<Header>,
    count: usize,
    window: Window,
) -> oneshot::Receiver<Result<Received>> {
    let (sender, received) = oneshot::channel();
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        _ = sender.send(runtime.block_on(watch_all(server, header, count, window)));
        anyhow::Ok(())
    });
    received
}

async fn watch_all(
    server: SocketAddr,
    header: Signed<Header>,
    count: usize,
    window: Window,
) -> Result<Received> {
    let path = format!("/v1/matches/{}/watch", header.body.match_id);
    let mut watchers = Vec::new();
    for _ in 0..count {
        let (mut socket, window) = (open(server, &path).await?, window.clone());
        watchers.push(tokio::spawn(async move {
            let (mut messages, mut received) = (Vec::new(), Received::default());
            loop {
                match socket.next().await.context("the server hung up")?? {
                    Message::Binary(message) => {
                        if window.contains(&Instant::now()) {
                            received.messages += 1;
                            received.bytes += message.len() as u64;
                        }
                        messages.extend_from_slice(&message);
                    }
                    Message::Close(Some(close)) if u16::from(close.code) == FEED_COMPLETE => {
                        return Ok((messages, received));
                    }
                    Message::Close(close) => bail!("a watcher was sent away: {close:?}"),
                    _ => {}
                }
            }
        }));
    }
    ensure!(Instant::now() < window.start, "the watchers connected too slowly");
    let watchers = try_join_all(watchers).await?.into_iter().collect::<Result<Vec<_>>>()?;
    let mut total = Received::default();
    for (feed, received) in &watchers {
        ensure!(*feed == watchers[0].0, "two watchers got different feeds");
        total.messages += received.messages;
        total.bytes += received.bytes;
    }
    if let Some((feed, _)) = watchers.first() {
        play(header, feed)?;
    }
    Ok(total)
}

/// Checks that a feed leads to the game's result.
fn play(header: Signed<Header>, feed: &[u8]) -> Result<()> {
    let mut watcher = watch(header, Some(v2::Native::<Arena>::boxed()), Settings::default())?;
    let mut now = MatchTime::default() + Duration::from_secs(24 * 3600);
    watcher.receive(Via::Socket, feed, now)?;
    while watcher.outcome().is_none() {
        now = now + Duration::from_millis(100);
        watcher.update(now, None);
    }
    ensure!(watcher.result().is_some(), "a watcher ended with {:?}", watcher.outcome());
    Ok(())
}
