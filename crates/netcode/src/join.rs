//! Chooses the client for a match's mode.

use tickseal_sim::format::{Header, Mode, Occupant, SecretKey, Signed};
use tickseal_sim::{Engine, Fault};

use crate::hosted_client::HostedClient;
use crate::session::Session;
use crate::{Client, Settings};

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

/// Takes the seat of the `admission`, or else that of the starter with `key`. Every mode but `hosted`
/// needs the game's `engine`.
pub fn join(
    signed: Signed<Header>,
    admission: Option<Signed<Occupant>>,
    key: SecretKey,
    engine: Option<Box<dyn Engine>>,
    mut settings: Settings,
) -> Result<Box<dyn Client>, StartError> {
    check_header(&signed)?;
    let header = &signed.body;
    let own = match &admission {
        Some(admission) => {
            let checked = header.check_admission(admission);
            checked.map_err(|flaw| StartError::Admission(flaw.to_string()))?;
            settings.resumed_at.get_or_insert_default();
            Some(&admission.body)
        }
        None => header.starters.iter().find(|starter| starter.player.key == key.public()),
    };
    let own = own.filter(|own| own.player.key == key.public()).ok_or(StartError::NoSeat)?.clone();
    if header.rules.mode == Mode::Hosted {
        return Ok(Box::new(HostedClient::new(header, &own, admission, settings)));
    }
    let engine = engine.ok_or_else(|| Fault("this mode needs the game's module".into()))?;
    Ok(Box::new(Session::new(signed, own, admission, key, engine, settings)?))
}

pub(crate) fn check_header(signed: &Signed<Header>) -> Result<(), StartError> {
    signed.body.check().map_err(StartError::Header)?;
    if !signed.is_by_issuer() {
        return Err(StartError::Header("its signature does not hold".into()));
    }
    Ok(())
}
