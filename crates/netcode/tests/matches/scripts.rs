//! `refereed` matches of a script whose bundle the server lacks.

use tickseal_netcode::Outcome;
use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_sim::format::{GameId, Mode};
use tickseal_sim::verify::{Attestation, Report, Trust, Verdict, verify};
use tickseal_sim::{Fault, Native, Seat};

use crate::tally::{self, Astray, audit, bot, common_replay, plan, replay, seconds};

fn start(plan: &Plan) -> Simulation {
    tally::start(plan).without_server_game()
}

fn start_with_one_astray<const ENDS_EARLY: bool>(plan: &Plan, odd: Seat) -> Simulation {
    tally::start_with_one_astray::<ENDS_EARLY>(plan, odd).without_server_game()
}

pub(crate) fn script(players: usize, ticks: u32) -> Plan {
    let mut plan = plan(players, ticks);
    plan.rules.mode = Mode::Refereed;
    plan.rules.module = GameId::Script("tally@1".into());
    plan
}

pub(crate) fn judge_without_game(played: &Simulation) -> Report {
    let trust = Trust { keys: &[script(1, 1).issuer_key().public()], required: true };
    let report = verify(replay(played, 0).as_bytes(), trust, |_| Err(Fault("a script".into())));
    report.expect("the replay can be read")
}

#[test]
fn the_seats_endings_close_the_match() {
    for players in [1, 2, 4] {
        let mut played = start(&script(players, 130));
        played.run(bot);
        let report = judge_without_game(&played);
        assert_eq!((report.finding.verdict, report.ticks), (Verdict::Agreed, 130));
        assert_eq!(report.attestation, Attestation::Witnessed);
        assert_eq!(audit(common_replay(&played, 0..players)).finding.verdict, Verdict::Verified);
        assert!(played.now() < seconds(5));
    }
}

#[test]
fn a_seat_that_signed_its_departure_is_not_waited_for() {
    let mut played = start(&script(3, 300));
    played.run_until(seconds(1), bot);
    played.peers[2].client.leave(seconds(1));
    played.run(bot);
    assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Agreed);
    assert!(played.now() < seconds(8));
}

#[test]
fn a_silent_loser_leaves_it_unconfirmed_until_it_is_played_again() {
    let mut played = start(&script(2, 300));
    played.run_until(seconds(3), bot);
    played.peers[1].is_frozen = true;
    played.run(bot);
    let finding = judge_without_game(&played).finding;
    assert_eq!((finding.verdict, finding.seats), (Verdict::Unconfirmed, vec![Seat(1)]));
    assert_eq!(audit(common_replay(&played, [0])).finding.verdict, Verdict::Verified);
}

#[test]
fn one_seat_in_three_cannot_end_the_match_early() {
    let mut played = start_with_one_astray::<true>(&script(3, 2400), Seat(1));
    played.run(bot);
    let report = judge_without_game(&played);
    assert_eq!((report.finding.verdict, report.ticks), (Verdict::Unconfirmed, 2400));
    assert_eq!(audit(common_replay(&played, [0, 2])).finding.seats, [Seat(1)]);
}

#[test]
fn in_a_duel_the_loser_cannot_end_the_match_early() {
    let mut played = start_with_one_astray::<true>(&script(2, 2400), Seat(1));
    played.run(bot);
    let Report { finding, ticks, result, .. } = judge_without_game(&played);
    assert_eq!((finding.verdict, ticks, result), (Verdict::Unconfirmed, 2400, None));
    assert_eq!(finding.seats, [Seat(0), Seat(1)]);

    let Report { finding, result, .. } = audit(common_replay(&played, [0]));
    assert_eq!((finding.verdict, finding.seats), (Verdict::Diverged, vec![Seat(1)]));
    assert_eq!(result.as_deref(), played.peers[0].client.result().map(|result| result.0));
}

#[test]
fn an_early_ending_is_not_agreed_by_a_seat_that_plays_past_it_and_then_leaves() {
    let mut played = start_with_one_astray::<true>(&script(2, 2400), Seat(1));
    played.run_until(seconds(5), bot);
    played.peers[0].client.leave(seconds(5));
    played.run(bot);
    let Report { finding, result, .. } = judge_without_game(&played);
    assert_eq!((finding.verdict, finding.tick, result), (Verdict::Unconfirmed, Some(100), None));
    assert!(finding.message.ends_with("can tell which is right."), "{}", finding.message);
}

#[test]
fn a_seat_that_plays_on_past_an_early_ending_may_lose_its_connection_for_a_while() {
    let mut played = start_with_one_astray::<true>(&script(2, 2400), Seat(1));
    played.run_until(seconds(5), bot);
    played.peers[0].is_frozen = true;
    played.run_until(seconds(30), bot);
    played.peers[0].is_frozen = false;
    played.run(bot);
    assert_eq!(judge_without_game(&played).ticks, 2400);
}

#[test]
fn a_seat_whose_game_never_ends_is_waited_for_ten_minutes() {
    // Seat 1 ends after 100 ticks of a second.
    let mut plan = script(2, 60_000);
    plan.rules.tick_micros = 1_000_000;
    let mut played = start_with_one_astray::<true>(&plan, Seat(1));
    played.run(bot);
    assert!(played.peers.iter().all(|peer| peer.client.outcome() == Some(&Outcome::Closed)));
    assert!((seconds(700)..seconds(705)).contains(&played.now()));
    let finding = judge_without_game(&played).finding;
    assert_eq!((finding.verdict, finding.tick), (Verdict::Unconfirmed, Some(100)));
    assert_eq!(finding.seats, [Seat(0), Seat(1)]);
    assert!(!finding.message.contains("lost connection"), "{}", finding.message);
}

#[test]
fn the_server_is_not_named_for_sealing_on_while_a_seat_plays_past_the_true_end() {
    let mut played = start_with_one_astray::<true>(&script(2, 300), Seat(1));
    played.run(bot);
    let true_game = |_: &GameId| Ok(Native::<Astray<true>>::boxed());
    let report = verify(replay(&played, 0).as_bytes(), Trust::default(), true_game).unwrap();
    assert_eq!((report.finding.verdict, report.finding.seats), (Verdict::Diverged, vec![Seat(0)]));
    assert_eq!(report.result.as_deref(), played.peers[1].client.result().map(|result| result.0));
}

#[test]
fn a_match_that_all_have_left_is_closed_as_incomplete() {
    let mut played = start(&script(2, 6000));
    played.run_until(seconds(1), bot);
    played.peers.iter_mut().for_each(|peer| peer.client.leave(seconds(1)));
    (0..600).for_each(|_| played.step(bot));
    assert!(played.server.as_ref().unwrap().replay().is_some());
    assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Incomplete);
}
