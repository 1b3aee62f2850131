//! Ed25519 signatures over canonical values.

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use super::{MatchId, canonical};
use crate::Hex;

/// Starts the message that a seat's proof signs.
pub(crate) const SEAT_PROOF_DOMAIN: &str = "tickseal/1/seat";

/// An Ed25519 signature.
pub type Signature = Hex<64>;

/// The key of a seat or a server.
pub type PublicKey = Hex<32>;

impl PublicKey {
    /// Whether this key signed `message`. The check is strict: it refuses keys of small order, and
    /// any second encoding of a signature.
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &signature).is_ok())
    }

    /// Whether `proof` is this key's signature on a connection's `challenge`, by which a client
    /// shows a room or a match that it holds a seat's key. Only for the server, and so no part of
    /// the stable API.
    #[doc(hidden)]
    pub fn verifies_seat_proof(&self, challenge: Hex<32>, proof: &Signature) -> bool {
        self.verifies(format!("{SEAT_PROOF_DOMAIN}\n{challenge}").as_bytes(), proof)
    }
}

/// The private half of a [`PublicKey`]. Its `Debug` output leaves out the secret.
#[derive(Clone, Debug)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    /// The key for 32 random bytes (RFC 8032 §5.1.5).
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The half that others check with.
    pub fn public(&self) -> PublicKey {
        Hex(self.0.verifying_key().to_bytes())
    }

    /// Signs `message`, which must start with a domain tag.
    pub fn sign(&self, message: &[u8]) -> Signature {
        Hex(self.0.sign(message).to_bytes())
    }
}

/// A value that can be signed.
pub trait Signable: Serialize {
    /// Keeps a signature on one kind of value from passing for another.
    const DOMAIN: &str;
}

/// A value and a signature that has yet to be checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed<T> {
    /// What is signed.
    pub body: T,
    /// Covers the domain tag, the match id and the body.
    pub signature: Signature,
}

impl<T: Signable> Signed<T> {
    /// Signs `body` for one match.
    pub fn new(body: T, match_id: MatchId, key: &SecretKey) -> Self {
        Self { signature: key.sign(message(&body, match_id).as_bytes()), body }
    }

    /// Whether `key` signed this body for this match.
    pub fn is_by(&self, key: &PublicKey, match_id: MatchId) -> bool {
        key.verifies(message(&self.body, match_id).as_bytes(), &self.signature)
    }
}

fn message<T: Signable>(body: &T, match_id: MatchId) -> String {
    format!("{}\n{match_id}\n{}", T::DOMAIN, canonical(body))
}
