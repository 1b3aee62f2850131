//! Permissions, channels and the data that they let through.

use std::net::SocketAddr;

use tickseal_relay::{Dropped, Traffic};
use tickseal_relay_testkit::attributes::*;
use tickseal_relay_testkit::methods::METHOD_CREATE_PERMISSION;
use tickseal_relay_testkit::{Data, Link, Request, World, addr};

use crate::{ADA, BOB, CHANNEL, peer};

#[test]
fn a_permission_opens_both_ways_for_five_minutes() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let relayed = ada.allocate().unwrap();
    let other_port = SocketAddr::new(peer().ip(), 1);
    for (seconds, permit, open) in
        [(0, false, false), (0, true, true), (299, false, true), (1, false, false)]
    {
        world.wait(seconds);
        if permit {
            ada.permit(&[other_port]).unwrap();
        }
        ada.send_to(peer(), b"ping");
        assert_eq!(world.sent_to_peers().pop(), open.then(|| (relayed, peer(), b"ping".into())));
        world.peer_sends(peer(), relayed, b"pong!");
        assert_eq!(ada.receive(), open.then(|| Data::From(peer(), b"pong!".into())));
    }
    let stats = world.stats();
    assert_eq!(stats.dropped[Dropped::NoPermission], 4);
    assert_eq!(stats.to_peers, Traffic { packets: 2, bytes: 2 * (46 + 4) });
    assert_eq!(stats.to_clients, Traffic { packets: 2, bytes: 2 * (46 + 5) });
}

#[test]
fn a_channel_lasts_ten_minutes_and_then_data_comes_in_indications() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let relayed = ada.allocate().unwrap();
    ada.refresh(3600).unwrap();
    ada.bind(CHANNEL, peer()).unwrap();
    world.wait(599);
    ada.permit(&[peer()]).unwrap();
    ada.send_on(CHANNEL, b"");
    assert_eq!(world.sent_to_peers(), [(relayed, peer(), vec![])]);
    world.peer_sends(peer(), relayed, b"odd");
    assert_eq!(ada.receive(), Some(Data::Channel(CHANNEL, b"odd".into())));

    world.wait(1);
    ada.send_on(CHANNEL, b"late");
    assert_eq!(world.stats().dropped[Dropped::NoChannel], 1);
    world.peer_sends(peer(), relayed, b"odd");
    assert_eq!(ada.receive(), Some(Data::From(peer(), b"odd".into())));
}

/// aioice renews its channels every 500 seconds, and its permissions never.
#[test]
fn a_channel_outlasts_its_permission_for_its_own_peer_only() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let relayed = ada.allocate().unwrap();
    ada.refresh(3600).unwrap();
    ada.bind(CHANNEL, peer()).unwrap();
    let other_port = SocketAddr::new(peer().ip(), 1);
    for (seconds, expected) in [(299, [true, true]), (1, [true, false]), (300, [false, false])] {
        world.wait(seconds);
        for (peer, open) in [peer(), other_port].into_iter().zip(expected) {
            ada.send_to(peer, b"ping");
            world.peer_sends(peer, relayed, b"pong");
            assert_eq!([world.sent_to_peers().len() == 1, ada.receive().is_some()], [open; 2]);
        }
    }
}

#[test]
fn a_channel_and_a_peer_belong_to_each_other() {
    let mut ada = World::default().client(ADA);
    ada.allocate().unwrap();
    ada.bind(CHANNEL, peer()).unwrap();
    assert_eq!(ada.bind(CHANNEL, peer()), Ok(()));
    assert_eq!(ada.bind(CHANNEL + 1, peer()), Err(400));
    assert_eq!(ada.bind(CHANNEL, addr("198.51.100.9:1")), Err(400));
}

#[test]
fn channel_numbers_run_from_0x4000_to_0x7fff() {
    let world = World::default();
    let mut ada = world.client(ADA);
    ada.allocate().unwrap();
    for (channel, valid) in
        [(0x3FFF, false), (0x4000, true), (0x5000, true), (0x7FFF, true), (0x8000, false)]
    {
        let outcome = ada.bind(channel, SocketAddr::new(peer().ip(), channel));
        assert_eq!(outcome, if valid { Ok(()) } else { Err(400) });
        ada.send_on(channel, b"data");
        assert_eq!(world.sent_to_peers().len(), usize::from(valid));
    }
}

#[test]
fn several_permissions_are_installed_together_or_not_at_all() {
    let world = World::default();
    let mut ada = world.client(ADA);
    ada.allocate().unwrap();
    let (first, second) = (peer(), addr("198.51.100.10:1"));
    assert_eq!(ada.permit(&[first, addr("10.0.0.1:1"), second]), Err(403));
    assert_eq!(ada.permit(&[first, addr("[2001:db8::1]:1"), second]), Err(443));
    for expected in [0, 2] {
        ada.send_to(first, b"1");
        ada.send_to(second, b"2");
        assert_eq!(world.sent_to_peers().len(), expected);
        ada.permit(&[first, second]).unwrap();
    }
}

#[test]
fn a_truncated_peer_address_is_refused_not_filled_with_zeros() {
    let mut ada = World::default().client(ADA);
    ada.allocate().unwrap();
    let whole = [0, 1, 0x21, 0x13, 0x21 ^ 198, 0x12 ^ 51, 0xA4 ^ 100, 0x42 ^ 9, 0];
    for length in 0..=whole.len() {
        let request = Request::new(METHOD_CREATE_PERMISSION);
        let outcome = ada.ask(request.with(ATTR_XOR_PEER_ADDRESS, &whole[..length]));
        assert_eq!(outcome.err(), (length != 8).then_some(400), "{length} bytes");
    }
}

#[test]
fn permissions_and_channels_are_bounded_until_they_expire() {
    let world = World::default();
    let mut ada = world.client(ADA);
    ada.allocate().unwrap();
    ada.refresh(3600).unwrap();
    let host = |n: u8| SocketAddr::from(([198, 51, 100, n], 1));
    assert_eq!((0..200).filter(|&n| ada.permit(&[host(n)]).is_ok()).count(), 128);
    assert_eq!(ada.bind(CHANNEL, host(200)), Err(508));
    world.wait(300);
    let port = |n| SocketAddr::new(peer().ip(), n);
    assert_eq!((0..200).filter(|&n| ada.bind(CHANNEL + n, port(n)).is_ok()).count(), 128);
}

#[test]
fn channel_data_shorter_than_it_says_is_dropped() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    ada.pair_with(&mut bob, CHANNEL);
    ada.link.transmit(&[0x40, 0, 0, 5, 1, 2, 3, 4]);
    assert_eq!(bob.receive(), None);
    assert_eq!(world.stats().dropped[Dropped::Malformed], 1);
}

#[test]
fn two_allocations_talk_in_memory_and_only_with_both_permissions() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    let (at_ada, at_bob) = (ada.allocate().unwrap(), bob.allocate().unwrap());
    ada.permit(&[at_bob]).unwrap();
    ada.send_to(at_bob, b"early");
    bob.send_to(at_ada, b"early");
    assert_eq!((ada.receive(), bob.receive()), (None, None));

    bob.bind(CHANNEL, at_ada).unwrap();
    ada.send_to(at_bob, b"ping");
    assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, b"ping".into())));
    bob.send_on(CHANNEL, b"pong");
    assert_eq!(ada.receive(), Some(Data::From(at_bob, b"pong".into())));
    assert_eq!(world.sent_to_peers(), []);
}
