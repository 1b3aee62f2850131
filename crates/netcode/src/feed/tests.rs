use proptest::prelude::*;
use tickseal_sim::format::{Entry, Header, Input, OccupantId, Signed};
use tickseal_sim::{Command, Seat, Tick};

use super::chunk::Chunk;
use super::copy::LogCopy;
use super::{FeedLines, FeedUpdate};
use crate::limits::{COPY_BUDGET, MAX_ADMISSIONS, MAX_HELD_BYTES};
use crate::simulation::{Lobby, Plan};
use crate::wire::{Cursor, Part, Stretch, Window};
use crate::{MatchTime, Refusal};

/// Ticks of 100 ms, with the second of two seats empty.
fn plan() -> Plan {
    Plan { lobby: Some(Lobby::open(2, 1)), ..Plan::example(2) }
}

fn header() -> Signed<Header> {
    plan().header()
}

fn press(key: u8) -> Input {
    Input::Command(Command::new(&[key]).unwrap())
}

fn rows(after: Tick, through: Tick, inputs: [Input; 2]) -> Stretch {
    Stretch::new((after, through), 2, |_, seat| inputs[seat], &[]).unwrap()
}

/// Ticks in which the first seat holds `key`.
fn stretch(after: Tick, through: Tick, key: u8) -> Stretch {
    rows(after, through, [press(key), Input::Left])
}

fn admission(plan: &Plan) -> Entry {
    Entry::Admission(plan.admission(OccupantId(2), Seat(1), None))
}

/// The tick that a message's lines follow, how many there are, and whether they are the last.
fn push(lines: &mut FeedLines, chunks: Vec<Chunk>) -> Result<(Tick, usize, bool), Refusal> {
    let message: Vec<_> = chunks.iter().flat_map(Chunk::encode).collect();
    let FeedUpdate { after, lines, is_over } = lines.push(&message)?;
    Ok((after, lines.lines().count(), is_over))
}

#[test]
fn the_bytes_of_version_2_stay_as_they_are() {
    let ticks = "ac020201030001070103030";
    let chunks = [Chunk::Ticks(stretch(300, 303, 7)), Chunk::End(303)];
    assert_eq!(
        chunks.map(|chunk| hex::encode(chunk.encode())),
        [format!("00{ticks}0"), "01af02".into()]
    );
    let parts = [
        Part::CopyRequest(Cursor { term: 5, sealed: 300 }),
        Part::Copy { base: 5, stretch: stretch(300, 303, 7) },
    ];
    let parts = parts.map(|part| hex::encode(postcard::to_stdvec(&part).unwrap()));
    assert_eq!(parts, ["1105ac02".into(), format!("1205{ticks}0")]);
}

#[test]
fn a_reader_skips_the_ticks_that_it_has_and_rewinds_to_the_first_that_differs() {
    let (lines, ticks) = (&mut FeedLines::new(header()).unwrap(), Chunk::Ticks);
    assert_eq!(
        push(lines, vec![ticks(stretch(0, 4, 1)), ticks(stretch(4, 9, 2))]),
        Ok((0, 9, false))
    );
    assert_eq!(push(lines, vec![ticks(stretch(0, 4, 1))]), Ok((9, 0, false)));
    assert_eq!(push(lines, vec![ticks(stretch(2, 6, 1))]), Ok((4, 2, false)));
    let joined = Stretch { entries: vec![(7, admission(&plan()))], ..rows(6, 8, [press(1); 2]) };
    assert_eq!(push(lines, vec![ticks(joined)]), Ok((6, 3, false)));
    assert_eq!(push(lines, vec![Chunk::End(5)]), Ok((5, 0, true)));
    assert_eq!(push(lines, vec![ticks(stretch(0, 9, 3))]), Ok((5, 0, true)));
}

#[test]
fn a_reader_refuses_what_no_log_may_hold() {
    let foreign = vec![(1, admission(&Plan { seed: 2, ..plan() }))];
    let cases = [
        Chunk::Ticks(stretch(1, 2, 1)),
        Chunk::Ticks(rows(0, 1, [press(1); 2])),
        Chunk::Ticks(Stretch { entries: foreign, ..rows(0, 1, [press(1); 2]) }),
        Chunk::End(1),
    ];
    for chunk in cases {
        assert_eq!(
            push(&mut FeedLines::new(header()).unwrap(), vec![chunk]),
            Err(Refusal::BadSeal)
        );
    }
    let mut altered = header();
    altered.body.start_ms += 1;
    assert!(FeedLines::new(altered).is_err());
}

