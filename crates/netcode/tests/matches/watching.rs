//! The feed, and those who watch it.

use std::time::Duration;

use proptest::prelude::*;
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{
    Client, FeedLines, MatchTime, Notice, Outcome, Settings, Statistics, Via, watch,
};
use tickseal_sim::format::{Line, Mode};
use tickseal_sim::{Body, Presence, Seat, Tick, v2};

use crate::tally::{
    MODES, OpenTally, bot, lines, open_plan, plan, replay, seconds, seeded, start, statistics,
};

/// A match with a watcher and a viewer, who get the feed without loss or delay.
struct Watched {
    played: Simulation,
    watcher: Box<dyn Client>,
    notices: Vec<Notice>,
    viewer: FeedLines,
    /// By tick from 1: the viewer's lines.
    ticks: Vec<String>,
    feed_bytes: usize,
}

/// Of four seats three are taken, on a good network.
fn watchable(mode: Mode, ticks: Tick, delay_ms: u32) -> Plan {
    let mut plan = open_plan(mode, 4, 3, ticks);
    plan.conditions = Conditions { delay: Duration::from_millis(30), ..Conditions::default() };
    plan.lobby.as_mut().expect("it is of format 2").watch_delay_ms = Some(delay_ms);
    plan
}

impl Watched {
    /// The watcher comes at `time`.
    fn from(time: MatchTime, plan: &Plan) -> Self {
        let mut played = start(plan);
        played.run_until(time, bot);
        let engine = v2::Native::<OpenTally>::boxed();
        let mut watched = Self {
            played,
            watcher: watch(plan.header(), Some(engine), Settings::default()).expect("it is valid"),
            notices: Vec::new(),
            viewer: FeedLines::new(plan.header()).expect("it is valid"),
            ticks: Vec::new(),
            feed_bytes: 0,
        };
        watched.start_feed();
        watched
    }

    fn start_feed(&mut self) {
        assert!(self.played.server.as_mut().expect("it is up").start_feed());
    }

    fn step(&mut self) {
        self.played.step(bot);
        let now = self.played.now();
        if let Some(server) = &mut self.played.server
            && let Some(piece) = server.poll_feed(now)
        {
            self.feed_bytes += piece.bytes.len();
            self.watcher.receive(Via::Socket, &piece.bytes, now).expect("the feed is true");
            let update = self.viewer.push(&piece.bytes).expect("the feed is true");
            assert_eq!(update.is_over, piece.is_last);
            self.ticks.truncate(update.after as usize);
            let mut tick = String::new();
            for line in update.lines.split_inclusive('\n') {
                tick += line;
                self.ticks.extend(line.starts_with("{\"seal\"").then(|| std::mem::take(&mut tick)));
            }
            if piece.is_last {
                server.stop_feed();
            }
        }
        self.notices.extend(self.watcher.update(now, None));
        assert!(self.watcher.transmit(now).is_empty());
    }

    fn run_until(&mut self, end: MatchTime) {
        while self.played.now() < end && self.watcher.outcome().is_none() {
            self.step();
        }
    }

    /// Runs to the end, and checks that watcher and viewer have the match that `peer` has.
    fn assert_ends_like(&mut self, peer: usize) {
        self.run_until(seconds(1000));
        self.played.run(bot);
        assert_eq!(self.watcher.outcome(), Some(&Outcome::Closed));
        let client = &self.played.peers[peer].client;
        assert!(client.result().is_some());
        assert_eq!(self.watcher.result(), client.result());
        let lines = lines(&replay(&self.played, peer)).into_iter();
        let lines = lines
            .filter(|line| matches!(line, Line::Seal(_) | Line::Admission(_) | Line::Action(_)));
        assert!(self.ticks.concat() == lines.map(|line| format!("{line}\n")).collect::<String>());
    }

    fn statistics(&self) -> Statistics {
        self.watcher.statistics(self.played.now())
    }

    /// The tick that is drawn, with its fraction.
    fn drawn(&self) -> f32 {
        let view = self.watcher.view(self.played.now());
        Body::decode_all(&view.bodies).next().expect("there is a runner").position[0]
    }

    /// How far that is behind the clock.
    fn lag_ms(&self) -> i64 {
        self.played.now().0 / 1000 - (self.drawn() * 16.667) as i64
    }

    fn rewinds(&self) -> usize {
        self.notices.iter().filter(|notice| matches!(notice, Notice::Rewind { .. })).count()
    }

    fn isolate(&mut self, seat: Seat) {
        let others = Seat::all(4).map(Some).chain([None]);
        self.played.network.cuts =
            others.flat_map(|other| [(Some(seat), other), (other, Some(seat))]).collect();
    }
}

