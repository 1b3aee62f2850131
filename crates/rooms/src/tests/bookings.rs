//! Booked rooms, and what they tell their bookings' rows.

use std::time::Duration;

use serde_json::json;
use tickseal_sim::Hex;
use tickseal_sim::format::{Seed, is_device_id};
use tickseal_store::BookingState;

use super::client::Client;
use super::deployment::{BUILT_IN, Deployment, NO_LIMITS, rules, wait_past};
use super::fake_bookings::Row;
use crate::limits::RELOAD_TIME;
use crate::{Booked, BookingError, BookingRequest, StartError};

const LIFETIME: Duration = Duration::from_secs(30);

fn request(users: &[&str]) -> BookingRequest {
    let rules = serde_json::from_str(&rules("hosted", BUILT_IN).to_string()).unwrap();
    let users = users.iter().map(|&user| user.into()).collect();
    let request = BookingRequest::new("chess".into(), String::new(), rules, users);
    BookingRequest { expires_in_seconds: Some(LIFETIME.as_secs()), ..request }
}

async fn book(server: &Deployment, request: BookingRequest) -> Booked {
    server.nodes[0].service.book(request).await.unwrap()
}

/// A user's seat key goes by the last letter of the id.
async fn arrive(server: &Deployment, booked: &Booked, user: &str) -> Result<Client, String> {
    let client = server.log_in(user, !is_device_id(user));
    let key = user.bytes().last().unwrap();
    client.enter_as_page("join", key, json!({ "code": booked.code })).await.map(|_| client)
}

async fn both(server: &Deployment, booked: &Booked) -> [Client; 2] {
    [arrive(server, booked, "ada").await.unwrap(), arrive(server, booked, "bob").await.unwrap()]
}

fn row(server: &Deployment, booked: &Booked) -> Row {
    server.matches.bookings.lock().rows[&booked.match_id.to_string()].clone()
}

