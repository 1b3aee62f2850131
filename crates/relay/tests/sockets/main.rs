//! The relay on real sockets, on loopback.

#![allow(clippy::unwrap_used, reason = "the helpers of tests are tests too")]

mod datagrams;
mod streams;

use std::net::SocketAddr;
use std::num::NonZero;
use std::time::{Duration, Instant};

use tickseal_relay::{Config, Relay};
use tickseal_relay_testkit::{Data, Link, SECRET, TIMEOUT, TurnClient, addr};
use tickseal_tasks::Supervisor;

const CHANNEL: u16 = 0x4000;

/// With several threads whatever the machine has, so that clients meet across them.
fn start(change: impl FnOnce(&mut Config)) -> Relay {
    let mut config = Config::new(addr("127.0.0.1:0"), SECRET);
    config.threads = NonZero::new(4);
    change(&mut config);
    Relay::start(config, &Supervisor::default()).unwrap()
}

fn at(ip: &str, port: u16) -> SocketAddr {
    SocketAddr::new(ip.parse().unwrap(), port)
}

/// Passes payloads of every remainder and of several sizes both ways.
fn talk(one: &mut TurnClient<impl Link>, other: &mut TurnClient<impl Link>) {
    for length in [0, 1, 2, 3, 4, 1201, 40_000] {
        let payload: Vec<u8> = (0..length).map(|i| i as u8).collect();
        let expected = Some(Data::Channel(CHANNEL, payload.clone()));
        one.send_on(CHANNEL, &payload);
        assert!(other.receive() == expected, "{length} bytes there");
        other.send_on(CHANNEL, &payload);
        assert!(one.receive() == expected, "{length} bytes back");
    }
}

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
