//! Who is in a seat, and how they prove it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{
    FORMAT_1, Hash, NO_METADATA, Occupant, OccupantId, Player, PublicKey, Share, sha256,
};

use super::caller::Caller;
use super::checks;
use crate::limits::MIN_SECRET_BYTES;
use crate::protocol::{Applicant, ErrorCode, Feature, Json, Refusal, Tally, is_default};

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) speaks_format_2: bool,
    /// Whether it has said `finish` for the current round.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) has_finished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tally: Option<Tally>,
    /// For the seed of the next round, if that is secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) share: Option<Share>,
}

impl Member {
    /// Checks the applicant's proof against the `challenge` of `caller`'s connection.
    pub(super) fn new(
        player: Applicant,
        caller: Caller,
        challenge: Hash,
        features: &[Feature],
    ) -> Result<Self, Refusal> {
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
        Ok(Self {
            identity,
            caller,
            dropped_at: None,
            name,
            metadata,
            ready: false,
            speaks_format_2: features.contains(&Feature::Format2),
            has_finished: false,
            tally: None,
            share: None,
        })
    }

    /// This member, with what the room knew of it `before` it reloaded.
    pub(super) fn continuing(&self, before: &Self) -> Self {
        // The first release's pages expect a reload to clear what they have picked.
        let picked = before.metadata.as_ref().filter(|_| self.speaks_format_2);
        Self {
            metadata: self.metadata.as_ref().or(picked).cloned(),
            has_finished: before.has_finished,
            tally: before.tally,
            share: before.share,
            ..self.clone()
        }
    }

    /// What a match is told of this member. Every member of a room with rules has a key.
    pub(super) fn occupant(&self, id: OccupantId, seat: Seat, format: u32) -> Option<Occupant> {
        let player = Player {
            authenticated: self.caller.authenticated,
            key: self.key()?,
            name: self.name.clone(),
            user: self.caller.user.clone(),
        };
        let metadata = self.metadata.as_ref().filter(|_| format > FORMAT_1);
        let metadata = metadata.map_or(NO_METADATA, |json| json.get()).to_owned();
        Some(Occupant { id, seat, player, metadata })
    }

    pub(super) fn begin_playing(&mut self) {
        (self.ready, self.has_finished) = (false, false);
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

    /// Whether it has no more use for the current round.
    pub(super) fn is_done(&self) -> bool {
        self.has_finished || self.is_ready()
    }
}
