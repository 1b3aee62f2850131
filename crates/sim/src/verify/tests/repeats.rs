//! A `repeat` is shorthand, and changes nothing but the file's size.

use super::*;
use crate::format::{MAX_TICKS, Reader};
use crate::verify::Verdict;

fn repeat(tick: Tick) -> String {
    format!("{{\"repeat\":{{\"tick\":{tick}}}}}\n")
}

fn first_seal() -> String {
    Scribe::new(header(Mode::Mesh)).seal("01 left 02 left", 1).text()
}

#[test]
fn runs_may_be_split_anywhere_or_written_out() {
    let scribe = whole_drop_in();
    let short = scribe.text();
    let long: String = scribe.lines.iter().map(|line| format!("{line}\n")).collect();
    let split = short.replace(&repeat(END), &[repeat(14), repeat(17), repeat(END)].concat());
    let spaced = short.replace("{\"repeat\":{", " { \"\\u0072epeat\" : { ");
    assert_eq!((short.matches("\"seal\"").count(), long.matches("\"seal\"").count()), (5, 20));
    assert!(split != short && spaced != short);

    let report = judge(&long).unwrap();
    assert_eq!((report.id, report.ticks), (sha256(long.as_bytes()), END));
    assert_eq!(scribe.writer().digest(), report.id);
    for text in [short, split, spaced] {
        assert_eq!(judge(&text).unwrap(), report);
    }
}

#[test]
fn a_run_goes_on_across_other_lines() {
    let mut scribe = Scribe::new(header(Mode::Refereed));
    scribe.seal("01 left 02 left", 4).sign(0, 0).seal("01 left 02 left", END);
    let text = scribe.sign_as_server().close().text();
    assert_eq!((text.matches("\"seal\"").count(), text.matches("\"repeat\"").count()), (1, 2));
    assert_eq!(judge(&text).unwrap().finding.verdict, Verdict::Verified);
}

#[test]
fn drained_text_adds_up_to_the_file() {
    let scribe = whole_drop_in();
    let (mut writer, mut text) = (Writer::default(), String::new());
    for line in &scribe.lines {
        writer.push(line);
        text.extend(writer.drain_text());
    }
    assert_eq!(text + &writer.into_text(), scribe.text());
}

#[test]
fn a_run_of_another_length_is_tampering_and_names_the_files_own_lines() {
    let finding = judge(&whole_drop_in().text().replace(&repeat(6), &repeat(7))).unwrap().finding;
    assert_eq!(finding.message, "Line 9: tick 7 follows tick 7.");
}

#[test]
fn a_repeat_needs_a_seal_and_a_later_tick_within_the_limit() {
    let error = |text: String| judge(&text).unwrap_err().to_string();
    let order = "a repeat comes after a seal, and names a later tick";
    let header = Scribe::new(header(Mode::Mesh)).text();
    assert_eq!(error(header + &repeat(5)), format!("line 2: {order}"));
    assert_eq!(error(first_seal() + &repeat(1)), format!("line 3: {order}"));
    assert_eq!(error(first_seal() + &repeat(5) + &repeat(5)), format!("line 4: {order}"));
    assert!(error(first_seal() + &repeat(MAX_TICKS + 1)).ends_with("at most 2000000 ticks"));
    for line in [r#"{"repeat":[5]}"#, r#"{"repeat":{"tick":5,"x":1}}"#, r#"{"repeat":{}}"#] {
        assert!(error(first_seal() + line).starts_with("line 3: "), "{line}");
    }
}

#[test]
fn a_repeat_counts_as_the_bytes_that_it_stands_for() {
    let short = first_seal() + &repeat(100);
    let (mut reader, opening) = Reader::open(short.as_bytes()).unwrap();
    let lines = std::iter::from_fn(|| reader.next_line().unwrap());
    let long: usize = lines.chain([opening.into()]).map(|line| line.to_string().len() + 1).sum();
    assert_eq!(reader.expanded_bytes(), long as u64);
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_incomplete() {
    let text = whole_drop_in().text();
    let in_repeat = text.find("{\"repeat").unwrap();
    for len in (1..text.len() - 1).step_by(97).chain(in_repeat..in_repeat + 22) {
        assert_eq!(judge(&text[..len]).unwrap().finding.verdict, Verdict::Incomplete, "{len}");
    }
}
