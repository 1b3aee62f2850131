//! How much of the relay one client gets.

use std::num::NonZero;
use std::time::Duration;

use tickseal_relay::{Dropped, Refusal};
use tickseal_relay_testkit::methods::METHOD_BINDING;
use tickseal_relay_testkit::{Data, Request, SECRET, World};

use crate::{ADA, BOB, CHANNEL, peer};

#[test]
fn a_fresh_credential_brings_a_user_no_fresh_quota() {
    let world = World::with(|config| config.quotas.per_user = 2);
    let as_ada = |remote| {
        world.wait(1);
        let mut client = world.client(remote);
        client.login = world.login(SECRET, "ada");
        client
    };
    let mut first = as_ada("192.0.2.11:1");
    first.allocate().unwrap();
    as_ada("192.0.2.12:1").allocate().unwrap();
    assert_eq!(as_ada("192.0.2.13:1").allocate(), Err(486));
    assert_eq!(world.stats().refused[Refusal::UserQuota], 1);
    assert!(world.client(BOB).allocate().is_ok());
    first.refresh(0).unwrap();
    assert!(as_ada("192.0.2.13:1").allocate().is_ok());
}

#[test]
fn a_fresh_user_brings_an_address_or_an_ipv6_network_no_fresh_quota() {
    let world = World::with(|config| config.quotas.per_source = 1);
    let allocate = |remote| world.client(remote).allocate().err();
    let remotes =
        [ADA, "192.0.2.1:2", BOB, "[2001:db8::1]:1", "[2001:db8::2]:1", "[2001:db8:0:1::1]:1"];
    assert_eq!(remotes.map(allocate), [None, Some(486), None, None, Some(486), None]);
    assert_eq!(world.connect(ADA).unwrap().allocate(), Err(486));
    assert_eq!(world.stats().refused[Refusal::SourceQuota], 3);
}

#[test]
fn the_total_is_bounded_unless_limits_are_lifted() {
    for (rate_limits, second) in [(true, Some(486)), (false, None)] {
        let world =
            World::with(|config| (config.quotas.total, config.rate_limits) = (1, rate_limits));
        world.client(ADA).allocate().unwrap();
        assert_eq!(world.client(BOB).allocate().err(), second);
    }
}

#[test]
fn eight_players_behind_one_router_fit_the_defaults_all_at_once() {
    let world = World::default();
    let mut ports = (1..).map(|port| format!("192.0.2.1:{port}"));
    let mut ends = Vec::new();
    // Each end of a connection tries UDP, TCP and TLS on two network interfaces.
    for _ in 0..8 * 7 * 2 {
        let mut udp = world.client(&ports.next().unwrap());
        udp.exchange(&Request::new(METHOD_BINDING)).unwrap();
        ends.push(udp);
        ends.extend(ports.by_ref().take(2).map(|remote| world.connect(&remote).unwrap()));
    }
    for pair in ends.chunks_mut(2) {
        let [one, other] = pair else { unreachable!() };
        (one.login, other.login) = (world.login(SECRET, "home"), world.login(SECRET, "home"));
        one.pair_with(other, CHANNEL);
    }
    let [one, other, ..] = &mut ends[..] else { unreachable!() };
    for _ in 0..10 * 120 {
        one.send_on(CHANNEL, &[0; 1200]);
        assert!(other.receive().is_some());
        world.pass(Duration::from_secs(1) / 120);
    }
}

#[test]
fn each_direction_gets_its_bytes_a_second_and_a_seconds_burst() {
    let world =
        World::with(|config| config.quotas.bytes_per_second = NonZero::new(10_000).unwrap());
    let mut ada = world.client(ADA);
    let relayed = ada.allocate().unwrap();
    ada.bind(CHANNEL, peer()).unwrap();
    for _ in 0..1000 {
        world.peer_sends(peer(), relayed, &[0; 1000 - 46]);
    }
    assert_eq!(std::iter::from_fn(|| ada.receive()).count(), 10);
    assert_eq!(world.stats().dropped[Dropped::ByteRate], 990);

    for _ in 0..10_000 {
        ada.send_on(CHANNEL, &[0; 100 - 46]);
        world.pass(Duration::from_millis(1));
    }
    assert_eq!(world.sent_to_peers().len(), 100 + 10 * 100);
}

#[test]
fn at_the_traffic_limit_new_allocations_are_refused_and_old_ones_go_on() {
    let world = World::default();
    world.set_traffic_limit(1000);
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    ada.pair_with(&mut bob, CHANNEL);
    for _ in 0..2 {
        ada.send_on(CHANNEL, &[1; 1000]);
        assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, vec![1; 1000])));
        assert_eq!(world.client("192.0.2.3:1").allocate(), Err(486));
        assert_eq!(ada.refresh(600), Ok(600));
    }
    world.set_traffic_limit(10_000);
    assert!(world.client("192.0.2.3:1").allocate().is_ok());
}
