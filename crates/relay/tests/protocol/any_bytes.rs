//! Properties of the framing and of the state machine.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tickseal_relay::server::{Framer, NotTurn};
use tickseal_relay_testkit::attributes::{ATTR_DATA, ATTR_LIFETIME};
use tickseal_relay_testkit::methods::METHOD_REFRESH;
use tickseal_relay_testkit::{Data, Link, Request, World, channel_data, check_framing, run_script};

use crate::{ADA, BOB, CHANNEL};

fn message() -> impl Strategy<Value = Vec<u8>> {
    (any::<bool>(), 0x4000..0x8000_u16, vec(any::<u8>(), 0..50)).prop_map(
        |(stun, channel, data)| {
            if stun {
                Request::send().with(ATTR_DATA, &data).bytes().into()
            } else {
                channel_data(channel, &data)
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8656),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn messages_come_out_of_a_stream_as_they_went_in(
        sent in vec(message(), 0..10),
        piece in 1..100_usize,
    ) {
        let (mut framer, mut received) = (Framer::default(), Vec::new());
        for bytes in sent.concat().chunks(piece) {
            framer.feed(bytes, |message| received.push(message.to_vec())).unwrap();
        }
        prop_assert_eq!((received, framer.unfinished()), (sent, 0));
    }

    #[test]
    fn a_damaged_stream_is_framed_alike_however_it_is_cut(
        sent in vec(message(), 1..10),
        (at, flip) in any::<(Index, u8)>(),
        piece in 1..100_usize,
    ) {
        let mut stream = sent.concat();
        *at.get_mut(&mut stream) ^= flip;
        check_framing(&stream, piece);
    }

    #[test]
    fn a_signed_request_with_any_byte_changed_does_nothing(at: Index, flip in 1..=255_u8) {
        let world = World::default();
        let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
        ada.pair_with(&mut bob, CHANNEL);
        let release = Request::new(METHOD_REFRESH).with(ATTR_LIFETIME, &[0; 4]);
        let mut bytes = ada.sign(release).bytes().to_vec();
        *at.get_mut(&mut bytes) ^= flip;
        ada.link.transmit(&bytes);
        ada.send_on(CHANNEL, b"still here");
        prop_assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, b"still here".into())));
    }

    #[test]
    fn whatever_clients_do_the_rules_hold_and_nothing_is_left(script in vec(any::<u8>(), 0..1500)) {
        run_script(&script);
    }
}

#[test]
fn the_longest_channel_data_does_not_wrap_the_length() {
    for length in 0xFFFC..=0xFFFF {
        let stream = [channel_data(CHANNEL, &vec![0; length]), channel_data(CHANNEL, b"next")];
        let mut messages = Vec::new();
        Framer::default().feed(&stream.concat(), |m| messages.push(m.to_vec())).unwrap();
        assert!(messages == stream, "{length:#x}");
    }
}

#[test]
fn other_protocols_are_told_from_turn_at_once() {
    let (tls, no_cookie) =
        (b"\x16\x03\x01\x02\x00\x01\x00\x01", b"\x00\x01\x00\x00\x00\x00\x00\x00");
    for stream in [tls, no_cookie, &[0xFF; 8]] {
        assert_eq!(Framer::default().feed(stream, |_| {}), Err(NotTurn));
    }
}
