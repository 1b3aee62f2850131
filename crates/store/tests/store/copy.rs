use std::collections::BTreeMap;

use tickseal_store::{CopyError, Judgement, NewReplay, Record, Store};

use crate::{Database, bundle, insert, log_of, replay, verified};

/// More rows and more bytes than one statement takes, in an order that a dictionary does not have.
async fn fill(database: &Database) -> Store {
    let store = database.open().await;
    let record = |index: i32| {
        let name = format!("{}{index}", ["a", "B", "_", "é"][index as usize % 4]);
        (name.into(), Some(Record { version: index, data: "{}".into() }))
    };
    store.save_records(&(0..1200).map(record).collect::<Vec<_>>(), 1 << 41).await.unwrap();
    for id in ["a", "b", "c"] {
        insert(&store, NewReplay { has_webhook: true, ..replay(id, 3 << 20) }).await;
    }
    let judgement = Judgement { players: vec!["ada".into()], is_reportable: true, ..verified() };
    store.judge_replay("b", &judgement).await.unwrap();
    store.add_game(&bundle("script:a@1", "ab"), b"text").await.unwrap();
    store
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_has_every_row_and_overwrites_nothing() {
    let (source, target) = (Database::sqlite(), Database::postgres().await);
    let (original, mut counts) = (fill(&source).await, BTreeMap::new());
    source
        .execute("INSERT INTO settled_matches VALUES ('a', 'a', NULL, NULL), ('B', 'c', '7', 1)")
        .await;
    let secrets = [("token".to_owned(), "word".to_owned())];
    let report = |table: &str, rows| _ = counts.insert(table.to_owned(), rows);
    original.copy_to(&target.url(), &secrets, report).await.unwrap();
    let tables = ["records", "replays", "replay_logs", "replay_players", "deliveries", "games"];
    assert_eq!(tables.map(|table| counts[table]), [1200, 3, 3, 1, 1, 0]);

    let copy = target.open().await;
    assert_eq!(copy.record_usage().await.unwrap(), original.record_usage().await.unwrap());
    assert_eq!(copy.replay_bytes().await.unwrap(), original.replay_bytes().await.unwrap());
    assert_eq!(copy.replay("b").await.unwrap(), original.replay("b").await.unwrap());
    assert!(log_of(&copy, "c").await == Some(replay("c", 3 << 20).log));
    assert_eq!(copy.games().await.unwrap(), [bundle("script:a@1", "ab")]);
    assert_eq!(copy.secrets("").await.unwrap(), secrets);
    let again = original.copy_to(&target.url(), &secrets, |_, _| {}).await;
    assert!(matches!(again, Err(CopyError::NotEmpty(_))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_that_differs_in_one_value_is_not_kept() {
    let (source, target) = (Database::sqlite(), Database::postgres().await);
    let (original, copy) = (fill(&source).await, target.open().await);
    let spoil = "CREATE FUNCTION spoil() RETURNS TRIGGER LANGUAGE plpgsql
            AS 'BEGIN NEW.user_id := upper(NEW.user_id); RETURN NEW; END';
        CREATE TRIGGER spoil BEFORE INSERT ON replay_players FOR EACH ROW EXECUTE FUNCTION spoil()";
    target.execute(spoil).await;
    let copied = original.copy_to(&target.url(), &[], |_, _| {}).await;
    assert!(matches!(copied, Err(CopyError::Differs(table)) if table == "replay_players"));
    assert_eq!(copy.record_usage().await.unwrap().count, 0);
}
