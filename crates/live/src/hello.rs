//! The first message on a socket, which proves whose seat it takes.

use serde::Deserialize;
use tickseal_sim::Seat;
use tickseal_sim::replay::{Hash, Header, MatchId, PublicKey, Signature, Signed};

use crate::close_reason::CloseReason;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hello {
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
