//! A server for deepstream's binary protocol and HTTP API, and for matchbox's signaling.
//!
//! It knows nothing of games. Whatever does joins in as a [`Provider`].
//!
//! A message comes in through a `socket`, and its `connection` hands it to the `broker`. After the
//! login it goes on to `topics`, past the `authorizer` and the `permissions`, and to `events`,
//! `records`, `rpc` or `presence`. All of that runs under one lock and never waits: frames come out
//! into each connection's `outbox`, and what takes time goes back to the `connection`, which asks
//! `login` or `storage`. Every bound is in `limits`, and what a client is told when it meets one is
//! in `refusal` and `close_reason`. `memory` counts what each address makes the hub hold, and
//! `scheduler` the time that it takes.
//!
//! A single server and a node of a cluster differ at three seams, which [`Hub::start`] fills in:
//! `records::commit` is how records reach the database, `cluster` is the way to the other nodes, of
//! which a single server has none, and `matchbox::Rooms` is where matchbox's peers are kept.

mod admission;
mod authorizer;
mod backlog;
mod batch;
mod broker;
mod cache;
mod client;
mod clock;
mod close_reason;
mod cluster;
mod cluster_receiver;
mod config;
mod config_error;
mod connection;
mod document;
mod events;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod http;
mod hub;
mod inbox;
mod javascript;
mod json;
mod limits;
mod listening;
mod login;
mod matchbox;
mod memory;
mod next;
mod outbox;
mod permissions;
mod placeholders;
mod presence;
pub mod probe;
mod provider;
mod records;
mod refusal;
mod reloadable;
mod rpc;
mod scheduler;
mod slow_readers;
mod socket;
mod state;
mod stats;
mod storage;
mod subscriptions;
#[cfg(test)]
mod tests;
mod topics;
mod wire;
mod yaml;

pub use cache::Retention;
pub use client::{Client, ClientId, User};
pub use config::Config;
pub use config_error::ConfigError;
pub use hub::Hub;
pub use json::deserialize_lossy;
pub use limits::{Limits, RESERVED_PREFIX};
pub use listening::ListenerOrder;
pub use login::{Devices, Jwt, Login, PasswordHash, Users, Webhook};
pub use permissions::Permissions;
pub use placeholders::fill_placeholders;
pub use provider::{Provider, Request};
pub use rpc::Requestor;
pub use stats::Stats;
