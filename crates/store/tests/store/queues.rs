use std::time::Duration;

use futures_util::future::join_all;
use tickseal_store::Queue::{self, Anonymous, Players, Stale};
use tickseal_store::{Judgement, NewReplay, Store};

use crate::{Database, bundle, insert, module, replay, verified};

on_both!(
    each_queue_gives_its_smallest_replay,
    of_racing_verdicts_one_settles_the_match,
    another_result_marks_the_match_and_is_delivered_once,
    a_result_that_only_the_settling_report_has_can_be_contradicted_too,
    a_postponed_replay_holds_up_no_other,
    a_queue_passes_over_the_games_that_are_busy,
    a_replay_waits_again_once_its_module_is_added,
    a_match_keeps_its_result_when_its_replay_is_verified_with_the_bundle,
    a_match_gets_no_other_result_from_its_replay_being_deleted_and_uploaded_again,
    a_verdict_that_settles_is_delivered_though_the_one_before_it_was_on_its_way,
    the_webhook_hears_of_a_verdict_until_it_accepts,
    a_wait_that_was_set_under_a_wrong_clock_does_not_hold_up_a_job,
);

const HOUR: Duration = Duration::from_secs(3600);

async fn take(store: &Store, queue: Queue) -> Option<String> {
    store.take_waiting_replay(queue, &[], HOUR).await.unwrap().map(|replay| replay.id)
}

async fn a_wait_that_was_set_under_a_wrong_clock_does_not_hold_up_a_job(database: Database) {
    let (store, year) = (database.open().await, 365 * 24 * HOUR);
    insert(&store, NewReplay { has_webhook: true, ..replay("a", 1) }).await;
    store.extend_replay_lease("a", year).await.unwrap();
    assert_eq!(take(&store, Players).await.unwrap(), "a");
    store.judge_replay("a", &Judgement { is_reportable: true, ..verified() }).await.unwrap();
    store.postpone_delivery("a", year).await.unwrap();
    assert_eq!(store.take_due_deliveries(1, year).await.unwrap(), [("a".into(), 1)]);
    assert_eq!(store.take_due_deliveries(1, HOUR).await.unwrap().len(), 1);
}

async fn each_queue_gives_its_smallest_replay(database: Database) {
    let store = database.open().await;
    insert(&store, replay("long", 9)).await;
    insert(&store, replay("short", 5)).await;
    insert(&store, NewReplay { is_anonymous: true, ..replay("anonymous", 1) }).await;
    for (queue, id) in [(Players, "short"), (Players, "long"), (Anonymous, "anonymous")] {
        assert_eq!(take(&store, queue).await.unwrap(), id);
        assert!(store.judge_replay(id, &verified()).await.unwrap());
    }
    assert_eq!((take(&store, Players).await, take(&store, Anonymous).await), (None, None));
}

async fn of_racing_verdicts_one_settles_the_match(database: Database) {
    let nodes = [database.open().await, database.open().await];
    let judgement =
        Judgement { may_settle: true, is_reportable: true, has_webhook: true, ..verified() };
    for round in 0..5 {
        let id = |index: usize| format!("{round} {}", index / 2);
        for index in [0, 2, 4, 6] {
            insert(&nodes[0], NewReplay { match_id: round.to_string(), ..replay(&id(index), 1) })
                .await;
        }
        // Both nodes judge each of them, as after a lease has run out.
        let judge =
            async |index: usize| nodes[index % 2].judge_replay(&id(index), &judgement).await;
        let recorded = join_all((0..8).map(judge)).await.into_iter().map(Result::unwrap);
        assert_eq!(recorded.filter(|&was_first| was_first).count(), 4);
        let entries = nodes[0].own_replays_of(&round.to_string(), 10).await.unwrap();
        let settles: Vec<_> = entries.iter().map(|entry| entry.settles).collect();
        assert_eq!(settles, [true, false, false, false]);
    }
    assert_eq!(nodes[0].count_deliveries().await.unwrap(), 20);
}

async fn another_result_marks_the_match_and_is_delivered_once(database: Database) {
    let store = database.open().await;
    let judge = async |id: &str, result| {
        insert(&store, NewReplay { is_anonymous: true, ..replay(id, 1) }).await;
        store.judge_replay(id, &of_script("agreed", Some(result))).await.unwrap();
        let entry = store.replay(id).await.unwrap().unwrap();
        (entry.settles, entry.conflict_at.is_some())
    };
    assert_eq!(judge("first", "0").await, (true, false));
    assert_eq!(judge("same", "0").await, (false, false));
    assert_eq!(judge("opposite", "1").await, (false, true));
    assert_eq!(judge("third", "2").await, (false, true));
    assert!(store.replay("first").await.unwrap().unwrap().conflict_at.is_some());
    assert_eq!(store.count_deliveries().await.unwrap(), 2);

    insert(&store, NewReplay { is_own: false, ..replay("a stranger's", 1) }).await;
    assert_eq!(store.replay("a stranger's").await.unwrap().unwrap().conflict_at, None);
}

