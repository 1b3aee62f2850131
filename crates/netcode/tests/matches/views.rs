//! What each seat is shown, and what it is not.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{EventStatus, Notice, Outcome};
use tickseal_sim::format::{Line, Mode};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Body, Command, Seat};

use crate::cards::{
    BLOAT, BROADCAST, CROWD, MOVE, PEEK, PLAY, RULES, RUN, act, holds, idle, judge, pawn, record,
    seen_by, sent_to, sit_down, table, wait,
};
use crate::tally::{MODES, common_replay, lines, replay, seconds, seeded};

fn hand(played: &Simulation, peer: usize) -> String {
    seen_by(played, peer)["hand"].as_str().expect("it has a hand").into()
}

fn events(played: &Simulation, peer: usize) -> Vec<u32> {
    let id = |notice: &Notice| match notice {
        Notice::Event { status: EventStatus::Confirmed, body, .. } => Some(body.id),
        _ => None,
    };
    played.peers[peer].notices.iter().filter_map(id).collect()
}

#[test]
fn in_every_mode_a_seat_has_its_own_bodies_and_json_and_the_public_events() {
    for mode in MODES {
        let mut played = sit_down(&table(mode, 10));
        played.run_until(seconds(2), idle);
        let before = [0, 1].map(|peer| hand(&played, peer));
        act(&mut played, 1, PLAY);
        played.run(idle);
        assert!(hand(&played, 0) == before[0] && !before.contains(&hand(&played, 1)), "{mode:?}");
        for (index, peer) in played.peers.iter().enumerate() {
            let seen = seen_by(&played, index);
            assert_eq!((&seen["seat"], &seen["played"]), (&json!(index), &json!(1)), "{mode:?}");
            let bodies = peer.client.confirmed_view().bodies;
            assert!(Body::decode_all(&bodies).map(|body| body.seat).eq([None, Some(peer.seat)]));
            let changes = peer.notices.iter().filter(|&notice| *notice == Notice::PlayerView);
            assert_eq!((changes.count(), events(&played, index)), (2, vec![1]), "{mode:?}");
        }
        assert_eq!(judge(&common_replay(&played, 0..3)).finding.verdict, Verdict::Verified);
    }
}

#[test]
fn in_every_mode_only_those_for_whom_the_game_has_no_view_get_the_whole_one() {
    for mode in MODES {
        for (action, expected) in [(BROADCAST, [2, 2]), (PEEK, [5, 2])] {
            let mut played = sit_down(&table(mode, 10));
            played.run_until(seconds(1), idle);
            act(&mut played, 0, action);
            wait(&mut played, 2000);
            let count = |peer: usize| {
                Body::decode_all(&played.peers[peer].client.confirmed_view().bodies).count()
            };
            assert_eq!([0, 1].map(count), expected, "{mode:?}, {action}");
        }
    }
}

#[test]
fn one_who_waits_for_a_seat_or_has_left_it_gets_the_watchers_view() {
    for mode in MODES {
        let mut played = sit_down(&table(mode, 60));
        played.run_until(seconds(1), idle);
        act(&mut played, 2, "\"a private note\"");
        wait(&mut played, 1000);
        act(&mut played, 2, "\"one that is still on its way\"");
        wait(&mut played, 48);
        let newcomer = played.admit(Seat(2), None).unwrap();
        let mut seats = Vec::new();
        while played.now() < seconds(6) {
            played.step(idle);
            let seen = seen_by(&played, newcomer);
            assert!(seen["note"].as_str().is_none_or(str::is_empty), "{mode:?}: {seen}");
            seats.extend(seen.get("seat").cloned());
        }
        seats.dedup();
        assert_eq!(seats, [Value::Null, json!(2)], "{mode:?}");

        played.peers[1].client.leave(seconds(6));
        wait(&mut played, 3000);
        assert_eq!(seen_by(&played, 1)["hand"], Value::Null, "{mode:?}");
    }
}

