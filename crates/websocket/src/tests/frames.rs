//! Frames as bytes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tungstenite::protocol::CloseFrame;
use tungstenite::protocol::frame::Frame as Reference;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use super::{data, masked};
use crate::{Ended, Frame, FrameReader, Incoming, SMALL_MESSAGE_BYTES};

const LIMIT: usize = 100_000;

fn ending_of(bytes: &[u8]) -> Option<Ended> {
    let mut frames = FrameReader::new(bytes, LIMIT);
    std::iter::from_fn(|| frames.pop().transpose()).find_map(Result::err)
}

fn close(code: u16, reason: &str) -> Reference {
    Reference::close(Some(CloseFrame { code: code.into(), reason: reason.into() }))
}

#[test]
fn frames_are_encoded_as_tungstenite_encodes_them() {
    let long = vec![7; 70_000];
    let message =
        |kind, payload: &[u8]| Reference::message(payload.to_vec(), OpCode::Data(kind), true);
    for (frame, reference) in [
        (Frame::Binary(&long[..126]), message(Data::Binary, &long[..126])),
        (Frame::Binary(&long), message(Data::Binary, &long)),
        (Frame::Text("é"), message(Data::Text, "é".as_bytes())),
        (Frame::Ping, Reference::ping("")),
        (Frame::Pong(b"ab"), Reference::pong("ab")),
        (Frame::Close(4001.into(), "Why."), close(4001, "Why.")),
        (Frame::EmptyClose, Reference::close(None)),
    ] {
        let mut expected = Vec::new();
        reference.format(&mut expected).unwrap();
        assert_eq!(frame.encode(), expected);
    }
    assert_eq!(Frame::message_in(&Frame::Binary(&long).encode()), Some(&long[..]));
    assert_eq!(Frame::message_in(&Frame::Ping.encode()), None);
}

#[test]
fn frames_that_break_the_protocol_end_the_connection() {
    let with_first_byte = |byte| [&[byte], &data(Data::Binary, 1, true)[1..]].concat();
    for (fault, bytes) in [
        ("no mask", Frame::Binary(b"a").encode()),
        ("an extension's bit", with_first_byte(0xc2)),
        ("a reserved opcode", with_first_byte(0x83)),
        ("a fragmented ping", with_first_byte(0x09)),
        ("a long ping", masked(Reference::ping(vec![0; 126]))),
        ("a continuation of nothing", data(Data::Continue, 1, true)),
        (
            "a message within another",
            [data(Data::Text, 1, false), data(Data::Text, 1, true)].concat(),
        ),
    ] {
        assert_eq!(ending_of(&bytes), Some(Ended::Malformed), "{fault}");
    }
}

#[test]
fn a_close_frame_is_answered_with_its_code_unless_no_peer_may_send_that() {
    let answer = |frame| ending_of(&masked(frame)).unwrap();
    let closed = |code: u16, reason: &str| {
        Ended::Closed(Some(CloseFrame { code: code.into(), reason: reason.into() }))
    };
    assert_eq!(answer(close(4000, "Bye.")), closed(4000, "Bye."));
    assert_eq!(answer(close(1005, "")), closed(1002, "Protocol violation"));
    assert_eq!(answer(Reference::close(None)), Ended::Closed(None));
}

#[test]
fn a_message_s_size_is_judged_by_its_header() {
    let header = |length, is_final| data(Data::Binary, length, is_final)[..20].to_vec();
    let needed = |bytes: Vec<u8>| {
        let mut frames = FrameReader::new(&bytes, LIMIT);
        frames.pop().map(|_| frames.large_message_bytes())
    };
    assert_eq!(needed(header(SMALL_MESSAGE_BYTES, true)), Ok(0));
    assert_eq!(needed(header(5000, true)), Ok(5000));
    assert_eq!(needed(header(5000, false)), Ok(LIMIT));
    assert_eq!(needed(header(LIMIT + 1, true)), Err(Ended::TooLarge));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn frames_come_out_alike_however_they_are_cut(
        fragments in vec((vec(any::<u8>(), 0..300), any::<[u8; 4]>()), 1..4),
        read_size in 1..200_usize,
    ) {
        let mut bytes = Vec::new();
        for (place, (payload, mask)) in fragments.iter().enumerate() {
            let kind = OpCode::Data(if place == 0 { Data::Binary } else { Data::Continue });
            let part = Reference::message(payload.clone(), kind, place + 1 == fragments.len());
            for mut frame in [Reference::pong(Vec::new()), part] {
                frame.header_mut().mask = Some(*mask);
                frame.format(&mut bytes).unwrap();
            }
        }
        let whole: Vec<u8> = fragments.into_iter().flat_map(|(payload, _)| payload).collect();
        let read = |limit| {
            let (mut frames, mut last) = (FrameReader::new(&[], limit), None);
            for chunk in bytes.chunks(read_size) {
                frames.buffer().extend_from_slice(chunk);
                while let Some(incoming) = frames.pop().ok()? {
                    last = Some(incoming);
                }
                frames.release_buffer();
            }
            last
        };
        prop_assert_eq!(whole.len().checked_sub(1).and_then(read), None);
        prop_assert_eq!(read(whole.len()), Some(Incoming::Binary(whole.into())));
    }
}
