//! Players who come late, and seats that change hands.

use std::time::Duration;

use tickseal_netcode::simulation::{Bot, Plan, Simulation};
use tickseal_netcode::{MatchTime, Notice, Outcome};
use tickseal_sim::format::{GameId, Input, Mode};
use tickseal_sim::verify::{Report, Trust, Verdict, verify};
use tickseal_sim::{Command, Fault, Presence, Seat, Tick, v2};

use crate::tally::{
    MODES, OpenTally, audit, bot, common_replay, inputs_of, open_plan, plan, play, seconds, start,
    statistics,
};

/// Plays until `end`, and then brings a newcomer.
pub(crate) fn admit_at(played: &mut Simulation, end: i64, seat: u8) {
    played.run_until(seconds(end), bot);
    played.admit(Seat(seat), None).expect("the match can be joined");
}

pub(crate) fn is_seated(played: &Simulation, index: usize) -> bool {
    let peer = &played.peers[index];
    peer.client.occupants()[peer.seat.index()].is_some_and(|occupant| occupant.id == peer.id)
}

/// Each stay as its occupant, its seat, and whether it ended early.
pub(crate) fn stays(report: &Report) -> Vec<(u16, u8, bool)> {
    let stays = report.participation.iter();
    let mut stays: Vec<_> =
        stays.map(|stay| (stay.occupant, stay.seat.0, stay.left_at.is_some())).collect();
    stays.sort_unstable();
    stays
}

pub(crate) fn joins(played: &Simulation, index: usize) -> Vec<(Seat, Tick)> {
    let join = |notice: &Notice| match *notice {
        Notice::Join { seat, tick } => Some((seat, tick)),
        _ => None,
    };
    played.peers[index].notices.iter().filter_map(join).collect()
}

/// Two start among four seats, a third comes, one leaves, and a fourth takes that seat.
fn come_and_go(plan: &Plan, mut played: Simulation) -> Simulation {
    played.run_until(seconds(2), bot);
    let zoe = Bot { name: "Zoë".into(), metadata: r#"{"team":2}"#.into(), ..Bot::numbered(9) };
    played.admit(Seat(3), Some(zoe)).expect("the match can be joined");
    played.run_until(seconds(5), bot);
    played.peers[0].client.leave(seconds(5));
    admit_at(&mut played, 8, 0);
    assert_eq!(played.peers[0].client.outcome(), Some(&Outcome::Left), "{plan:?}");
    played.run(bot);
    played
}

#[test]
fn players_come_and_go_in_every_mode_and_all_see_it_at_the_same_tick() {
    for mode in MODES {
        let plan = open_plan(mode, 4, 2, 720);
        let played = come_and_go(&plan, start(&plan));
        let report = audit(common_replay(&played, 1..4));
        assert_eq!(report.finding.verdict, Verdict::Verified, "{mode:?}");
        assert_eq!(stays(&report), [(0, 0, true), (1, 1, false), (4, 3, false), (5, 0, false)]);

        let newcomers = report.participation.iter().filter(|stay| stay.joined_at > 0);
        let mut sealed: Vec<_> = newcomers.map(|stay| (stay.seat, stay.joined_at)).collect();
        sealed.sort_by_key(|join| join.1);
        for index in 1..4 {
            assert_eq!(joins(&played, index), sealed, "{mode:?}");
            let client = &played.peers[index].client;
            let names: Vec<_> =
                client.occupants().iter().map(|it| it.map(|it| it.player.name.as_str())).collect();
            assert_eq!(names, [Some("Bot 6"), Some("Bot 2"), None, Some("Zoë")]);
            let (present, empty) = (Presence::Present, Presence::Left);
            assert_eq!(client.presence(), [present, present, empty, present]);
        }
        // A hosted seat has no command until its first has arrived.
        let most_missing = if mode == Mode::Hosted { 12 } else { 0 };
        for stay in &report.participation {
            assert!(stay.missing <= most_missing && stay.away == 0, "{mode:?}: {stay:?}");
        }
    }
}

#[test]
fn a_script_that_the_server_lacks_is_agreed_by_all_who_stayed() {
    let mut plan = open_plan(Mode::Refereed, 4, 2, 720);
    plan.rules.module = "script:tally@1".parse().unwrap();
    let played = come_and_go(&plan, start(&plan).without_server_game());
    assert!(played.now() < seconds(14));
    let no_game = |_: &GameId| Err(Fault("no bundle".into()));
    let report = verify(common_replay(&played, 1..4).as_bytes(), Trust::default(), no_game);
    assert_eq!(report.unwrap().finding.verdict, Verdict::Agreed);
}

#[test]
fn a_seat_that_was_given_away_is_emptied_first_even_if_it_is_the_only_one_taken() {
    for mode in MODES {
        let starters = if mode == Mode::Mesh { 2 } else { 1 };
        let mut played = start(&open_plan(mode, 2, starters, 480));
        let seat = starters - 1;
        admit_at(&mut played, 2, seat as u8);
        played.run(bot);
        let replay = common_replay(&played, [starters]);
        assert!(inputs_of(&replay, seat).contains(&Input::Left));
        assert!(matches!(inputs_of(&replay, seat).last(), Some(Input::Command(_))));
        // The player who vanished has signed no departure.
        let verdict = if mode == Mode::Mesh { Verdict::Unconfirmed } else { Verdict::Verified };
        assert_eq!(audit(replay).finding.verdict, verdict);
        assert!(played.now() < seconds(12), "{mode:?} waits for a player who was replaced");
    }
}

#[test]
fn a_newcomer_that_reloads_keeps_its_stay() {
    for mode in MODES {
        let mut played = start(&open_plan(mode, 4, 1, 600));
        admit_at(&mut played, 1, 1);
        admit_at(&mut played, 2, 2);
        played.run_until(seconds(5), bot);
        played.reload(Seat(2)).unwrap();
        played.run(bot);
        assert_eq!(played.peers[2].client.occupants(), played.peers[0].client.occupants());
        let report = audit(common_replay(&played, 0..3));
        assert_eq!(report.finding.verdict, Verdict::Verified);
        assert_eq!(stays(&report), [(0, 0, false), (4, 1, false), (5, 2, false)]);
    }
}

#[test]
fn whenever_a_newcomer_changes_its_mind_the_replay_is_verified() {
    for mode in MODES {
        let mut was_seated = Vec::new();
        for after_ms in (0..1600).step_by(100) {
            let mut played = start(&open_plan(mode, 2, 1, 360));
            admit_at(&mut played, 1, 1);
            let then = seconds(1) + Duration::from_millis(after_ms);
            played.run_until(then, bot);
            played.peers[1].client.leave(then);
            played.run(bot);
            assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Left), "{mode:?}");
            let report = audit(common_replay(&played, [0]));
            assert_eq!(report.finding.verdict, Verdict::Verified, "{mode:?} {after_ms}");
            assert!(stays(&report)[1..].iter().all(|&(_, _, has_left)| has_left));
            was_seated.push(report.participation.len() == 2);
        }
        assert_eq!((was_seated.first(), was_seated.last()), (Some(&false), Some(&true)));
    }
}

