//! How far each seat has signed its own commands and actions.

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::{Line, Mode};
use tickseal_sim::verify::{Report, Verdict};

use crate::cards::{PLAY, act, idle, judge, sit_down, table};
use crate::tally::{MODES, audit, bot, common_replay, lines, open_plan, play, seconds, start};

fn signed(report: &Report) -> Vec<(bool, u32)> {
    assert_eq!(report.finding.verdict, Verdict::Verified, "{}", report.finding.message);
    report.participation.iter().map(|player| (player.signed, player.signed_ticks)).collect()
}

#[test]
fn those_who_stay_sign_to_the_last_tick_in_every_mode() {
    for mode in MODES {
        let replay = common_replay(&play(&open_plan(mode, 3, 3, 400)), 0..3);
        assert_eq!(signed(&audit(&replay)), [(true, 400); 3], "{mode:?}");
        let count = lines(&replay).iter().filter(|line| matches!(line, Line::Inputs(_))).count();
        assert_eq!(count, if mode == Mode::Hosted { 3 } else { 0 });
    }
}

#[test]
fn a_secret_matchs_last_move_is_signed_by_its_player() {
    let mut played = sit_down(&table(Mode::Hosted, 3));
    played.run_until(seconds(3) - Duration::from_millis(120), idle);
    act(&mut played, 1, PLAY);
    played.run(idle);
    let report = judge(&common_replay(&played, 0..3));
    assert_eq!((signed(&report), report.result), (vec![(true, 60); 3], Some("1 played".into())));
}

#[test]
fn a_seat_that_goes_silent_has_signed_that_far_and_delays_the_ending_by_a_second_at_most() {
    let mut plan = open_plan(Mode::Hosted, 2, 2, 300);
    plan.conditions.loss = 0.0;
    let mut played = start(&plan);
    played.run_until(seconds(4), bot);
    played.peers[1].is_frozen = true;
    played.run(bot);
    assert!(played.now() < seconds(7));
    let signed = signed(&audit(common_replay(&played, [0])));
    assert_eq!(signed[0], (true, 300));
    assert!(!signed[1].0 && (150..240).contains(&signed[1].1), "{signed:?}");
}

#[test]
fn a_reloaded_page_a_leaver_and_a_newcomer_each_sign_their_own() {
    let mut plan = open_plan(Mode::Hosted, 3, 3, 600);
    plan.conditions.loss = 0.0;
    let mut played = start(&plan);
    played.run_until(seconds(2), bot);
    act(&mut played, 1, "1");
    played.run_until(seconds(2) + Duration::from_millis(900), bot);
    played.reload(Seat(1)).unwrap();
    let now = played.now();
    played.peers[2].client.leave(now);
    played.run_until(seconds(5), bot);
    played.admit(Seat(2), None).unwrap();
    act(&mut played, 1, "2");
    played.run(bot);
    let report = audit(common_replay(&played, [0, 1, 3]));
    let left_at = report.participation[2].left_at.unwrap();
    assert_eq!(signed(&report), [(true, 600), (true, 600), (true, left_at), (true, 600)]);
}

#[test]
fn a_leaver_has_signed_its_departure_by_the_time_that_its_page_may_close() {
    // One of these moments finds a request on its way.
    for delay in (0..1000).step_by(125) {
        let mut plan = open_plan(Mode::Hosted, 2, 2, 240);
        plan.conditions.loss = 0.0;
        let mut played = start(&plan);
        played.run_until(seconds(1) + Duration::from_millis(delay), bot);
        let now = played.now();
        played.peers[1].client.leave(now);
        while played.peers[1].client.outcome().is_none() {
            played.step(bot);
        }
        assert!(played.now() < now + Duration::from_secs(1));
        played.peers[1].is_frozen = true;
        played.run(bot);
        let report = audit(common_replay(&played, [0]));
        assert_eq!(signed(&report)[1], (true, report.participation[1].left_at.unwrap()));
    }
}
