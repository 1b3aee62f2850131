//! Which actions count, and where their lines go.

use super::*;
use crate::format::{
    ActionError, FORMAT_1, MAX_ACTION_BYTES, MAX_ACTION_DEPTH, MAX_OCCUPANT_ACTION_BYTES,
    MAX_SEAT_ACTION_BYTES, MAX_TICK_ACTIONS, Roster,
};
use crate::verify::Verdict;

const BOTH: &str = "01 left 02 left";

/// What is wrong once `write` has gone on from tick 4.
fn flaw(write: impl FnOnce(&mut Scribe) -> &mut Scribe) -> String {
    let mut scribe = Scribe::new(header(Mode::Mesh));
    write(scribe.seal(BOTH, 4));
    let finding = scribe.report().finding;
    assert_eq!(finding.verdict, Verdict::Tampered, "{}", finding.message);
    finding.message
}

#[track_caller]
fn assert_ends(message: String, end: &str) {
    assert!(message.ends_with(end), "{message}");
}

fn longest() -> String {
    format!("\"{}\"", "x".repeat(MAX_ACTION_BYTES - 2))
}

fn played() -> Scribe {
    let mut scribe = Scribe::new(header(Mode::Hosted));
    scribe.seal(BOTH, 4).act(2, 2, 1, "[1]").act(0, 0, 1, r#""Å""#).act(2, 2, 2, "null");
    scribe.seal(BOTH, 9).admit(4, 1).act(4, 1, 1, "7").seal("01 away 02 left", END);
    scribe.sign_as_server().close();
    scribe
}

#[test]
fn the_game_gets_each_action_with_the_next_seal_also_within_a_run_of_equal_seals() {
    let scribe = played();
    let line = r#"{"action":{"number":1,"occupant":0,"seat":0,"value":"\"Å\""}}"#;
    assert!(scribe.text().contains(&format!("\n{line}\n")), "{}", scribe.text());
    assert_eq!(action(0, 0, 1, r#""Å""#).line_bytes(), line.len() + 1);
    let Report { finding, result, .. } = scribe.report();
    assert_eq!(finding.verdict, Verdict::Verified, "{}", finding.message);
    assert_eq!(
        result.unwrap(),
        r#"P0, P2, 2: [1] at 5, 0: "Å" at 5, 2: null at 5, P4 [4] at 10, 1: 7 at 10"#
    );
}

#[test]
fn a_checkpoint_covers_the_actions_before_it() {
    let finding = judge(&played().text().replacen("[1]", "[2]", 1)).unwrap().finding;
    assert_eq!(finding.verdict, Verdict::Tampered);
    assert!(finding.message.contains("not the commands that the server signed"));
}

#[test]
fn an_action_counts_once_in_order_and_only_for_one_who_is_there() {
    let disorder = "its number is not the next of its occupant.";
    assert_ends(flaw(|scribe| scribe.act(0, 0, 0, "1")), disorder);
    assert_ends(flaw(|scribe| scribe.act(0, 0, 2, "1")), disorder);
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "1").seal(BOTH, 5).act(0, 0, 1, "1")), disorder);
    for (id, seat) in [(0, 2), (1, 1), (4, 1), (0, 200)] {
        assert_ends(flaw(|scribe| scribe.act(id, seat, 1, "1")), "does not have that seat.");
    }
    let gone = "left left 02 left";
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "1").seal(gone, 5)), "its occupant has left.");
    let replaced = flaw(|scribe| scribe.seal(gone, 5).admit(4, 0).act(0, 0, 1, "1"));
    assert_ends(replaced, "does not have that seat.");
}

#[test]
fn actions_come_last_before_their_seal() {
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "1").admit(4, 1)), "comes after an action.");
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "1").term(1, 2, 2)), "comes after an action.");
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "1").sign(0, 0)), "is misplaced.");
}

