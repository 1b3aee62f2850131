//! What only PostgreSQL does.

use std::time::Duration;

use futures_util::future::join_all;
use tickseal_store::{Store, StoreError};

use crate::Database;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_that_start_together_migrate_once_and_agree_on_a_secret() {
    let database = Database::postgres().await;
    let nodes = join_all((0..4).map(|_| database.open())).await;
    let secret =
        async |index: usize| nodes[index].secret_or("s", &index.to_string()).await.unwrap();
    let values = join_all((0..4).map(secret)).await;
    assert!(values.iter().all(|value| *value == values[0]));
    for (name, value) in [("a_ 1", "old"), ("a_ 1", "new"), ("ab", "other")] {
        nodes[0].replace_secret(name, value).await.unwrap();
    }
    assert_eq!(nodes[1].secrets("a_").await.unwrap(), [("a_ 1".into(), "new".into())]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_job_has_one_holder_until_its_lease_is_over() {
    let database = Database::postgres().await;
    let store = database.open().await;
    let take =
        async |holder| store.take_job_lease("c", holder, Duration::from_secs(3600)).await.unwrap();
    assert_eq!([take("a").await, take("b").await, take("a").await], [true, false, true]);
    database.execute("UPDATE chores SET leased_until = 1").await;
    assert_eq!([take("b").await, take("a").await], [true, false]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_encoding_that_cannot_hold_every_name_is_refused() {
    let database = Database::postgres().await;
    let Database::Postgres(url) = &database else { unreachable!() };
    let name = url.rsplit_once('/').unwrap().1;
    database.execute(&format!("CREATE DATABASE {name}_1 ENCODING LATIN1 TEMPLATE template0")).await;
    let opened = Store::connect(&format!("{url}_1").parse().unwrap()).await;
    assert!(matches!(opened, Err(StoreError::Encoding(encoding)) if encoding == "LATIN1"));
}
