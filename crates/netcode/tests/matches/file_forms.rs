//! Replays as people save them, and files that are none.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;
use tickseal_sim::format::MAX_LINE_BYTES;
use tickseal_sim::verify::{Trust, Verdict};

use crate::tally::{audit, read, seeded};
use crate::verdicts::REPLAY;

/// JSON with spaces, and with each object's keys in the order that `order` leaves sorted ones in.
fn respell(value: &Value, space: &str, order: fn(&mut Vec<String>)) -> String {
    let Value::Object(object) = value else { return value.to_string() };
    let field = |(key, value)| format!("\"{key}\":{space}{}", respell(value, space, order));
    let mut fields: Vec<_> = object.iter().map(field).collect();
    fields.sort();
    order(&mut fields);
    format!("{{{}}}", fields.join(&format!(",{space}")))
}

fn respelled(space: &str, order: fn(&mut Vec<String>)) -> String {
    let line = |line: &str| respell(&line.parse().expect("it is JSON"), space, order) + "\n";
    REPLAY.lines().map(line).collect()
}

fn refusal(file: impl AsRef<[u8]>) -> String {
    read(file, Trust::default()).expect_err("the file is refused").to_string()
}

#[test]
fn the_canonical_form_is_compact_with_sorted_keys() {
    assert!(respelled("", |_| ()) == *REPLAY);
}

#[test]
fn line_ends_marks_spacing_and_key_order_change_neither_verdict_nor_id() {
    let forms = [
        REPLAY.replace('\n', "\r\n"),
        format!("\u{feff}{}", *REPLAY),
        format!("\n{}", REPLAY.replace('\n', "\n \n")),
        REPLAY.trim_end().to_owned(),
        REPLAY.replace("Bot", r"\u0042ot"),
        respelled(" ", |fields| fields.reverse()),
    ];
    for form in forms {
        assert_eq!(audit(form), audit(&*REPLAY));
    }
}

#[test]
fn a_malformed_line_is_named() {
    let seal = REPLAY.lines().nth(4).unwrap();
    let cases = [
        ("{\"seal\":", "EOF while parsing"),
        (r#"{"seal":{"inputs":[],"tick":4,"tick":4}}"#, "duplicate field `tick`"),
        (r#"{"seal":{"inputs":[],"tick":4,"\u001b[2J":1}}"#, "unknown field `?[2J`"),
        (r#"{"seal":{"inputs":["0g"],"tick":4}}"#, "hexadecimal"),
        (r#"{"seal":{"inputs":["0A"],"tick":4}}"#, "lowercase"),
        (r#"{"seal":[[],4]}"#, "wrong type"),
        (r#"{"seal":{"inputs":[],"tick":4.0}}"#, "expected u32"),
        (r#"{"seal":{"inputs":[],"tick":2000001}}"#, "at most 2000000 ticks"),
        (&"[".repeat(50_000), "one JSON value a line"),
        (&" ".repeat(MAX_LINE_BYTES), "at most 131072 bytes"),
    ];
    for (line, cause) in cases {
        let message = refusal(REPLAY.replacen(seal, line, 1));
        assert!(message.starts_with("line 5: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_that_is_no_replay_is_refused_with_the_cause() {
    let utf16: Vec<_> =
        format!("\u{feff}{}", *REPLAY).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, _); 7] = [
        (b"\n\n".into(), "the file is empty"),
        (b"\x1f\x8b\x08\0".into(), "unpack the file"),
        (utf16, "save it as UTF-8"),
        (b"{\n  \"header\": {}\n}".into(), "one JSON value a line"),
        (br#"{"name":"a package"}"#.into(), "not the header of a tickseal replay"),
        (REPLAY.replacen(r#""format":1"#, r#""format":3,"new":0"#, 1).into(), "upgrade"),
        (REPLAY.replacen("16667", "0", 1).into(), "tickMicros is 0"),
    ];
    for (file, cause) in cases {
        let message = refusal(file);
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_replay_that_is_cut_off_anywhere_is_incomplete(cut: Index, in_header: bool, end_of_line in "(\r?\n){0,2}") {
        let end = if in_header { REPLAY.find('\n').unwrap() } else { REPLAY.len() - 2 };
        let file = REPLAY[..=cut.index(end)].to_owned() + &end_of_line;
        prop_assert_eq!(audit(file).finding.verdict, Verdict::Incomplete);
    }

    #[test]
    fn no_changed_byte_panics_or_passes_for_another_replay(place: Index, byte: u8) {
        let mut file = REPLAY.clone().into_bytes();
        *place.get_mut(&mut file) = byte;
        if let Ok(report) = read(file, Trust::default()) && report.finding.verdict == Verdict::Verified {
            prop_assert_eq!(report, audit(&*REPLAY));
        }
    }
}
