//! Chooses the client for a match's mode.

use tickseal_sim::format::{Header, Mode, Occupant, SecretKey, Signed};
use tickseal_sim::{Engine, Fault};

use crate::hosted_client::HostedClient;
use crate::session::Session;
use crate::start_error::{StartError, check_header};
use crate::{Client, Settings};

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
        return Ok(Box::new(HostedClient::new(header, &own, admission, key, settings)));
    }
    let engine = engine.ok_or_else(|| Fault("this mode needs the game's module".into()))?;
    Ok(Box::new(Session::new(signed, own, admission, key, engine, settings)?))
}
