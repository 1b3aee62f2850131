//! What a report says of each player, and whom a finding points at.

use serde_json::json;

use super::*;
use crate::verify::{Participation, Verdict};

#[test]
fn each_stay_is_counted_by_itself() {
    let report = whole_drop_in().report();
    let counts = |each: &Participation| {
        let Participation { joined_at, commands, missing, away, left_at, .. } = *each;
        (each.occupant, each.seat.0, joined_at, [commands, missing, away], left_at)
    };
    assert_eq!(
        report.participation.iter().map(counts).collect::<Vec<_>>(),
        [
            (0, 0, 0, [9, 0, 0], Some(10)),
            (2, 2, 0, [18, 2, 0], None),
            (4, 1, 5, [14, 0, 2], None),
            (7, 0, 13, [8, 0, 0], None),
        ]
    );
    assert_eq!(
        json!(report.participation[0]),
        json!({
            "occupant": 0, "seat": 0, "player": occupant(0, 0).player, "metadata": "[0]",
            "joinedAt": 0, "commands": 9, "missing": 0, "away": 0, "leftAt": 10,
            "signed": true, "signedTicks": 10,
        })
    );
    let names: Vec<_> = report.players.iter().map(|player| &player.name).collect();
    assert_eq!(names, ["P7", "P4", "P2", ""]);
}

#[test]
fn a_missing_departure_is_not_held_against_the_seats_next_occupant() {
    let report = drop_in(|scribe| scribe).sign(7, 0).sign(4, 1).sign(2, 2).close().report();
    let finding = report.finding;
    assert_eq!((finding.verdict, finding.tick), (Verdict::Unconfirmed, Some(4)));
    assert_eq!((finding.seats, finding.occupants), (vec![], vec![]));
    assert!(finding.message.contains("of 1 of its 4 players."), "{}", finding.message);
    let signed: Vec<_> = report.participation.iter().map(|each| each.signed).collect();
    assert_eq!(signed, [false, true, true, true]);
}

#[test]
fn a_newcomer_must_sign_as_a_starter_must() {
    let mut scribe = drop_in(|scribe| scribe.sign(0, 0));
    let Report { finding, participation, .. } = scribe.sign(7, 0).sign(2, 2).close().report();
    assert_eq!((finding.verdict, finding.tick), (Verdict::Unconfirmed, Some(4)));
    assert!(participation.iter().all(|each| each.signed == (each.seat != Seat(1))));
}

#[test]
fn a_false_state_names_the_occupant_that_signed_it() {
    let lie = |checkpoint: &mut Checkpoint| checkpoint.state = Hex([9; 8]);
    let mut scribe = drop_in(|scribe| scribe.sign(0, 0));
    let report = scribe.sign_changed(7, 0, lie).sign(4, 1).sign(2, 2).close().report();
    let finding = report.finding;
    assert_eq!((finding.verdict, finding.occupants), (Verdict::Diverged, vec![7]));
    assert!(finding.message.contains("seat 0 (occupant 7) signed"), "{}", finding.message);
    assert!(report.result.is_some());
}

#[test]
fn an_admission_that_no_seal_follows_is_no_stay() {
    let mut scribe = drop_in(|scribe| scribe.sign(0, 0));
    let report = scribe.sign(7, 0).sign(4, 1).sign(2, 2).admit(8, 3).close().report();
    assert_eq!((report.finding.verdict, report.participation.len()), (Verdict::Verified, 4));
}

#[test]
fn a_match_is_rankable_only_if_all_who_ever_played_had_logged_in() {
    let is_rankable = |authenticated| {
        let mut guest = occupant(4, 1);
        guest.player.authenticated = authenticated;
        let mut scribe = Scribe::new(header(Mode::Hosted));
        scribe.enter(scribe.signed(guest, None)).seal("01 01 01 left", 3);
        scribe.seal("01 left 01 left", 4).admit(5, 1).seal("01 01 01 left", END);
        scribe.sign_as_server().close().report().rankable
    };
    assert_eq!((is_rankable(true), is_rankable(false)), (true, false));
}

#[test]
fn without_the_game_all_who_stayed_must_agree() {
    let mut header = header(Mode::Mesh);
    header.rules.module = "script:diary@1".parse().unwrap();
    let verdict = |last_word: fn(&mut Checkpoint)| {
        let mut scribe = Scribe::new(header.clone());
        scribe.seal("01 left left left", 1).sign(2, 2).admit(4, 2).seal("01 left 01 left", END);
        let text = scribe.sign(0, 0).sign_changed(4, 2, last_word).close().text();
        let missing = |_: &_| Err(crate::Fault("missing".into()));
        verify(text.as_bytes(), Trust::default(), missing).unwrap().finding.verdict
    };
    assert_eq!(verdict(|_| {}), Verdict::Agreed);
    assert_eq!(verdict(|ending| ending.result = Some("I won".into())), Verdict::Unconfirmed);
}

#[test]
fn a_plain_log_has_counts_and_no_names() {
    let hash = "00".repeat(32);
    let log = json!({ "log": {
        "format": 1, "module": hash, "options": "", "seats": 2, "seed": hash, "tickMicros": 16_667,
    }});
    let seal = json!({ "seal": { "inputs": ["", "left"], "tick": 1 } });
    let Report { players, participation, .. } = judge(&format!("{log}\n{seal}\n")).unwrap();
    let counts: Vec<_> = participation.iter().map(|each| (each.commands, each.left_at)).collect();
    assert_eq!((players, counts), (vec![], vec![(1, None), (0, Some(1))]));
    assert_eq!(participation[0].player, Player::nobody());
}
