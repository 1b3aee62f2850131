//! Matches of a script whose bundle the server has.

use std::cell::Cell;
use std::time::Duration;

use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_netcode::{EventStatus, MatchTime, Notice, Outcome};
use tickseal_sim::format::{Checkpoint, Line, Mode};
use tickseal_sim::verify::{Attestation, Report, Trust, Verdict};
use tickseal_sim::{Engine, Fault, Native, Seat};

use crate::scripts::{judge_without_game, script};
use crate::tally::{
    Altered, Astray, STATE, Tally, bot, common_replay, lines, play, read, replay, seconds, start,
    start_with_one_astray,
};

/// `odd` is the game of the seat, or the server, `whose`.
fn start_with(plan: &Plan, whose: Option<Seat>, odd: fn() -> Box<dyn Engine>) -> Simulation {
    let engines = move |seat| if seat == whose { odd() } else { Native::<Tally>::boxed() };
    Simulation::new(plan, engines).expect("the plan is valid")
}

fn false_score() -> Box<dyn Engine> {
    Altered::with_result(|_, result| Ok(result.map(|_| "tally 9999".into())))
}

fn failing() -> Box<dyn Engine> {
    Altered::with_result(|tick, _| if tick < 50 { Ok(None) } else { Err(Fault("it threw".into())) })
}

fn judge(played: &Simulation) -> Report {
    let trust = Trust { keys: &[script(1, 1).issuer_key().public()], required: true };
    let report = read(replay(played, 0), trust).expect("the replay can be read");
    assert_eq!(report.attestation, Attestation::Witnessed);
    report
}

/// Who has signed an ending, in the order of the replay.
fn enders(played: &Simulation) -> Vec<Option<Seat>> {
    let ender = |line| match line {
        Line::Checkpoint(signed) => {
            let Checkpoint { result, seat, .. } = signed.body;
            result.map(|_| seat)
        }
        _ => None,
    };
    lines(&replay(played, 0)).into_iter().filter_map(ender).collect()
}

fn result_of(played: &Simulation, seat: usize) -> Option<String> {
    played.peers[seat].client.result().map(|(result, _)| result.to_owned())
}

#[test]
fn seats_that_agree_wait_no_longer_for_the_close_than_without_the_bundle() {
    let with = play(&script(3, 130));
    let mut without = start(&script(3, 130)).without_server_game();
    without.run(bot);
    common_replay(&with, 0..3);
    assert_eq!((judge(&with).finding.verdict, enders(&with)[0]), (Verdict::Verified, None));
    // The server's ending is one more line to pass on, over a lossy network.
    assert!(with.now() < without.now() + Duration::from_secs(1));
}

#[test]
fn a_loser_who_closes_the_tab_still_loses() {
    let mut played = start(&script(2, 300));
    played.run_until(seconds(3), bot);
    played.peers[1].is_frozen = true;
    played.run(bot);
    assert!(played.now() < seconds(9));
    common_replay(&played, [0]);
    let Report { finding, ticks, result, .. } = judge(&played);
    assert_eq!((finding.verdict, ticks, result), (Verdict::Verified, 300, result_of(&played, 0)));
    // The first release's verifier counts only a seat's ending.
    assert_eq!(enders(&played), [None, Some(Seat(0))]);

    let Report { finding, result, .. } = judge_without_game(&played);
    assert_eq!((finding.verdict, finding.seats, result), (Verdict::Inconclusive, vec![], None));
    assert!(finding.message.contains("the server signed the ending at tick 300"));
}

#[test]
fn a_loser_who_signs_a_false_or_early_ending_is_named_and_still_loses() {
    for cheat in [false_score, Native::<Astray<true>>::boxed] {
        let mut played = start_with(&script(2, 600), Some(Seat(1)), cheat);
        played.run(bot);
        assert!(played.now() < seconds(14));
        common_replay(&played, [0]);
        let Report { finding, ticks, result, .. } = judge(&played);
        assert_eq!((finding.verdict, finding.seats), (Verdict::Diverged, vec![Seat(1)]));
        assert_eq!((ticks, result), (600, result_of(&played, 0)));
        assert!(finding.message.ends_with("do not lead to."), "{}", finding.message);
        assert!(enders(&played).contains(&Some(Seat(0))));
        assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Inconclusive);
    }
}

#[test]
fn a_false_solo_score_is_diverged_with_the_true_result_and_no_excuse() {
    let honest = play(&script(1, 130));
    assert_eq!(judge(&honest).finding.verdict, Verdict::Verified);
    assert_eq!(judge_without_game(&honest).finding.verdict, Verdict::Agreed);

    let mut played = start_with(&script(1, 130), Some(Seat(0)), false_score);
    played.run(bot);
    let Report { finding, result, .. } = judge(&played);
    assert_eq!((finding.verdict, result), (Verdict::Diverged, result_of(&honest, 0)));
    assert!(finding.message.ends_with("do not lead to."), "{}", finding.message);
    assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Inconclusive);
}