#[test]
fn a_watcher_gets_the_actions_from_before_and_after_it_came() {
    for mode in MODES {
        let mut watched = Watched::from(seconds(0), &watchable(mode, 400, 0));
        watched.played.server.as_mut().unwrap().stop_feed();
        for second in 1..=4 {
            for (peer, bytes) in [(0, 4000), (1, 4000), (2, 4000), (1, 1), (1, 1)] {
                watched.played.act(peer, format!("{:?}", "x".repeat(bytes))).unwrap();
            }
            watched.run_until(seconds(second));
            if second == 2 {
                watched.start_feed();
            }
        }
        watched.assert_ends_like(0);
        assert_eq!(watched.ticks.concat().matches("{\"action\"").count(), 20, "{mode:?}");
    }
}

#[test]
fn a_watcher_sees_who_joins_and_leaves_and_ends_on_the_players_result() {
    for mode in MODES {
        let mut watched = Watched::from(seconds(-1), &watchable(mode, 600, 0));
        watched.run_until(seconds(2));
        assert!(watched.watcher.occupants()[3].is_none());
        watched.played.admit(Seat(3), None).unwrap();
        watched.played.peers[0].client.leave(seconds(2));
        watched.run_until(seconds(6));
        let (present, left) = (Presence::Present, Presence::Left);
        assert_eq!(watched.watcher.presence(), [left, present, present, present], "{mode:?}");
        assert_eq!(watched.watcher.occupants(), watched.played.peers[1].client.occupants());
        watched.assert_ends_like(1);

        let is_join = |notice: &&Notice| matches!(notice, Notice::Join { .. });
        let [own, theirs] = [&watched.notices, &watched.played.peers[1].notices]
            .map(|notices| notices.iter().filter(is_join).collect::<Vec<_>>());
        assert_eq!((own.len(), own, watched.rewinds()), (1, theirs, 0), "{mode:?}");
        assert!(watched.feed_bytes < 10 * 400, "{mode:?}: {} bytes", watched.feed_bytes);
    }
}

#[test]
fn a_watcher_draws_smoothly_and_a_little_behind() {
    for mode in MODES {
        let mut watched = Watched::from(seconds(-1), &watchable(mode, 1000, 0));
        watched.run_until(seconds(3));
        while watched.played.now() < seconds(10) {
            let before = watched.drawn();
            watched.step();
            // A step of the simulation is 0.48 ticks.
            let (moved, lag) = (watched.drawn() - before, watched.lag_ms());
            assert!((0.47..0.54).contains(&moved) && lag < 450, "{mode:?}: {moved}, {lag} ms");
            assert!(!watched.statistics().is_catching_up && !watched.statistics().is_stalled);
        }
    }
}

#[test]
fn nothing_leaves_the_server_before_the_delay_is_over_or_the_match_has_ended() {
    for mode in MODES {
        let mut watched = Watched::from(seconds(8), &watchable(mode, 900, 5000));
        while watched.played.now() < seconds(15) {
            watched.step();
            let due = (watched.played.now().0 - 5_000_000) / 16_667;
            let behind = due - watched.ticks.len() as i64;
            assert!(behind >= 0 && (behind < 20 || due < 240), "{mode:?}: {behind}");
        }
        watched.run_until(seconds(16));
        assert_eq!(watched.ticks.len(), 900, "{mode:?}");
        assert!((5250..5450).contains(&watched.lag_ms()), "{mode:?}: {}", watched.lag_ms());
        watched.assert_ends_like(0);
        assert!(watched.played.now() > seconds(20));
    }
}

#[test]
fn a_watcher_who_comes_after_five_minutes_is_up_to_date_within_three_seconds() {
    for mode in MODES {
        let mut plan = watchable(mode, 100_000, 0);
        plan.lobby.as_mut().unwrap().starters.truncate(2);
        let mut watched = Watched::from(seconds(300), &plan);
        watched.run_until(seconds(300) + Duration::from_millis(200));
        assert!(watched.statistics().is_catching_up);
        watched.run_until(seconds(303));
        assert!(!watched.statistics().is_catching_up, "{mode:?}");
        assert!(watched.lag_ms() < 1000, "{mode:?}: {} ms", watched.lag_ms());
    }
}

#[test]
fn a_watcher_waits_out_a_lost_connection_and_takes_the_feed_from_its_start_again() {
    for mode in MODES {
        let mut watched = Watched::from(seconds(-1), &watchable(mode, 900, 0));
        watched.run_until(seconds(4));
        watched.played.server.as_mut().unwrap().stop_feed();
        watched.run_until(seconds(7));
        assert!(watched.statistics().is_stalled);
        assert_eq!(watched.drawn(), watched.ticks.len() as f32);
        watched.start_feed();
        watched.run_until(seconds(8));
        assert!(!watched.statistics().is_stalled && watched.lag_ms() < 900, "{mode:?}");
        watched.assert_ends_like(0);
        assert_eq!(watched.rewinds(), 0);
    }
}

