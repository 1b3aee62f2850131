//! How a connection shows that it has a seat's key.

use tickseal_sim::replay::{Hash, PublicKey, Signature};

/// Whether `proof` is the signature of `key` on this connection's `challenge`.
pub(crate) fn proves_key(key: PublicKey, challenge: Hash, proof: &Signature) -> bool {
    key.verifies(format!("tickseal/1/seat\n{challenge}").as_bytes(), proof)
}
