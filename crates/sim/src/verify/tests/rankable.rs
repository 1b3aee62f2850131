//! Which results a leaderboard may count.

use super::*;
use crate::verify::{Unrankable, Verdict};

/// Why the match that `play` writes up to its end is not rankable.
fn reasons(header: Header, play: impl FnOnce(&mut Scribe) -> &mut Scribe) -> Vec<Unrankable> {
    let report = play(&mut Scribe::new(header)).sign_as_server().close().report();
    assert_eq!(report.finding.verdict, Verdict::Verified);
    assert_eq!(report.rankable, report.unrankable.is_empty());
    report.unrankable
}

#[test]
fn a_match_that_nobody_played_is_not_rankable() {
    let after_commands = |ticks| {
        reasons(header(Mode::Refereed), |scribe| {
            scribe.seal("01 left missing left", ticks).seal("missing left away left", END)
        })
    };
    assert_eq!(after_commands(0), [Unrankable::NobodyPlayed]);
    assert_eq!(after_commands(1), [Unrankable::NobodyPlayed]);
    assert_eq!(after_commands(2), [], "a walkover is a result");
}

#[test]
fn a_command_that_the_server_held_for_a_silent_page_is_not_playing() {
    // The server holds a command for three ticks of this length, and one tick is enough to count.
    let mut header = header(Mode::Hosted);
    header.rules.tick_micros = 1_000_000;
    let after = |commands: &[&str]| {
        reasons(header.clone(), |scribe| {
            for (tick, command) in (1..).zip(commands) {
                scribe.seal(&format!("{command} left missing left"), tick);
            }
            scribe.seal("missing left missing left", 10).seal("left left away left", END)
        })
    };
    assert_eq!(after(&["01"; 3]), [Unrankable::NobodyPlayed]);
    assert_eq!(after(&["01"; 4]), []);
    assert_eq!(after(&["02", "01", "01"]), []);
    assert_eq!(after(&["01", "missing", "01"]), []);
}

#[test]
fn a_player_counts_though_another_has_taken_its_seat() {
    let found = reasons(header(Mode::Hosted), |scribe| {
        scribe.seal("01 left missing left", 5).seal("left left missing left", 6);
        scribe.admit(4, 0).seal("missing left missing left", END)
    });
    assert_eq!(found, []);
}

#[test]
fn an_action_counts_as_playing() {
    let found = reasons(header(Mode::Hosted), |scribe| {
        scribe.act(0, 0, 1, "7").seal("missing left missing left", END)
    });
    assert_eq!(found, []);
}

#[test]
fn one_user_in_two_seats_is_not_rankable() {
    let mut header = header(Mode::Hosted);
    header.starters[1].player.user = header.starters[0].player.user.clone();
    let found = reasons(header, |scribe| scribe.seal("01 left left left", END));
    assert_eq!(found, [Unrankable::SameUser]);
}

#[test]
fn guests_who_share_an_id_are_not_said_to_be_one_user_but_a_device_is() {
    let with_both_as = |user: &str| {
        let mut header = header(Mode::Hosted);
        for Occupant { player, .. } in &mut header.starters {
            (player.user, player.authenticated) = (user.into(), false);
        }
        reasons(header, |scribe| scribe.seal("01 left 01 left", END))
    };
    assert_eq!(with_both_as("open"), [Unrankable::NotLoggedIn]);
    let device = format!("device:{}", "07".repeat(32));
    assert_eq!(with_both_as(&device), [Unrankable::NotLoggedIn, Unrankable::SameUser]);
}

#[test]
fn a_user_may_come_back_to_another_seat_after_leaving() {
    let mut again = occupant(4, 1);
    again.player.user = occupant(0, 0).player.user;
    let with_inputs_before = |inputs| {
        reasons(header(Mode::Hosted), |scribe| {
            let admission = scribe.signed(again.clone(), None);
            scribe.seal("01 left 01 left", 5).enter(admission).seal(inputs, 6);
            scribe.seal("left 01 01 left", END)
        })
    };
    assert_eq!(with_inputs_before("left 01 01 left"), []);
    assert_eq!(with_inputs_before("01 01 01 left"), [Unrankable::SameUser]);
}

#[test]
fn a_mesh_match_and_one_without_a_result_say_why_they_are_not_rankable() {
    assert_eq!(whole_drop_in().report().unrankable, [Unrankable::NotWitnessed]);
    assert_eq!(drop_in(|scribe| scribe).report().unrankable, [Unrankable::NoResult]);
}
