//! The first message on a socket, which says whose it is.

use serde::Deserialize;
use tickseal_sim::Seat;
use tickseal_sim::replay::{Hash, Header, MatchId, PublicKey, Signature, Signed};

use super::goodbye::Goodbye;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hello {
    pub(super) header: Signed<Header>,
    pub(super) seat: Seat,
    proof: Signature,
}

impl Hello {
    /// A hello whose header one of `issuers` signed for the match `id`, from the holder of the seat's key.
    pub(super) fn check(
        json: &str,
        id: MatchId,
        issuers: &[PublicKey],
        challenge: Hash,
    ) -> Result<Self, Goodbye> {
        let hello: Self = serde_json::from_str(json).map_err(|_| Goodbye::MALFORMED)?;
        let header = &hello.header.body;
        if header.match_id != id {
            return Err(Goodbye::OTHER_MATCH);
        }
        if !issuers.contains(&header.issuer) || !hello.header.is_by_issuer() {
            return Err(Goodbye::FOREIGN);
        }
        // Another version of the server may have signed it.
        header.check().map_err(|_| Goodbye::MALFORMED)?;
        let player = header.seats.get(hello.seat.index()).ok_or(Goodbye::NO_SEAT)?;
        if !proves_key(player.key, challenge, &hello.proof) {
            return Err(Goodbye::UNPROVEN);
        }
        Ok(hello)
    }
}

/// Whether `proof` is the signature of `key` on this connection's `challenge`.
pub fn proves_key(key: PublicKey, challenge: Hash, proof: &Signature) -> bool {
    key.verifies(format!("tickseal/1/seat\n{challenge}").as_bytes(), proof)
}