#[test]
fn a_lone_seat_that_never_signs_an_ending_cannot_hold_the_match_open() {
    let endless = || Altered::with_result(|tick, _| Ok((tick == 3000).then(|| "late".into())));
    let mut plan = script(1, 4000);
    plan.rules.tick_micros = 100_000;
    let early = || Altered::with_result(|tick, _| Ok((tick == 50).then(|| "true".into())));
    let engines = move |seat: Option<Seat>| if seat.is_some() { endless() } else { early() };
    let mut played = Simulation::new(&plan, engines).unwrap();
    played.run(bot);
    assert!((seconds(25)..seconds(27)).contains(&played.now()));
    assert_eq!(enders(&played), [None]);
}

#[test]
fn where_only_the_verifier_differs_the_builds_probably_do() {
    for mode in [Mode::Mesh, Mode::Refereed] {
        let mut plan = script(2, 130);
        plan.rules.mode = mode;
        let mut played = Simulation::new(&plan, |_| Native::<Astray<false>>::boxed()).unwrap();
        played.run(bot);
        let finding = read(replay(&played, 0), Trust::default()).unwrap().finding;
        assert_eq!((finding.verdict, finding.tick), (Verdict::Diverged, Some(60)));
        assert!(finding.message.contains("the builds probably differ"), "{}", finding.message);
    }
    let mut played = start_with_one_astray::<false>(&script(2, 130), Seat(1));
    played.run(bot);
    assert!(!judge(&played).finding.message.contains("builds"));
}

#[test]
fn the_winner_waits_out_a_bundle_that_takes_minutes_to_catch_up() {
    // 200 seconds of play. Then each update takes 1.4 seconds, so the run needs longer than a page
    // waits for a log that stands still.
    let mut plan = script(2, 1000);
    plan.rules.tick_micros = 200_000;
    let mut played = start_with(&plan, Some(Seat(1)), false_score);
    // It is late now and then, and so does not play along.
    for second in (0..200).step_by(5) {
        played.run_until(seconds(second), bot);
        let server = played.server.take();
        played.run_until(played.now() + Duration::from_millis(120), bot);
        played.server = server;
    }
    while !played.server.as_ref().unwrap().is_behind() {
        played.step(bot);
    }
    while !played.is_over() {
        let server = played.server.take();
        played.run_until(MatchTime(played.now().0 + 1_400_000), bot);
        played.server = server;
        played.step(bot);
    }
    assert!(played.now() > seconds(520));
    common_replay(&played, [0]);
    let Report { finding, ticks, result, .. } = judge(&played);
    assert_eq!((finding.seats, ticks, result), (vec![Seat(1)], 1000, result_of(&played, 0)));
}

#[test]
fn a_match_that_all_have_left_gets_the_ending_that_the_game_comes_to() {
    for ticks in [150, 600] {
        let mut played = start(&script(2, ticks));
        played.run_until(seconds(1), bot);
        played.peers.iter_mut().for_each(|peer| peer.client.leave(seconds(1)));
        (0..600).for_each(|_| played.step(bot));
        let report = judge(&played);
        assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, ticks));
    }
}

#[test]
fn if_the_bundle_fails_in_refereed_the_pages_play_on_to_their_ending() {
    let mut played = start_with(&script(1, 130), None, failing);
    played.run(bot);
    common_replay(&played, [0]);
    assert_eq!(enders(&played), [Some(Seat(0))]);
    assert_eq!(played.server.unwrap().take_fault(), Some(Fault("it threw".into())));
}

#[test]
fn a_hosted_script_is_verified_or_ends_where_its_bundle_fails() {
    let mut plan = script(2, 130);
    plan.rules.mode = Mode::Hosted;
    let played = play(&plan);
    let Report { finding, result, .. } = judge(&played);
    assert_eq!((finding.verdict, result), (Verdict::Verified, result_of(&played, 1)));
    assert_eq!(judge_without_game(&played).finding.verdict, Verdict::Inconclusive);

    let mut played = start_with(&plan, None, failing);
    played.run(bot);
    assert!(played.peers.iter().all(|peer| peer.client.outcome() == Some(&Outcome::Closed)));
    assert_eq!((judge(&played).ticks, result_of(&played, 0)), (50, None));
    assert_eq!(played.server.unwrap().take_fault(), Some(Fault("it threw".into())));
}

#[test]
fn a_hosted_script_is_drawn_once_for_all_seats_snapshots_and_loses_no_event() {
    thread_local!(static VIEWS: Cell<u32> = const { Cell::new(0) });
    let counting = || Altered::with_view(|_, _| VIEWS.set(VIEWS.get() + 1));
    let tick_of_event = |notice: &Notice| match *notice {
        Notice::Event { status: EventStatus::Confirmed, body, .. } if body.kind == STATE => {
            Some(body.id)
        }
        _ => None,
    };
    for (interval, expected) in [(50, 100..110), (550, 10..14)] {
        let mut plan = script(4, 300);
        plan.rules.mode = Mode::Hosted;
        plan.conditions.loss = 0.0;
        plan.settings.snapshot_interval = Some(Duration::from_millis(interval));
        let mut played = start_with(&plan, None, counting);
        played.run(bot);
        let views = VIEWS.take();
        assert!(expected.contains(&views), "{views} views, {interval} ms apart");
        for peer in &played.peers {
            assert!(peer.notices.iter().filter_map(tick_of_event).eq(1..=300));
        }
    }
}
