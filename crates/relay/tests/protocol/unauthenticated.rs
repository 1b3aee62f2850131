//! What a sender without credentials gets, whose address may be forged.

use tickseal_relay::Dropped;
use tickseal_relay_testkit::attributes::*;
use tickseal_relay_testkit::methods::*;
use tickseal_relay_testkit::{Link, Request, World, addr};

use crate::{ADA, BOB, CHANNEL, peer};

#[test]
fn a_binding_tells_the_address_that_the_server_saw() {
    for remote in [ADA, "[2001:db8::7]:7"] {
        let reply = World::default().client(remote).exchange(&Request::new(METHOD_BINDING));
        assert_eq!(reply.unwrap().address(ATTR_XORMAPPED_ADDRESS), addr(remote));
    }
}

#[test]
fn without_the_magic_cookie_only_a_binding_is_answered_and_its_address_is_plain() {
    let reply_to = |request: Request| {
        let (mut link, mut bytes) =
            (World::default().client("192.0.2.1:258").link, request.bytes().to_vec());
        bytes[4..20].copy_from_slice(b"sixteen bytes id");
        link.transmit(&bytes);
        link.receive()
    };
    let mapped = [0, 1, 0, 8, 0, 1, 1, 2, 192, 0, 2, 1];
    let success = Some([&[1, 1, 0, 12], &b"sixteen bytes id"[..], &mapped].concat());
    let change = |flags| Request::new(METHOD_BINDING).with(ATTR_CHANGE_REQUEST, &[0, 0, 0, flags]);
    assert_eq!(reply_to(Request::new(METHOD_BINDING)), success);
    assert_eq!(reply_to(change(0)), success);
    assert_eq!(reply_to(change(6)).unwrap()[..2], [1, 0x11], "an error response");
    assert_eq!(reply_to(Request::allocate()), None);
}

#[test]
fn replies_are_at_most_128_bytes_and_leave_no_state() {
    let world = World::default();
    let mut eve = world.client("[2001:db8::7]:7");
    eve.login.password = "wrong".into();
    let unknown =
        (0x7000..0x7100).fold(Request::new(METHOD_BINDING), |r, t| r.with(AttrType(t), &[]));
    let requests = [
        (Request::new(METHOD_BINDING), None),
        (unknown, Some(420)),
        (Request::allocate(), Some(401)),
        (Request::allocate().with(ATTR_MESSAGE_INTEGRITY, &[0; 20]), Some(400)),
        (Request::allocate().signed(&eve.login, "realm", b"nonce"), Some(438)),
        (eve.sign(Request::allocate()), Some(401)),
    ];
    for (request, error) in requests {
        let reply = eve.reply_to(&request.fingerprint()).unwrap();
        assert_eq!(reply.error(), error);
        assert!(reply.bytes().len() <= 128, "{reply:?}");
    }
    assert!(world.is_empty());
}

#[test]
fn data_and_responses_from_an_unauthenticated_client_get_no_reply() {
    let world = World::default();
    let mut eve = world.client(ADA);
    let response = eve.exchange(&Request::new(METHOD_BINDING)).unwrap();
    eve.link.transmit(response.bytes());
    eve.send_on(CHANNEL, b"data");
    eve.send_to(peer(), b"data");
    assert_eq!((eve.link.receive(), world.sent_to_peers()), (None, vec![]));
    assert_eq!(world.stats().dropped[Dropped::NoAllocation], 2);
}

#[test]
fn a_long_message_from_an_unauthenticated_client_is_not_even_read() {
    let world = World::default();
    let padded = Request::new(METHOD_BINDING).with(ATTR_SOFTWARE, &[b' '; 3000]);
    assert_eq!(world.client(ADA).reply_to(&padded), None);
    assert_eq!(world.stats().dropped[Dropped::TooLarge], 1);
}

#[test]
fn replies_are_limited_for_each_source_whatever_its_port() {
    let world = World::default();
    let answered = |count| {
        let ask = |port| world.client(&format!("192.0.2.1:{port}")).reply_to(&Request::allocate());
        (1..=count).filter_map(ask).count()
    };
    assert_eq!(answered(1000), 256);
    assert_eq!(world.stats().dropped[Dropped::ReplyRate], 1000 - 256);
    assert!(world.client(BOB).allocate().is_ok());
    world.wait(1);
    assert_eq!(answered(1000), 50);
}

#[test]
fn a_flood_in_a_clients_name_keeps_it_from_neither_its_next_nonce_nor_tcp() {
    let world = World::default();
    let mut ada = world.client(ADA);
    ada.allocate().unwrap();
    let mut forger = world.client("192.0.2.1:666");
    while forger.reply_to(&Request::allocate()).is_some() {}
    ada.nonce = b"stale".into();
    assert_eq!(ada.refresh(600), Ok(600));
    assert!(world.connect(ADA).unwrap().allocate().is_ok());
}