#[test]
fn a_value_is_one_json_value_of_bounded_size_and_depth() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let brackets_in_text = format!(r#"["\"{}"]"#, "[".repeat(100));
    for value in [&*longest(), &nested(MAX_ACTION_DEPTH), &brackets_in_text, "1e999", " {} "] {
        assert_eq!(Action::check_value(value), Ok(()), "{value}");
    }
    for value in ["", "1 2", "{a:1}", "NaN", "01", "\"\n\"", "\u{feff}1", r#""\x41""#] {
        assert_eq!(Action::check_value(value), Err(ActionError::NotJson), "{value}");
    }
    assert_eq!(Action::check_value(&(longest() + " ")), Err(ActionError::TooLarge));
    assert_eq!(Action::check_value(&nested(MAX_ACTION_DEPTH + 1)), Err(ActionError::TooDeep));
    assert_ends(flaw(|scribe| scribe.act(0, 0, 1, "{")), "its value is not JSON.");
}

#[test]
fn a_full_tick_leaves_an_action_for_the_next_and_a_rewind_takes_actions_back() {
    let (mut roster, id) = (Roster::new(&header(Mode::Mesh)), OccupantId(0));
    let full = MAX_TICK_ACTIONS as u32;
    for number in 1..=full {
        roster.act(&action(0, 0, number, "1"), 1).unwrap();
    }
    assert_eq!(roster.act(&action(2, 2, 1, "1"), 1), Err(ActionError::TickFull));
    let bytes_left = roster.action_bytes_left(id);
    for _ in 0..2 {
        roster.act(&action(0, 0, full + 1, &longest()), 2).unwrap();
        roster.act(&action(2, 2, 1, &longest()), 2).unwrap();
        assert_eq!(roster.act(&action(2, 2, 2, "1"), 2), Err(ActionError::TickFull));
        assert_eq!(roster.action_tick(id, full + 1), Some(2));
        roster.cut_back(1);
        assert_eq!((roster.action_count(id), roster.action_bytes_left(id)), (full, bytes_left));
    }
}

#[test]
fn an_occupant_and_a_seat_each_have_a_total_that_spares_the_other_seats() {
    let (mut roster, mut tick) = (Roster::new(&header(Mode::Mesh)), 0);
    let mut fill = |roster: &mut Roster, id: u16| {
        if id > 0 {
            let admission = Signed::new(occupant(id, 0), Hex([1; 16]), &issuer());
            roster.admit(&admission, tick, true).unwrap();
        }
        let mut bytes = 0;
        loop {
            tick += 1;
            let next = action(id, 0, roster.action_count(OccupantId(id)) + 1, &longest());
            match roster.act(&next, tick) {
                Ok(()) => bytes += next.line_bytes(),
                Err(error) => return (error, bytes),
            }
        }
    };
    let is_near =
        |bytes: usize, limit: usize| (limit - 2 * MAX_ACTION_BYTES..=limit).contains(&bytes);
    let [(first_error, first), (second_error, second)] = [0, 4].map(|id| fill(&mut roster, id));
    assert_eq!([first_error, second_error], [ActionError::TotalUsed; 2]);
    assert!(is_near(first, MAX_OCCUPANT_ACTION_BYTES), "{first}");
    assert!(is_near(first + second, MAX_SEAT_ACTION_BYTES), "{second}");
    assert_eq!(roster.action_bytes_left(OccupantId(2)), MAX_OCCUPANT_ACTION_BYTES);
}

#[test]
fn format_1_has_no_actions() {
    let starters = vec![Occupant::starter(Seat(0), occupant(0, 0).player)];
    let open = header(Mode::Mesh);
    let header = Header { format: FORMAT_1, size: 1, starters, join_in_progress: false, ..open };
    let error = judge(&Scribe::new(header).act(0, 0, 1, "1").text()).unwrap_err();
    assert_eq!(error.to_string(), "line 2: format 1 has no actions");
}
