//! Packets as each version encodes them. Games ship their own copy of the netcode, so the file of a
//! released version must never change.

use tickseal_sim::format::{Action, Input, OwnHash, OwnInput, OwnInputs, Player};
use tickseal_sim::{Command, Hex, Seat};

use super::*;
use crate::scene::{DeltaEncoder, Scene};

/// The start of the match's id is a1b2c3d4.
fn tag(version: u16) -> Tag {
    Tag::new(Hex(0xa1b2_c3d4_u128.rotate_right(32).to_be_bytes()), version)
}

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
        PacketHeader { tag: tag(1), incarnation: 0, sequence: 1, sent_ms: [2, 3], echo_ms: None };
    Packet { header, status, parts }
}

/// A packet for each flag, each kind of part, and each kind of value in a part.
fn samples_of_version_1() -> Vec<(&'static str, Packet)> {
    let flag = |flag| packet(Status::default().with(flag, true), Vec::new());
    let part = |part| packet(Status::default(), vec![part]);
    let command = |bytes: &[u8]| Input::Command(Command::new(bytes).unwrap());
    let term = signed(Term { number: 3000, occupant: None, sealer: Seat(2) });
    let checkpoint = |seat, result: Option<&str>| {
        let (result, state) = (result.map(str::to_owned), Hex([1, 2, 3, 4, 5, 6, 7, 8]));
        signed(Checkpoint {
            chain: chain(),
            occupant: None,
            result,
            seat,
            state,
            term: 1001,
            tick: 600,
        })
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
            tag: tag(1),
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

/// A packet for each thing that version 2 adds.
fn samples_of_version_2() -> Vec<(&'static str, Packet)> {
    let part = |part| packet(Status::default(), vec![part]);
    let (id, seat) = (OccupantId(200), Seat(2));
    let (name, user) = ("Zoë".into(), "zoe".into());
    let player = Player { authenticated: true, key: Hex([9; 32]), name, user };
    let admission = signed(Occupant { id, seat, player, metadata: "[1]".into() });
    let occupants = Occupants {
        sender: Some(id),
        receiver: Some(OccupantId(5)),
        admission: Some(Box::new(admission.clone())),
    };
    let term = signed(Term { number: 3000, occupant: Some(id), sealer: seat });
    let checkpoint = signed(Checkpoint {
        chain: chain(),
        occupant: Some(id),
        result: None,
        seat: Some(seat),
        state: Hex([1, 2, 3, 4, 5, 6, 7, 8]),
        term: 1001,
        tick: 600,
    });
    let seals = Part::SealsWithEntries {
        term: 1000,
        window: window(127, &[&[Input::Left, Input::Missing]]),
        entries: vec![(129, Entry::Admission(admission.clone()))],
    };
    let newcomers = Part::Newcomers { since: 120, newcomers: vec![(129, admission.body.clone())] };
    let scene = |x: u8, json: &str| Scene {
        bodies: [[1; 4], [x; 4], [3; 4]].concat().into(),
        json: json.into(),
        presence: vec![0, x],
        result: None,
    };
    let (base, scene) = (scene(0, "[1,2,3]"), scene(2, "[1,77,3]"));
    let delta = DeltaEncoder::default().encode(Some((120, &base)), 129, &scene);
    let (events, result) = (vec![(125, vec![9])], Some(("won".into(), 5)));
    let action = Action { number: 2, occupant: id, seat, value: "[1]".into() };
    let seals_with_action = Part::SealsWithEntries {
        term: 1000,
        window: window(127, &[&[Input::Missing]]),
        entries: vec![(128, Entry::Action(action))],
    };
    let offer = ActionOffer {
        after: 200,
        actions: vec![(129, "[1]".into())],
        expires: 300,
        acknowledged: 199,
        wants_receipt: true,
    };
    let receipt = Receipt {
        incarnation: -3,
        sealed: 201,
        bytes_left: Some(1000),
        after: 199,
        ticks: vec![129],
    };
    let inputs = vec![
        OwnInput::Action { digest: Hex([9; 32]), number: 2, tick: 128 },
        OwnInput::Seal { input: Input::Missing, tick: 129 },
    ];
    let base = OwnInputs { hash: OwnHash::START, occupant: OccupantId(3), tick: 70 };
    let request = SignRequest { base: Some(signed(base)), inputs, tick: 130 };
    let counts = Status { attested: vec![1; 1 + MAX_OCCUPANTS], ..Status::default() };
    let mut samples = vec![
        ("empty", packet(Status::default(), Vec::new())),
        ("most-counts", packet(counts, Vec::new())),
        ("occupants", part(Part::Occupants(occupants))),
        ("join", part(Part::Join)),
        ("admissions", part(Part::Admissions(vec![admission]))),
        ("terms", part(Part::Terms(vec![term]))),
        ("checkpoints", part(Part::Checkpoints(vec![checkpoint]))),
        ("seals-with-entries", part(seals)),
        ("newcomers", part(newcomers)),
        ("snapshot-delta", part(Part::SnapshotDelta(SnapshotDelta { events, result, ..delta }))),
        ("idle", part(Part::Idle)),
        ("actions", part(Part::Actions(offer))),
        ("receipt", part(Part::Receipt(receipt))),
        ("seals-with-action", part(seals_with_action)),
        ("sign-request", part(Part::SignRequest(request))),
        ("inputs-signed", part(Part::InputsSigned(130, signed(()).signature))),
    ];
    samples.iter_mut().for_each(|sample| sample.1.header.tag = tag(2));
    samples
}

/// Each sample with its version, and the frame that the version makes of it.
fn golden() -> impl Iterator<Item = (&'static str, Packet, u16, Vec<u8>)> {
    let versions = [
        (1, samples_of_version_1(), include_str!("version-1.txt")),
        (2, samples_of_version_2(), include_str!("version-2.txt")),
    ];
    versions.into_iter().flat_map(|(version, samples, file)| {
        assert_eq!(samples.len(), file.lines().count());
        samples.into_iter().zip(file.lines()).map(move |((name, packet), line)| {
            (name, packet, version, hex::decode(line.strip_prefix(name).unwrap().trim()).unwrap())
        })
    })
}

#[test]
fn every_field_is_encoded_as_its_version_encodes_it() {
    for (name, packet, version, frame) in golden() {
        assert_eq!(hex::encode(packet.frame(SERVER)), hex::encode(frame), "{name} of {version}");
    }
}

#[test]
fn every_field_of_every_version_is_decoded() {
    for (name, packet, version, frame) in golden() {
        let decoded = Packet::decode(&frame[1..], tag(version), version).unwrap();
        assert_eq!(format!("{decoded:?}"), format!("{packet:?}"), "{name} of {version}");
    }
}

#[test]
fn another_version_is_named_whatever_follows_its_tag() {
    let valid = packet(Status::default(), Vec::new()).frame(SERVER).split_off(5);
    for (own, last_of_tag, other) in [(1, 0xd5, 2), (1, 0x2b, 256), (2, 0xd4, 1), (2, 0xd6, 3)] {
        for rest in [&valid[..], &[], &[0xff; 40]] {
            let bytes = [&[0xa1, 0xb2, 0xc3, last_of_tag], rest].concat();
            let refusal = Packet::decode(&bytes, tag(own), own).unwrap_err();
            assert_eq!(refusal, Refusal::UnsupportedVersion(other));
        }
    }
}

#[test]
fn a_cut_off_packet_is_malformed_and_not_of_another_version() {
    for (name, _, version, frame) in golden() {
        for end in 1..frame.len() {
            let refusal = Packet::decode(&frame[1..end], tag(version), version).unwrap_err();
            assert_eq!(refusal, Refusal::Malformed, "{name} of {version}");
        }
    }
}

#[test]
fn parts_that_would_make_a_packet_too_long_are_left_out_but_no_snapshot_is() {
    let parts_sent = |parts| {
        let frame = packet(Status::default(), parts).frame(SERVER);
        Packet::decode(&frame[1..], tag(1), 1).unwrap().parts.len()
    };
    let inputs: Vec<_> =
        (0..190).map(|byte| Input::Command(Command::new(&[byte; 32]).unwrap())).collect();
    assert_eq!(parts_sent((0..3).map(|_| Part::Commands(window(0, &[&inputs]))).collect()), 2);
    let snapshot = Snapshot { view: vec![0; 2 * MAX_FRAME_BYTES], ..Snapshot::default() };
    assert_eq!(parts_sent(vec![Part::Join, Part::Snapshot(snapshot)]), 2);
}
