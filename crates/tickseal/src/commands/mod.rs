//! The subcommands. Each has its arguments, calls a library, and prints the outcome.

pub(crate) mod config;
pub(crate) mod data;
pub(crate) mod doctor;
pub(crate) mod game;
pub(crate) mod health;
pub(crate) mod keys;
pub(crate) mod ladder;
pub(crate) mod serve;
pub(crate) mod simulate;
pub(crate) mod verify;

/// The exit status for a wrong command line, or a file that cannot be used.
pub(crate) const UNUSABLE: u8 = 2;
