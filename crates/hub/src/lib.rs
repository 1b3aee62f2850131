//! A server for deepstream's binary protocol and HTTP API, and for matchbox's signaling.
//!
//! It knows nothing of games. Whatever does joins in as a [`Provider`].
//!
//! A message comes in through a `socket`, and its `connection` hands it to the `broker`. After the
//! login it goes on to `topics`, past the `gate` and the `permissions`, and to `events`, `records`,
//! `rpc` or `presence`. All of that runs under one lock and never waits: frames come out into each
//! connection's `outbox`, and what takes time goes back to the `connection`, which asks `login` or
//! `storage`. Every bound is in `limits`. `memory` counts what each address makes the hub hold, and
//! `scheduler` the time that it takes.
//!
//! In a cluster, each topic also has a part that speaks to the other nodes, through `peers`.

mod admission;
mod backlog;
mod batch;
mod broker;
mod client;
mod config;
mod connection;
mod events;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod gate;
mod http;
mod hub;
mod inbox;
mod javascript;
mod json;
mod limits;
mod listening;
mod local;
mod login;
mod matchbox;
mod memory;
mod outbox;
mod peers;
mod permissions;
mod placeholders;
mod presence;
pub mod probe;
mod provider;
mod records;
mod rpc;
mod scheduler;
mod socket;
mod stats;
mod storage;
mod subscriptions;
#[cfg(test)]
mod tests;
mod topics;
mod wire;
mod yaml;

pub use client::{Client, ClientId, User};
pub use config::{Config, ConfigError, ListenerOrder, RESERVED_PREFIX, Requestor};
pub use hub::Hub;
pub use json::deserialize_lossy;
pub use limits::Limits;
pub use local::LocalClient;
pub use login::{Jwt, Login, PasswordHash, Users, Webhook};
pub use permissions::Permissions;
pub use placeholders::fill_placeholders;
pub use provider::{Provider, Request};
pub use records::Retention;
pub use stats::Stats;
