use std::time::Duration;

use tickseal_store::{BookingProgress, BookingState, NewBooking, Store, StoreError, StoredBooking};

use crate::Database;

on_both!(
    a_no_show_is_recorded_and_queued_once_and_names_who_came,
    only_the_first_of_a_start_a_cancellation_and_a_no_show_counts,
    a_no_show_costs_nobody_if_the_server_was_away,
    a_match_that_an_older_node_has_started_is_not_a_no_show,
    retention_spares_what_is_open_undelivered_or_a_ladders,
    the_oldest_devices_are_forgotten,
);

/// Its code is its match's id in capitals.
fn booking(match_id: &str, seconds: u64) -> NewBooking {
    NewBooking {
        match_id: match_id.into(),
        code: match_id.to_uppercase(),
        users: ["ada", "b\0b", "蛇"].map(String::from).into(),
        ladder: None,
        room: "{}".into(),
        expires_at: 1 << 41,
        lifetime: Duration::from_secs(seconds),
    }
}

fn progress(match_id: &str, seated: u64, ready: u64) -> BookingProgress {
    BookingProgress { match_id: match_id.into(), seated, ready, has_started: ready == 0b111 }
}

async fn stored(store: &Store, match_id: &str) -> StoredBooking {
    store.booking(match_id).await.unwrap().unwrap()
}

async fn a_no_show_is_recorded_and_queued_once_and_names_who_came(database: Database) {
    let (store, other) = (database.open().await, database.open().await);
    let bookings = [booking("a", 0), booking("b", 0), booking("later", 600)];
    store.add_bookings(&bookings, true).await.unwrap();
    for step in [progress("a", 0b001, 0b001), progress("a", 0b100, 0b100), progress("b", 1, 0)] {
        store.advance_booking(&step).await.unwrap();
    }
    let mut due = store.due_bookings(9).await.unwrap();
    due.sort();
    assert_eq!(due, ["a", "b"]);

    let won = tokio::join!(store.record_no_show("a", false), other.record_no_show("a", false));
    assert_ne!(won.0.unwrap(), won.1.unwrap());
    assert_eq!(store.take_due_deliveries(9, Duration::ZERO).await.unwrap(), [("a".into(), 0)]);
    let a = stored(&store, "a").await;
    assert_eq!([a.came(), a.absent(), a.ready()], [vec!["ada", "蛇"], vec!["b\0b"], vec!["蛇"]]);
    assert_eq!(a.forfeits(), ["ada", "b\0b"]);

    assert!(store.record_no_show("b", false).await.unwrap());
    assert_eq!(stored(&store, "b").await.forfeits(), ["b\0b", "蛇"]);
    let open = store.open_bookings().await.unwrap();
    assert_eq!((open.len(), &*open[0].match_id, &*open[0].room), (1, "later", "{}"));
    assert!((300..=600).contains(&open[0].time_left.as_secs()));
}

async fn only_the_first_of_a_start_a_cancellation_and_a_no_show_counts(database: Database) {
    let store = database.open().await;
    store.add_bookings(&["a", "b", "c"].map(|id| booking(id, 0)), false).await.unwrap();
    store.advance_booking(&progress("a", 0b111, 0b111)).await.unwrap();
    assert_eq!(store.cancel_booking("B").await.unwrap().as_deref(), Some("b"));
    assert!(store.record_no_show("c", false).await.unwrap());
    let states = [BookingState::Started, BookingState::Cancelled, BookingState::NoShow];
    for (id, state) in ["a", "b", "c"].into_iter().zip(states) {
        let start = store.advance_booking(&progress(id, 0b111, 0b111)).await;
        assert!(matches!(start, Err(StoreError::BookingClosed)));
        assert_eq!(store.cancel_booking(&id.to_uppercase()).await.unwrap(), None);
        assert!(!store.record_no_show(id, true).await.unwrap());
        let booking = store.booking_of_room(&id.to_uppercase()).await.unwrap().unwrap();
        assert_eq!((booking.state, booking.closed_at.is_some()), (state, true));
    }
    assert_eq!(store.count_deliveries().await.unwrap(), 0);
    store.advance_booking(&progress("by an older node", 1, 1)).await.unwrap();
    assert!(store.booking_of_room("\0").await.unwrap().is_none());
}

async fn a_no_show_costs_nobody_if_the_server_was_away(database: Database) {
    let store = database.open().await;
    store.add_bookings(&["restarted", "late"].map(|id| booking(id, 0)), false).await.unwrap();
    store.interrupt_bookings(&["restarted".into(), "unknown".into()]).await.unwrap();
    database.execute("UPDATE bookings SET due_at = due_at - 60000 WHERE match_id = 'late'").await;
    for id in ["restarted", "late"] {
        store.record_no_show(id, false).await.unwrap();
        let booking = stored(&store, id).await;
        assert_eq!((booking.interrupted, booking.absent().len()), (true, 3));
        assert!(booking.forfeits().is_empty());
    }
}

async fn a_match_that_an_older_node_has_started_is_not_a_no_show(database: Database) {
    let store = database.open().await;
    let cases = [("live", false), ("ended", false), ("forged", true)];
    store.add_bookings(&cases.map(|(id, _)| booking(id, 0)), true).await.unwrap();
    database.execute("INSERT INTO live_logs (match_id, part, lines) VALUES ('live', 0, '')").await;
    let replays = "INSERT INTO replays (id, match_id, uploaded_at, size, is_own)
                   VALUES ('1', 'ended', 0, 0, TRUE), ('2', 'forged', 0, 0, FALSE)";
    database.execute(replays).await;
    for (id, is_no_show) in cases {
        assert_eq!(store.record_no_show(id, true).await.unwrap(), is_no_show, "{id}");
        let state = if is_no_show { BookingState::NoShow } else { BookingState::Started };
        assert_eq!(stored(&store, id).await.state, state, "{id}");
    }
    assert_eq!(store.count_deliveries().await.unwrap(), 1);
}

async fn retention_spares_what_is_open_undelivered_or_a_ladders(database: Database) {
    let (store, ids) = (database.open().await, ["open", "undelivered", "ranked", "done"]);
    let mut bookings = ids.map(|id| booking(id, 0));
    bookings[2].ladder = Some("duel".into());
    store.add_bookings(&bookings, false).await.unwrap();
    for id in &ids[1..] {
        store.record_no_show(id, *id == "undelivered").await.unwrap();
    }
    store.delete_bookings_before(i64::MAX, 9).await.unwrap();
    for id in ids {
        assert_eq!(store.booking(id).await.unwrap().is_some(), id != "done", "{id}");
    }
}

async fn the_oldest_devices_are_forgotten(database: Database) {
    let store = database.open().await;
    for user in ["a", "b", "b", "c"] {
        store.add_device(user, 2).await.unwrap();
    }
    for (user, is_known) in [("a", false), ("b", true), ("c", true), ("d", false)] {
        assert_eq!(store.knows_device(user).await.unwrap(), is_known, "{user}");
    }
}
