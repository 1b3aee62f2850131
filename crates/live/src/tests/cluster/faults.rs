//! Matches while a node, the bus or the database fails.

use std::time::Duration;

use tickseal_sim::format::Mode::{Hosted, Mesh, Refereed};
use tickseal_sim::verify::Verdict::{Incomplete, Verified};
use tickseal_store::Token;
use tokio::time::sleep;

use super::database::Link;
use super::player::{Player, connect, final_close, frames_pass, play};
use super::{COUNTDOWN, LONG, name, with_two_nodes};
use crate::limits::{ABANDONED_AFTER, LEASE};
use crate::tests::{new_header, open, until};

const STOPPING: u16 = 1001;
const TRY_AGAIN: u16 = 1013;
const MATCH_OVER: u16 = 4004;

#[tokio::test]
async fn players_on_two_nodes_get_one_ending_by_the_clock_of_the_database() {
    with_two_nodes(async |world, a, b| {
        let hosted = a.start(Hosted, 120);
        let endings = tokio::join!(play(a, &hosted, 0), play(b, &hosted, 1));
        assert_eq!(endings, (Ok("{}".into()), Ok("{}".into())));
        assert_eq!(world.verdicts(&hosted).await, [(Verified, 120)]);
        for node in [a, b] {
            let error = node.live.clock().now().abs_diff(world.database.time());
            assert!(error < Duration::from_millis(1), "{error:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn when_a_node_is_killed_its_sealed_match_is_incomplete_and_its_mesh_match_moves() {
    with_two_nodes(async |world, a, b| {
        let (doomed, spared) = (b.start(Refereed, LONG), a.start(Refereed, LONG));
        let mesh = b.start(Mesh, LONG);
        let [mut forwarded, _direct] = connect(&doomed, [a, b]).await;
        let _others = (connect(&spared, [a, b]).await, connect(&mesh, [b, a]).await);
        // A node that starts leaves them alone.
        let late = &world.add_node().await;
        until(async || world.stored_seals(&doomed) > 60).await;
        for (header, node) in [(&doomed, b), (&spared, a), (&mesh, b)] {
            assert!(world.runs_on(header, node).await);
        }
        assert!(late.is_live(&doomed).await && world.database.tables().replays.is_empty());

        world.kill(b);
        let stored = world.stored_seals(&doomed);
        let grants_until = world.database.tables().nodes[1].grants_until;
        assert_eq!(forwarded.closed().await, TRY_AGAIN);
        assert_eq!(final_close(a, &doomed).await, MATCH_OVER);
        assert_eq!(world.verdicts(&doomed).await, [(Incomplete, stored)]);

        connect(&mesh, [a, late]).await;
        assert!(grants_until > 0);
        assert_eq!(world.database.tables().matches[&name(&mesh)].granted_until, grants_until);
        connect(&spared, [a, late]).await;
    })
    .await;
}

#[tokio::test]
async fn a_node_that_is_paused_past_its_lease_stores_no_second_ending_and_serves_again() {
    with_two_nodes(async |world, a, b| {
        // Its last tick is due during the pause.
        let (hosted, mesh) = (b.start(Hosted, 240), b.start(Mesh, LONG));
        let [mut in_mesh, _forwarded] = connect(&mesh, [b, a]).await;
        let pause = async {
            world.pause(b);
            let before = world.verdicts(&hosted).await;
            assert!(matches!(before[..], [(Incomplete, _)]));
            let moved = connect(&mesh, [a, a]).await;
            world.resume(b);
            (before, moved)
        };
        let (ending, (before, _moved)) = tokio::join!(play(b, &hosted, 1), pause);
        assert_eq!(ending, Err(MATCH_OVER));
        assert_eq!(in_mesh.closed().await, TRY_AGAIN);

        b.until_ready().await;
        connect(&mesh, [b, a]).await;
        assert!(world.runs_on(&mesh, a).await);
        let next = b.start(Hosted, 30);
        assert_eq!(world.verdicts(&next).await, [(Verified, 30)]);
        assert_eq!(world.verdicts(&hosted).await, before);
        assert!(world.database.tables().logs.is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_node_that_does_not_know_that_it_has_lost_a_match_shows_no_ending() {
    with_two_nodes(async |world, a, b| {
        let hosted = a.start(Hosted, 240);
        world.database.tables().matches.entry(name(&hosted)).and_modify(|row| {
            (row.lease, row.since) = (Some(Token(-1)), Duration::ZERO);
        });
        assert_eq!(play(a, &hosted, 0).await, Err(MATCH_OVER));
        assert_eq!(final_close(b, &hosted).await, MATCH_OVER);
        assert!(matches!(world.verdicts(&hosted).await[..], [(Incomplete, _)]));
    })
    .await;
}

#[tokio::test]
async fn a_node_whose_lease_is_revoked_starts_no_match_under_it() {
    with_two_nodes(async |world, a, b| {
        b.set_link(Link::RefusingLeases);
        world.database.tables().nodes[1].is_revoked = true;
        until(async || !b.live.has_lease()).await;

        let offered = b.start(Hosted, 30);
        assert_eq!(Player::join(b, &offered, 0).closed().await, TRY_AGAIN);
        let _player = Player::join(a, &offered, 0);
        assert_eq!(world.verdicts(&offered).await, [(Verified, 30)]);
    })
    .await;
}

#[tokio::test]
async fn a_match_outlives_a_restart_of_the_bus() {
    with_two_nodes(async |world, a, b| {
        let refereed = b.start(Refereed, LONG);
        let [mut forwarded, _direct] = connect(&refereed, [a, b]).await;

        world.bus.stop();
        assert_eq!(forwarded.closed().await, TRY_AGAIN);
        assert!(!a.cluster.is_up());
        assert_eq!(Player::join(a, &refereed, 0).closed().await, TRY_AGAIN);

        world.bus.start();
        connect(&refereed, [a, b]).await;
        assert!(a.is_live(&refereed).await);
    })
    .await;
}

#[tokio::test]
async fn matches_go_on_while_the_database_is_unreachable_for_longer_than_a_lease() {
    with_two_nodes(async |world, a, b| {
        let (long, mesh) = (b.start(Refereed, LONG), b.start(Mesh, LONG));
        let mut pairs = [connect(&long, [a, b]).await, connect(&mesh, [a, b]).await];
        let short = b.start(Hosted, 120);

        a.set_link(Link::Down);
        b.set_link(Link::Down);
        until(async || !a.live.has_lease()).await;
        assert!(b.live.is_live(long.body.match_id).await.is_err());
        sleep(LEASE + Duration::from_secs(2)).await;
        for pair in &mut pairs {
            assert!(frames_pass(pair).await);
        }

        // The node that is back first must not revoke the other's lease, which has run out.
        a.set_link(Link::Up);
        sleep(LEASE / 2).await;
        b.set_link(Link::Up);
        b.until_ready().await;
        assert_eq!(world.verdicts(&short).await, [(Verified, 120)]);
        sleep(LEASE).await;
        for pair in &mut pairs {
            assert!(frames_pass(pair).await);
        }
        assert!(a.is_live(&long).await);
        assert!(world.database.tables().nodes.iter().all(|lease| !lease.is_revoked));
    })
    .await;
}

#[tokio::test]
async fn a_match_that_starts_on_a_draining_node_is_played_on_another() {
    with_two_nodes(async |world, a, b| {
        let running = b.start(Refereed, LONG);
        let _players = connect(&running, [a, b]).await;
        b.live.drain();

        let offered = b.start(Hosted, 30);
        assert_eq!(Player::join(b, &offered, 0).closed().await, STOPPING);
        let _player = Player::join(a, &offered, 0);
        assert_eq!(world.verdicts(&offered).await, [(Verified, 30)]);
        assert!(world.runs_on(&offered, a).await);

        // Stopping cuts the other match short, and that is known without waiting for the lease.
        b.live.stop().await;
        assert_eq!(Player::join(a, &running, 0).closed().await, MATCH_OVER);
        assert!(matches!(world.verdicts(&running).await[..], [(Incomplete, _)]));
    })
    .await;
}

#[tokio::test]
async fn an_offered_match_that_no_player_joins_is_given_up() {
    with_two_nodes(async |world, a, b| {
        b.live.drain();
        let offered = b.start(Hosted, 30);
        assert_eq!(world.verdicts(&offered).await, [(Incomplete, 0)]);
        assert_eq!(final_close(a, &offered).await, MATCH_OVER);
    })
    .await;
}

#[tokio::test]
async fn a_slow_game_waits_for_its_players_for_as_long_as_its_rules_keep_their_seats() {
    with_two_nodes(async |world, a, b| {
        let mut header = open(new_header(&a.live, Hosted));
        (header.rules.tick_micros, header.rules.leave_after_ms) = (1_000_000, Some(660_000));
        let slow = a.launch(header.clone(), None, 620);
        header.match_id.0.reverse();
        let unattended = a.launch(header, None, 620);
        let player = Player::join(b, &slow, 0);
        sleep(COUNTDOWN).await;
        drop(player);
        sleep(5 * ABANDONED_AFTER).await;
        assert!(a.is_live(&slow).await && !a.is_live(&unattended).await);
        assert_eq!(play(b, &slow, 0).await, Ok("{}".into()));
        assert_eq!(world.verdicts(&slow).await, [(Verified, 620)]);
    })
    .await;
}

#[tokio::test]
async fn a_mesh_match_that_its_players_have_left_is_free_for_any_node() {
    with_two_nodes(async |world, a, b| {
        let mesh = a.start(Mesh, LONG);
        drop(connect(&mesh, [a, b]).await);
        sleep(ABANDONED_AFTER).await;
        until(async || !world.runs_on(&mesh, a).await).await;
        connect(&mesh, [b, a]).await;
        assert!(world.runs_on(&mesh, b).await);
    })
    .await;
}