fn at(tick: Tick) -> MatchTime {
    MatchTime(i64::from(tick) * 100_000)
}

fn cursor(copy: &LogCopy) -> Option<(u32, Tick)> {
    let Part::CopyRequest(cursor) = copy.request()? else { panic!("it is no request") };
    Some((cursor.term, cursor.sealed))
}

#[test]
fn the_server_takes_only_a_copy_that_fits_its_own() {
    let copy = &mut LogCopy::new(&header().body);
    let mut take = |terms, stretch| (copy.take(terms, stretch, 0, at(50)).err(), cursor(copy));
    assert_eq!(take((0, 0), stretch(0, 20, 1)), (None, Some((0, 20))));
    // After a gap, a sealer's second thoughts, and an answer to a request of another term.
    assert_eq!(take((0, 0), stretch(21, 30, 1)), (None, Some((0, 20))));
    assert_eq!(take((0, 0), stretch(5, 15, 2)), (None, Some((0, 20))));
    assert_eq!(take((1, 2), stretch(5, 15, 2)), (None, Some((0, 20))));

    assert_eq!(take((0, 0), stretch(20, 80, 1)).0, Some(Refusal::BadSeal));
    let narrow = Window::new(20, 21, 1, |_, _| press(1)).unwrap();
    assert_eq!(
        take((0, 0), Stretch { window: narrow, entries: Vec::new() }).0,
        Some(Refusal::Malformed)
    );
    let entries = vec![(21, admission(&plan())); MAX_ADMISSIONS + 1];
    assert_eq!(take((0, 0), Stretch { entries, ..stretch(20, 21, 1) }).0, Some(Refusal::Malformed));

    assert_eq!(take((0, 2), stretch(5, 15, 2)), (None, Some((2, 15))));
    let flood = (0..2 * COPY_BUDGET).map(|_| take((2, 2), stretch(5, 15, 2)).0);
    assert_eq!(flood.last(), Some(Some(Refusal::Flood)));

    // What the new term has dropped was still held back, so no watcher sees it.
    let (mut piece, mut lines) = (Vec::new(), FeedLines::new(header()).unwrap());
    copy.release(8, &mut piece);
    let lines = lines.push(&piece).unwrap().lines;
    assert_eq!([r#"["01""#, r#"["02""#].map(|key| lines.matches(key).count()), [5, 3]);
}

#[test]
fn the_server_asks_for_no_more_than_it_has_room_to_hold_back() {
    let copy = &mut LogCopy::new(&header().body);
    let mut sealed = 0;
    while let Some((_, after)) = cursor(copy) {
        sealed = after + 1000;
        assert!((sealed as usize) < MAX_HELD_BYTES / 32);
        copy.take((0, 0), stretch(after, sealed, 1), 0, at(sealed)).unwrap();
    }
    while copy.release(1000, &mut Vec::new()) {}
    assert_eq!(cursor(copy), Some((0, sealed)));
}

proptest! {
    #[test]
    fn no_bytes_make_a_reader_panic(changes in prop::collection::vec((0..150usize, any::<u8>()), 0..4)) {
        let joined = Stretch { entries: vec![(5, admission(&plan()))], ..rows(4, 8, [press(1); 2]) };
        let chunks = [Chunk::Ticks(stretch(0, 4, 1)), Chunk::Ticks(joined), Chunk::End(6)];
        let mut message: Vec<_> = chunks.iter().flat_map(Chunk::encode).collect();
        for &(index, byte) in &changes {
            // Mostly before the admission, since any change there only breaks its signature.
            let len = if byte % 4 == 0 { message.len() } else { 30 };
            message[index % len] = byte;
        }
        let update = FeedLines::new(header()).unwrap().push(&message);
        prop_assert!(!changes.is_empty() || update.is_ok_and(|update| update.is_over));
    }
}
