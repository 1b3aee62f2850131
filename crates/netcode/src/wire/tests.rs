//! Packets as the first release encodes them. Games ship their own copy of the netcode, so
//! `version-1.txt` must never change.

use tickseal_sim::format::Input;
use tickseal_sim::{Command, Hex};

use super::*;

const GOLDEN: &str = include_str!("version-1.txt");
const TAG: Tag = Tag([0xa1, 0xb2, 0xc3, 0xd4]);

fn signed<T>(body: T) -> Signed<T> {
    Signed { body, signature: Hex(std::array::from_fn(|index| index as u8)) }
}

fn chain() -> Chain {
    serde_json::from_value("c4".repeat(32).into()).unwrap()
}

fn window(after: Tick, columns: &[&[Input]]) -> Window {
    let input = |tick: Tick, column: usize| columns[column][(tick - after - 1) as usize];
    Window::new(after, after + columns[0].len() as Tick, columns.len(), input).unwrap()
}

fn packet(status: Status, parts: Vec<Part>) -> Packet {
    let header =
        PacketHeader { tag: TAG, incarnation: 0, sequence: 1, sent_ms: [2, 3], echo_ms: None };
    Packet { header, status, parts }
}

/// A packet for each flag, each kind of part, and each kind of value in a part.
fn samples() -> Vec<(&'static str, Packet)> {
    let flag = |flag| packet(Status::default().with(flag, true), Vec::new());
    let part = |part| packet(Status::default(), vec![part]);
    let command = |bytes: &[u8]| Input::Command(Command::new(bytes).unwrap());
    let term = signed(Term { number: 3000, sealer: Seat(2) });
    let checkpoint = |seat, result: Option<&str>| {
        let (result, state) = (result.map(str::to_owned), Hex([1, 2, 3, 4, 5, 6, 7, 8]));
        signed(Checkpoint { chain: chain(), result, seat, state, term: 1001, tick: 600 })
    };
    let checkpoints = vec![checkpoint(Some(Seat(1)), None), checkpoint(None, Some("Zoë wins"))];
    let commands = [command(&[]), command(&[9]), command(&[9]), command(&[255; 32]), Input::Away];
    let seals: [&[Input]; 2] = [&[command(&[1, 2]), Input::Missing], &[Input::Away, Input::Left]];
    let term_starts = vec![TermStart { term: term.clone(), after: 170 }];
    let snapshot = Snapshot {
        tick: 900,
        view: vec![5; 32],
        presence: vec![0, 1, 2],
        events: vec![(899, vec![6; 32])],
        result: Some(("draw".into(), u64::MAX - 1)),
    };
    let full = Packet {
        header: PacketHeader {
            tag: TAG,
            incarnation: -2500,
            sequence: 70_000,
            sent_ms: [0x34, 0x12],
            echo_ms: Some([0xcd, 0xab]),
        },
        status: Status {
            attested: vec![0, 4, 300],
            ..Status::new(2001, Cursor { term: 2000, sealed: 18_000 })
        },
        parts: vec![Part::Probe(1), Part::SnapshotInterval(2)],
    };
    vec![
        ("empty", packet(Status::default(), Vec::new())),
        ("header-and-status", full),
        ("flag-hears-directly", flag(Flag::HearsDirectly)),
        ("flag-requests-log", flag(Flag::RequestsLog)),
        ("flag-seals", flag(Flag::Seals)),
        ("flag-can-seal", flag(Flag::CanSeal)),
        ("flag-is-hidden", flag(Flag::IsHidden)),
        ("flag-requests-term", flag(Flag::RequestsTerm)),
        ("flag-leaves", flag(Flag::Leaves)),
        ("flag-has-close", flag(Flag::HasClose)),
        ("terms", part(Part::Terms(vec![term]))),
        ("appointment", part(Part::Appointment { term: 3000, incarnation: 1234 })),
        ("commands", part(Part::Commands(window(200, &[&commands])))),
        ("term-starts", part(Part::TermStarts { base: 1, term_starts })),
        ("seals", part(Part::Seals { term: 1000, window: window(127, &seals) })),
        ("head", part(Part::Head(signed(Head { chain: chain(), term: 1, tick: 450 })))),
        ("checkpoints", part(Part::Checkpoints(checkpoints))),
        (
            "close",
            part(Part::Close(signed(Close { digest: Hex([7; 32]), tick: 3600 }), vec![0, 60])),
        ),
        ("probe", part(Part::Probe(300))),
        ("snapshot-interval", part(Part::SnapshotInterval(250))),
        ("snapshot", part(Part::Snapshot(snapshot))),
        ("empty-snapshot", part(Part::Snapshot(Snapshot::default()))),
    ]
}

/// Each sample with the frame that the first release makes of it.
fn golden() -> impl Iterator<Item = (&'static str, Packet, Vec<u8>)> {
    assert_eq!(samples().len(), GOLDEN.lines().count());
    samples().into_iter().zip(GOLDEN.lines()).map(|((name, packet), line)| {
        (name, packet, hex::decode(line.strip_prefix(name).unwrap().trim()).unwrap())
    })
}

#[test]
fn every_field_is_encoded_as_the_first_release_encodes_it() {
    for (name, packet, frame) in golden() {
        assert_eq!(hex::encode(packet.frame(SERVER)), hex::encode(frame), "{name}");
    }
}

#[test]
fn every_field_of_the_first_release_is_decoded() {
    for (name, packet, frame) in golden() {
        let decoded = Packet::decode(&frame[1..], TAG).unwrap();
        assert_eq!(format!("{decoded:?}"), format!("{packet:?}"), "{name}");
    }
}

#[test]
fn another_version_is_named_whatever_follows_its_tag() {
    let valid = packet(Status::default(), Vec::new()).frame(SERVER).split_off(5);
    for (last_of_tag, version) in [(0xd5, 2), (0xd6, 3), (0x2b, 256)] {
        for rest in [&valid[..], &[], &[0xff; 40]] {
            let bytes = [&[0xa1, 0xb2, 0xc3, last_of_tag], rest].concat();
            let refusal = Packet::decode(&bytes, TAG).unwrap_err();
            assert_eq!(refusal, Refusal::UnsupportedVersion(version));
        }
    }
}

#[test]
fn a_cut_off_packet_is_malformed_and_not_of_another_version() {
    for (name, _, frame) in golden() {
        for end in 1..frame.len() {
            assert_eq!(
                Packet::decode(&frame[1..end], TAG).unwrap_err(),
                Refusal::Malformed,
                "{name}"
            );
        }
    }
}
