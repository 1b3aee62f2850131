//! Watchers of a secret match, who get views and never the log.

use std::time::Duration;

use serde_json::{Value, json};
use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_netcode::{
    Client, EventStatus, FeedLines, FeedPiece, MatchTime, Notice, Outcome, Settings, StartError,
    Via, watch,
};
use tickseal_sim::format::Mode;
use tickseal_sim::{Body, Command, Presence, Seat};

use crate::cards::{
    JSON_VIEWS, PLAY, RULES, RUN, act, holds, idle, json_of, pawn, seen_by, sit_down, table,
};
use crate::tally::seconds;

struct Watched {
    played: Simulation,
    watcher: Box<dyn Client>,
    notices: Vec<Notice>,
    pieces: Vec<FeedPiece>,
    /// What seat 1 holds down.
    command: Command,
}

fn plan(seconds: u32, delay_ms: u32) -> Plan {
    let mut plan = table(Mode::Hosted, seconds);
    plan.lobby.as_mut().expect("it is of format 2").watch_delay_ms = Some(delay_ms);
    plan
}

fn watcher(plan: &Plan) -> Box<dyn Client> {
    watch(plan.header(), None, Settings::default()).expect("it needs no game")
}

impl Watched {
    fn new(plan: &Plan, played: Simulation) -> Self {
        let (notices, pieces, command) = (Vec::new(), Vec::new(), Command::NEUTRAL);
        let mut watched = Self { played, watcher: watcher(plan), notices, pieces, command };
        assert!(watched.played.server.as_mut().expect("it is up").start_feed());
        watched
    }

    fn run_until(&mut self, end: MatchTime) {
        while self.played.now() < end && self.watcher.outcome().is_none() {
            self.played
                .step(|seat, _| if seat == Seat(1) { self.command } else { Command::NEUTRAL });
            let (now, server) = (self.played.now(), self.played.server.as_mut().expect("it is up"));
            if let Some(piece) = server.poll_feed(now) {
                self.watcher.receive(Via::Socket, &piece.bytes, now).expect("the feed is true");
                if piece.is_last {
                    server.stop_feed();
                }
                self.pieces.push(piece);
            }
            self.notices.extend(self.watcher.update(now, None));
        }
    }

    fn seen(&self) -> Value {
        json_of(self.watcher.as_ref())
    }

    fn bytes(&self) -> Vec<u8> {
        self.pieces.iter().flat_map(|piece| piece.bytes.clone()).collect()
    }

    fn events(&self) -> Vec<u32> {
        let id = |notice: &Notice| match notice {
            Notice::Event { status: EventStatus::Confirmed, body, .. } => Some(body.id),
            _ => None,
        };
        self.notices.iter().filter_map(id).collect()
    }
}

#[test]
fn a_watcher_gets_the_public_view_the_events_the_players_and_the_result() {
    let plan = plan(12, 0);
    let mut watched = Watched::new(&plan, sit_down(&plan));
    watched.run_until(seconds(2));
    act(&mut watched.played, 0, PLAY);
    watched.played.admit(Seat(3), None).unwrap();
    watched.played.peers[2].client.leave(seconds(2));
    watched.run_until(seconds(5));
    let public = json!({ "hand": null, "note": null, "played": 1, "rules": RULES, "seat": null });
    assert_eq!((watched.seen(), watched.events()), (public, vec![1]));
    let (present, left) = (Presence::Present, Presence::Left);
    assert_eq!(watched.watcher.presence(), [present, present, left, present]);
    assert_eq!(watched.watcher.occupants(), watched.played.peers[0].client.occupants());
    assert_eq!(Body::decode_all(&watched.watcher.confirmed_view().bodies).count(), 1);

    watched.run_until(seconds(20));
    assert_eq!(watched.watcher.outcome(), Some(&Outcome::Closed));
    assert_eq!(watched.watcher.result(), Some(("1 played", 0)));
    assert!(!holds(&watched.bytes(), seen_by(&watched.played, 0)["hand"].as_str().unwrap()));
    assert!(matches!(FeedLines::new(plan.header()), Err(StartError::Secret)));
}

#[test]
fn the_feed_is_the_same_whatever_a_seat_does_in_secret() {
    let feed = |is_scheming: bool| {
        let plan = plan(12, 0);
        let mut watched = Watched::new(&plan, sit_down(&plan));
        for second in 1..=13 {
            watched.command = Command::new(&[second as u8][..usize::from(is_scheming)]).unwrap();
            watched.run_until(seconds(second));
            match second {
                4 | 8 => act(&mut watched.played, 2, PLAY),
                2 | 6 if is_scheming => act(&mut watched.played, 1, "\"a note\""),
                _ => {}
            }
        }
        assert_eq!(watched.watcher.outcome(), Some(&Outcome::Closed));
        watched.bytes()
    };
    assert_eq!(feed(false), feed(true));
}

