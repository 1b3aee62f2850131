use serde_json::json;

use super::harness::{FIRST_WINS, Table, leaves, match_of};

fn score(points: f64) -> String {
    json!({ "scores": [points] }).to_string()
}

#[tokio::test]
async fn each_day_ranks_every_players_best_score() {
    for (keys, expected) in
        [("", [("a", 9.5), ("b", 4.0)]), ("lowest_wins = true", [("a", -2.0), ("b", 4.0)])]
    {
        let mut table = Table::new(&format!("size = 1\n{keys}")).await;
        for (user, points) in [("a", 3.0), ("b", 4.0), ("a", 9.5), ("a", -2.0)] {
            table.play(&[user], &score(points)).await;
        }
        assert_eq!(table.standings().await, expected.map(|(user, points)| (user.into(), points)));
        table.day = "2026-02-01".parse().unwrap();
        table.play(&["b"], &score(1.0)).await;
        assert_eq!(table.standings().await, [("b".into(), 1.0)]);
        table.assert_recomputable().await;
    }
}

#[tokio::test]
async fn a_days_seed_is_the_same_on_every_node_and_nowhere_else() {
    let (table, other) = (Table::new("size = 1").await, Table::new("size = 1").await);
    let seed = table.ladder.seed(table.day);
    assert_eq!(table.reopen("size = 1").await.unwrap().seed(table.day), seed);
    assert_ne!(table.ladder.seed("2026-02-01".parse().unwrap()), seed);
    assert_ne!(other.ladder.seed(table.day), seed);
    assert_eq!(Table::new("size = 2").await.ladder.seed(table.day), None);
}

#[tokio::test]
async fn a_score_on_the_players_word_or_of_one_who_left_is_not_listed() {
    let table = Table::new("size = 1").await;
    let match_id = table.book(&["a"]).await;
    table.settle(match_id, &["a"], &score(1e9), |report| report["verdict"] = "agreed".into()).await;
    table.play_with(&["b"], &score(5.0), leaves(0, 50)).await;
    table.play(&["c"], FIRST_WINS).await;
    assert_eq!(table.standings().await, []);
}

#[tokio::test]
async fn a_struck_score_gives_way_to_the_next_best_and_a_struck_player_leaves_every_day() {
    let mut table = Table::new("size = 1").await;
    table.play(&["a"], &score(3.0)).await;
    let best = table.play(&["a"], &score(9.0)).await;
    table.strike(json!({ "match": match_of(&best), "reason": "a bot" })).await.unwrap();
    assert_eq!(table.standings().await, [("a".into(), 3.0)]);
    table.day = "2026-02-01".parse().unwrap();
    table.play(&["a"], &score(1.0)).await;
    let strike = table.strike(json!({ "user": "a", "reason": "a bot" })).await.unwrap().unwrap();
    assert_eq!(strike.changes.len(), 2);
    assert_eq!(table.standings().await, []);
    table.assert_recomputable().await;
}
