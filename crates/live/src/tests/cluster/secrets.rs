//! The server's share of a secret match's seed, between nodes.

use std::io::{Cursor, read_to_string};

use tickseal_sim::format::Line;
use tickseal_sim::verify::Verdict::{Incomplete, Verified};

use super::player::Player;
use super::{LONG, with_two_nodes};

#[tokio::test]
async fn a_secret_match_that_a_draining_node_offers_gets_its_seed_on_another() {
    with_two_nodes(async |world, a, b| {
        b.live.drain();
        let (offered, _) = b.start_secret(30);
        let _player = Player::join(a, &offered, 0);
        assert_eq!(world.verdicts(&offered).await, [(Verified, 30)]);
        assert!(world.runs_on(&offered, a).await);
    })
    .await;
}

#[tokio::test]
async fn a_node_that_dies_before_its_first_write_has_revealed_its_share() {
    with_two_nodes(async |world, _, b| {
        let (doomed, reveal) = b.start_secret(LONG);
        world.kill(b);
        assert_eq!(world.verdicts(&doomed).await, [(Incomplete, 0)]);
        let gzip = Cursor::new(world.database.tables().replays[0].1.gzip.clone());
        let replay = read_to_string(tickseal_games::unpack(gzip).unwrap()).unwrap();
        assert_eq!(replay.lines().nth(1), Some(&*Line::Reveal(reveal).to_string()));
    })
    .await;
}
