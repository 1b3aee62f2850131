//! Where the server seals and has the game, its own run says when the match ends.

use std::cell::Cell;
use std::time::Duration;

use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_sim::format::{GameId, Line, Mode};
use tickseal_sim::verify::{Trace, Trust, Verdict, verify};
use tickseal_sim::{Engine, Fault, Native, Seat};

use crate::scripts::script;
use crate::tally::{
    Altered, Astray, Tally, audit, bot, common_replay, lines, open_plan, plan, play, seconds, start,
};

/// A `refereed` duel of a module, and one of a script, with ticks of 100 ms.
fn duels(ticks: u32) -> [Plan; 2] {
    [plan(2, ticks), script(2, ticks)].map(|mut plan| {
        (plan.rules.mode, plan.rules.tick_micros) = (Mode::Refereed, 100_000);
        plan
    })
}

/// Only the server has the true game.
fn start_with_cheats(plan: &Plan, cheat: fn() -> Box<dyn Engine>) -> Simulation {
    let engines = move |seat: Option<Seat>| seat.map_or_else(Native::<Tally>::boxed, |_| cheat());
    Simulation::new(plan, engines).expect("the plan is valid")
}

/// The server's replay, which it must close by second `limit`.
fn closed_by(played: &mut Simulation, limit: i64) -> String {
    loop {
        if let Some(replay) = played.server.as_ref().and_then(|server| server.replay()) {
            return replay;
        }
        assert!(played.now() < seconds(limit), "the match is still open");
        played.step(bot);
    }
}

#[test]
fn an_early_ending_that_all_seats_sign_ends_nothing() {
    // The longer game outlasts their seats.
    for (ticks, limit) in [(200, 22), (3000, 80)] {
        for plan in duels(ticks) {
            let mut played = start_with_cheats(&plan, Native::<Astray<true>>::boxed);
            let report = audit(closed_by(&mut played, limit));
            assert_eq!((report.finding.verdict, report.ticks), (Verdict::Diverged, ticks));
            assert_eq!(report.finding.seats, [Seat(0), Seat(1)]);
            assert!(report.result.is_some());
        }
    }
}

#[test]
fn a_module_that_fails_later_does_not_make_the_server_sign_an_early_ending() {
    let failing = || {
        Altered::with_result(
            |tick, _| if tick < 120 { Ok(None) } else { Err(Fault("trap".into())) },
        )
    };
    let early = Native::<Astray<true>>::boxed;
    let engines = move |seat: Option<Seat>| if seat.is_some() { early() } else { failing() };
    let replay = closed_by(&mut Simulation::new(&duels(200)[0], engines).unwrap(), 15);
    let is_servers = |line: &Line| matches!(line, Line::Checkpoint(it) if it.body.seat.is_none());
    assert!(!lines(&replay).iter().any(is_servers));
    let finding = verify(replay.as_bytes(), Trust::default(), |_| Ok(failing())).unwrap().finding;
    assert_eq!((finding.verdict, finding.tick), (Verdict::Inconclusive, Some(120)));
}

#[test]
fn a_module_that_the_server_cannot_load_does_not_cut_a_long_match_short() {
    let [mut plan, _] = duels(610);
    plan.rules.tick_micros = 1_000_000;
    let report = audit(closed_by(&mut start(&plan).without_server_game(), 615));
    assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, 610));
}

#[test]
fn a_false_result_that_all_seats_sign_is_not_the_servers() {
    let cheat = || Altered::with_result(|_, result| Ok(result.map(|_| "we both won".into())));
    for plan in duels(50) {
        let replay = closed_by(&mut start_with_cheats(&plan, cheat), 8);
        let servers = lines(&replay).into_iter().find_map(|line| match line {
            Line::Checkpoint(signed) if signed.body.seat.is_none() => signed.body.result,
            _ => None,
        });
        let report = audit(replay);
        assert_eq!((report.finding.verdict, &report.result), (Verdict::Diverged, &servers));
        assert!(servers.unwrap().starts_with("tally"));
    }
}

#[test]
fn seats_that_all_play_on_past_the_ending_cannot_hold_the_match_open() {
    let deaf = || Altered::with_result(|_, _| Ok(None));
    for mut plan in duels(5000) {
        plan.rules.tick_micros = 1_000_000;
        let short = || Altered::with_result(|tick, _| Ok((tick == 5).then(|| "over".into())));
        let engines = move |seat: Option<Seat>| if seat.is_some() { deaf() } else { short() };
        let mut played = Simulation::new(&plan, engines).unwrap();
        let limit = if matches!(plan.rules.module, GameId::Script(_)) { 27 } else { 602 };
        let replay = closed_by(&mut played, limit);
        assert!(matches!(lines(&replay).last(), Some(Line::Close(close)) if close.body.tick == 5));
    }
}

#[test]
fn a_match_that_all_have_left_is_played_to_its_ending_at_once() {
    for mode in [Mode::Refereed, Mode::Hosted] {
        for (mut plan, has_crashed) in [(plan(2, 3000), false), (open_plan(mode, 2, 2, 3000), true)]
        {
            plan.rules.mode = mode;
            plan.rules.leave_after_ms = has_crashed.then_some(2000);
            let mut played = start(&plan);
            played.run_until(seconds(1), bot);
            for peer in &mut played.peers {
                peer.client.leave(seconds(1));
                peer.is_frozen = has_crashed;
            }
            let report = audit(closed_by(&mut played, 8));
            assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, 3000));
            assert!(report.participation.iter().all(|player| player.left_at < Some(240)));
        }
    }
}

#[test]
fn the_referees_one_run_is_all_that_verifying_an_honest_match_takes() {
    for plan in duels(75) {
        let played = play(&plan);
        let replay = common_replay(&played, 0..2);
        let trace = played.server.unwrap().transcript().trace().unwrap();
        let judge = |trace: Trace| {
            verify(replay.as_bytes(), Trust::default(), |_| Ok(trace.into_engine())).unwrap()
        };
        assert_eq!(judge(trace.clone()), audit(&replay));
        assert_eq!(audit(&replay).finding.verdict, Verdict::Verified);

        let mut other = trace;
        other.hashes[2].1 ^= 1;
        assert_eq!(judge(other).finding.verdict, Verdict::Diverged);
    }
}

#[test]
fn a_script_is_played_along_unless_that_holds_up_the_seals() {
    thread_local!(static PLAYED: Cell<u32> = const { Cell::new(0) });
    let watched = || {
        Altered::with_result(|tick, result| {
            PLAYED.set(tick);
            Ok(result)
        })
    };
    let engines = move |seat: Option<Seat>| seat.map_or_else(watched, |_| Native::<Tally>::boxed());
    let mut played = Simulation::new(&duels(100)[1], engines).unwrap();
    played.run_until(seconds(3), bot);
    let before = PLAYED.get();
    assert!(before >= 25, "{before}");

    let server = played.server.take();
    played.run_until(played.now() + Duration::from_millis(150), bot);
    played.server = server;
    played.run_until(seconds(9), bot);
    assert_eq!(PLAYED.get(), before);
    played.run(bot);
    assert_eq!((PLAYED.get(), audit(common_replay(&played, 0..2)).ticks), (100, 100));
}
