//! `refereed` matches of a game that the server cannot play.

use tickseal_netcode::Outcome;
use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_sim::replay::{GameId, Mode};
use tickseal_sim::verify::{Attestation, Report, Trust, Verdict, verify};
use tickseal_sim::{Fault, Seat};

use crate::tally::{
    audit, bot, common_replay, plan, play, replay, seconds, start, start_with_one_astray,
};

fn script(players: usize, ticks: u32) -> Plan {
    let mut plan = plan(players, ticks);
    plan.rules.mode = Mode::Refereed;
    plan.rules.module = GameId::Script("tally@1".into());
    plan
}

fn judge_without_game(played: &Simulation) -> Report {
    let trust = Trust { keys: &[script(1, 1).issuer_key().public()], required: true };
    let report = verify(replay(played, 0).as_bytes(), trust, |_| Err(Fault("a script".into())));
    report.expect("the replay can be read")
}

#[test]
fn the_seats_endings_close_the_match() {
    for players in [1, 2, 4] {
        let played = play(&script(players, 130));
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
fn a_seat_whose_game_never_ends_is_waited_for_only_so_long() {
    let mut played = start_with_one_astray::<true>(&script(2, 60_000), Seat(1));
    played.run(bot);
    assert!(played.peers.iter().all(|peer| peer.client.outcome() == Some(&Outcome::Closed)));
    assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Unconfirmed);
    assert!(played.now() < seconds(25));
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