#[test]
fn no_packet_of_a_secret_match_holds_a_hash_a_checkpoint_or_what_another_seat_has() {
    let (plan, command, note) = (table(Mode::Hosted, 8), b"my keys!", "\"my secret plan\"");
    let mut played = sit_down(&plan);
    record(&mut played);
    let mut secrets = vec![command.to_vec(), note[1..15].into()];
    for second in 1..8 {
        played.run_until(seconds(second), |seat, view| {
            let is_pressed = seat == Seat(1) && view.tick % 40 < 20;
            Command::new(if is_pressed { command } else { &[] }).unwrap()
        });
        secrets.extend([1, 2].map(|peer| hand(&played, peer).into_bytes()));
        act(&mut played, 1, if second == 3 { note } else { PLAY });
    }
    played.run(idle);
    let replay = common_replay(&played, 0..3);
    assert!(replay.contains(&hex::encode(command)) && replay.contains("my secret plan"));
    assert!(holds(&sent_to(&played, 1).concat(), &secrets[1]));

    let start = plan.header().body.start(plan.reveal().as_ref()).map(|start| start.setup.seed);
    secrets.extend([start.unwrap().to_vec(), plan.reveal().unwrap().share.0.into()]);
    for line in lines(&replay) {
        if let Line::Checkpoint(signed) = line {
            let state = signed.body.state.0;
            let as_number = postcard::to_stdvec(&u64::from_be_bytes(state)).unwrap();
            let chain = postcard::to_stdvec(&signed.body.chain).unwrap();
            secrets.extend([state.into(), as_number, chain[1..].into(), signed.signature.0.into()]);
        }
    }
    let received = sent_to(&played, 0).concat();
    assert!(holds(&received, hand(&played, 0)) && secrets.len() > 30);
    assert_eq!(secrets.iter().find(|secret| holds(&received, secret)), None);
}

#[test]
fn a_seat_gets_the_same_bytes_whatever_another_does_in_secret() {
    let received = |is_scheming: bool| {
        let mut played = sit_down(&table(Mode::Hosted, 12));
        record(&mut played);
        for second in 1..12 {
            let key = [second as u8];
            played.run_until(seconds(second), |seat, _| {
                Command::new(&key[..usize::from(is_scheming && seat == Seat(1))]).unwrap()
            });
            match second % 4 {
                0 => act(&mut played, 2, PLAY),
                2 if is_scheming => act(&mut played, 1, &second.to_string()),
                _ => {}
            }
        }
        played.run(idle);
        (sent_to(&played, 0), replay(&played, 0))
    };
    let (quiet, scheming) = (received(false), received(true));
    assert!(quiet.1 != scheming.1);
    assert_eq!(quiet.0, scheming.0);
}

#[test]
fn a_move_reaches_every_seat_in_a_round_trip_a_tick_and_a_commit_and_only_it_is_sent() {
    let mut plan = table(Mode::Hosted, 60);
    plan.settings.snapshot_interval = Some(Duration::from_millis(400));
    let mut played = sit_down(&plan);
    played.database.commit_time = Some(Duration::from_millis(16));
    played.run_until(seconds(1), idle);
    record(&mut played);
    for (count, pause) in (1..).zip([3000, 8, 130, 777, 5000, 24, 2011]) {
        wait(&mut played, pause);
        act(&mut played, 0, PLAY);
        // Each of the four hops ends at one of the simulation's steps of 8 ms.
        wait(&mut played, 60 + 50 + 16 + 20);
        assert!((0..3).all(|peer| seen_by(&played, peer)["played"] == count), "move {count}");
    }
    let frames = sent_to(&played, 1);
    assert!(frames.iter().all(|frame| frame.len() < 120 && !holds(frame, RULES)));
}

