//! Plays a match: seals ticks, predicts those not yet sealed, rolls back, and signs.
//!
//! It has no socket, clock or system randomness. Each player's [`Client`] and the [`Server`] are
//! told the match time and the bytes that arrived, and hand back bytes to send. [`simulation`] runs
//! whole matches in virtual time.

mod archive;
mod attestations;
mod authority;
mod budget;
mod client;
mod commands;
mod events;
mod ledger;
mod limits;
mod link;
mod log;
mod pending;
mod picture;
mod refusal;
mod sealer;
mod server;
mod session;
pub mod simulation;
mod time;
mod timeline;
mod viewer;
mod window;
mod wire;

pub use archive::Archive;
pub use client::{
    Client, LinkStatistics, Notice, Outcome, Settings, StartError, Statistics, Via, join,
};
pub use events::EventStatus;
pub use limits::MAX_FRAME_BYTES;
pub use picture::Picture;
pub use refusal::Refusal;
pub use server::{LoadGame, Server, Transcript};
pub use time::MatchTime;
