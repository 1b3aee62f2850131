use futures_util::future::join_all;
use tickseal_store::{
    Intake, Judgement, NewReplay, Quota, REPLAY_OVERHEAD_BYTES, ReplayFilter, Store,
};

use crate::{Database, insert, log_of, replay, verified};

on_both!(
    replays_are_found_by_each_filter,
    racing_uploads_fill_the_quota_and_no_more,
    too_many_replays_of_one_match_become_anonymous,
    a_recount_corrects_for_what_was_deleted_by_hand,
);

const COST: u64 = 100 + REPLAY_OVERHEAD_BYTES;

async fn ids(store: &Store, filter: ReplayFilter) -> Vec<String> {
    store.replays(&filter, 10).await.unwrap().into_iter().map(|entry| entry.id).collect()
}

async fn replays_are_found_by_each_filter(database: Database) {
    let store = database.open().await;
    for (id, uploaded_at) in [("a", 1), ("b", 2), ("C", 2), ("d", 1 << 41)] {
        insert(&store, NewReplay { uploaded_at, ..replay(id, 1) }).await;
    }
    // Too long for an index, and too varied to be compressed into one.
    let long: String = (0..4000).filter_map(|n| char::from_u32(0x4e00 + n * n % 20011)).collect();
    let players = vec!["nul\0".to_owned(), long, "'; --".to_owned()];
    let judgement = Judgement { game: Some("g".into()), players: players.clone(), ..verified() };
    assert!(store.judge_replay("b", &judgement).await.unwrap());

    let all = ReplayFilter::default;
    assert_eq!(ids(&store, all()).await, ["d", "b", "C", "a"]);
    assert_eq!(
        ids(&store, ReplayFilter { after: Some((2, "b".into())), ..all() }).await,
        ["C", "a"]
    );
    assert_eq!(
        ids(&store, ReplayFilter { since: Some(2), until: Some(3), ..all() }).await,
        ["b", "C"]
    );
    assert_eq!(ids(&store, ReplayFilter { game: Some("g".into()), ..all() }).await, ["b"]);
    assert_eq!(
        ids(&store, ReplayFilter { verdict: Some("verified".into()), ..all() }).await,
        ["b"]
    );
    for player in players {
        assert_eq!(ids(&store, ReplayFilter { player: Some(player), ..all() }).await, ["b"]);
    }
    let nul = || Some("\0".to_owned());
    let after = Some((2, "\0".into()));
    let filter = ReplayFilter { game: nul(), player: nul(), verdict: nul(), after, ..all() };
    assert!(ids(&store, filter).await.is_empty());
    assert_eq!(
        store.count_verdicts().await.unwrap(),
        [("pending".into(), 3), ("verified".into(), 1)]
    );
    assert_eq!(store.replays_before(3, true, 10).await.unwrap(), ["b"]);
}

/// Uploads twelve replays at once, to two nodes.
async fn race(database: &Database, quota: Quota, make: impl Fn(usize) -> NewReplay) -> Vec<Intake> {
    let nodes = [database.open().await, database.open().await];
    let upload = async |index: usize| nodes[index % 2].insert_replay(&make(index), quota).await;
    join_all((0..12).map(upload)).await.into_iter().map(Result::unwrap).collect()
}

fn count(intakes: &[Intake], kind: Intake) -> usize {
    intakes.iter().filter(|&&intake| intake == kind).count()
}

async fn racing_uploads_fill_the_quota_and_no_more(database: Database) {
    let quota = Quota { bytes: 6 * COST, anonymous_bytes: 2 * COST, ..Quota::UNLIMITED };
    let same = race(&database, quota, |_| replay("same", 100)).await;
    assert_eq!([Intake::Stored, Intake::Known].map(|kind| count(&same, kind)), [1, 11]);
    let upload =
        |index| NewReplay { is_anonymous: true, ..replay(&format!("upload {index}"), 100) };
    let anonymous = race(&database, quota, upload).await;
    assert_eq!(
        [Intake::Stored, Intake::AnonymousFull].map(|kind| count(&anonymous, kind)),
        [2, 10]
    );
    let others = race(&database, quota, |index| replay(&index.to_string(), 100)).await;
    assert_eq!([Intake::Stored, Intake::Full].map(|kind| count(&others, kind)), [3, 9]);

    let store = database.open().await;
    assert_eq!(ids(&store, ReplayFilter::default()).await.len(), 6);
    assert_eq!(store.insert_replay(&replay("same", 100), quota).await.unwrap(), Intake::Known);
    assert!(
        store.delete_replay("same").await.unwrap() && !store.delete_replay("same").await.unwrap()
    );
    assert_eq!(log_of(&store, "same").await, None);
    assert_eq!(store.replay_bytes().await.unwrap(), 5 * COST);
    assert_eq!(store.insert_replay(&replay("next", 100), quota).await.unwrap(), Intake::Stored);
}

async fn too_many_replays_of_one_match_become_anonymous(database: Database) {
    let quota = Quota { anonymous_bytes: 2 * COST, max_per_match: 3, ..Quota::UNLIMITED };
    let intakes = race(&database, quota, |index| replay(&index.to_string(), 100)).await;
    assert_eq!([Intake::Stored, Intake::AnonymousFull].map(|kind| count(&intakes, kind)), [5, 7]);
}

async fn a_recount_corrects_for_what_was_deleted_by_hand(database: Database) {
    let store = database.open().await;
    insert(&store, replay("a", 100)).await;
    insert(&store, NewReplay { is_anonymous: true, ..replay("b", 100) }).await;
    database.execute("DELETE FROM replays WHERE id = 'b'").await;
    let (one, other) = tokio::join!(store.recount_replays(), store.recount_replays());
    one.and(other).unwrap();
    assert_eq!(store.replay_bytes().await.unwrap(), COST);
    let quota = Quota { anonymous_bytes: COST, ..Quota::UNLIMITED };
    let upload = NewReplay { is_anonymous: true, ..replay("c", 100) };
    assert_eq!(store.insert_replay(&upload, quota).await.unwrap(), Intake::Stored);
}
