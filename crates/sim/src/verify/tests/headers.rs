//! Each format has its own keys and lines, and no others.

use serde_json::{Value, json};

use super::*;
use crate::format::{FORMAT_1, MAX_WATCH_DELAY_MS};

fn header_of_format_1() -> Header {
    let starters = Seat::all(2).map(|seat| Occupant::starter(seat, occupant(0, 0).player));
    Header {
        format: FORMAT_1,
        size: 2,
        starters: starters.collect(),
        join_in_progress: false,
        ..header(Mode::Mesh)
    }
}

fn error_for(header: &Header, change: impl FnOnce(&mut Value)) -> String {
    let mut line = json!(Line::Header(header.clone().sign(&issuer()).into()));
    change(&mut line["header"]["body"]);
    judge(&line.to_string()).unwrap_err().to_string()
}

#[test]
fn every_line_has_its_keys_in_canonical_order() {
    let mut header = header(Mode::Mesh);
    header.rules.leave_after_ms = Some(5000);
    let headers = [header, header_of_format_1()].map(|header| Scribe::new(header).lines);
    for line in whole_drop_in().lines.iter().chain(headers.iter().flatten()) {
        let mut sorted = json!(line);
        sorted.sort_all_objects();
        assert_eq!(line.to_string(), sorted.to_string());
    }
}

#[test]
fn format_2_requires_the_keys_that_format_1_refuses() {
    let whole = json!(header(Mode::Mesh));
    let keys = ["bundle", "joinInProgress", "size", "watchDelayMs"].map(|key| ("", key));
    for (path, key) in
        keys.into_iter().chain(["id", "metadata", "seat"].map(|key| ("/seats/0", key)))
    {
        let remove = |body: &mut Value| {
            body.pointer_mut(path).unwrap().as_object_mut().unwrap().remove(key);
        };
        let error = error_for(&header(Mode::Mesh), remove);
        assert!(error.contains(&format!("missing field `{key}`")), "{error}");

        let value = whole.pointer(path).unwrap()[key].clone();
        let add = |body: &mut Value| body.pointer_mut(path).unwrap()[key] = value;
        let error = error_for(&header_of_format_1(), add);
        assert!(error.contains(&format!("unknown field `{key}` in format 1")), "{error}");
    }
    let add = |body: &mut Value| body["rules"]["leaveAfterMs"] = 5000.into();
    assert_eq!(error_for(&header_of_format_1(), add), "line 1: leaveAfterMs needs format 2");
}

#[test]
fn a_header_out_of_range_is_refused_with_the_cause() {
    let cases = [
        ("/format", json!(3), "this tickseal reads 2: upgrade it"),
        ("/size", json!(0), "the number of seats is 0"),
        ("/size", json!(17), "the number of seats is 17"),
        ("/size", json!(2), "a starter's seat is 2"),
        ("/seats", json!([]), "the number of starters is 0"),
        ("/seats", json!([occupant(2, 2), occupant(0, 0)]), "by rising seat"),
        ("/seats", json!([occupant(0, 0), occupant(0, 0)]), "each seat once"),
        ("/seats/1/id", json!(4), "a starter's id is the number of its seat"),
        ("/seats/1/metadata", json!("red"), "metadata must be a JSON value"),
        ("/seats/1/name", json!("x".repeat(513)), "the length of a name is 513"),
        ("/sealer", json!(1), "the sealer's seat is empty"),
        ("/bundle", json!(Hex([7; 32])), "only a script has a bundle"),
        ("/watchDelayMs", json!(MAX_WATCH_DELAY_MS + 1), "watchDelayMs is 600001"),
        ("/rules/leaveAfterMs", json!(999), "leaveAfterMs is 999"),
        ("/rules/leaveAfterMs", json!(null), "a value has the wrong type"),
    ];
    let mut header = header(Mode::Mesh);
    header.rules.leave_after_ms = Some(5000);
    for (path, value, cause) in cases {
        let error = error_for(&header, |body| *body.pointer_mut(path).unwrap() = value);
        assert!(error.contains(cause), "{path}: {error}");
    }
}

#[test]
fn a_header_of_format_1_cannot_hold_what_it_would_not_write() {
    assert_eq!(header_of_format_1().check(), Ok(()));
    let changes: [fn(&mut Header); 4] = [
        |header| header.size = 3,
        |header| header.starters[0].metadata = "1".into(),
        |header| header.join_in_progress = true,
        |header| header.watch_delay_ms = Some(0),
    ];
    for change in changes {
        let mut header = header_of_format_1();
        change(&mut header);
        assert!(header.check().unwrap_err().ends_with("needs format 2"));
    }
}

#[test]
fn format_1_has_none_of_the_new_lines() {
    let error = |write: fn(&mut Scribe) -> &mut Scribe, more: &str| {
        let mut scribe = Scribe::new(header_of_format_1());
        judge(&(write(scribe.seal("01 left", 2)).text() + more)).unwrap_err().to_string()
    };
    assert_eq!(error(|scribe| scribe.admit(2, 1), ""), "line 4: format 1 has no admissions");
    assert_eq!(error(|scribe| scribe.sign(2, 1), ""), "line 4: format 1 has no `occupant`");
    assert_eq!(error(|scribe| scribe.term(1, 2, 1), ""), "line 4: format 1 has no `occupant`");
    let repeat = error(|scribe| scribe, r#"{"repeat":{"tick":5}}"#);
    assert!(repeat.starts_with("line 4: unknown variant `repeat`"), "{repeat}");
}

#[test]
fn the_stable_reader_says_that_it_cannot_read_format_2() {
    let error = crate::replay::Reader::open(whole_drop_in().text().as_bytes()).unwrap_err();
    assert!(error.to_string().contains("has format 2, and this reader reads 1"), "{error}");
}
