//! Allocate and Refresh.

use tickseal_relay_testkit::attributes::*;
use tickseal_relay_testkit::methods::*;
use tickseal_relay_testkit::{Data, Request, World, addr};

use crate::{ADA, BOB, CHANNEL, peer};

#[test]
fn an_allocation_is_challenged_and_then_granted() {
    let world = World::default();
    let mut ada = world.client(ADA);
    assert_eq!(ada.exchange(&Request::allocate()), Err(401));
    let reply = ada.ask(Request::allocate()).unwrap();
    assert_eq!(reply.address(ATTR_XORMAPPED_ADDRESS), addr(ADA));
    assert_eq!(reply.lifetime(), 600);
    assert_eq!(world.open_ports(), [reply.relayed()]);
}

#[test]
fn a_repeated_allocate_gets_the_same_success_and_a_different_one_437() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let request = ada.sign(Request::allocate());
    let first = ada.exchange(&request).unwrap();
    world.wait(5);
    assert_eq!(ada.exchange(&request).unwrap().bytes(), first.bytes());
    assert_eq!(ada.allocate(), Err(437));
    assert_eq!(world.stats().allocations_made, 1);
}

#[test]
fn requests_without_an_allocation_get_437() {
    let mut ada = World::default().client(ADA);
    assert_eq!(ada.refresh(600), Err(437));
    assert_eq!(ada.permit(&[peer()]), Err(437));
    assert_eq!(ada.bind(CHANNEL, peer()), Err(437));
}

#[test]
fn lifetimes_are_between_ten_minutes_and_an_hour() {
    let mut ada = World::default().client(ADA);
    ada.allocate().unwrap();
    assert_eq!([1, 777, u32::MAX].map(|asked| ada.refresh(asked)), [Ok(600), Ok(777), Ok(3600)]);
}

#[test]
fn an_allocation_ends_with_its_lifetime_or_a_refresh_of_zero() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    ada.allocate().unwrap();
    bob.allocate().unwrap();
    assert_eq!(bob.refresh(0), Ok(0));
    world.wait(599);
    assert_eq!(world.stats().allocations, 1);
    world.wait(1);
    assert!(world.is_empty());
    assert_eq!(ada.refresh(600), Err(437));
}

#[test]
fn what_is_not_supported_gets_the_error_that_the_rfc_names() {
    let mut ada = World::default().client(ADA);
    let allocate = Request::allocate;
    let tcp = Request::new(METHOD_ALLOCATE).with(ATTR_REQUESTED_TRANSPORT, &[6, 0, 0, 0]);
    assert_eq!(ada.ask(tcp), Err(442));
    assert_eq!(ada.ask(Request::new(METHOD_CONNECT).peer(peer())), Err(400));
    assert_eq!(ada.ask(Request::new(METHOD_ALLOCATE)), Err(400));
    assert_eq!(ada.ask(allocate().with(ATTR_EVEN_PORT, &[0x80])), Err(508));
    assert_eq!(ada.ask(allocate().with(ATTR_RESERVATION_TOKEN, &[1; 8])), Err(508));
    assert_eq!(ada.ask(allocate().with(ATTR_RESERVATION_TOKEN, &[1; 8]).ipv6()), Err(400));

    let request = ada.sign(allocate().with(ATTR_DONT_FRAGMENT, &[]));
    let reply = ada.reply_to(&request).unwrap();
    assert_eq!(reply.error(), Some(420));
    assert_eq!(reply.get(ATTR_UNKNOWN_ATTRIBUTES).unwrap()[..2], [0x00, 0x1A]);
}

#[test]
fn ports_come_from_the_range_skip_other_programs_and_are_used_again() {
    let world = World::with(|config| config.relay_ports = 5001..=5004);
    world.occupy_port(5002);
    let mut ada = world.client(ADA);
    let even = ada.ask(Request::allocate().with(ATTR_EVEN_PORT, &[0])).unwrap();
    assert_eq!(even.relayed().port(), 5004);
    let allocate = |remote| world.client(remote).allocate().map(|relayed| relayed.port());
    let mut odd = [allocate("192.0.2.3:1"), allocate("192.0.2.3:2")];
    odd.sort();
    assert_eq!(odd, [Ok(5001), Ok(5003)]);
    assert_eq!(allocate(BOB), Err(508));
    ada.refresh(0).unwrap();
    assert_eq!(allocate(BOB), Ok(5004));
}

#[test]
fn six_hours_across_nonce_and_credential_expiry_lose_no_packet_and_leave_nothing() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.connect(BOB).unwrap());
    let [at_ada, at_bob] = ada.pair_with(&mut bob, CHANNEL);
    for second in 0..6 * 3600_u32 {
        if second % 240 == 0 {
            for (client, other) in [(&mut ada, at_bob), (&mut bob, at_ada)] {
                assert_eq!(client.refresh(600), Ok(600));
                client.bind(CHANNEL, other).unwrap();
                client.permit(&[peer()]).unwrap();
            }
        }
        let payload = second.to_be_bytes().to_vec();
        ada.send_on(CHANNEL, &payload);
        assert_eq!(bob.receive(), Some(Data::Channel(CHANNEL, payload.clone())));
        bob.send_to(peer(), &payload);
        assert_eq!(world.sent_to_peers(), [(at_bob, peer(), payload.clone())]);
        world.peer_sends(peer(), at_ada, &payload);
        assert_eq!(ada.receive(), Some(Data::From(peer(), payload)));
        world.wait(1);
    }
    assert_eq!(world.stats().refused[tickseal_relay::Refusal::StaleNonce], 2 * 5);
    let mut late = world.client("192.0.2.3:1");
    late.login = ada.login.clone();
    assert_eq!(late.allocate(), Err(401), "the credentials did expire");

    world.wait(600);
    world.wait(15);
    assert!(world.is_empty());
}