#[test]
fn a_secret_view_waits_for_its_tick_to_be_stored() {
    let mut played = sit_down(&table(Mode::Hosted, 60));
    played.run_until(seconds(2), idle);
    played.database.commit_time = None;
    for _ in 0..20 {
        act(&mut played, 0, PLAY);
        wait(&mut played, 200);
    }
    assert!((0..3).all(|peer| seen_by(&played, peer)["played"] == 0));
    assert!(events(&played, 1).is_empty());
    played.database.commit_time = Some(Duration::ZERO);
    wait(&mut played, 1500);
    assert!((0..3).all(|peer| seen_by(&played, peer)["played"] == 20));
    assert!(events(&played, 1).into_iter().eq(1..=20));
}

#[test]
fn a_body_that_moves_after_a_pause_glides_for_one_snapshot_and_stays_where_it_stops() {
    let mut played = sit_down(&table(Mode::Hosted, 60));
    played.run_until(seconds(5), idle);
    act(&mut played, 0, MOVE);
    let mut positions = Vec::new();
    while played.now() < seconds(9) {
        played.step(idle);
        positions.push(pawn(played.peers[1].client.as_ref(), played.now()));
    }
    positions.dedup();
    assert!(
        positions.windows(2).all(|pair| (0.0..0.2).contains(&(pair[1] - pair[0]))),
        "{positions:?}"
    );
    assert_eq!((positions[0], positions.last()), (0.0, Some(&1.0)));
}

#[test]
fn a_view_that_is_too_large_ends_the_match_and_tells_no_seat_why() {
    for action in [BLOAT, CROWD] {
        let mut played = sit_down(&table(Mode::Hosted, 60));
        played.run_until(seconds(1), idle);
        record(&mut played);
        act(&mut played, 1, action);
        wait(&mut played, 2000);
        let fault = played.server.as_mut().unwrap().take_fault().expect("the game has failed");
        for peer in &played.peers {
            assert_eq!(
                (peer.client.outcome(), peer.client.result()),
                (Some(&Outcome::Closed), None)
            );
            assert!(!holds(&sent_to(&played, peer.seat.0).concat(), &fault.0[..12]));
        }
        assert_eq!(judge(&replay(&played, 0)).finding.verdict, Verdict::Incomplete);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn deltas_lead_to_the_true_view_through_loss_freezes_and_reloads(
        seed: u64,
        delay_ms in 0..400u64,
        steps in prop::collection::vec((0..6, 0..3usize, 0..1500u64), 5..25),
    ) {
        let [delay, jitter] = [delay_ms, 80].map(Duration::from_millis);
        let conditions = Conditions { delay, jitter, loss: 0.3, duplication: 0.1 };
        let mut played = sit_down(&Plan { seed, conditions, ..table(Mode::Hosted, 55) });
        played.run_until(seconds(0), idle);
        let (mut plays, mut note) = (0, String::new());
        for (kind, peer, lasts_ms) in steps {
            match kind {
                0 => played.reload(Seat(peer.max(1) as u8)).unwrap(),
                1 => played.peers[peer].is_frozen = true,
                2 => act(&mut played, 0, RUN),
                3 => {
                    note = json!(vec![lasts_ms; peer * 20]).to_string();
                    act(&mut played, 0, &note);
                }
                _ => {
                    plays += 1;
                    act(&mut played, 0, PLAY);
                }
            }
            wait(&mut played, lasts_ms);
            played.peers[peer].is_frozen = false;
        }
        played.run(idle);
        common_replay(&played, 0..3);
        prop_assert_eq!(&seen_by(&played, 0)["note"], &json!(note));
        let last = |peer: usize| pawn(played.peers[peer].client.as_ref(), played.now());
        for peer in 0..3 {
            let seen = seen_by(&played, peer);
            prop_assert_eq!((&seen["played"], &seen["rules"]), (&json!(plays), &json!(RULES)));
            prop_assert_eq!(last(peer), last(0));
        }
    }
}
