//! UDP clients and peers, and starting and stopping.

use std::net::UdpSocket;

use tickseal_relay::{Config, Dropped, Relay, StartError};
use tickseal_relay_testkit::{Data, Link, Request, SECRET, TIMEOUT, TurnClient, addr};
use tickseal_tasks::Supervisor;

use crate::{CHANNEL, at, eventually, start, talk};

#[test]
fn clients_on_any_threads_meet_with_default_settings() {
    let relay = start(|_| {});
    for _ in 0..16 {
        let [mut ada, mut bob] =
            ["ada", "bob"].map(|user| TurnClient::udp(relay.local_addr(), user));
        ada.pair_with(&mut bob, CHANNEL);
        talk(&mut ada, &mut bob);
    }
    assert_eq!(relay.stats().to_peers.packets, 0, "no relay port was needed");
}

#[test]
fn a_client_of_either_family_reaches_a_peer_of_either() {
    let relay = start(|config| {
        config.allowed_peers = ["127.0.0.1/32", "::1/128"].map(|net| net.parse().unwrap()).into();
    });
    for server in ["127.0.0.1", "::1"] {
        for (peer_ip, allocate) in
            [("127.0.0.1", Request::allocate()), ("::1", Request::allocate().ipv6())]
        {
            let peer = UdpSocket::bind(at(peer_ip, 0)).unwrap();
            peer.set_read_timeout(Some(TIMEOUT)).unwrap();
            let peer_addr = peer.local_addr().unwrap();
            let mut ada = TurnClient::udp(at(server, relay.local_addr().port()), "ada");
            let relayed = ada.ask(allocate).unwrap().relayed();
            ada.permit(&[peer_addr]).unwrap();

            ada.send_to(peer_addr, b"ping");
            assert_eq!(peer.recv_from(&mut [0; 16]).unwrap(), (4, relayed));
            // More than one read takes.
            (0..20).for_each(|n| _ = peer.send_to(&[n], relayed).unwrap());
            (0..20).for_each(|n| assert_eq!(ada.receive(), Some(Data::From(peer_addr, vec![n]))));
        }
    }
}

/// The clients' sockets are connected, and so hear no other address.
#[cfg(target_os = "linux")]
#[test]
fn replies_and_data_leave_from_the_address_that_was_contacted() {
    let relay = start(|config| {
        config.listen = addr("0.0.0.0:0");
        config.public_ip = Some("127.0.0.1".parse().unwrap());
    });
    let client = |ip| TurnClient::udp(at(ip, relay.local_addr().port()), "ada");
    for (one, other) in [("127.0.0.2", "127.0.0.3"), ("127.0.0.1", "::1")] {
        let (mut ada, mut bob) = (client(one), client(other));
        ada.pair_with(&mut bob, CHANNEL);
        talk(&mut ada, &mut bob);
    }
}

#[test]
fn noise_on_the_listening_and_relay_ports_disturbs_no_allocation() {
    let relay = start(|_| {});
    let [mut ada, mut bob, mut eve] =
        ["ada", "bob", "eve"].map(|u| TurnClient::udp(relay.local_addr(), u));
    let [at_ada, _] = ada.pair_with(&mut bob, CHANNEL);
    let stray = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (sent, length) in (1..).zip((0..64).chain([1500, 65_507])) {
        let noise: Vec<u8> = (0..length).map(|i| (i * 37 + length * 11) as u8).collect();
        eve.link.transmit(&noise);
        stray.send_to(&noise, at_ada).unwrap();
        eventually(|| relay.stats().dropped.values().sum::<u64>() == 2 * sent);
    }
    assert_eq!(relay.stats().dropped[Dropped::NoPermission], 66);
    talk(&mut ada, &mut bob);
}

#[test]
fn a_port_is_not_shared_with_a_second_relay() {
    let relay = start(|_| {});
    let second = Relay::start(Config::new(relay.local_addr(), SECRET), &Supervisor::default());
    assert!(matches!(second, Err(StartError::Bind { transport: "UDP", .. })));
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let config = |secret| Config::new(addr("127.0.0.1:0"), secret);
    assert!(matches!(Relay::start(config(""), &Supervisor::default()), Err(StartError::Secret)));
    let from_zero = Config { relay_ports: 0..=10, ..config(SECRET) };
    assert!(matches!(
        Relay::start(from_zero, &Supervisor::default()),
        Err(StartError::RelayPorts(_))
    ));
}
