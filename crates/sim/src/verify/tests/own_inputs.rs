//! The seats' signatures on their own inputs, in `hosted`.

use super::*;
use crate::format::OwnInputs;
use crate::verify::Verdict;

/// Seat 0's inputs through tick 10 in [`played`], hashed as the format's page says.
fn statement() -> OwnInputs {
    let action = format!(r#"{{"action":{{"digest":"{}","number":1,"tick":5}}}}"#, sha256(b"7"));
    let links =
        [r#"{"seal":{"input":"01","tick":1}}"#, &action, r#"{"seal":{"input":"02","tick":5}}"#];
    let link = |hash: Hex<32>, link: &&str| sha256(&[&hash.0, link.as_bytes()].concat());
    let hash = serde_json::from_value(links.iter().fold(Hex([0; 32]), link).to_string().into());
    OwnInputs { hash: hash.unwrap(), occupant: OccupantId(0), tick: 10 }
}

/// A match whose operator gives seat 0 `command` and `value` at tick 5, and seat 2 `other`.
fn played(mode: Mode, [command, value, other]: [&str; 3], signed: &[(OwnInputs, u16)]) -> Report {
    let mut scribe = Scribe::new(header(mode));
    scribe.seal("01 left 01 left", 4).act(0, 0, 1, value);
    scribe.seal(&format!("{command} left {other} left"), 10);
    for &(body, signer) in signed {
        scribe.lines.push(Line::Inputs(scribe.signed(body, Some(OccupantId(signer)))));
    }
    scribe.seal("03 left 03 left", END).sign_as_server().close().report()
}

const SENT: [&str; 3] = ["02", "7", "01"];

#[test]
fn a_seats_signature_covers_its_own_inputs_and_no_others() {
    for other in ["01", "09"] {
        let report = played(Mode::Hosted, ["02", "7", other], &[(statement(), 0)]);
        assert_eq!(report.finding.verdict, Verdict::Verified, "{}", report.finding.message);
        let signed = report.participation.iter().map(|each| (each.signed, each.signed_ticks));
        assert!(signed.eq([(false, 10), (false, 0)]));
    }
}

#[test]
fn an_operator_who_rewrites_a_seats_inputs_must_do_without_its_signature() {
    for forged in [["09", "7", "01"], ["02", "8", "01"], ["missing", "7", "01"]] {
        let finding = played(Mode::Hosted, forged, &[(statement(), 0)]).finding;
        assert_eq!(finding.verdict, Verdict::Tampered);
        assert!(finding.message.contains("not the inputs that seat 0 signed"), "{finding:?}");
        assert_eq!(played(Mode::Hosted, forged, &[]).participation[0].signed_ticks, 0);
    }
}

#[test]
fn a_forged_misplaced_or_repeated_statement_is_tampering() {
    let (true_one, nobody) = (statement(), OccupantId(9));
    for (mode, signed, cause) in [
        (Mode::Hosted, &[(true_one, 2)][..], "did not sign"),
        (Mode::Hosted, &[(OwnInputs { occupant: nobody, ..true_one }, 9)], "did not sign"),
        (Mode::Hosted, &[(OwnInputs { tick: 9, ..true_one }, 0)], "misplaced"),
        (Mode::Hosted, &[(true_one, 0); 2], "misplaced"),
        (Mode::Refereed, &[(true_one, 0)], "only a seat of a hosted match"),
    ] {
        let finding = played(mode, SENT, signed).finding;
        assert_eq!(finding.verdict, Verdict::Tampered);
        assert!(finding.message.contains(cause), "{}", finding.message);
    }
}
