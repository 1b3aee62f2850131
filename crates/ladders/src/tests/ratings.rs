use std::time::Duration;

use serde_json::json;
use tickseal_store::{BookingProgress, NewBooking};

use super::harness::{FIRST_WINS, Table, gains, goes_silent, leaves};

#[tokio::test]
async fn a_duel_goes_by_winners_or_else_by_scores() {
    let table = Table::new("size = 2").await;
    let results = [
        (FIRST_WINS, [158, -158]),
        (r#"{"winners":[1],"scores":[9,0]}"#, [-158, 158]),
        (r#"{"scores":[0.5,0.25]}"#, [158, -158]),
        (r#"{"scores":[3,3]}"#, [0, 0]),
        (r#"{"winners":[0,1]}"#, [0, 0]),
        (r#"{"winners":[],"scores":[9,0]}"#, [0, 0]),
    ];
    for (index, (result, expected)) in results.into_iter().enumerate() {
        let entry = table.play(&[&format!("a{index}"), &format!("b{index}")], result).await;
        assert_eq!(gains(&entry), expected, "{result}");
    }
    table.assert_recomputable().await;
}

#[tokio::test]
async fn those_who_did_not_win_are_placed_by_score() {
    let result = r#"{"winners":[3],"scores":[1,5,5,2]}"#;
    for (keys, expected) in
        [("", [-474, 0, 0, 474]), ("lowest_wins = true", [158, -316, -316, 474])]
    {
        let table = Table::new(&format!("size = 4\n{keys}")).await;
        assert_eq!(gains(&table.play(&["a", "b", "c", "d"], result).await), expected);
    }
}

#[tokio::test]
async fn one_match_of_sixteen_leaves_a_rating_uncertain_enough_to_be_corrected() {
    let table = Table::new("size = 16").await;
    let users: Vec<_> = (0..16).map(|seat| format!("u{seat}")).collect();
    let entry = table.play(&users.iter().map(String::as_str).collect::<Vec<_>>(), FIRST_WINS).await;
    let deviations = entry.changes.iter().map(|change| change.after.unwrap().deviation.value());
    assert_eq!(deviations.map(f64::round).collect::<Vec<_>>(), [354.0; 16]);
}

#[tokio::test]
async fn leaving_is_losing_whatever_the_game_says() {
    let table = Table::new("size = 2").await;
    assert_eq!(gains(&table.play_with(&["a", "b"], FIRST_WINS, leaves(0, 50)).await), [-158, 158]);
    let both = table.play_with(&["c", "d"], FIRST_WINS, |report| {
        leaves(0, 50)(report);
        leaves(1, 51)(report);
    });
    assert_eq!(gains(&both.await), [-158, 158]);
    let idle = table.play_with(&["e", "f"], FIRST_WINS, |report| {
        report["participation"][0]["commands"] = 0.into();
    });
    assert_eq!(gains(&idle.await), [-158, 158]);
}

#[tokio::test]
async fn whoever_gives_up_on_a_silent_opponent_is_ahead_of_it() {
    let table = Table::new("size = 2").await;
    let entry = table.play_with(&["a", "b"], FIRST_WINS, |report| {
        goes_silent(0, 350)(report);
        report["participation"][0]["leftAt"] = 590.into();
        leaves(1, 450)(report);
    });
    assert_eq!(gains(&entry.await), [-158, 158]);
}

#[tokio::test]
async fn a_page_that_crashed_at_the_start_loses_and_one_that_closed_later_loses_a_draw() {
    let table = Table::new("size = 2").await;
    let draw = r#"{"winners":[0,1]}"#;
    let cases = [(FIRST_WINS, 170, -158), (draw, 400, -158), (FIRST_WINS, 400, 158)];
    for (index, (result, commands, gain)) in cases.into_iter().enumerate() {
        let (one, other) = (format!("a{index}"), format!("b{index}"));
        let entry = table.play_with(&[&one, &other], result, goes_silent(0, commands)).await;
        assert_eq!(gains(&entry), [gain, -gain], "{result} after {commands} commands");
    }
    let hidden = table.play_with(&["c", "d"], draw, |report| {
        goes_silent(0, 170)(report);
        report["participation"][0]["signed"] = true.into();
    });
    assert_eq!(gains(&hidden.await), [0, 0], "a tab that was only hidden signs the ending");
    table.assert_recomputable().await;
}

#[tokio::test]
async fn a_team_wins_together_but_for_whoever_left_it() {
    let table = Table::new("size = 4\nteams = [[0, 2], [1, 3]]").await;
    let entry = table.play_with(&["a", "b", "c", "d"], FIRST_WINS, leaves(2, 50)).await;
    let users = entry.changes.iter().map(|change| change.user.as_str());
    let gains: Vec<_> = users.zip(gains(&entry)).collect();
    assert_eq!(gains, [("a", 118), ("c", -118), ("b", -118), ("d", -118)]);
}

#[tokio::test]
async fn only_so_many_matches_a_day_count_against_one_opponent() {
    let mut table = Table::new("size = 3\nmax_repeats = 2").await;
    for _ in 0..2 {
        assert_eq!(table.play(&["a", "b", "c"], FIRST_WINS).await.note, None);
    }
    let capped = table.play(&["a", "b", "c"], FIRST_WINS).await;
    assert!(capped.changes.iter().all(|change| change.before == change.after));
    assert!(capped.note.unwrap().contains("too often"));
    // A third player is no way round it: the first two are rated against the newcomer alone.
    let entry = table.play(&["a", "b", "d"], r#"{"scores":[3,2,1]}"#).await;
    assert_eq!(gains(&entry).iter().map(|gain| gain.signum()).collect::<Vec<_>>(), [1, 1, -1]);
    table.day = "2026-02-01".parse().unwrap();
    assert_eq!(table.play(&["a", "b", "c"], FIRST_WINS).await.note, None);
    table.assert_recomputable().await;
}

#[tokio::test]
async fn a_result_that_names_no_places_moves_nothing() {
    let table = Table::new("size = 2").await;
    let odd = [r#"{"winners":[2]}"#, r#"{"scores":[1]}"#, r#"{"scores":[1e300,0]}"#];
    for result in ["", "7", "[]", r#"{"winner":0}"#].into_iter().chain(odd) {
        let entry = table.play(&["a", "b"], result).await;
        assert!(entry.note.unwrap().contains("neither `winners` nor `scores`"), "{result}");
    }
    assert_eq!(table.standings().await, []);
}

#[tokio::test]
async fn devices_count_only_where_a_ladder_takes_them_and_an_unplayed_match_nowhere() {
    let cases = [
        ("devices = true", json!(["not-logged-in"]), 2),
        ("devices = false", json!(["not-logged-in"]), 0),
        ("devices = true", json!(["not-logged-in", "nobody-played"]), 0),
    ];
    for (keys, reasons, changes) in cases {
        let table = Table::new(&format!("size = 2\n{keys}")).await;
        let device = format!("device:{}", "b".repeat(64));
        let users = ["a", &device];
        let entry = table.play_with(&users, FIRST_WINS, |report| {
            report["unrankable"] = reasons;
        });
        assert_eq!(entry.await.changes.len(), changes);
    }
}

#[tokio::test]
async fn a_no_show_costs_the_absentee_alone_and_a_cancelled_match_nobody() {
    let table = Table::new("size = 2").await;
    let store = &table.ladder.store;
    for code in ["missed", "cancelled"] {
        let match_id = table.book(&["a", "b"]).await.to_string();
        let booking = NewBooking {
            match_id: match_id.clone(),
            code: code.into(),
            users: vec!["a".into(), "b".into()],
            ladder: Some("test".into()),
            room: "{}".into(),
            expires_at: 0,
            lifetime: Duration::from_secs(60),
        };
        store.add_bookings(&[booking], false).await.unwrap();
        let progress = BookingProgress { match_id, seated: 1, ready: 1, has_started: false };
        store.advance_booking(&progress).await.unwrap();
        match code {
            "missed" => assert!(store.record_no_show(&progress.match_id, false).await.unwrap()),
            _ => assert!(store.cancel_booking(code).await.unwrap().is_some()),
        }
    }
    table.ladder.rate_ended().await.unwrap();
    assert_eq!(table.history().await.len(), 2);
    let rank = table.ladder.rank("b", None).await.unwrap();
    assert_eq!((rank.standing.rating.value().round(), rank.standing.matches), (1342.0, 0));
    assert_eq!(rank.players, 1);
    table.assert_recomputable().await;
}
