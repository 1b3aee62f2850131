//! Who is in a seat, and how they prove it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_sim::format::{Hash, PublicKey, sha256};

use super::caller::Caller;
use super::checks;
use crate::limits::MIN_SECRET_BYTES;
use crate::protocol::{Applicant, ErrorCode, Json, Refusal};

/// What a player shows to get their seat back on another connection.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Identity {
    /// The client signed its connection's challenge. Matches need this.
    Key(PublicKey),
    /// The hash of a secret that the client made up, for clients that cannot sign.
    Secret(Hash),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    /// Without one, the seat is free as soon as the connection drops.
    pub(crate) identity: Option<Identity>,
    /// The member's latest connection, even if that has dropped.
    pub(crate) caller: Caller,
    pub(super) dropped_at: Option<Duration>,
    pub(crate) name: String,
    pub(super) metadata: Option<Json>,
    pub(super) ready: bool,
}

impl Member {
    /// Checks the applicant's proof against the `challenge` of `caller`'s connection.
    pub(super) fn new(player: Applicant, caller: Caller, challenge: Hash) -> Result<Self, Refusal> {
        let Applicant { name, metadata, key, proof, secret } = player;
        checks::player(Some(&name), metadata.as_ref())?;
        let identity = match (key, proof, secret) {
            (None, None, None) => None,
            (None, None, Some(secret)) if secret.len() >= MIN_SECRET_BYTES => {
                Some(Identity::Secret(sha256(secret.as_bytes())))
            }
            (Some(key), Some(proof), None) if key.verifies_seat_proof(challenge, &proof) => {
                Some(Identity::Key(key))
            }
            _ => {
                return Err(ErrorCode::BadProof.because(format!(
                    "give a key and its signature on this connection's challenge, or a secret of \
                     at least {MIN_SECRET_BYTES} bytes, or neither"
                )));
            }
        };
        Ok(Self { identity, caller, dropped_at: None, name, metadata, ready: false })
    }

    pub(super) fn key(&self) -> Option<PublicKey> {
        match self.identity {
            Some(Identity::Key(key)) => Some(key),
            _ => None,
        }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.dropped_at.is_none()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.ready && self.is_connected()
    }
}
