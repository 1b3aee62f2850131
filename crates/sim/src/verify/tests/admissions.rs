//! Who may take a seat, and where the line goes.

use super::*;
use crate::format::{AdmissionError, MAX_OCCUPANTS, Roster};
use crate::verify::{Signatures, Verdict, check_signatures};

/// What is wrong once `write` has gone on from tick 4, at which seat 0 has left.
fn flaw(write: impl FnOnce(&mut Scribe) -> &mut Scribe) -> String {
    let mut scribe = Scribe::new(header(Mode::Mesh));
    write(scribe.seal("01 left 02 left", 3).seal("left left 02 left", 4));
    let finding = scribe.report().finding;
    assert_eq!(finding.verdict, Verdict::Tampered, "{}", finding.message);
    finding.message.split_once(": ").unwrap().1.to_owned()
}

#[test]
fn the_game_hears_of_each_newcomer_at_the_seal_after_its_admission() {
    let scribe = whole_drop_in();
    let Report { finding, result, .. } = scribe.report();
    assert_eq!(finding.verdict, Verdict::Verified, "{}", finding.message);
    assert_eq!(result.unwrap(), "P0, P2, P4 [4] at 5, P7 [7] at 13");
    let signatures = check_signatures(scribe.text().as_bytes()).unwrap();
    assert_eq!(signatures, Signatures::Complete { ticks: END });
}

#[test]
fn an_admission_needs_the_issuers_signature_for_this_match() {
    let refusal = "occupant 4 cannot be admitted to seat 1, since the header's issuer did not sign \
                   the admission.";
    let by_sealer = |scribe: &Scribe| scribe.signed(occupant(4, 1), Some(OccupantId(0)));
    assert_eq!(flaw(|scribe| scribe.enter(by_sealer(scribe))), refusal);
    let replayed = Signed::new(occupant(4, 1), Hex([9; 16]), &issuer());
    assert_eq!(flaw(|scribe| scribe.enter(replayed)), refusal);
    let mut changed = Signed::new(occupant(4, 1), Hex([1; 16]), &issuer());
    changed.body.metadata = "null".into();
    assert_eq!(flaw(|scribe| scribe.enter(changed)), refusal);
}

#[test]
fn an_admission_counts_once_and_only_for_a_free_seat() {
    let ends = |message: String, end: &str| assert!(message.ends_with(end), "{message}");
    let left = "left left 02 left";
    ends(flaw(|scribe| scribe.admit(4, 2)), "the seat is taken.");
    ends(flaw(|scribe| scribe.admit(4, 1).admit(5, 1)), "the seat is taken.");
    ends(flaw(|scribe| scribe.admit(4, 1).admit(4, 3)), "the id is in use.");
    ends(flaw(|scribe| scribe.admit(4, 1).seal(left, 5).admit(4, 1)), "the id is in use.");
    ends(flaw(|scribe| scribe.admit(5, 1).seal(left, 5).admit(4, 1)), "has had the seat.");
    for (id, seat) in [(0, 0), (3, 3), (MAX_OCCUPANTS as u16, 1), (4, 4)] {
        ends(flaw(|scribe| scribe.admit(id, seat)), "outside the format's limits.");
    }
    for metadata in ["{", "", &format!("\"{}\"", "x".repeat(511))] {
        let occupant = Occupant { metadata: metadata.into(), ..occupant(4, 1) };
        let message = flaw(|scribe| scribe.enter(scribe.signed(occupant, None)));
        ends(message, "outside the format's limits.");
    }
}

#[test]
fn a_match_that_cannot_be_joined_takes_no_admission() {
    let mut scribe = Scribe::new(Header { join_in_progress: false, ..header(Mode::Refereed) });
    let message = scribe.admit(4, 1).report().finding.message;
    assert!(message.ends_with("the match cannot be joined in progress."), "{message}");
}

#[test]
fn only_an_admission_lets_a_seat_play() {
    let refusal = "a seat plays on after it has left.";
    assert_eq!(flaw(|scribe| scribe.seal("01 left 02 left", 5)), refusal);
    assert_eq!(flaw(|scribe| scribe.admit(4, 1).seal("left 01 02 away", 5)), refusal);
    let (left, back) = ("left left 02 left", "left 01 02 left");
    assert_eq!(flaw(|scribe| scribe.admit(4, 1).seal(left, 5).seal(back, 6)), refusal);
    let at_the_start = Scribe::new(header(Mode::Mesh)).seal("01 01 01 left", 1).report();
    assert_eq!(at_the_start.finding.message, format!("Line 2: {refusal}"));
}

#[test]
fn checkpoints_come_before_terms_and_terms_before_admissions() {
    let misplaced = "seat 2's checkpoint for tick 4 is misplaced.";
    assert_eq!(flaw(|scribe| scribe.admit(4, 1).sign(2, 2)), misplaced);
    assert_eq!(flaw(|scribe| scribe.admit(4, 1).term(1, 2, 2)), "term 1 comes after an admission.");
}

