use serde_json::json;

use super::harness::{FIRST_WINS, Table, match_of};
use crate::LadderError;

#[tokio::test]
async fn a_struck_match_is_taken_back_once() {
    let table = Table::new("size = 2").await;
    table.play(&["a", "b"], FIRST_WINS).await;
    let before = (table.standings().await, table.ladder.rank("a", None).await.unwrap());
    let entry = table.play(&["c", "a"], FIRST_WINS).await;
    let request = json!({ "match": match_of(&entry), "reason": "a bot" });
    let strike = table.strike(request.clone()).await.unwrap().unwrap();
    assert!(table.strike(request).await.unwrap().is_none());
    assert_eq!((table.standings().await, table.ladder.rank("a", None).await.unwrap()), before);
    assert_eq!(table.history().await[2].struck_by, Some(strike.number));
    table.assert_recomputable().await;
}

#[tokio::test]
async fn a_struck_player_is_barred_and_its_opponents_get_their_points_back_unless_that_is_declined()
{
    for (keep_matches, listed) in [(false, 0), (true, 2)] {
        let table = Table::new("size = 2").await;
        table.play(&["cheat", "a"], FIRST_WINS).await;
        table.play(&["cheat", "b"], FIRST_WINS).await;
        let request = json!({ "user": "cheat", "reason": "a bot", "keepMatches": keep_matches });
        table.strike(request).await.unwrap().unwrap();
        let ratings = table.ladder.ratings_for_queue(&["new", "cheat", "a"]).await.unwrap();
        let own = table.ladder.rank("a", None).await.map(|rank| rank.standing.rating.value());
        assert_eq!(ratings, [Some(1500.0), None, Some(own.unwrap_or(1500.0))]);
        assert_eq!(table.play(&["cheat", "a"], FIRST_WINS).await.changes, []);
        assert_eq!(table.standings().await.len(), listed);
        table.assert_recomputable().await;
    }
}

#[tokio::test]
async fn a_strike_needs_a_reason_and_one_thing_that_is_there() {
    let table = Table::new("size = 2").await;
    let id = match_of(&table.play(&["a", "b"], FIRST_WINS).await);
    let wrong = [
        json!({ "user": "a", "reason": " " }),
        json!({ "user": "a", "reason": "x".repeat(501) }),
        json!({ "user": "a\0", "reason": "x" }),
        json!({ "user": "a", "match": id, "reason": "x" }),
        json!({ "reason": "x" }),
    ];
    for request in wrong {
        assert!(matches!(table.strike(request).await, Err(LadderError::Refused(_))));
    }
    let other = "f".repeat(32);
    for request in [json!({ "user": "c", "reason": "x" }), json!({ "match": other, "reason": "x" })]
    {
        assert!(matches!(table.strike(request).await, Err(LadderError::NotFound(_))));
    }
}
