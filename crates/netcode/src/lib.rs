//! Plays a match: seals ticks, predicts those not yet sealed, rolls back, and signs.
//!
//! It has no socket, clock or system randomness. Each player's [`Client`] and the [`Server`] are
//! told the match time and the bytes that arrived, and hand back bytes to send. [`simulation`] runs
//! whole matches in virtual time.

mod act_error;
mod actions;
mod archive;
mod arrivals;
mod attestations;
mod budget;
mod client;
pub mod close_code;
mod commands;
mod events;
mod feed;
mod hosted_client;
mod input_signer;
mod join;
mod ledger;
mod limits;
mod link;
mod log;
mod log_transfer;
mod pending;
mod playback;
mod refusal;
mod saved_actions;
mod scene;
mod sealed_tick;
mod sealer;
mod server;
mod session;
pub mod simulation;
mod start_error;
mod terms;
mod time;
mod timeline;
mod view;
mod view_watcher;
mod watcher;
mod wire;

pub use act_error::ActError;
pub use archive::{Archive, MemoryArchive};
pub use client::{Client, EventStatus, LinkStatistics, Notice, Outcome, Settings, Statistics, Via};
pub use feed::{FeedLines, FeedPiece, FeedUpdate};
pub use join::join;
pub use limits::MAX_FRAME_BYTES;
pub use refusal::Refusal;
pub use saved_actions::SavedActions;
pub use server::{LoadGame, Lodged, LodgedStatus, Server, TermCause, TermChange, Transcript};
pub use start_error::StartError;
pub use time::MatchTime;
pub use view::View;
pub use watcher::watch;
pub use wire::{SERVER, VERSION, version_of};
