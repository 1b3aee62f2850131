//! A server for deepstream's binary protocol: events, records and RPC over WebSockets.
//!
//! It knows nothing of games. Whatever does joins in as a [`Provider`].
//!
//! The protocol lives in `broker` and in the topics under it (`events`, `records`, `rpc`), which
//! touch no socket, clock or database: messages and the time go in, and frames come out into each
//! connection's `outbox`. `socket`, `connection` and `storage` do the waiting on their behalf.

mod broker;
mod client;
mod config;
mod connection;
mod events;
mod hub;
mod inbox;
mod json;
mod local;
mod login;
mod outbox;
mod provider;
mod records;
mod rpc;
mod socket;
mod storage;
mod subscriptions;
#[cfg(test)]
mod tests;
mod wire;

pub use client::{Client, ClientId, User};
pub use config::{Config, RESERVED_PREFIX};
pub use hub::Hub;
pub use local::LocalClient;
pub use provider::{Provider, Request};
