//! Where the relay will not send.

use std::net::{IpAddr, SocketAddr};

use tickseal_relay::Dropped;
use tickseal_relay_testkit::{Data, Request, World, addr};

use crate::{ADA, BOB, CHANNEL};

/// Whether data gets through to the peer. Checks that a refusal is a 403.
fn reaches(peer: &str, allowed: &[&str]) -> bool {
    let world = World::with(|config| {
        config.listen = addr("203.0.113.1:3478");
        config.public_ip = Some("2001:db8:5::1".parse().unwrap());
        config.allowed_peers = allowed.iter().map(|net| net.parse().unwrap()).collect();
    });
    let peer = SocketAddr::new(peer.parse::<IpAddr>().unwrap(), 80);
    let mut ada = world.client(ADA);
    ada.ask(if peer.is_ipv6() { Request::allocate().ipv6() } else { Request::allocate() }).unwrap();
    let outcomes = [ada.permit(&[peer]), ada.bind(CHANNEL, peer)];
    ada.send_to(peer, b"data");
    let reached = !world.sent_to_peers().is_empty();
    assert_eq!(outcomes, [if reached { Ok(()) } else { Err(403) }; 2], "{peer}");
    reached
}

#[test]
fn addresses_that_are_not_public_get_403_unless_allowed() {
    let ranges = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 \
        127.0.0.1 127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.8 \
        192.168.0.0 192.168.255.255 198.18.0.1 224.0.0.1 239.255.255.255 240.0.0.0 255.255.255.255 \
        :: ::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1 64:ff9b:1::1 2001::1";
    for peer in ranges.split_whitespace() {
        assert!(!reaches(peer, &[]), "{peer}");
        assert!(reaches(peer, &["0.0.0.0/0", "::/0"]), "{peer}");
    }
    assert!(!reaches("10.0.1.0", &["10.0.0.0/24"]));
}

#[test]
fn their_public_neighbours_are_reached() {
    let edges = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
        128.0.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 223.255.255.255 2001:db8::1";
    for peer in edges.split_whitespace() {
        assert!(reaches(peer, &[]), "{peer}");
    }
}

#[test]
fn ipv4_inside_ipv6_is_judged_as_ipv4() {
    for peer in ["::ffff:10.0.0.1", "::10.0.0.1", "2002:a00:1::5", "64:ff9b::10.0.0.1"] {
        assert!(!reaches(peer, &[]), "{peer}");
        assert!(!reaches(peer, &["::/0"]), "{peer}");
        assert!(reaches(peer, &["10.0.0.0/8"]), "{peer}");
    }
    assert!(reaches("64:ff9b::198.51.100.1", &[]));
    assert!(!reaches("64:ff9b::203.0.113.1", &[]), "the server's own address");
}

#[test]
fn ipv6_loopback_and_unspecified_are_not_taken_for_ipv4() {
    assert!(!reaches("::", &["0.0.0.0/0"]));
    assert!(!reaches("::1", &["0.0.0.0/0"]));
    assert!(reaches("::1", &["::1/128"]));
}

/// As the listening address, the public IP and the address that clients contact.
const DEPLOYMENTS: [(&str, Option<&str>, &str); 3] = [
    ("0.0.0.0:3478", None, "203.0.113.1:3478"),
    ("127.0.0.1:3478", None, "127.0.0.1:3478"),
    ("0.0.0.0:3478", Some("198.51.100.200"), "10.0.0.5:3478"),
];

#[test]
fn of_the_servers_own_address_only_live_relay_ports_are_reached() {
    for (listen, public_ip, contacted) in DEPLOYMENTS {
        let world = World::with(|config| {
            config.listen = addr(listen);
            config.public_ip = public_ip.map(|ip| ip.parse().unwrap());
        });
        world.set_interfaces(&["127.0.0.1", "203.0.113.1", "10.0.0.5"]);
        let (mut ada, mut bob) = (world.client_of(contacted, ADA), world.client_of(contacted, BOB));
        let [at_ada, at_bob] = ada.pair_with(&mut bob, CHANNEL);
        ada.send_on(CHANNEL, b"hello");
        assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, b"hello".into())));

        bob.refresh(0).unwrap();
        for port in [22, 3478, at_bob.port()] {
            let service = SocketAddr::new(at_ada.ip(), port);
            ada.send_to(service, b"let me in");
            world.peer_sends(service, at_ada, b"from a service");
        }
        assert_eq!(ada.bind(CHANNEL + 1, SocketAddr::new(at_ada.ip(), 22)), Err(403));
        for ip in ["127.0.0.1:22", "203.0.113.1:22", "10.0.0.5:22"] {
            let _ = ada.permit(&[addr(ip)]);
            ada.send_to(addr(ip), b"by another name");
        }
        assert_eq!((world.sent_to_peers(), ada.receive()), (vec![], None), "{contacted}");
        assert!(world.stats().dropped[Dropped::OwnAddress] >= 3);
    }
}

#[test]
fn of_another_relay_of_the_cluster_only_the_relay_ports_are_reached() {
    for ip in ["10.0.0.6", "203.0.113.1"].map(|ip| ip.parse().unwrap()) {
        let world = World::with(|_| {});
        world.set_cluster_relays(vec![(ip, 7000..=7999)]);
        let mut ada = world.client(ADA);
        let (relayed, relay) = (ada.allocate().unwrap(), SocketAddr::new(ip, 7777));
        ada.bind(CHANNEL, relay).unwrap();
        ada.send_on(CHANNEL, b"ping");
        assert_eq!(world.sent_to_peers(), [(relayed, relay, b"ping".into())]);
        world.peer_sends(relay, relayed, b"pong");
        assert_eq!(ada.receive(), Some(Data::Channel(CHANNEL, b"pong".into())));

        let service = SocketAddr::new(ip, 5432);
        assert_eq!(ada.bind(CHANNEL + 1, service), Err(403));
        assert_eq!(ada.permit(&[addr("10.0.0.7:7777")]), Err(403));
        world.set_cluster_relays(vec![(ip, 7000..=7776)]);
        for peer in [service, relay] {
            ada.send_to(peer, b"let me in");
            world.peer_sends(peer, relayed, b"from a service");
        }
        assert_eq!((world.sent_to_peers(), ada.receive()), (vec![], None));
    }
}

#[test]
fn allowing_the_servers_own_address_opens_its_other_ports() {
    let world =
        World::with(|config| config.allowed_peers = vec!["203.0.113.1/32".parse().unwrap()]);
    let mut ada = world.client(ADA);
    let (relayed, service) = (ada.allocate().unwrap(), addr("203.0.113.1:7777"));
    ada.bind(CHANNEL, service).unwrap();
    ada.send_on(CHANNEL, b"ping");
    assert_eq!(world.sent_to_peers(), [(relayed, service, b"ping".into())]);
}