#[test]
fn however_close_to_the_end_a_newcomer_comes_it_gets_the_replay_and_holds_nobody_up() {
    for mode in MODES {
        let mut was_seated = Vec::new();
        for at_ms in (1400..3000).step_by(100) {
            let mut played = start(&open_plan(mode, 3, 2, 180));
            played.run_until(MatchTime(at_ms * 1000), bot);
            played.admit(Seat(2), None).unwrap();
            played.run(bot);
            assert!(played.now() < seconds(7), "{mode:?} {at_ms}");
            let report = audit(common_replay(&played, 0..3));
            assert_eq!(report.finding.verdict, Verdict::Verified, "{mode:?} {at_ms}");
            assert_eq!(is_seated(&played, 2), report.participation.len() == 3);
            was_seated.push(is_seated(&played, 2));
        }
        assert_eq!((was_seated.first(), was_seated.last()), (Some(&true), Some(&false)));
    }
}

#[test]
fn a_long_log_reaches_a_newcomer_without_a_round_trip_for_each_window() {
    for mode in [Mode::Mesh, Mode::Refereed] {
        // As many ticks as in ten minutes of the arena, which are 36 windows.
        let mut plan = open_plan(mode, 2, 1, 40_000);
        (plan.rules.tick_micros, plan.conditions.loss) = (4_000, 0.0);
        let mut played = start(&plan);
        admit_at(&mut played, 144, 1);
        assert!(statistics(&played, 1).is_catching_up);
        played.run_until(seconds(148), bot);
        assert!(is_seated(&played, 1) && !statistics(&played, 1).is_catching_up, "{mode:?}");
    }
}

#[test]
fn a_silent_seat_has_left_after_the_time_in_the_rules() {
    for mode in MODES {
        let mut plan = open_plan(mode, 2, 2, 480);
        plan.rules.leave_after_ms = Some(3000);
        let mut played = start(&plan);
        played.run_until(seconds(1), bot);
        played.peers[1].is_hidden = true;
        played.run(bot);
        assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Dropped));
        let left_at = audit(common_replay(&played, [0])).participation[1].left_at;
        assert!(matches!(left_at, Some(238..255)), "{mode:?}: {left_at:?}");
    }
}

#[test]
fn a_newcomer_whose_game_differs_is_reported_from_its_first_checkpoint() {
    let plan = open_plan(Mode::Mesh, 2, 1, 360);
    let engines = |seat| match seat {
        Some(Seat(1)) => v2::Native::<OpenTally<1>>::boxed(),
        _ => v2::Native::<OpenTally>::boxed(),
    };
    let mut played = Simulation::new(&plan, engines).unwrap();
    admit_at(&mut played, 2, 1);
    played.run(bot);
    let tick = joins(&played, 0)[0].1.next_multiple_of(60);
    for (index, other) in [(0, Seat(1)), (1, Seat(0))] {
        let notices = played.peers[index].notices.iter();
        let desyncs: Vec<_> = notices.filter(|it| matches!(it, Notice::Desync { .. })).collect();
        assert_eq!(desyncs, [&Notice::Desync { tick, seats: vec![other] }]);
    }
}

#[test]
fn idle_ticks_are_written_as_runs_in_format_2_only() {
    for mode in MODES {
        let mut played = start(&open_plan(mode, 3, 2, 600));
        played.run(|_, _| Command::NEUTRAL);
        let replay = common_replay(&played, 0..2);
        assert!(replay.lines().count() < 50, "{replay}");
        let report = audit(replay);
        assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, 600));
    }
    assert!(!common_replay(&play(&plan(2, 120)), 0..2).contains("repeat"));
}

#[test]
fn empty_seats_are_sent_nothing_and_have_no_statistics() {
    let mut played = start(&open_plan(Mode::Mesh, 16, 2, 300));
    played.run_until(seconds(4), bot);
    assert_eq!(played.peers[0].sent[2..], [0; 14]);
    let peers: Vec<_> = statistics(&played, 0).links.iter().map(|link| link.peer).collect();
    assert_eq!(peers, [Some(Seat(1)), None]);
}