#[test]
fn a_new_sealer_takes_back_what_only_the_watchers_had_unless_the_delay_hid_it() {
    for (delay_ms, rewinds) in [(0, 1), (4000, 0)] {
        let mut watched = Watched::from(seconds(-1), &watchable(Mode::Mesh, 900, delay_ms));
        watched.run_until(seconds(2));
        // The sealer reaches nobody but the server, and then not that either.
        let others = [1, 2].map(|seat| Some(Seat(seat)));
        let cuts = others.map(|other| [(Some(Seat(0)), other), (None, other), (other, None)]);
        watched.played.network.cuts = cuts.concat();
        watched.run_until(seconds(4));
        // The server would forward the seals that are still on their way to it.
        watched.played.network.cuts.push((Some(Seat(0)), None));
        watched.run_until(seconds(4) + Duration::from_millis(100));
        watched.isolate(Seat(0));
        watched.run_until(seconds(8));
        assert_ne!(statistics(&watched.played, 1).sealer, Some(Seat(0)));
        watched.played.network.cuts.clear();
        watched.assert_ends_like(1);
        assert_eq!(watched.rewinds(), rewinds);
    }
}

#[test]
fn watching_changes_nothing_for_the_players_where_the_server_seals() {
    for mode in [Mode::Refereed, Mode::Hosted] {
        let plan = watchable(mode, 300, 0);
        let (mut watched, mut unwatched) = (Watched::from(seconds(-1), &plan), start(&plan));
        watched.assert_ends_like(0);
        unwatched.run(bot);
        assert!(replay(&watched.played, 0) == replay(&unwatched, 0), "{mode:?}");
    }
}

#[test]
fn a_match_has_a_feed_only_if_its_header_says_so() {
    for plan in [plan(2, 60), open_plan(Mode::Refereed, 2, 2, 60)] {
        let mut played = start(&plan);
        assert!(!played.server.as_mut().unwrap().start_feed());
        played.run(bot);
        assert!(played.server.as_mut().unwrap().poll_feed(seconds(100)).is_none());
    }
}

#[test]
fn a_watcher_gives_up_on_a_feed_that_is_false_or_stands_still() {
    let plan = watchable(Mode::Mesh, 100_000, 60_000);
    let new = || {
        watch(plan.header(), Some(v2::Native::<OpenTally>::boxed()), Settings::default()).unwrap()
    };
    let (mut deceived, mut abandoned, mut bored) = (new(), new(), new());
    assert!(deceived.receive(Via::Socket, &[9, 9], seconds(1)).is_err());
    assert_eq!(deceived.outcome(), Some(&Outcome::Forged));
    for time in 0..=361 {
        assert_eq!(abandoned.outcome(), None);
        abandoned.update(seconds(time), None);
    }
    assert_eq!(abandoned.outcome(), Some(&Outcome::SealerLost));
    bored.update(seconds(0), None);
    bored.update(seconds(1000), None);
    assert_eq!(bored.outcome(), None, "it was frozen, and has yet to reconnect");
    bored.leave(seconds(1));
    assert_eq!(bored.outcome(), Some(&Outcome::Left));
}

proptest! {
    #![proptest_config(seeded(150))]

    /// The last seat to start never fails, so the log is never lost.
    #[test]
    fn a_watcher_of_a_mesh_match_ends_on_its_replay_whatever_happens_to_the_sealers(
        seed: u64,
        delay_ms in prop_oneof![Just(0), 0..4000u32],
        loss in 0.0..0.2f32,
        faults in prop::collection::vec((0..8, 0..2u8, 200..2500u64), 1..6),
    ) {
        let mut plan = Plan { seed, ..watchable(Mode::Mesh, 1200, delay_ms) };
        plan.conditions = Conditions { loss, jitter: Duration::from_millis(40), ..plan.conditions };
        let mut watched = Watched::from(seconds((seed % 4) as i64 - 1), &plan);
        for (fault, seat, lasts_ms) in faults {
            let (seat, index) = (Seat(seat), usize::from(seat));
            match fault {
                0 => watched.played.peers[index].is_hidden = true,
                1 => watched.played.peers[index].is_frozen = true,
                2 => watched.played.reload(seat).unwrap(),
                3 => watched.isolate(seat),
                4 => watched.played.network.cuts = vec![(Some(seat), None), (None, Some(seat))],
                5 => _ = watched.played.admit(Seat(3), None).unwrap(),
                6 => watched.start_feed(),
                _ => {
                    watched.played.start_server();
                    watched.start_feed();
                }
            }
            watched.run_until(watched.played.now() + Duration::from_millis(lasts_ms));
            watched.played.network.cuts.clear();
            let peer = &mut watched.played.peers[index];
            (peer.is_hidden, peer.is_frozen) = (false, false);
        }
        watched.assert_ends_like(2);
    }
}
