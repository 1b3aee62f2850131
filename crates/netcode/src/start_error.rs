//! What keeps a page from starting on a match.

use tickseal_sim::Fault;
use tickseal_sim::format::{Header, Signed};

/// Why a match cannot be played or watched.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The header is outside the format's limits, or not signed by its issuer.
    #[error("the match's header is not valid: {0}")]
    Header(String),
    /// The admission does not hold for this match.
    #[error("the admission is not valid: {0}")]
    Admission(String),
    /// This player's key is neither the admission's nor, without one, a starter's.
    #[error("this player's key has no seat in the match")]
    NoSeat,
    /// The log was asked for, and only views can be had.
    #[error("the match is secret, so its log cannot be had until it has ended")]
    Secret,
    /// The game refused the match's options, or failed.
    #[error("the game cannot start: {0}")]
    Game(#[from] Fault),
}

pub(crate) fn check_header(signed: &Signed<Header>) -> Result<(), StartError> {
    signed.body.check().map_err(StartError::Header)?;
    if !signed.is_by_issuer() {
        return Err(StartError::Header("its signature does not hold".into()));
    }
    Ok(())
}
