//! Which relayed address a client gets.

use std::net::SocketAddr;

use tickseal_relay_testkit::attributes::*;
use tickseal_relay_testkit::methods::METHOD_REFRESH;
use tickseal_relay_testkit::{Data, Request, World, addr};

use crate::{ADA, BOB, CHANNEL, peer};

const SERVER_V6: &str = "[2001:db8:5::1]:3478";
const CYD: &str = "[2001:db8:c::3]:3000";

fn ip(relayed: SocketAddr) -> String {
    relayed.ip().to_string()
}

#[test]
fn an_ipv6_client_is_relayed_on_ipv4_unless_it_asks() {
    let world = World::default();
    let (mut ada, mut cyd) = (world.client(ADA), world.client_of(SERVER_V6, CYD));
    let [_, at_cyd] = ada.pair_with(&mut cyd, CHANNEL);
    assert_eq!(ip(at_cyd), "203.0.113.1");
    ada.send_on(CHANNEL, b"4 to 6");
    assert_eq!(cyd.receive(), Some(Data::Channel(CHANNEL, b"4 to 6".into())));
}

#[test]
fn an_ipv4_client_that_asks_for_ipv6_reaches_only_ipv6_peers() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let relayed = ada.ask(Request::allocate().ipv6()).unwrap().relayed();
    assert_eq!(ip(relayed), "2001:db8:5::1");
    assert_eq!(ada.permit(&[peer()]), Err(443));
    assert_eq!(ada.bind(CHANNEL, peer()), Err(443));
    let as_ipv4 = Request::new(METHOD_REFRESH).with(ATTR_REQUESTED_ADDRESS_FAMILY, &[1, 0, 0, 0]);
    assert_eq!(ada.ask(as_ipv4), Err(443));

    ada.permit(&[addr(CYD)]).unwrap();
    world.peer_sends(addr(CYD), relayed, b"6 to 4");
    assert_eq!(ada.receive(), Some(Data::From(addr(CYD), b"6 to 4".into())));
}

#[test]
fn a_family_that_the_host_lacks_gets_440() {
    let world = World::default();
    world.set_interfaces(&["203.0.113.1", "::1", "fe80::1"]);
    let mut ada = world.client(ADA);
    assert_eq!(ada.ask(Request::allocate().ipv6()), Err(440));
    let unheard_of = Request::allocate().with(ATTR_REQUESTED_ADDRESS_FAMILY, &[3, 0, 0, 0]);
    assert_eq!(ada.ask(unheard_of), Err(440));
}

#[test]
fn a_host_without_ipv4_relays_browsers_on_ipv6() {
    let world = World::default();
    world.set_interfaces(&["127.0.0.1", "2001:db8:5::1"]);
    assert_eq!(ip(world.client_of(SERVER_V6, CYD).allocate().unwrap()), "2001:db8:5::1");
}

#[test]
fn dockers_bridge_is_not_given_to_a_client_that_came_to_a_public_ipv6_address() {
    let world = World::default();
    world.set_interfaces(&["127.0.0.1", "172.17.0.1", "2001:db8:5::1"]);
    let mut cyd = world.client_of(SERVER_V6, CYD);
    let as_ipv4 = Request::allocate().with(ATTR_REQUESTED_ADDRESS_FAMILY, &[1, 0, 0, 0]);
    assert_eq!(cyd.ask(as_ipv4), Err(440));
    assert_eq!(ip(cyd.allocate().unwrap()), "2001:db8:5::1");
}

#[test]
fn a_public_ipv6_address_outranks_a_private_ipv4_one_but_not_a_public_one() {
    for (interface, relayed) in [("172.17.0.2", "2001:db8:5::1"), ("203.0.113.1", "203.0.113.1")] {
        let world = World::with(|config| config.public_ip = "2001:db8:5::1".parse().ok());
        world.set_interfaces(&[interface]);
        let mut ada = world.client_of(&format!("{interface}:3478"), ADA);
        assert_eq!(ip(ada.allocate().unwrap()), relayed);
    }
}

#[test]
fn asking_for_both_families_gets_ipv4_and_is_told_so() {
    let mut ada = World::default().client(ADA);
    let both = || Request::allocate().with(AttrType(0x8000), &[2, 0, 0, 0]);
    assert_eq!(ada.ask(both().ipv6()), Err(400));
    let reply = ada.ask(both()).unwrap();
    assert!(reply.relayed().is_ipv4());
    assert_eq!(reply.get(AttrType(0x8001)).unwrap()[..4], [2, 0, 4, 40]);
}

#[test]
fn behind_a_nat_the_public_address_is_told_and_the_private_one_bound() {
    let world = World::with(|config| config.public_ip = Some("198.51.100.200".parse().unwrap()));
    world.set_interfaces(&["10.0.0.5"]);
    let relayed = world.client_of("10.0.0.5:3478", ADA).allocate().unwrap();
    assert_eq!(ip(relayed), "198.51.100.200");
    assert_eq!(world.open_ports(), [SocketAddr::from(([10, 0, 0, 5], relayed.port()))]);
}

#[test]
fn behind_a_nat_a_client_that_came_another_way_is_relayed_on_every_interface() {
    for contacted in ["127.0.0.1:3478", SERVER_V6] {
        let world = World::with(|config| config.public_ip = "198.51.100.200".parse().ok());
        let relayed = world.client_of(contacted, ADA).allocate().unwrap();
        assert_eq!(ip(relayed), "198.51.100.200");
        assert_eq!(world.open_ports(), [SocketAddr::from(([0; 4], relayed.port()))]);
    }
}

#[test]
fn clients_of_two_addresses_of_one_host_are_relayed_on_each_and_meet() {
    let world = World::default();
    world.set_interfaces(&["203.0.113.1", "203.0.113.2"]);
    let (mut ada, mut bob) = (world.client(ADA), world.client_of("203.0.113.2:3478", BOB));
    assert_eq!(ada.pair_with(&mut bob, CHANNEL).map(ip), ["203.0.113.1", "203.0.113.2"]);
    ada.send_on(CHANNEL, b"across");
    assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, b"across".into())));
}
