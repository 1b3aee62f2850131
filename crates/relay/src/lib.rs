//! A STUN (RFC 8489) and TURN (RFC 8656) relay. It knows nothing of games, rooms or HTTP.
//!
//! `wire` reads and writes messages. [`server`] is the protocol: it has no socket, clock or system
//! randomness. `driver` gives it all three, on threads of its own. Every bound is in `limits`.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//! use tickseal_relay::{Config, Credentials, Relay};
//!
//! let supervisor = tickseal_tasks::Supervisor::default();
//! let relay = Relay::start(Config::new("127.0.0.1:0".parse()?, "secret"), &supervisor)?;
//! let url = format!("turn:{}", relay.local_addr());
//! let login = Credentials::mint("secret", "ada", SystemTime::now() + Duration::from_secs(3600));
//! assert!(login.username.ends_with(":ada"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod credentials;
mod driver;
mod limits;
pub mod probe;
pub mod server;
mod stats;
mod wire;

pub use config::{Config, Quotas, Tls};
pub use credentials::Credentials;
pub use driver::{Relay, StartError, TlsHandoff, UdpBuffers, host_addresses};
pub use ipnet::IpNet;
pub use server::{ClusterRelay, is_public};
pub use stats::{AllocationSummary, Dropped, Refusal, Stats, Traffic};
