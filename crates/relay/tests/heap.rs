//! Relaying a packet allocates nothing. This counts for the whole process, so it is a test binary
//! of its own, and its clients keep off the heap as well.

use std::alloc::System;
use std::io::{Read, Write};
use std::net::UdpSocket;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tickseal_relay::{Config, Relay};
use tickseal_relay_testkit::attributes::ATTR_DATA;
use tickseal_relay_testkit::{Request, SECRET, TIMEOUT, TurnClient, addr, channel_data};
use tickseal_tasks::Supervisor;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn relaying_over_udp_and_tcp_allocates_nothing() {
    let mut config = Config::new(addr("127.0.0.1:0"), SECRET);
    config.allowed_peers = vec!["127.0.0.1/32".parse().unwrap()];
    let relay = Relay::start(config, &Supervisor::default()).unwrap();
    let mut ada = TurnClient::udp(relay.local_addr(), "ada");
    let mut bob = TurnClient::tcp(relay.local_addr(), "bob");
    let [at_ada, _] = ada.pair_with(&mut bob, 0x4000);
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    peer.set_read_timeout(Some(TIMEOUT)).unwrap();
    let on_channel = channel_data(0x4000, b"data");
    let to_peer = Request::send().peer(peer.local_addr().unwrap()).with(ATTR_DATA, b"data");

    let mut round = || {
        let (region, mut buffer) = (Region::new(HEAP), [0; 64]);
        for _ in 0..200 {
            ada.link.send(&on_channel).unwrap();
            bob.link.0.read_exact(&mut buffer[..8]).unwrap();
            bob.link.0.write_all(&on_channel).unwrap();
            assert_eq!(ada.link.recv(&mut buffer).unwrap(), 8);
            ada.link.send(to_peer.bytes()).unwrap();
            assert_eq!(peer.recv(&mut buffer).unwrap(), 4);
            peer.send_to(b"data", at_ada).unwrap();
            assert_eq!(ada.link.recv(&mut buffer).unwrap(), 40);
        }
        region.change().allocations + region.change().reallocations
    };
    // Threads may still be starting in one round, and reading the host's addresses in another.
    let counts: [_; 4] = std::array::from_fn(|_| round());
    assert!(counts.contains(&0), "{counts:?}");
}
