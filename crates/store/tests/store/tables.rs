//! The small tables, and the schema.

use std::time::Duration;

use futures_util::future::join_all;
use tickseal_store::{GameEntry, LodgedRow, LogPart, StoreError};

use crate::{Database, bundle, log_of, module, replay};

on_both!(
    a_game_is_added_once,
    of_racing_bundles_one_gets_the_id,
    of_two_keys_with_one_number_the_first_stays,
    traffic_adds_up_past_32_bits,
    a_live_log_grows_and_gives_way_to_its_replay,
    lodged_checkpoints_outlast_a_server_that_lacks_them_and_are_pruned,
    a_newer_database_is_refused,
);

async fn lodged_checkpoints_outlast_a_server_that_lacks_them_and_are_pruned(database: Database) {
    let store = database.open().await;
    let row = |match_id: &str, status: &str, checkpoint: Option<&str>| LodgedRow {
        match_id: match_id.into(),
        occupant: 1,
        seat: 1,
        status: status.into(),
        heard_tick: checkpoint.map(|_| 60),
        player: "{}".into(),
        latest: checkpoint.map(Into::into),
        agreed: checkpoint.map(Into::into),
    };
    let rows =
        async |id| Vec::from_iter(store.lodged(id).await.unwrap().into_iter().map(|it| it.0));
    store
        .save_lodged(&[row("a", "ended", Some("1")), row("b", "playing", Some("2"))])
        .await
        .unwrap();
    store.save_lodged(&[row("a", "silent", None), row("b", "silent", None)]).await.unwrap();
    assert_eq!(rows("a").await, [row("a", "ended", Some("1"))]);
    assert_eq!(rows("b").await, [row("b", "silent", Some("2"))]);

    database.execute("UPDATE lodged_checkpoints SET written_at = 5 WHERE match_id = 'a'").await;
    let (for_ever, a_day) = (Duration::MAX, Duration::from_hours(24));
    store.prune_lodged(for_ever, 1000).await.unwrap();
    assert_eq!(rows("a").await.len(), 1);
    store.prune_lodged(for_ever, 300).await.unwrap();
    assert_eq!((rows("a").await.len(), rows("b").await.len()), (0, 1));
    database.execute("UPDATE lodged_checkpoints SET written_at = 5").await;
    store.prune_lodged(a_day, 1000).await.unwrap();
    assert_eq!(rows("b").await, []);
}

async fn a_game_is_added_once(database: Database) {
    let store = database.open().await;
    let entry = module("ab");
    assert!(store.add_game(&entry, b"\0asm").await.unwrap());
    assert!(!store.add_game(&GameEntry { name: "x".into(), ..entry.clone() }, b"").await.unwrap());
    assert_eq!(store.games().await.unwrap(), [module("ab")]);
    assert_eq!(store.game_file("ab").await.unwrap(), b"\0asm");
    assert_eq!(store.game("ab").await.unwrap(), Some(entry));
    assert_eq!(store.game("AB").await.unwrap(), None);
}

async fn of_racing_bundles_one_gets_the_id(database: Database) {
    let nodes = [database.open().await, database.open().await];
    let entry = |index: usize| bundle("script:a@1", &index.to_string());
    let add = async |index: usize| {
        nodes[index % 2].add_game(&entry(index), &[index as u8; 4]).await.unwrap().then_some(index)
    };
    let winners: Vec<_> = join_all((0..6).map(add)).await.into_iter().flatten().collect();
    let [winner] = winners[..] else { panic!("{winners:?} were added") };
    assert_eq!(nodes[0].games().await.unwrap(), [entry(winner)]);
    for key in ["script:a@1", &winner.to_string()] {
        assert_eq!(nodes[1].game(key).await.unwrap(), Some(entry(winner)));
    }
    assert_eq!(nodes[1].game_file(&winner.to_string()).await.unwrap(), [winner as u8; 4]);
}

async fn of_two_keys_with_one_number_the_first_stays(database: Database) {
    let store = database.open().await;
    for (number, seed) in [(1, "first"), (1, "late"), (2, "next")] {
        store.add_signing_key(number, seed, 1 << 41).await.unwrap();
    }
    store.revoke_signing_key(1, 5).await.unwrap();
    store.revoke_signing_key(1, 6).await.unwrap();
    let keys = store.signing_keys().await.unwrap();
    let keys: Vec<_> = keys.iter().map(|key| (key.seed.as_str(), key.revoked_at)).collect();
    assert_eq!(keys, [("next", None), ("first", Some(5))]);
}

async fn traffic_adds_up_past_32_bits(database: Database) {
    let (one, other) = (database.open().await, database.open().await);
    assert_eq!(one.relay_traffic("2030-01").await.unwrap(), 0);
    let add = async |store: &tickseal_store::Store, day| {
        store.add_relay_traffic("2030-01", day, 1 << 40).await.unwrap()
    };
    let totals = tokio::join!(add(&one, 31), add(&other, 1), add(&other, 31));
    assert_eq!(totals.0 + totals.1 + totals.2, 6 << 40);
    one.add_relay_traffic("2030-02", 1, 7).await.unwrap();
    assert_eq!(one.relay_traffic("2030-01").await.unwrap(), 3 << 40);
    let days = one.relay_traffic_by_day("2030-01").await.unwrap();
    assert_eq!(days, [("2030-01-01".into(), 1 << 40), ("2030-01-31".into(), 2 << 40)]);
}

async fn a_live_log_grows_and_gives_way_to_its_replay(database: Database) {
    let store = database.open().await;
    let part = |number, lines: &str| LogPart {
        match_id: "m".into(),
        lease: None,
        number,
        lines: lines.into(),
    };
    store.append_live_logs(&[part(10, "c"), part(2, "x")]).await.unwrap();
    store.append_live_logs(&[part(0, "a"), part(2, "b")]).await.unwrap();
    assert_eq!(store.live_matches().await.unwrap(), ["m"]);
    assert_eq!(store.live_log("m").await.unwrap(), b"abc");
    assert!(store.replace_live_log(&replay("r", 3), None).await.unwrap());
    assert_eq!(store.live_log("m").await.unwrap(), b"");
    assert_eq!(log_of(&store, "r").await.unwrap(), [0, 1, 2]);
}

async fn a_newer_database_is_refused(database: Database) {
    database.open().await.close().await;
    let later =
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 9999, 'later', success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    database.execute(later).await;
    assert!(matches!(database.try_open().await, Err(StoreError::Newer { found: 9999, .. })));
}
