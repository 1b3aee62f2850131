//! Watchers on another node than their match.

use std::time::Duration;

use tickseal_netcode::{FeedLines, MatchTime, Outcome, Settings, Via};
use tickseal_sim::format::Mode::{Hosted, Mesh, Refereed};
use tickseal_sim::{Hex, Tick};
use tokio::time::{Instant, sleep};

use super::player::{connect, play};
use super::{COUNTDOWN, LONG, Match, Node, with_two_nodes};
use crate::close_reason::CloseReason;
use crate::limits::FEED_DESERTED_AFTER;
use crate::placement::WatchRequest;
use crate::tests::{LOCALHOST, until};

/// Reads a feed as a socket's task does, until it has `enough` ticks or is closed.
async fn watch(node: &Node, header: &Match, enough: Tick) -> (Tick, Option<CloseReason>) {
    let request = WatchRequest { id: header.body.match_id, address: LOCALHOST };
    let (mut feed, mut lines) = (node.live.feed(request).unwrap(), FeedLines::new(header.clone()));
    let (mut position, mut ticks) = (0, 0);
    while ticks < enough {
        let message = match feed.read(position).await {
            Ok(message) => message,
            Err(reason) => return (ticks, Some(reason)),
        };
        if position > 0 {
            let update = lines.as_mut().unwrap().push(&message.bytes).unwrap();
            ticks = update.after + update.lines.lines().count() as Tick;
        }
        position = message.end;
    }
    (ticks, None)
}

#[tokio::test]
async fn watchers_on_every_node_follow_a_match_of_any_mode_to_its_end() {
    with_two_nodes(async |_, a, b| {
        for mode in [Mesh, Refereed, Hosted] {
            let header = a.start_watchable(mode, 300, 0);
            // In `mesh` the first watchers come before the match runs anywhere.
            let players = async {
                sleep(Duration::from_secs(1)).await;
                tokio::join!(play(a, &header, 0), play(b, &header, 1))
            };
            let late = async {
                sleep(COUNTDOWN + Duration::from_secs(3)).await;
                assert_eq!([a, b].map(|node| node.live.counts().watched), [1, 1]);
                watch(b, &header, LONG).await
            };
            let (endings, near, far, late) =
                tokio::join!(players, watch(a, &header, LONG), watch(b, &header, LONG), late);
            assert_eq!(endings, (Ok("{}".into()), Ok("{}".into())));
            assert_eq!([near, far, late], [(300, Some(CloseReason::FeedComplete)); 3], "{mode:?}");
            until(async || a.live.counts().watched + b.live.counts().watched == 0).await;
        }
    })
    .await;
}

#[tokio::test]
async fn watchers_of_a_secret_match_get_views_on_every_node_and_a_late_one_starts_at_a_recent_view()
{
    /// The first tick that it shows, and the result.
    async fn watch_views(node: &Node, header: &Match) -> (Tick, Option<String>) {
        let request = WatchRequest { id: header.body.match_id, address: LOCALHOST };
        let mut feed = node.live.feed(request).unwrap();
        let mut watcher =
            tickseal_netcode::watch(header.clone(), None, Settings::default()).unwrap();
        let start = Duration::from_millis(header.body.start_ms);
        let now = || MatchTime::default() + node.live.clock().now() - start;
        let (mut position, mut first) = (feed.read(0).await.unwrap().end, None);
        while let Ok(message) = feed.read(position).await {
            assert!(message.is_entry_point || first.is_some());
            watcher.receive(Via::Socket, &message.bytes, now()).unwrap();
            position = message.end;
            // Long ago it was at the first snapshot that it has.
            first.get_or_insert(watcher.confirmed_view().tick);
            watcher.update(now(), None);
        }
        watcher.update(now() + Duration::from_secs(5), None);
        assert_eq!(watcher.outcome(), Some(&Outcome::Closed));
        (first.unwrap(), watcher.result().map(|result| result.0.into()))
    }

    with_two_nodes(async |_, a, b| {
        let (header, _) = a.start_secret(3000);
        let late = async |node| {
            sleep(COUNTDOWN + Duration::from_secs(45)).await;
            watch_views(node, &header).await
        };
        let (_, near, far, late_near, late_far) = tokio::join!(
            play(a, &header, 0),
            watch_views(a, &header),
            watch_views(b, &header),
            late(a),
            late(b)
        );
        assert_eq!([near, far], [(0, Some("{}".into())), (0, Some("{}".into()))]);
        assert!(
            late_near.0 > 1500 && late_near.1.is_some() && late_near == late_far,
            "{late_near:?}"
        );
    })
    .await;
}

#[tokio::test]
async fn no_node_has_a_tick_before_the_delay_is_over() {
    with_two_nodes(async |_, a, b| {
        let (header, began) = (a.start_watchable(Hosted, LONG, 5000), Instant::now());
        let (ticks, closed) = watch(b, &header, 60).await;
        assert!(closed.is_none() && ticks < 70);
        assert!((6000..6200).contains(&(began.elapsed() - COUNTDOWN).as_millis()));
    })
    .await;
}

#[tokio::test]
async fn a_feed_starts_again_after_a_restart_of_the_bus_and_ends_with_its_node() {
    with_two_nodes(async |world, a, b| {
        let header = b.start_watchable(Refereed, LONG, 0);
        let outage = async {
            sleep(2 * COUNTDOWN).await;
            world.bus.stop();
        };
        let ((before, closed), ()) = tokio::join!(watch(a, &header, LONG), outage);
        assert!(before > 0 && closed == Some(CloseReason::NodeUnreachable));
        world.bus.start();
        a.until_ready().await;
        b.until_ready().await;
        assert_eq!(watch(a, &header, before + 600).await.1, None);

        world.kill(b);
        assert_eq!(watch(a, &header, LONG).await.1, Some(CloseReason::NodeUnreachable));
        world.verdicts(&header).await;
        assert_eq!(watch(a, &header, LONG).await, (0, Some(CloseReason::MatchOver)));
    })
    .await;
}

#[tokio::test]
async fn a_watcher_on_another_node_is_told_why_there_is_no_feed() {
    with_two_nodes(async |_, a, b| {
        let mut header = a.start(Refereed, LONG);
        assert_eq!(watch(b, &header, 1).await, (0, Some(CloseReason::NotWatchable)));
        header.body.match_id = Hex([1; 16]);
        assert_eq!(watch(b, &header, 1).await, (0, Some(CloseReason::MatchOver)));

        let mesh = a.start_watchable(Mesh, LONG, 0);
        drop(connect(&mesh, [a, b]).await);
        let deserted = Instant::now();
        assert_eq!(watch(b, &mesh, 1).await, (0, Some(CloseReason::MatchOver)));
        assert!(deserted.elapsed().abs_diff(FEED_DESERTED_AFTER) < Duration::from_secs(1));
    })
    .await;
}
