//! Who is in a seat, and how they prove it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_live::proves_key;
use tickseal_sim::Seat;
use tickseal_sim::replay::{Hash, Player, PublicKey, sha256};

use super::caller::Caller;
use super::checks;
use super::limits::{MAX_PLAYER_METADATA_BYTES, MIN_SECRET_BYTES};
use super::protocol::{Applicant, Code, Json, Refusal};

/// What a seat is taken and retaken by.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Identity {
    /// The client signed its connection's challenge. Matches need this.
    Key(PublicKey),
    /// The hash of a secret that the client made up, for clients that cannot sign.
    Secret(Hash),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    /// Without one, the seat is free as soon as the connection drops.
    pub(super) identity: Option<Identity>,
    /// Stays after the connection has dropped.
    pub(super) caller: Caller,
    /// When it did.
    pub(super) dropped_at: Option<Duration>,
    pub(super) name: String,
    pub(super) metadata: Option<Json>,
    pub(super) ready: bool,
}

#[derive(Serialize)]
pub(super) struct MemberState<'a> {
    seat: Seat,
    name: &'a str,
    user: &'a str,
    authenticated: bool,
    key: Option<PublicKey>,
    metadata: &'a Option<Json>,
    ready: bool,
    connected: bool,
}

impl Member {
    /// `challenge` is the one of `caller`'s connection.
    pub(super) fn admit(
        player: Applicant,
        caller: Caller,
        challenge: Hash,
    ) -> Result<Self, Refusal> {
        let Applicant { name, metadata, key, proof, secret } = player;
        checks::name(&name)?;
        checks::metadata(metadata.as_ref(), MAX_PLAYER_METADATA_BYTES)?;
        let identity = match (key, proof, secret) {
            (None, None, None) => None,
            (None, None, Some(secret)) if secret.len() >= MIN_SECRET_BYTES => {
                Some(Identity::Secret(sha256(secret.as_bytes())))
            }
            (Some(key), Some(proof), None) if proves_key(key, challenge, &proof) => {
                Some(Identity::Key(key))
            }
            _ => {
                return Err(Code::BadProof.because(format!(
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

    /// Whether a round could start as far as this member goes.
    pub(super) fn is_waiting(&self) -> bool {
        self.ready && self.is_connected()
    }

    pub(super) fn emit(&self, event: &str, json: &str) {
        if let Some(client) = self.caller.client.as_ref().filter(|_| self.is_connected()) {
            client.emit(event, json);
        }
    }

    /// This member in a match's header, if it has a key.
    pub(super) fn player(&self) -> Option<Player> {
        let (authenticated, name) = (self.caller.authenticated, self.name.clone());
        Some(Player { authenticated, key: self.key()?, name, user: self.caller.user.clone() })
    }

    pub(super) fn state(&self, seat: Seat) -> MemberState<'_> {
        MemberState {
            seat,
            name: &self.name,
            user: &self.caller.user,
            authenticated: self.caller.authenticated,
            key: self.key(),
            metadata: &self.metadata,
            ready: self.ready,
            connected: self.is_connected(),
        }
    }
}
