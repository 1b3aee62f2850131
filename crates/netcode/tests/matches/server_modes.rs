//! Matches that the server seals.

use tickseal_netcode::Outcome;
use tickseal_netcode::simulation::Plan;
use tickseal_sim::format::{Input, Mode};
use tickseal_sim::verify::{Attestation, Trust, Verdict};
use tickseal_sim::{Command, Presence, Seat};

use crate::tally::{
    audit, bot, common_replay, inputs_of, plan, play, read, replay, seconds, start,
    start_with_one_astray,
};

const MODES: [Mode; 2] = [Mode::Refereed, Mode::Hosted];

fn plan_in(mode: Mode, players: usize, ticks: u32) -> Plan {
    let mut plan = plan(players, ticks);
    plan.rules.mode = mode;
    plan
}

fn judge(plan: &Plan, replay: &str) -> (Verdict, Attestation, u32) {
    let report = read(replay, Trust { keys: &[plan.issuer_key().public()], required: true })
        .expect("it can be read");
    (report.finding.verdict, report.attestation, report.ticks)
}

#[test]
fn the_server_witnesses_a_match_at_either_tick_length() {
    for (mode, tick_micros) in MODES.into_iter().flat_map(|mode| [(mode, 16_667), (mode, 100_000)])
    {
        let mut plan = plan_in(mode, 4, 130);
        plan.rules.tick_micros = tick_micros;
        let replay = common_replay(&play(&plan), 0..4);
        assert_eq!(judge(&plan, &replay), (Verdict::Verified, Attestation::Witnessed, 130));
        let pressed = Input::Command(Command::new(&[3]).unwrap());
        assert!((0..4).all(|seat| inputs_of(&replay, seat).contains(&pressed)));
    }
}

#[test]
fn the_log_so_far_is_always_an_incomplete_replay() {
    for mode in MODES {
        let plan = plan_in(mode, 2, 600);
        let (mut played, mut log) = (start(&plan), String::new());
        for second in 0..5 {
            played.run_until(seconds(second), bot);
            log += &played.server.as_mut().unwrap().take_log();
            let (verdict, attestation, ticks) = judge(&plan, &log);
            assert_eq!((verdict, attestation), (Verdict::Incomplete, Attestation::Countersigned));
            assert!(i64::from(ticks) >= second * 60 - 30);
        }
    }
}

#[test]
fn a_loser_who_goes_silent_cannot_void_the_match() {
    for mode in MODES {
        let plan = plan_in(mode, 2, 300);
        let mut played = start(&plan);
        played.run_until(seconds(3), bot);
        played.peers[1].is_frozen = true;
        played.run(bot);
        assert!(played.now() < seconds(9));
        let replay = common_replay(&played, [0]);
        assert_eq!(judge(&plan, &replay), (Verdict::Verified, Attestation::Witnessed, 300));
        assert_eq!(inputs_of(&replay, 1).last(), Some(&Input::Away));
    }
}

#[test]
fn those_who_stayed_to_the_end_are_present_however_long_the_referee_seals_on() {
    let mut played = start(&plan_in(Mode::Refereed, 3, 300));
    played.peers[2].client.leave(seconds(0));
    played.run(bot);
    let expected = [Presence::Present, Presence::Present, Presence::Left];
    assert_eq!(played.peers[0].client.presence(), expected);
}

#[test]
fn the_archived_part_of_a_log_serves_a_reloaded_page_the_referee_and_the_replay() {
    // Long enough for seals and checkpoints to be archived. The silent seat makes the referee play.
    let plan = plan_in(Mode::Refereed, 3, 3000);
    let mut played = start(&plan);
    played.run_until(seconds(40), bot);
    played.reload(Seat(1)).unwrap();
    played.run_until(seconds(48), bot);
    played.peers[2].is_frozen = true;
    played.run(bot);
    let replay = common_replay(&played, 0..2);
    assert_eq!(judge(&plan, &replay), (Verdict::Verified, Attestation::Witnessed, 3000));
}

#[test]
fn a_long_log_is_closed_over_several_updates() {
    for mode in MODES {
        let plan = plan_in(mode, 2, 1500);
        let (mut played, mut updates) = (start(&plan), 0);
        while !played.is_over() {
            played.step(bot);
            updates += usize::from(played.server.as_ref().unwrap().is_closing());
        }
        assert_eq!(updates, 2);
        let replay = common_replay(&played, 0..2);
        assert_eq!(judge(&plan, &replay), (Verdict::Verified, Attestation::Witnessed, 1500));
    }
}

#[test]
fn a_seat_that_claims_an_early_ending_is_named_and_the_match_goes_on() {
    let mut played = start_with_one_astray::<true>(&plan_in(Mode::Refereed, 2, 600), Seat(1));
    played.run(bot);
    let report = audit(common_replay(&played, [0]));
    assert_eq!((report.finding.verdict, report.ticks), (Verdict::Diverged, 600));
    assert_eq!(report.finding.seats, [Seat(1)]);
    assert_eq!(report.result.as_deref(), played.peers[0].client.result().map(|result| result.0));
}

#[test]
fn a_game_that_does_not_end_once_all_have_left_is_closed_as_incomplete() {
    for mode in MODES {
        let mut played = start(&plan_in(mode, 2, 60_000));
        played.run_until(seconds(1), bot);
        played.peers.iter_mut().for_each(|peer| peer.client.leave(seconds(1)));
        (0..800).for_each(|_| played.step(bot));
        assert!(played.peers.iter().all(|peer| peer.client.outcome() == Some(&Outcome::Left)));
        assert!(played.server.as_ref().unwrap().replay().is_some());
        let report = audit(replay(&played, 0));
        assert_eq!(report.finding.verdict, Verdict::Incomplete);
        assert!(report.ticks < 240, "{}", report.ticks);
    }
}

#[test]
fn a_client_that_takes_no_snapshots_is_sent_few() {
    let mut played = start(&plan_in(Mode::Hosted, 2, 600));
    played.run_until(seconds(1), bot);
    let (mut server, mut frames) = (played.server.take().unwrap(), 0);
    for step in 100..500 {
        let now = tickseal_netcode::MatchTime(step * 10_000);
        let slow = &mut played.peers[1].client;
        slow.update(now, None);
        slow.transmit(now).iter().for_each(|frame| server.receive(Seat(1), &frame.1, now).unwrap());
        server.update(now);
        frames += server.transmit(now).iter().filter(|frame| frame.0 == Seat(1)).count();
    }
    assert!((8..25).contains(&frames), "{frames} of 80");
}
