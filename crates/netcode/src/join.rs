//! Chooses the client for a match's mode.

use tickseal_sim::format::{Header, Mode, SecretKey, Signed};
use tickseal_sim::{Engine, Fault, Seat};

use crate::hosted_client::HostedClient;
use crate::session::Session;
use crate::{Client, Settings};

/// Why a player cannot play a match.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The header is outside the format's limits, or not signed by its issuer.
    #[error("the match's header is not valid: {0}")]
    Header(String),
    /// No seat has this player's key.
    #[error("this player's key has no seat in the match")]
    NoSeat,
    /// The game refused the match's options, or failed.
    #[error("the game cannot start: {0}")]
    Game(#[from] Fault),
}

/// Takes the seat that has `key`. Every mode but `hosted` needs the game's `engine`.
pub fn join(
    signed: Signed<Header>,
    key: SecretKey,
    engine: Option<Box<dyn Engine>>,
    settings: Settings,
) -> Result<Box<dyn Client>, StartError> {
    let header = &signed.body;
    header.check().map_err(StartError::Header)?;
    if !signed.is_by_issuer() {
        return Err(StartError::Header("its signature does not hold".into()));
    }
    let seat = header.seats.iter().position(|player| player.key == key.public());
    let seat = Seat(seat.ok_or(StartError::NoSeat)? as u8);
    if header.rules.mode == Mode::Hosted {
        return Ok(Box::new(HostedClient::new(header, seat, settings)));
    }
    let engine = engine.ok_or_else(|| Fault("this mode needs the game's module".into()))?;
    Ok(Box::new(Session::new(signed, seat, key, engine, settings)?))
}
