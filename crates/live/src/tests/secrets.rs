//! The server's share of a secret match's seed, on its way into the replay.

use tickseal_sim::format::{Line, Mode};

use super::{LOCALHOST, Rig, secret, until};
use crate::journal::Journal;
use crate::log_store::DatabaseLogs;
use crate::single::SingleServer;

#[tokio::test]
async fn a_secret_match_is_played_from_the_seed_that_its_replay_reveals() {
    let rig = Rig::new().await;
    let (mut header, reveal) = secret(rig.header(Mode::Hosted));
    header.rules.options = tickseal_arena::options(30);
    let prepared = rig.live.prepare(header, Some(reveal), [LOCALHOST]).unwrap();
    let report = rig.report(rig.live.launch(prepared).unwrap().body.match_id).await;
    assert_eq!(report["verdict"], "verified");
    assert_eq!(report["secret"]["commitment"], reveal.commitment().to_string());
}

#[tokio::test]
async fn a_secret_match_has_no_replay_while_it_runs_and_a_crash_reveals_its_seed() {
    let rig = Rig::new().await;
    let (header, reveal) = secret(rig.header(Mode::Hosted));
    let prepared = rig.live.prepare(header, Some(reveal), [LOCALHOST]).unwrap();
    let id = rig.live.launch(prepared).unwrap().body.match_id;
    until(async || !rig.stored_log(id).await.is_empty()).await;
    let line = Line::Reveal(reveal).to_string();
    assert_eq!(rig.stored_log(id).await.lines().nth(1), Some(&*line));
    assert!(rig.replays.of_match(id).await.unwrap().is_empty());

    let restarted =
        Journal::new(DatabaseLogs { store: rig.store.clone(), replays: rig.replays.clone() });
    SingleServer::recover(&rig.store, restarted).await.unwrap();
    let report = rig.only_report(id).await;
    assert_eq!(
        (&report["verdict"], &report["secret"]["revealed"]),
        (&"incomplete".into(), &true.into())
    );
}
