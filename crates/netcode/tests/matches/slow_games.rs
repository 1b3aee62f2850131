//! Games in which little happens for minutes.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tickseal_netcode::simulation::{Lobby, Plan, Simulation};
use tickseal_netcode::{Notice, Outcome};
use tickseal_sim::format::{Input, Line, Mode};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Command, Presence, Rng, Seat, Tick, v2};

use crate::cards::{PLAY, act, idle, judge, record, seen_by, sent_to, sit_down, table, wait};
use crate::tally::{
    MODES, OpenTally, common_replay, inputs_of, lines, open_plan, plan, seconds, start, statistics,
};

/// Ticks take 100 ms, and a silent seat is kept for 11 minutes.
fn slow_table(mode: Mode, seconds: u32) -> Plan {
    let mut plan = table(mode, seconds / 2);
    (plan.rules.tick_micros, plan.rules.leave_after_ms) = (100_000, Some(660_000));
    plan
}

/// The ticks that `seat`, or the server, has signed.
fn signed_ticks(replay: &str, seat: Option<Seat>) -> Vec<Tick> {
    let tick = |line| match line {
        Line::Checkpoint(signed) => (signed.body.seat == seat).then_some(signed.body.tick),
        _ => None,
    };
    lines(replay).into_iter().filter_map(tick).collect()
}

#[test]
fn an_hours_card_game_takes_at_most_50_kb_gzipped() {
    let plan = Plan { lobby: Some(Lobby::open(4, 4)), ..slow_table(Mode::Hosted, 3600) };
    let (mut played, mut rng) = (sit_down(&plan), Rng::new(&[1; 32]));
    for turn in 0..900 {
        let (peer, card) = (turn as usize % 4, rng.below(52));
        // Now and then a player looks at another tab until it is their turn.
        played.peers[peer].is_hidden = false;
        played.run_until(seconds(4 * turn) + Duration::from_millis(rng.below(3900).into()), idle);
        act(&mut played, peer, &json!({ "type": "play", "card": card }).to_string());
        played.peers[peer].is_hidden = rng.below(10) == 0;
    }
    played.run(idle);
    let replay = common_replay(&played, 0..4);
    assert_eq!(
        (judge(&replay).finding.verdict, replay.matches("card").count()),
        (Verdict::Verified, 900)
    );
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(replay.as_bytes()).unwrap();
    let bytes = gzip.finish().unwrap().len();
    assert!(bytes <= 50_000, "{bytes} bytes");
}

#[test]
fn a_waiting_player_gets_under_100_bytes_a_second_and_stays_present() {
    for (tick_micros, is_secret) in [(16_667, true), (100_000, false), (1_000_000, true)] {
        let mut plan = table(Mode::Hosted, 600);
        (plan.rules.tick_micros, plan.rules.secret) = (tick_micros, is_secret);
        let mut played = sit_down(&plan);
        let newcomer = played.admit(Seat(3), None).unwrap();
        played.peers[2].is_hidden = true;
        played.run_until(seconds(8), idle);
        record(&mut played);
        while played.now() < seconds(58) {
            played.step(idle);
            assert!(
                !statistics(&played, 0).is_stalled && statistics(&played, 0).links[0].via.is_some()
            );
            assert_eq!(played.peers[0].client.presence()[newcomer], Presence::Present);
        }
        for seat in 0..4 {
            // With the headers of WebSocket, TLS, TCP and IP.
            let bytes: usize = sent_to(&played, seat).iter().map(|frame| frame.len() + 76).sum();
            assert!(bytes <= 50 * 70, "{tick_micros}: {bytes} bytes to seat {seat}");
            assert!(sent_to(&played, seat).concat().len() <= 50 * 25);
        }
    }
}

#[test]
fn a_waiting_table_plays_its_ticks_together_and_an_action_counts_in_none_that_is_past() {
    for millis in (0..500).step_by(70) {
        let mut played = sit_down(&slow_table(Mode::Hosted, 60));
        played.run_until(seconds(5), idle);
        let mut sealed = BTreeSet::new();
        while played.now() < seconds(15) + Duration::from_millis(millis) {
            played.step(idle);
            sealed.insert(played.server.as_ref().unwrap().sealed());
        }
        assert!((20..50).contains(&sealed.len()), "{sealed:?}");

        act(&mut played, 1, PLAY);
        wait(&mut played, 1000);
        let counted = played.peers[1].notices.iter().find_map(|notice| match notice {
            Notice::Action { outcome, .. } => outcome.ok(),
            _ => None,
        });
        let next = 151 + millis as Tick / 100;
        assert!((next..=next + 1).contains(&counted.unwrap()), "{millis}: {counted:?}");
    }
}

