use tickseal_store::{AgedRecord, Record, RecordUsage};

use crate::Database;

on_both!(records_are_written_replaced_deleted_and_measured, aged_records_come_in_pages);

fn record(version: i32, data: &str) -> Record {
    Record { version, data: data.into() }
}

async fn records_are_written_replaced_deleted_and_measured(database: Database) {
    let store = database.open().await;
    assert_eq!(store.record_usage().await.unwrap(), RecordUsage { count: 0, bytes: 0 });

    let (name, last) = ("é'); --", record(i32::MAX, r#"{"b": "\u0000","a":1}"#));
    let first = [(name.into(), Some(record(0, "{}"))), ("b".into(), Some(record(1, "[]")))];
    store.save_records(&first, 1).await.unwrap();
    let second = [(name.into(), Some(last.clone())), ("b".into(), None)];
    store.save_records(&second, 1 << 41).await.unwrap();

    let found = store.load_records(&[name.into(), "b".into(), "c".into()]).await.unwrap();
    assert_eq!(found, [(name.to_owned(), last)]);
    assert_eq!(store.load_records(&[]).await.unwrap(), []);
    assert_eq!(store.record_usage().await.unwrap(), RecordUsage { count: 1, bytes: 29 });
}

async fn aged_records_come_in_pages(database: Database) {
    let store = database.open().await;
    for (name, at) in [("c", 1), ("a", 2), ("B", 2), ("d", 3)] {
        store.save_records(&[(name.into(), Some(record(1, "{}")))], at).await.unwrap();
    }
    let aged = |name: &str, written_at| AgedRecord { name: name.into(), written_at, bytes: 3 };
    // The oldest first, and then by their bytes rather than as a dictionary has them.
    let first = store.aged_records(3, None, 2).await.unwrap();
    assert_eq!(first, [aged("c", 1), aged("B", 2)]);
    assert_eq!(store.aged_records(3, first.last(), 2).await.unwrap(), [aged("a", 2)]);
}
