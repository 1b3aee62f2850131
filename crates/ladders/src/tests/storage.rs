use serde_json::json;
use tickseal_sim::Hex;
use tickseal_sim::format::sha256;
use tickseal_store::RetentionClock;

use super::harness::{FIRST_WINS, Table, match_of};
use crate::audit::book::Book;
use crate::entry::Event;

#[tokio::test]
async fn nodes_that_rate_at_the_same_time_count_each_match_once_and_in_order() {
    let keys = "size = 2\nmax_repeats = 99";
    let (table, mut booked) = (Table::new(keys).await, Vec::new());
    for _ in 0..12 {
        let match_id = table.book(&["a", "b"]).await;
        table.settle(match_id, &["a", "b"], FIRST_WINS, |_| {}).await;
        booked.push(match_id);
    }
    let (one, other) = (table.reopen(keys).await.unwrap(), table.reopen(keys).await.unwrap());
    tokio::try_join!(one.rate_ended(), other.rate_ended()).unwrap();
    one.expect_all(table.day, &[(booked[0], Vec::new())]).await.unwrap();
    one.rate_ended().await.unwrap();
    assert_eq!(table.history().await[1..].iter().map(match_of).collect::<Vec<_>>(), booked);
    assert_eq!(table.ladder.rank("a", None).await.unwrap().standing.matches, 12);
    table.assert_recomputable().await;
}

#[tokio::test]
async fn ranks_agree_with_sorting_through_ties_and_strikes() {
    let table = Table::new("size = 1").await;
    let scores = [0.0, 0.001, -0.001, 0.015, 0.016, 7.0, 4096.0, -1e12, 1e12];
    for index in 0..60_u8 {
        let [user, score, strike, ..] = sha256(&[index]).0;
        let result = json!({ "scores": [scores[usize::from(score) % scores.len()]] }).to_string();
        let entry = table.play(&[&format!("u{}", user % 25)], &result).await;
        if strike % 4 == 0 {
            table.strike(json!({ "match": match_of(&entry), "reason": "x" })).await.unwrap();
        }
    }
    assert!(table.standings().await.is_sorted_by(|a, b| a.1 > b.1 || (a.1 == b.1 && a.0 < b.0)));
    table.assert_recomputable().await;
}

#[tokio::test]
async fn retention_passes_over_a_ladders_replays_before_and_after_they_are_rated() {
    let table = Table::new("size = 2").await;
    table.play(&["a", "b"], FIRST_WINS).await;
    let friendly = Hex([9; 16]);
    for match_id in [table.book(&["a", "b"]).await, friendly] {
        table.settle(match_id, &["a", "b"], FIRST_WINS, |_| {}).await;
    }
    let expired = table.ladder.store.replays_before(i64::MAX, false, 10).await.unwrap();
    assert_eq!(expired, [sha256(&friendly.0).to_string()]);
}

#[tokio::test]
async fn a_match_without_a_result_is_waited_for_until_it_expires() {
    let table = Table::new("size = 2").await;
    let (ladder, users) = (&table.ladder, ["a", "b"]);
    let (slow, lost) = (table.book(&users).await, table.book(&users).await);
    table.settle(lost, &users, "", |report| report["verdict"] = "incomplete".into()).await;
    let expendable = async || ladder.store.replays_before(i64::MAX, false, 10).await.unwrap();

    ladder.expire(&mut RetentionClock::new(ladder.store.clone())).await.unwrap();
    table.settle(slow, &users, FIRST_WINS, |_| {}).await;
    ladder.rate_ended().await.unwrap();
    assert!(expendable().await.is_empty());

    ladder.forget_booked_before(i64::MAX).await.unwrap();
    assert_eq!(expendable().await, [sha256(&lost.0).to_string()]);
    assert_eq!(table.history().await[1..].iter().map(match_of).collect::<Vec<_>>(), [slow]);
}

#[tokio::test]
async fn a_new_definition_is_an_entry_and_a_booked_match_keeps_its_own() {
    let table = Table::new("size = 2").await;
    let match_id = table.book(&["a", "b"]).await;
    let changed = table.reopen("size = 3").await.unwrap();
    table.settle(match_id, &["a", "b"], FIRST_WINS, |_| {}).await;
    changed.rate_ended().await.unwrap();
    let history = table.history().await;
    assert!(matches!(&history[1].event, Event::Definition { ladder } if ladder.size == 3));
    assert_eq!(history[2].changes.len(), 2);
    let refusal = table.reopen("size = 1").await.err().unwrap();
    assert!(refusal.to_string().contains("another name"));
    table.assert_recomputable().await;
}

#[tokio::test]
async fn a_book_refuses_a_changed_rating_a_gap_and_a_match_that_comes_twice() {
    let table = Table::new("size = 2").await;
    let entry = table.play(&["a", "b"], FIRST_WINS).await;
    let mut book = Book::default();
    book.add(table.history().await.remove(0)).unwrap();
    let (mut changed, mut later) = (entry.clone(), entry.clone());
    changed.changes[0].after.as_mut().unwrap().rating.0 += 1;
    later.number += 1;
    assert!(book.add(changed).unwrap_err().contains("should have"));
    assert!(book.add(later.clone()).unwrap_err().contains("is missing"));
    book.add(entry).unwrap();
    assert!(book.add(later).unwrap_err().contains("counted before"));
}