async fn a_result_that_only_the_settling_report_has_can_be_contradicted_too(database: Database) {
    let store = database.open().await;
    for (id, result, is_conflict) in [("a", "0", false), ("b", "0", false), ("c", "1", true)] {
        insert(&store, replay(id, 1)).await;
        let report = format!(r#"{{"result":{result}}}"#);
        let judgement = Judgement { report, ..of_script("verified", Some(result)) };
        store.judge_replay(id, &judgement).await.unwrap();
        assert_eq!(store.replay("a").await.unwrap().unwrap().conflict_at.is_some(), is_conflict);
    }
}

async fn a_postponed_replay_holds_up_no_other(database: Database) {
    let store = database.open().await;
    insert(&store, replay("early", 1)).await;
    insert(&store, replay("due", 2)).await;
    store.postpone_replay("early", HOUR).await.unwrap();
    assert_eq!(take(&store, Players).await.unwrap(), "due");
    store.postpone_replay("early", Duration::ZERO).await.unwrap();
    assert_eq!(take(&store, Players).await.unwrap(), "early");
}

async fn a_queue_passes_over_the_games_that_are_busy(database: Database) {
    let store = database.open().await;
    for (id, size, game) in [("old", 1, None), ("heavy", 2, Some("a")), ("light", 3, Some("b"))] {
        insert(&store, NewReplay { game: game.map(Into::into), ..replay(id, size) }).await;
    }
    let take = async |busy| store.take_waiting_replay(Players, busy, HOUR).await.unwrap();
    assert!(take(&["", "a", "b"]).await.is_none());
    assert_eq!(take(&["", "a"]).await.unwrap().id, "light");
    assert_eq!(take(&["a", "b"]).await.unwrap().game, "");
}

async fn a_replay_waits_again_once_its_module_is_added(database: Database) {
    let store = database.open().await;
    insert(&store, replay("r", 1)).await;
    let judgement = Judgement { game: Some("g".into()), awaits_module: true, ..verified() };
    store.judge_replay("r", &judgement).await.unwrap();
    store.requeue_replays_of_added_games(&["other".into()], &[]).await.unwrap();
    assert_eq!(take(&store, Stale).await, None);
    store.add_game(&module("g"), b"").await.unwrap();
    store.requeue_replays_of_added_games(&[], &[]).await.unwrap();
    assert_eq!(take(&store, Stale).await.unwrap(), "r");

    let judgement = Judgement { game: Some("new".into()), replaces_report: true, ..judgement };
    store.judge_replay("r", &judgement).await.unwrap();
    store.requeue_replays_of_added_games(&["other".into(), "new".into()], &[]).await.unwrap();
    assert_eq!(take(&store, Stale).await.unwrap(), "r");
}

/// A verdict on a replay of `script:a@1`, made without its bundle.
fn of_script(verdict: &str, result: Option<&str>) -> Judgement {
    Judgement {
        verdict: verdict.into(),
        game: Some("script:a@1".into()),
        result: result.map(Into::into),
        may_settle: result.is_some(),
        is_contestable: verdict == "agreed",
        is_reportable: true,
        has_webhook: true,
        ..verified()
    }
}

async fn a_match_keeps_its_result_when_its_replay_is_verified_with_the_bundle(database: Database) {
    let store = database.open().await;
    for id in ["false", "true"] {
        insert(&store, NewReplay { match_id: id.into(), ..replay(id, 1) }).await;
        store.judge_replay(id, &of_script("agreed", Some(id))).await.unwrap();
        store.finish_delivery(id, 0).await.unwrap();
    }
    store.add_game(&bundle("script:a@1", "ab"), b"").await.unwrap();
    store.requeue_replays_of_added_games(&[], &["another build"]).await.unwrap();
    assert_eq!(take(&store, Stale).await, None);
    store.requeue_replays_of_added_games(&[], &["another build", "1"]).await.unwrap();
    assert!(store.replay("false").await.unwrap().unwrap().settles);
    assert!(store.replays_before(i64::MAX, false, 10).await.unwrap().is_empty());
    // A node that began before the bundle was added has nothing to say.
    assert!(!store.judge_replay("false", &of_script("agreed", Some("false"))).await.unwrap());

    while let Some(id) = take(&store, Stale).await {
        let judgement = Judgement {
            replaces_report: true,
            earlier_result: Some(id.clone()),
            had_bundle: true,
            ..of_script("played again", Some("true"))
        };
        assert!(store.judge_replay(&id, &judgement).await.unwrap());
        store.requeue_replays_of_added_games(&[], &["1"]).await.unwrap();
    }
    for (id, settles, kept) in [("false", false, Some("false")), ("true", true, None)] {
        assert_eq!(store.replay(id).await.unwrap().unwrap().settles, settles);
        assert_eq!(store.kept_result(id).await.unwrap().as_deref(), kept);
    }
    assert_eq!(store.take_due_deliveries(8, HOUR).await.unwrap(), [("false".into(), 0)]);
    store.delete_replay("false").await.unwrap();
    assert_eq!(store.kept_result("false").await.unwrap(), None);
}

async fn a_match_gets_no_other_result_from_its_replay_being_deleted_and_uploaded_again(
    database: Database,
) {
    let store = database.open().await;
    for (verdict, result, settles) in
        [("agreed", "9999", true), ("agreed", "9999", true), ("diverged", "1", false)]
    {
        store.delete_replay("r").await.unwrap();
        insert(&store, NewReplay { match_id: "m".into(), ..replay("r", 1) }).await;
        store.judge_replay("r", &of_script(verdict, Some(result))).await.unwrap();
        assert_eq!(store.replay("r").await.unwrap().unwrap().settles, settles);
    }
    assert_eq!(store.kept_result("m").await.unwrap().as_deref(), Some("9999"));
}

async fn a_verdict_that_settles_is_delivered_though_the_one_before_it_was_on_its_way(
    database: Database,
) {
    let store = database.open().await;
    insert(&store, replay("r", 1)).await;
    store.judge_replay("r", &of_script("unconfirmed", None)).await.unwrap();
    let [(_, failures)] = store.take_due_deliveries(8, HOUR).await.unwrap()[..] else { panic!() };
    store.add_game(&bundle("script:a@1", "ab"), b"").await.unwrap();
    store.requeue_replays_of_added_games(&[], &["1"]).await.unwrap();
    let judgement = Judgement { replaces_report: true, ..of_script("verified", Some("1")) };
    store.judge_replay("r", &judgement).await.unwrap();
    store.finish_delivery("r", failures).await.unwrap();
    assert!(store.replay("r").await.unwrap().unwrap().settles);
    assert_eq!(store.count_deliveries().await.unwrap(), 1);
}

async fn the_webhook_hears_of_a_verdict_until_it_accepts(database: Database) {
    let store = database.open().await;
    insert(&store, NewReplay { has_webhook: true, ..replay("heard", 1) }).await;
    insert(&store, NewReplay { has_webhook: true, is_anonymous: true, ..replay("anonymous", 1) })
        .await;
    insert(&store, replay("unheard", 1)).await;
    for id in ["heard", "anonymous", "unheard"] {
        store.judge_replay(id, &Judgement { is_reportable: true, ..verified() }).await.unwrap();
    }
    let due = async || store.take_due_deliveries(8, HOUR).await.unwrap();
    assert_eq!(due().await, [("heard".into(), 0)]);
    store.postpone_delivery("heard", HOUR).await.unwrap();
    assert_eq!(due().await, []);
    assert_eq!(store.replays_before(i64::MAX, true, 10).await.unwrap().len(), 2);
    store.make_deliveries_due().await.unwrap();
    assert_eq!(due().await, [("heard".into(), 1)]);
    store.finish_delivery("heard", 1).await.unwrap();
    assert_eq!(store.count_deliveries().await.unwrap(), 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_job_goes_to_one_node_until_its_lease_is_over() {
    let database = Database::postgres().await;
    let nodes = [database.open().await, database.open().await];
    let mut ids: Vec<_> = (0..6).map(|index| index.to_string()).collect();
    for id in &ids {
        insert(&nodes[0], NewReplay { has_webhook: true, ..replay(id, 1) }).await;
    }
    let taken = join_all((0..10).map(|index| take(&nodes[index % 2], Players))).await;
    let mut taken: Vec<_> = taken.into_iter().flatten().collect();
    taken.sort();
    assert_eq!(taken, ids);

    database.execute("UPDATE replays SET leased_until = 1 WHERE id < '2'").await;
    nodes[0].extend_replay_lease("0", HOUR).await.unwrap();
    assert_eq!(take(&nodes[1], Players).await.unwrap(), "1");
    assert_eq!(take(&nodes[1], Players).await, None);

    for id in &ids {
        nodes[0].judge_replay(id, &Judgement { is_reportable: true, ..verified() }).await.unwrap();
    }
    let due = async |index: usize| nodes[index % 2].take_due_deliveries(2, HOUR).await.unwrap();
    for (id, _) in join_all((0..6).map(due)).await.concat() {
        ids.remove(ids.iter().position(|other| *other == id).unwrap());
    }
    assert!(ids.is_empty());
    nodes[1].make_deliveries_due().await.unwrap();
    assert_eq!(due(1).await, []);
    database.execute("UPDATE deliveries SET leased_until = 1 WHERE id = '3'").await;
    assert_eq!(due(1).await, [("3".into(), 0)]);
}