#[tokio::test(start_paused = true)]
async fn the_row_keeps_who_came_and_who_was_ready_when_the_time_ran_out() {
    for server in Deployment::each().await {
        let booked = book(&server, request(&["ada", "bob", "eve"])).await;
        let [ada, bob] = both(&server, &booked).await;
        ada.ready().await;
        bob.ready().await;
        assert_eq!(row(&server, &booked).ready, 0b011);
        ada.close().await;
        wait_past(LIFETIME).await;
        assert_eq!(bob.call("ready", json!({ "ready": true })).await.unwrap_err(), "booking-over");
        bob.close().await;
        let Row { came, ready, interrupted, .. } = row(&server, &booked);
        assert_eq!((came, ready, interrupted), (0b011, 0b010, false));
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_starts_only_once_its_row_says_so() {
    for server in Deployment::each().await {
        let booked = book(&server, request(&["ada", "bob"])).await;
        let [ada, bob] = both(&server, &booked).await;
        ada.ready().await;
        server.matches.bookings.lock().is_down = true;
        assert_eq!(bob.call("ready", json!({ "ready": true })).await.unwrap_err(), "unavailable");
        assert!(ada.round().is_null() && server.matches.launched.lock().is_empty());

        server.matches.bookings.lock().is_down = false;
        bob.ready().await;
        assert_eq!(*server.matches.launched.lock(), [booked.match_id]);
        assert_eq!(row(&server, &booked).state, BookingState::Started);
        assert!(!server.nodes[0].service.cancel_booking(&booked.code).await.unwrap());
        assert!(ada.removed().is_null());
    }
}

#[tokio::test(start_paused = true)]
async fn a_no_show_that_is_recorded_first_keeps_the_match_from_starting() {
    for server in Deployment::each().await {
        let booked = book(&server, request(&["ada", "bob"])).await;
        let [ada, bob] = both(&server, &booked).await;
        ada.ready().await;
        for row in server.matches.bookings.lock().rows.values_mut() {
            row.state = BookingState::NoShow;
        }
        assert_eq!(bob.call("ready", json!({ "ready": true })).await.unwrap_err(), "booking-over");
        wait_past(Duration::ZERO).await;
        assert_eq!([ada.removed(), bob.removed()], ["booking-over"; 2]);
        assert!(server.matches.launched.lock().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_and_a_ladders_no_show_send_the_players_away() {
    for server in Deployment::each().await {
        let cancelled = book(&server, request(&["ada", "bob"])).await;
        let ladder = Some("duel".into());
        let ranked = book(&server, BookingRequest { ladder, ..request(&["ada", "bob"]) }).await;
        let (first, second) = (both(&server, &cancelled).await, both(&server, &ranked).await);
        let service = &server.nodes[0].service;
        assert!(service.cancel_booking(&cancelled.code.to_lowercase()).await.unwrap());
        assert_eq!(arrive(&server, &cancelled, "ada").await.err().unwrap(), "no-such-room");
        assert!(second[0].removed().is_null());
        wait_past(LIFETIME).await;
        for player in first.iter().chain(&second) {
            assert_eq!(player.removed(), "booking-over");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_brings_back_the_open_bookings_with_the_time_that_they_had_left() {
    let before = Deployment::single(NO_LIMITS);
    let (open, unused) =
        (book(&before, request(&["ada", "bob"])).await, book(&before, request(&["eve"])).await);
    let waiting = book(&before, request(&["ada", "bob"])).await;
    let early = arrive(&before, &waiting, "ada").await.unwrap();
    early.ready().await;
    let played = book(&before, request(&["ada"])).await;
    arrive(&before, &played, "ada").await.unwrap().ready().await;
    wait_past(LIFETIME / 2).await;

    let after = Deployment::single(NO_LIMITS);
    after.matches.bookings.lock().rows = before.matches.bookings.lock().rows.clone();
    after.nodes[0].service.restore_bookings().await.unwrap();
    assert_eq!(arrive(&after, &played, "ada").await.err().unwrap(), "no-such-room");
    assert_eq!(arrive(&after, &open, "eve").await.err().unwrap(), "not-invited");
    for player in &both(&after, &open).await {
        player.ready().await;
    }
    assert_eq!(*after.matches.launched.lock(), [open.match_id]);
    assert!(row(&after, &unused).interrupted);
    let Row { came, ready, .. } = row(&after, &waiting);
    assert_eq!((came, ready), (0b01, 0));
    wait_past(LIFETIME / 2).await;
    assert_eq!(arrive(&after, &unused, "eve").await.err().unwrap(), "no-such-room");
}

#[tokio::test(start_paused = true)]
async fn a_node_that_joins_interrupts_no_booking_but_a_refused_start_does() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let booked = book(&server, request(&["ada"])).await;
    let ada = arrive(&server, &booked, "ada").await.unwrap();
    server.nodes[1].service.restore_bookings().await.unwrap();
    assert!(!row(&server, &booked).interrupted);
    *server.matches.failure.lock() = Some(|| StartError::Stopping);
    assert_eq!(ada.call("ready", json!({ "ready": true })).await.unwrap_err(), "server-stopping");
    assert!(row(&server, &booked).interrupted);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_starts_just_before_the_deadline_may_be_the_first_after_an_outage() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let booked = book(&server, request(&["ada"])).await;
    wait_past(LIFETIME - RELOAD_TIME).await;
    server.nodes[1].service.restore_bookings().await.unwrap();
    assert!(row(&server, &booked).interrupted);
    arrive(&server, &booked, "ada").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_user_whose_id_only_starts_like_a_devices_is_booked_like_any_other() {
    let server = Deployment::single(NO_LIMITS);
    let booked = book(&server, request(&["device:kiosk"])).await;
    arrive(&server, &booked, "device:kiosk").await.unwrap();

    let lenient = BookingRequest { allow_devices: true, ..request(&["device:kiosk"]) };
    let entry = json!({ "code": book(&server, lenient).await.code });
    let unproven = server.log_in("device:kiosk", false);
    assert_eq!(unproven.enter_as_page("join", 1, entry).await.unwrap_err(), "not-invited");
}

#[tokio::test(start_paused = true)]
async fn a_list_is_answered_in_its_order_and_leaves_no_room_if_it_cannot_be_stored() {
    let server = Deployment::single(NO_LIMITS);
    let list = || vec![request(&["ada"]), request(&["ada", "ada"]), request(&["bob"])];
    let service = &server.nodes[0].service;
    server.matches.bookings.lock().is_down = true;
    let failed = service.book_all(list()).await;
    assert!(matches!(
        failed[..2],
        [Err(BookingError::Unavailable(_)), Err(BookingError::Invalid(_))]
    ));
    assert!(service.storage.own_rooms().is_empty());

    server.matches.bookings.lock().is_down = false;
    let answers = service.book_all(list()).await;
    assert!(matches!(answers[..], [Ok(_), Err(_), Ok(_)]));
    arrive(&server, answers[2].as_ref().unwrap(), "bob").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_booking_that_allows_devices_seats_one_in_format_2_and_can_fix_the_seed() {
    let server = Deployment::single(NO_LIMITS);
    let [user, other] = ["1", "2"].map(|digit| format!("device:{}", digit.repeat(64)));
    let refused = server.nodes[0].service.book(request(&[&user])).await.unwrap_err();
    assert!(refused.to_string().contains("allowDevices"));

    let seed = Hex([9; 32]);
    let solo = BookingRequest { allow_devices: true, seed: Some(seed), ..request(&[&user]) };
    let booked = book(&server, solo).await;
    assert_eq!(arrive(&server, &booked, &other).await.err().unwrap(), "not-invited");
    let old_page = server.log_in(&user, false);
    let entry = json!({ "code": booked.code, "player": old_page.proof(1).await });
    assert_eq!(old_page.enter("join", entry).await.unwrap_err(), "version-mismatch");

    let device = arrive(&server, &booked, &user).await.unwrap();
    device.ready().await;
    let header = device.header();
    let player = &header.starters[0].player;
    assert!(header.is_proven_device(player) && !player.authenticated);
    assert_eq!(header.seed, Seed::Public(seed));
}
