//! What is particular to TCP and TLS clients.

use tickseal_relay::Dropped;
use tickseal_relay_testkit::methods::METHOD_BINDING;
use tickseal_relay_testkit::{Link, Request, World};

use crate::{ADA, BOB, CHANNEL, peer};

#[test]
fn padding_is_stripped_on_the_way_in_and_zeroed_on_the_way_out() {
    let world = World::default();
    let (mut ada, mut bob) = (world.connect(ADA).unwrap(), world.connect(BOB).unwrap());
    let [at_ada, _] = ada.pair_with(&mut bob, CHANNEL);
    ada.send_on(CHANNEL, b"x");
    assert_eq!(bob.link.receive().unwrap(), [0x40, 0, 0, 1, b'x', 0, 0, 0]);
    ada.bind(CHANNEL + 1, peer()).unwrap();
    ada.send_on(CHANNEL + 1, b"x");
    assert_eq!(world.sent_to_peers(), [(at_ada, peer(), b"x".into())]);
}

#[test]
fn an_allocation_ends_with_its_connection_and_is_apart_from_one_over_udp() {
    let world = World::default();
    let (mut tcp, mut udp) = (world.connect(ADA).unwrap(), world.client(ADA));
    let [_, over_udp] = tcp.pair_with(&mut udp, CHANNEL);
    tcp.link.close_connection();
    assert_eq!(world.open_ports(), [over_udp]);
    udp.refresh(0).unwrap();
    assert!(world.is_empty());
}

#[test]
fn a_connection_without_an_allocation_is_closed_however_much_it_talks() {
    let world = World::default();
    let (mut idler, mut ada) = (world.connect(BOB).unwrap(), world.connect(ADA).unwrap());
    ada.allocate().unwrap();
    for _ in 0..15 {
        idler.exchange(&Request::new(METHOD_BINDING)).unwrap();
        world.wait(1);
    }
    assert_eq!((idler.link.is_open(), ada.link.is_open()), (false, true));

    ada.refresh(0).unwrap();
    world.wait(15);
    assert!(world.is_empty());
    assert_eq!(world.stats().dropped[Dropped::ConnectionTimeout], 2);
}

#[test]
fn idle_connections_are_bounded_and_lock_nobody_out() {
    let world = World::default();
    let idlers = |host| (1..=500).filter_map(|p| world.connect(&format!("{host}:{p}"))).count();
    assert_eq!(["192.0.2.7", "192.0.2.8", "192.0.2.9"].map(idlers), [384; 3]);
    let mut ada = world.connect(ADA).unwrap();
    world.wait(1);
    assert_eq!(world.stats().waiting_connections, 1024);
    assert!(ada.allocate().is_ok());
}
