//! Plays a match among peers: seals ticks, predicts those not yet sealed, rolls back, and signs.
//!
//! It has no socket, clock or system randomness. A [`Session`] is told the match time and the bytes
//! that arrived, and hands back bytes to send. [`simulation`] runs whole matches in virtual time.

mod attestations;
mod limits;
mod link;
mod log;
mod pending;
mod refusal;
mod sealer;
mod session;
pub mod simulation;
mod time;
mod timeline;
mod wire;

pub use refusal::Refusal;
pub use session::{Outcome, Session, Settings, StartError, Statistics};
pub use time::MatchTime;
pub use timeline::Picture;