#[test]
fn an_occupant_signs_only_for_its_own_stay() {
    let retaken = "01 left 02 left";
    let late = flaw(|scribe| scribe.admit(4, 0).seal(retaken, 5).sign(0, 0));
    assert_eq!(late, "seat 0's checkpoint for tick 5 is misplaced.");
    let early = flaw(|scribe| scribe.sign(4, 0));
    assert_eq!(early, "seat 0 (occupant 4) did not sign this checkpoint.");

    let disguises: [fn(&mut Checkpoint); 4] = [
        |checkpoint| checkpoint.occupant = None,
        |checkpoint| checkpoint.seat = Some(Seat(1)),
        |checkpoint| checkpoint.seat = None,
        |checkpoint| (checkpoint.seat, checkpoint.occupant) = (Some(Seat(4)), None),
    ];
    for disguise in disguises {
        let message =
            flaw(|scribe| scribe.admit(4, 0).seal(retaken, 5).sign_changed(4, 0, disguise));
        assert!(message.ends_with("did not sign this checkpoint."), "{message}");
    }
    // A starter has one spelling.
    let spelled_out = |checkpoint: &mut Checkpoint| checkpoint.occupant = Some(OccupantId(2));
    let message = flaw(|scribe| scribe.sign_changed(2, 2, spelled_out));
    assert_eq!(message, "seat 2 (occupant 2) did not sign this checkpoint.");
}

#[test]
fn a_term_names_a_starter_or_somebody_who_could_be_admitted() {
    let refusal = "term 1000 was neither granted nor handed over.";
    assert_eq!(flaw(|scribe| scribe.term(1000, 1, 1)), refusal);
    assert_eq!(flaw(|scribe| scribe.term(1000, 3, 1)), refusal);
    let unadmitted = flaw(|scribe| scribe.term(1000, 4, 1).close());
    assert_eq!(unadmitted, "the sealer did not sign this close.");

    // After a rewind, the new sealer has to place its own admission again.
    let mut scribe = Scribe::new(header(Mode::Mesh));
    scribe.seal("01 left 02 left", 4).term(1000, 4, 1).admit(4, 1).seal("01 01 02 left", END);
    let report = scribe.sign(0, 0).sign(4, 1).sign(2, 2).close().report();
    assert_eq!(report.finding.verdict, Verdict::Verified);
}

#[test]
fn an_admission_cannot_be_moved_or_left_out() {
    let mut scribe = Scribe::new(header(Mode::Refereed));
    scribe.seal("01 left 02 left", 4).admit(4, 1).seal("01 left 02 left", END).sign_as_server();
    assert_eq!(scribe.report().finding.verdict, Verdict::Incomplete);
    scribe.lines.swap(4, 5);
    assert_eq!(scribe.report().finding.verdict, Verdict::Tampered);
    scribe.lines.remove(4);
    assert_eq!(scribe.report().finding.verdict, Verdict::Tampered);
}

#[test]
fn a_game_of_abi_1_blames_nobody_for_an_empty_seat() {
    #[derive(Clone)]
    struct Old;

    impl crate::Game for Old {
        fn init(_: &crate::Setup<'_>) -> Result<Self, String> {
            Ok(Self)
        }
        fn step(&mut self, _: &[crate::Command], _: &[crate::Presence]) {}
        fn hash(&self) -> u64 {
            0
        }
        fn result(&self) -> Option<String> {
            None
        }
        fn view(&self, _: &mut Vec<Body>) {}
    }

    let text = whole_drop_in().text();
    let report = verify(text.as_bytes(), Trust::default(), |_| Ok(crate::Native::<Old>::boxed()));
    assert_eq!(report.unwrap().finding.verdict, Verdict::Inconclusive);
}

#[test]
fn a_rewind_takes_back_a_seat_and_not_a_key() {
    let scribe = Scribe::new(header(Mode::Mesh));
    let admission = scribe.signed(occupant(4, 0), None);
    let (mut roster, id) = (Roster::new(&scribe.header), admission.body.id);
    roster.admit(&admission, 10, true).unwrap();
    let at = |roster: &Roster, tick| roster.occupant_at(Seat(0), tick).unwrap().id.0;
    assert_eq!((at(&roster, 10), at(&roster, 11), roster.joined_at(id)), (0, 4, Some(11)));

    roster.cut_back(11);
    assert_eq!(roster.admit(&admission, 11, true), Err(AdmissionError::Doubled));
    roster.cut_back(10);
    assert_eq!((at(&roster, 11), roster.get(id)), (0, Some(&admission.body)));
    assert_eq!(roster.admit(&admission, 15, true), Ok(()));
}
