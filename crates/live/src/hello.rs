//! The first message on a socket, which proves whose seat it takes.

use serde::Deserialize;
use tickseal_netcode::VERSION;
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Header, MatchId, PublicKey, Signature, Signed};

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
    #[serde(rename = "version")]
    _version: Option<u64>,
    pub(crate) header: Signed<Header>,
    pub(crate) seat: Seat,
    proof: Signature,
}

impl Hello {
    /// A hello whose header one of `issuers` signed for the match `id`, from the holder of the
    /// seat's key.
    pub(crate) fn check(
        json: &str,
        id: MatchId,
        issuers: &[PublicKey],
        challenge: Hash,
    ) -> Result<Self, CloseReason> {
        if let Ok(Versioned { version }) = serde_json::from_str(json)
            && version.unwrap_or(1) != u64::from(VERSION)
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
        let player = header.seats.get(hello.seat.index()).ok_or(CloseReason::NoSuchSeat)?;
        if !player.key.verifies_seat_proof(challenge, &hello.proof) {
            return Err(CloseReason::BadProof);
        }
        Ok(hello)
    }
}