#[test]
fn nothing_is_shown_before_the_delay_is_over_not_even_to_the_first_watcher_or_at_the_end() {
    let plan = plan(20, 5000);
    let mut played = sit_down(&plan);
    for second in [1, 7] {
        played.run_until(seconds(second), idle);
        act(&mut played, 0, PLAY);
    }
    played.run_until(seconds(8), idle);
    let mut watched = Watched::new(&plan, played);
    let soon = Duration::from_millis(300);
    watched.run_until(seconds(8) + soon);
    assert_eq!(watched.seen()["played"], 1);
    watched.run_until(seconds(12));
    // A watcher whose clock is far ahead shows all that has left the server.
    let mut eager = watcher(&plan);
    eager.receive(Via::Socket, &watched.bytes(), seconds(100)).unwrap();
    assert_eq!(json_of(eager.as_ref())["played"], 1);
    watched.run_until(seconds(12) + soon);
    assert_eq!(watched.seen()["played"], 2);

    watched.run_until(seconds(18));
    act(&mut watched.played, 0, PLAY);
    watched.run_until(seconds(23));
    assert!(watched.pieces.last().unwrap().is_last && watched.seen()["played"] == 2);
    watched.run_until(seconds(26));
    assert_eq!(watched.watcher.result(), Some(("3 played", 0)));
    assert_eq!((watched.events(), watched.played.now() > seconds(25)), (vec![2, 3], true));
}

#[test]
fn a_watcher_can_start_at_any_whole_view_and_draws_smoothly() {
    let plan = plan(120, 0);
    let mut watched = Watched::new(&plan, sit_down(&plan));
    act(&mut watched.played, 0, RUN);
    watched.played.admit(Seat(3), None).unwrap();
    watched.run_until(seconds(5));
    while watched.played.now() < seconds(90) {
        let before = pawn(watched.watcher.as_ref(), watched.played.now());
        watched.run_until(watched.played.now() + Duration::from_millis(8));
        let moved = pawn(watched.watcher.as_ref(), watched.played.now()) - before;
        assert!((0.13..0.19).contains(&moved), "{moved} of 0.16");
    }
    let entry_points = watched.pieces.iter().enumerate().filter(|piece| piece.1.is_entry_point);
    let entry_points: Vec<_> = entry_points.map(|piece| piece.0).collect();
    assert!((3..10).contains(&entry_points.len()), "{entry_points:?}");
    for first in entry_points {
        let (mut late, now) = (watcher(&plan), watched.played.now());
        for piece in &watched.pieces[first..] {
            late.receive(Via::Socket, &piece.bytes, now).unwrap();
        }
        late.update(now, None);
        assert_eq!(
            (json_of(late.as_ref()), late.occupants()),
            (watched.seen(), watched.watcher.occupants())
        );
        assert!((pawn(late.as_ref(), now) - pawn(watched.watcher.as_ref(), now)).abs() < 3.0);
    }

    let mut lost = watcher(&plan);
    assert!(lost.receive(Via::Socket, &watched.pieces[1].bytes, seconds(90)).is_err());
    assert_eq!(lost.outcome(), Some(&Outcome::Forged));
}

#[test]
fn a_feed_that_starts_again_goes_on_from_the_present_and_waits_for_the_database() {
    let plan = plan(600, 0);
    let mut watched = Watched::new(&plan, sit_down(&plan));
    watched.run_until(seconds(2));
    watched.played.server.as_mut().unwrap().stop_feed();
    act(&mut watched.played, 0, PLAY);
    watched.run_until(seconds(10));
    assert!(watched.watcher.statistics(seconds(10)).is_stalled);
    watched.played.server.as_mut().unwrap().start_feed();
    watched.run_until(seconds(11));
    assert_eq!(watched.seen()["played"], 1);

    watched.played.database.commit_time = None;
    act(&mut watched.played, 0, PLAY);
    watched.run_until(seconds(15));
    assert_eq!(watched.seen()["played"], 1);
    watched.played.database.commit_time = Some(Duration::ZERO);
    watched.run_until(seconds(17));
    assert_eq!((watched.seen()["played"].clone(), watched.events()), (json!(2), vec![2]));
}

#[test]
fn a_waiting_table_costs_few_bytes_and_few_drawings() {
    let plan = plan(600, 0);
    let mut watched = Watched::new(&plan, sit_down(&plan));
    watched.run_until(seconds(5));
    watched.pieces.clear();
    JSON_VIEWS.set(0);
    for second in 6..=55 {
        watched.run_until(seconds(second));
        assert!(!watched.watcher.statistics(watched.played.now()).is_stalled);
    }
    assert!(watched.bytes().len() < 50 * 10, "{}", watched.bytes().len());
    assert!((400..=500).contains(&JSON_VIEWS.get()), "{}", JSON_VIEWS.get());
}
