//! The server's core on a simulated network, in virtual time.

#![allow(clippy::unwrap_used, reason = "the helpers of tests are tests too")]

mod addresses;
mod allocations;
mod any_bytes;
mod connections;
mod credentials;
mod peer_filter;
mod quotas;
mod relaying;
mod unauthenticated;

use tickseal_relay_testkit::addr;

const ADA: &str = "192.0.2.1:1000";
const BOB: &str = "192.0.2.2:2000";
const CHANNEL: u16 = 0x4000;

/// A peer somewhere on the internet.
fn peer() -> std::net::SocketAddr {
    addr("198.51.100.9:9000")
}