#[test]
fn a_waiting_page_sends_once_a_second_and_is_away_soon_after_it_stops() {
    let mut played = sit_down(&table(Mode::Hosted, 30));
    let held = Command::new(&[7]).unwrap();
    played.run_until(seconds(5), |_, _| held);
    // The page's packets go to this count, and no longer to the server.
    let mut packets = 0;
    while played.now() < seconds(7) {
        let next = played.now() + Duration::from_millis(8);
        played.peers[2].client.update(next, Some(held));
        packets += played.peers[2].client.transmit(next).len();
        played.step(|_, _| held);
    }
    assert!((2..=4).contains(&packets), "{packets}");
    played.peers[2].is_frozen = true;
    played.run_until(seconds(10), |_, _| held);
    assert_eq!(played.peers[0].client.presence()[2], Presence::Away);
    played.run(|_, _| held);
    let inputs = inputs_of(&common_replay(&played, 0..2), 1);
    assert!(inputs[5..].iter().all(|&input| input == Input::Command(held)));
}

#[test]
fn a_turn_may_take_ten_minutes_with_every_page_hidden_or_frozen() {
    for (mode, is_frozen) in MODES.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
        let mut plan = slow_table(mode, 640);
        plan.lobby.as_mut().unwrap().starters.truncate(2);
        let mut played = sit_down(&plan);
        played.run_until(seconds(2), idle);
        played.peers.iter_mut().for_each(|peer| peer.is_hidden = true);
        wait(&mut played, 100);
        played.peers.iter_mut().for_each(|peer| peer.is_frozen = is_frozen);
        while played.now() < seconds(603) {
            played.step(idle);
        }
        // The pages wake one after the other, and their sockets take a while to come back.
        played.network.cuts = [0, 1].map(|seat| (None, Some(Seat(seat)))).into();
        for peer in [1, 0] {
            (played.peers[peer].is_hidden, played.peers[peer].is_frozen) = (false, false);
            wait(&mut played, 4000);
        }
        played.network.cuts.clear();
        act(&mut played, 1, PLAY);
        played.run(idle);
        assert_eq!(played.peers[0].client.outcome(), Some(&Outcome::Closed), "{mode:?}");
        assert_eq!(seen_by(&played, 0)["played"], 1, "{mode:?}");
        let report = judge(&common_replay(&played, 0..2));
        assert_eq!(report.finding.verdict, Verdict::Verified, "{mode:?}");
        assert!(report.participation.iter().all(|player| player.left_at.is_none()), "{mode:?}");
    }
}

#[test]
fn checkpoints_thin_out_while_no_command_changes_and_come_back_with_one() {
    for mode in MODES {
        let mut played = sit_down(&slow_table(mode, 150));
        played.run_until(seconds(140) + Duration::from_millis(400), idle);
        played.run(|_, _| Command::new(&[1]).unwrap());
        let replay = common_replay(&played, 0..3);
        let signer = (mode != Mode::Hosted).then_some(Seat(1));
        let seconds = [1, 2, 3, 5, 9, 17, 33, 65, 129, 141, 142, 143, 145, 149, 150];
        assert_eq!(signed_ticks(&replay, signer), seconds.map(|second| second * 10), "{mode:?}");
        assert_eq!(judge(&replay).finding.verdict, Verdict::Verified);
    }
    let mut released = start(&plan(2, 600));
    released.run(idle);
    assert_eq!(signed_ticks(&common_replay(&released, 0..2), Some(Seat(1))).len(), 10);
}

#[test]
fn in_a_quiet_match_a_leaver_still_signs_and_a_newcomers_desync_is_found() {
    for mode in [Mode::Mesh, Mode::Refereed] {
        let engines = |seat| match seat {
            Some(Seat(3)) => v2::Native::<OpenTally<1>>::boxed(),
            _ => v2::Native::<OpenTally>::boxed(),
        };
        let mut played = Simulation::new(&open_plan(mode, 4, 3, 6000), engines).unwrap();
        played.run_until(seconds(20), idle);
        played.peers[2].client.leave(seconds(20));
        played.run_until(seconds(23), idle);
        assert_eq!(played.peers[2].client.outcome(), Some(&Outcome::Left));
        played.run_until(seconds(40), idle);
        played.admit(Seat(3), None).unwrap();
        played.run_until(seconds(50), idle);
        let desyncs = played.peers[1].notices.iter().filter_map(|notice| match notice {
            Notice::Desync { seats, .. } => Some(seats.clone()),
            _ => None,
        });
        assert_eq!(desyncs.collect::<Vec<_>>(), [[Seat(3)]], "{mode:?}");
        let replay = played.peers[1].client.replay().unwrap();
        assert!(signed_ticks(&replay, Some(Seat(2))).last() >= Some(&1200), "{mode:?}");
    }
}
