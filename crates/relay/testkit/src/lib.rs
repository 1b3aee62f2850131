//! A TURN client and a simulated network, for the relay's tests, fuzzer and benchmark.
//!
//! The client reads, signs and checks messages with `rtc-stun`, not with the server's code. It
//! panics at anything that a server should never send.

mod client;
mod message;
mod script;
mod sockets;
mod world;

pub use client::{Link, NO_REPLY, TurnClient};
pub use message::{Data, Reply, Request, channel_data};
pub use rtc_stun::attributes;
pub use rtc_stun::message as methods;
pub use script::{check_framing, run_script};
pub use sockets::{Stream, TIMEOUT};
pub use world::{SERVER, SimulatedLink, World};

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use tickseal_relay::Credentials;

/// The secret of every relay under test.
pub const SECRET: &str = "north wind";

/// Parses an address that is written in a test.
pub fn addr(text: &str) -> SocketAddr {
    text.parse().expect("an IP and a port")
}

/// Credentials that are good for an hour of real time.
pub fn login(user: &str) -> Credentials {
    Credentials::mint(SECRET, user, SystemTime::now() + Duration::from_secs(3600))
}
