//! The first message on a socket, which proves whose seat it takes.

use serde::Deserialize;
use tickseal_netcode::{VERSION, version_of};
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Header, MatchId, Occupant, PublicKey, Signature, Signed};

use crate::close_reason::CloseReason;

/// Read first and alone, since a hello of another version may differ in everything else.
#[derive(Deserialize)]
struct Versioned {
    /// None means 1: the first servers refuse a hello that has this field.
    version: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hello {
    version: Option<u64>,
    pub(crate) header: Signed<Header>,
    pub(crate) seat: Seat,
    /// Absent for a starter.
    pub(crate) admission: Option<Signed<Occupant>>,
    proof: Signature,
}

impl Hello {
    /// A hello whose header one of `issuers` signed for the match `id`, from the holder of the
    /// key of the seat's starter, or of the key in its admission.
    pub(crate) fn check(
        json: &str,
        id: MatchId,
        issuers: &[PublicKey],
        challenge: Hash,
    ) -> Result<Self, CloseReason> {
        if let Ok(Versioned { version }) = serde_json::from_str(json)
            && !(1..=VERSION.into()).contains(&version.unwrap_or(1))
        {
            return Err(CloseReason::UnsupportedVersion);
        }
        let hello: Self = serde_json::from_str(json).map_err(|_| CloseReason::MalformedHello)?;
        let header = &hello.header.body;
        if header.match_id != id {
            return Err(CloseReason::OtherMatch);
        }
        if !issuers.contains(&header.issuer) || !hello.header.is_by_issuer() {
            return Err(CloseReason::UnknownIssuer);
        }
        // Another version of the server may have signed it.
        header.check().map_err(|_| CloseReason::MalformedHello)?;
        if hello.version.unwrap_or(1) != u64::from(version_of(header)) {
            return Err(CloseReason::UnsupportedVersion);
        }
        let occupant = match &hello.admission {
            None => header.starter(hello.seat).ok_or(CloseReason::NoSuchSeat)?,
            Some(signed) if signed.body.seat == hello.seat => {
                header.check_admission(signed).map_err(|_| CloseReason::BadAdmission)?;
                &signed.body
            }
            Some(_) => return Err(CloseReason::BadAdmission),
        };
        if !occupant.player.key.verifies_seat_proof(challenge, &hello.proof) {
            return Err(CloseReason::BadProof);
        }
        Ok(hello)
    }
}
