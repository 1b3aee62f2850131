//! The commitment, the shares and the reveal.

use super::*;
use crate::format::{Secret, Share};
use crate::verify::{Signatures, Verdict, check_signatures};

fn share(id: u16, commitment: Hex<32>) -> Option<Share> {
    Some(Share::new(Hex([id as u8 + 5; 32]), commitment, &key_of(id)))
}

fn secret_header(shares: [Option<Share>; 2]) -> Header {
    let mut header = header(Mode::Hosted);
    header.rules.secret = true;
    header.seed = Seed::Secret(Secret { commitment: REVEAL.commitment(), shares: shares.into() });
    header
}

fn both_shares() -> [Option<Share>; 2] {
    [0, 2].map(|id| share(id, REVEAL.commitment()))
}

/// A whole match, whose lines after the header are `reveals`.
fn played(header: Header, reveals: &[Reveal]) -> Scribe {
    let mut scribe = Scribe::new(header);
    scribe.lines.extend(reveals.iter().copied().map(Line::Reveal));
    scribe.seal("01 left 02 left", END).sign_as_server().close();
    scribe
}

#[track_caller]
fn assert_tampered(scribe: &Scribe, message: &str) {
    let Report { finding, result, .. } = scribe.report();
    assert_eq!((finding.verdict, &*finding.message, result), (Verdict::Tampered, message, None));
    assert_eq!(check_signatures(scribe.text().as_bytes()).unwrap(), Signatures::Invalid);
}

#[test]
fn a_revealed_match_is_played_from_the_seed_of_all_shares() {
    let Report { finding, result, secret, checked, .. } =
        played(secret_header(both_shares()), &[REVEAL]).report();
    assert_eq!(finding.verdict, Verdict::Verified, "{}", finding.message);
    let seed = sha256(&[&b"tickseal/1/seed\n"[..], &[3; 32], &[5; 32], &[7; 32]].concat());
    assert_eq!(result.unwrap(), format!("P0, P2, secretly {seed}"));
    let commitment = sha256(&[&b"tickseal/1/commitment\n"[..], &[3; 32]].concat());
    assert_eq!(
        serde_json::to_value(secret).unwrap(),
        serde_json::json!({ "commitment": commitment, "revealed": true, "shares": [0, 2] })
    );
    assert!(checked[1].ends_with("Every starter then added a share to the seed."), "{checked:?}");
}

#[test]
fn the_report_says_who_gave_no_share() {
    let summary = |shares| played(secret_header(shares), &[REVEAL]).report().checked.remove(1);
    assert!(
        summary([None, both_shares()[1]])
            .ends_with("seat 2 added to the seed, and seat 0 did not.")
    );
    assert!(summary([None, None]).ends_with("so the server alone chose the seed."));
}

#[test]
fn a_wrong_missing_or_doubled_reveal_is_tampered() {
    let with = |reveals: &[Reveal]| played(secret_header(both_shares()), reveals);
    let wrong = with(&[Reveal { share: Hex([4; 32]) }]);
    assert_tampered(&wrong, "Line 2: this is not the share that the server committed to.");
    assert!(!wrong.report().secret.unwrap().revealed);
    assert_tampered(
        &with(&[]),
        "Line 2: a secret match's second line must reveal the server's share.",
    );
    let misplaced = "only the second line of a secret match reveals a share.";
    assert_tampered(&with(&[REVEAL; 2]), &format!("Line 3: {misplaced}"));
    assert_tampered(&played(header(Mode::Hosted), &[REVEAL]), &format!("Line 2: {misplaced}"));
}

#[test]
fn a_share_needs_its_seats_signature_for_this_commitment() {
    let [first, second] = both_shares();
    let changed = second.map(|share| Share { share: Hex([9; 32]), ..share });
    for forged in [first, changed, share(2, Hex([9; 32]))] {
        let scribe = played(secret_header([first, forged]), &[REVEAL]);
        assert_tampered(&scribe, "Line 1: seat 2 did not sign its share.");
    }
}

#[test]
fn a_header_alone_is_incomplete_and_starts_no_game() {
    let header = secret_header(both_shares());
    assert!(header.start(None).is_err());
    let text = Scribe::new(header).text();
    assert!(text.contains(r#""seed":null"#) && !text.contains(&REVEAL.share.to_string()));
    let Report { finding, secret, .. } = judge(&text).unwrap();
    assert_eq!((finding.verdict, secret.unwrap().revealed), (Verdict::Incomplete, false));
    assert_eq!(format!("{REVEAL:?}"), "Reveal { .. }");
}

#[test]
fn a_header_is_secret_in_its_rules_and_its_seed_alike_and_only_in_hosted() {
    let refusal = |change: fn(&mut Header)| {
        let mut header = secret_header(both_shares());
        change(&mut header);
        header.check().unwrap_err()
    };
    assert!(refusal(|header| header.rules.mode = Mode::Refereed).contains("needs the mode hosted"));
    assert!(refusal(|header| header.rules.secret = false).contains("if, and only if"));
    assert!(refusal(|header| header.seed = Seed::Public(Hex([0; 32]))).contains("if, and only if"));
    assert!(refusal(|header| _ = header.starters.pop()).contains("one entry for each starter"));

    let text = Scribe::new(secret_header(both_shares())).text();
    let error = |text: String| judge(&text).unwrap_err().to_string();
    let seed = format!(r#""seed":"{}""#, Hex([0; 32]));
    assert!(error(text.replace(r#""seed":null"#, &seed)).contains("the seed is null"));
    assert!(error(text.replace(r#""seed":null,"#, "")).contains("a key is absent"));
}
