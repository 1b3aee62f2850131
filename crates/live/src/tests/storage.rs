//! From a growing log to a replay.

use tickseal_sim::format::{Mode, sha256};

use super::{LOCALHOST, Rig, until};
use crate::Busy;
use crate::journal::Journal;
use crate::limits::MAX_UNSTORED_BYTES;
use crate::log_store::DatabaseLogs;
use crate::single::SingleServer;

#[tokio::test]
async fn a_match_that_nobody_joins_is_closed_and_its_replay_replaces_the_parts() {
    let rig = Rig::new().await;
    let mut header = rig.header(Mode::Hosted);
    header.rules.options = tickseal_arena::options(90);
    let id = rig.launch(header, [LOCALHOST]).unwrap().body.match_id;
    assert!(rig.live.is_live(id).await.unwrap());

    let report = rig.report(id).await;
    assert_eq!(report["verdict"], "verified");
    assert_eq!((&report["attestation"], &report["ticks"]), (&"witnessed".into(), &90.into()));
    assert_eq!(report["id"], rig.replays.of_match(id).await.unwrap()[0].id);
    assert!(rig.store.live_matches().await.unwrap().is_empty());
}

#[tokio::test]
async fn what_was_stored_before_a_crash_becomes_a_replay_in_order() {
    let rig = Rig::new().await;
    let id = rig.header(Mode::Refereed).match_id;
    let mut recorder = rig.live.parts.journal.open(id, None);
    for (line, stored) in [("a\n", "a\n"), ("b\n", "a\nb\n"), ("c\n", "a\nb\nc\n")] {
        recorder.append(line, 0);
        until(async || rig.stored_log(id).await == stored).await;
    }

    let restarted =
        Journal::new(DatabaseLogs { store: rig.store.clone(), replays: rig.replays.clone() });
    SingleServer::recover(&rig.store, restarted.clone()).await.unwrap();
    assert!(!restarted.contains(id));
    let replay = rig.store.open_replay_log(&sha256(b"a\nb\nc\n").to_string()).await.unwrap();
    let read = || std::io::read_to_string(tickseal_games::unpack(replay.unwrap())?);
    let text = tokio::task::spawn_blocking(read).await.unwrap();
    assert_eq!(text.unwrap(), "a\nb\nc\n");
    assert_eq!(rig.stored_log(id).await, "");
}

#[tokio::test]
async fn a_full_quota_keeps_the_matches_that_started_and_starts_no_more() {
    let rig = Rig::with(1, None).await;
    let start = |ticks| {
        let mut header = rig.header(Mode::Hosted);
        header.rules.options = tickseal_arena::options(ticks);
        rig.launch(header, [LOCALHOST]).map(|header| header.body.match_id)
    };
    let (long, short) = (start(100_000).unwrap(), start(5).unwrap());
    assert_eq!(rig.report(short).await["verdict"], "verified");
    assert_eq!(start(5), Err(Busy::NoStorage));
    rig.live.stop().await;
    assert_eq!(rig.report(long).await["verdict"], "incomplete");
}

#[tokio::test]
async fn no_match_starts_while_the_database_fails() {
    let rig = Rig::new().await;
    let id = rig.start(Mode::Refereed);
    rig.store.close().await;
    until(async || !rig.live.parts.journal.has_room()).await;
    assert_eq!(rig.launch(rig.header(Mode::Refereed), []).err(), Some(Busy::NoStorage));
    assert!(rig.live.is_live(id).await.unwrap());
}

#[tokio::test]
async fn lines_that_the_database_is_too_far_behind_for_are_left_out_until_it_has_caught_up() {
    let rig = Rig::new().await;
    let [first, second] = [(); 2].map(|()| rig.header(Mode::Refereed).match_id);
    let mut recorders = [first, second].map(|id| rig.live.parts.journal.open(id, None));
    let mut commits = recorders[1].commits();
    // Nothing is written in between, since this task does not yield.
    let long = "x".repeat(MAX_UNSTORED_BYTES - 4);
    recorders[0].append(&long, 0);
    (0..).zip(["a\n", "bbb\n", "c\n"]).for_each(|(tick, line)| recorders[1].append(line, tick));
    assert_eq!(recorders[1].gap(), None);
    until(async || rig.stored_log(first).await.len() == long.len()).await;
    recorders[1].append("d\n", 3);
    recorders[0].append("e\n", 1);
    until(async || rig.stored_log(first).await.ends_with("e\n")).await;
    assert_eq!(rig.stored_log(second).await, "a\n");
    assert_eq!((commits.recv().await, recorders[1].gap()), (Some(0), Some(0)));

    recorders[1].fill_gap("bbb\nc\nd\n", 3, true);
    recorders[1].append("f\n", 4);
    assert_eq!(commits.recv().await, Some(4));
    assert_eq!(rig.stored_log(second).await, "a\nbbb\nc\nd\nf\n");
}

#[tokio::test]
async fn a_match_longer_than_memory_holds_is_verified_from_its_archive() {
    let rig = Rig::new().await;
    let mut header = rig.header(Mode::Hosted);
    header.rules.options = tickseal_arena::options(1500);
    header.start_ms -= 30_000;
    let id = rig.launch(header, [LOCALHOST]).unwrap().body.match_id;
    let report = rig.report(id).await;
    assert_eq!((&report["verdict"], &report["signedTicks"]), (&"verified".into(), &1500.into()));
}
