//! Honest peers on bad networks.

use std::time::Duration;

use proptest::prelude::*;
use tickseal_netcode::simulation::{Conditions, Simulation};
use tickseal_netcode::{Outcome, Settings};
use tickseal_sim::replay::{Input, Line};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Command, Presence, Seat};

use crate::tally::{audit, bot, lines, plan, play, seconds, seeded, start};

/// Checks that these seats hold one and the same replay, and returns it.
fn common_replay(played: &Simulation, seats: impl IntoIterator<Item = usize>) -> String {
    let sealer = &played.peers[0].session;
    for seat in seats {
        let session = &played.peers[seat].session;
        assert_eq!(session.outcome(), Some(&Outcome::Closed), "seat {seat}");
        assert_eq!(session.result(), sealer.result(), "seat {seat}");
        assert!(session.replay() == sealer.replay(), "seat {seat} has another replay");
    }
    sealer.replay()
}

fn inputs_of(replay: &str, seat: usize) -> Vec<Input> {
    let input = |line| if let Line::Seal(seal) = line { Some(seal.inputs[seat]) } else { None };
    lines(replay).into_iter().filter_map(input).collect()
}

#[test]
fn with_delay_and_loss_peers_roll_back_and_end_on_one_hash() {
    let played = play(&plan(4, 600));
    let replay = common_replay(&played, 0..4);
    assert!(played.peers.iter().all(|peer| peer.session.statistics().rollbacks > 50));
    let report = audit(&replay);
    assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, 600));
    // Repeating commands makes up for every lost packet.
    assert!((0..4).all(|seat| !inputs_of(&replay, seat).contains(&Input::Missing)));
}

#[test]
fn input_delay_that_covers_the_lag_leaves_nothing_to_roll_back() {
    let mut plan = plan(3, 300);
    plan.conditions.loss = 0.0;
    plan.settings.input_delay = 8;
    let played = play(&plan);
    assert!(played.peers.iter().all(|peer| peer.session.statistics().rollbacks == 0));
}

#[test]
fn a_short_history_holds_the_game_back_and_changes_no_outcome() {
    let mut plan = plan(2, 300);
    plan.settings.history = Some(3);
    let played = play(&plan);
    assert_eq!(audit(common_replay(&played, 0..2)).finding.verdict, Verdict::Verified);
    assert!(played.peers.iter().all(|peer| peer.session.statistics().deepest_rollback <= 3));
}

#[test]
fn seals_overrule_ones_own_commands_when_those_come_too_late() {
    let mut plan = plan(2, 300);
    plan.conditions.delay = Duration::from_millis(500);
    let replay = common_replay(&play(&plan), 0..2);
    assert!(inputs_of(&replay, 1).iter().all(|input| input.command() == Command::NEUTRAL));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_frozen_peer_stalls_nobody_and_catches_up() {
    let mut played = start(&plan(3, 1800));
    played.run_until(seconds(2), bot);
    played.peers[2].is_frozen = true;
    played.run_until(seconds(22), bot);
    let other = &played.peers[1].session;
    assert!(other.statistics().confirmed > 1290, "{:?}", other.statistics());
    assert_eq!(other.presence(), [Presence::Present, Presence::Present, Presence::Away]);

    played.peers[2].is_frozen = false;
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert!(matches!(inputs_of(&replay, 2).last(), Some(Input::Command(_))));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_sealer_that_wakes_up_hears_the_others_before_it_seals() {
    let mut played = start(&plan(2, 600));
    played.run_until(seconds(2), bot);
    played.peers[0].is_frozen = true;
    played.run_until(seconds(5), bot);
    played.peers[0].is_frozen = false;
    played.run(bot);
    let inputs = inputs_of(&common_replay(&played, 0..2), 1);
    assert!(inputs.iter().all(|input| matches!(input, Input::Command(_))));
}

#[test]
fn a_peer_that_stays_away_is_dropped_and_does_not_sign_for_it() {
    let mut played = start(&plan(2, 2400));
    played.run_until(seconds(2), bot);
    played.peers[1].is_frozen = true;
    played.run_until(seconds(35), bot);
    played.peers[1].is_frozen = false;
    played.run(bot);
    assert_eq!(played.peers[1].session.outcome(), Some(&Outcome::Dropped));
    let finding = audit(common_replay(&played, [0])).finding;
    assert_eq!((finding.verdict, finding.seats), (Verdict::Unconfirmed, vec![Seat(1)]));
}

#[test]
fn a_peer_that_leaves_signs_its_departure() {
    let mut played = start(&plan(3, 600));
    played.run_until(seconds(3), bot);
    played.peers[1].session.leave();
    played.run(bot);
    assert_eq!(played.peers[1].session.outcome(), Some(&Outcome::Left));
    let replay = common_replay(&played, [0, 2]);
    assert_eq!(inputs_of(&replay, 1).last(), Some(&Input::Left));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn when_the_sealer_leaves_all_get_the_same_incomplete_replay() {
    let mut played = start(&plan(3, 600));
    played.run_until(seconds(3), bot);
    played.peers[0].session.leave();
    played.run(bot);
    assert_eq!(audit(common_replay(&played, 0..3)).finding.verdict, Verdict::Incomplete);
}

#[test]
fn when_the_sealer_vanishes_the_others_give_up_with_what_they_have() {
    let mut played = start(&plan(2, 600));
    played.run_until(seconds(3), bot);
    played.peers[0].is_frozen = true;
    played.run(bot);
    let session = &played.peers[1].session;
    assert_eq!(session.outcome(), Some(&Outcome::SealerLost));
    let report = audit(session.replay());
    assert_eq!(report.finding.verdict, Verdict::Incomplete);
    assert!(report.ticks > 150);
}

#[test]
fn commands_of_the_greatest_size_get_through_among_the_most_seats() {
    let mut played = start(&plan(Seat::MAX_COUNT, 130));
    played.run(|seat, picture| {
        Command::new(&[seat.0 ^ picture.tick as u8; Command::MAX_LEN]).unwrap()
    });
    assert_eq!(audit(common_replay(&played, 0..16)).finding.verdict, Verdict::Verified);
}

#[test]
fn among_four_no_link_carries_4_kb_a_second() {
    let played = play(&plan(4, 1200));
    let busiest = played.peers.iter().flat_map(|peer| &peer.sent).max().unwrap();
    assert!(busiest / 20 < 4000, "{} bytes a second", busiest / 20);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn on_any_network_all_peers_get_one_verified_replay(
        (seed, players, ticks) in (any::<u64>(), 1..=6usize, 1..200u32),
        tick_micros in prop::sample::select(vec![16_667, 100_000]),
        (delay, jitter, loss, duplication) in (0..400u64, 0..100u64, 0.0..0.3f32, 0.0..0.2f32),
        (input_delay, history) in (0..4u8, prop::option::of(1..40u16)),
        clock_errors in prop::array::uniform6(-100_000..100_000i64),
    ) {
        let mut plan = plan(players, ticks);
        let [delay, jitter] = [delay, jitter].map(Duration::from_millis);
        plan.conditions = Conditions { delay, jitter, loss, duplication };
        plan.settings = Settings { input_delay, history };
        (plan.seed, plan.rules.tick_micros) = (seed, tick_micros);
        let mut played = start(&plan);
        played.peers.iter_mut().zip(clock_errors).for_each(|(peer, error)| peer.clock_error = error);
        played.run(bot);
        let report = audit(common_replay(&played, 0..players));
        prop_assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, ticks));
    }
}
