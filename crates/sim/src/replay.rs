//! The stable API for replays of format 1.

pub use crate::format::*;
