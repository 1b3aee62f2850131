//! Logins without an account: the client proves an Ed25519 key, and that key is its id.
//!
//! It takes two requests on one WebSocket. The first has only the key, and is answered with a
//! challenge. The second has the signature on that challenge. A challenge is random, belongs to its
//! connection and is good for one try, so a proof that is overheard or logged is of no use.

use std::net::IpAddr;
use std::num::NonZeroU32;

use ed25519_dalek::{Signature, VerifyingKey};
use hex::FromHex;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tickseal_limits::RateLimit;
use tickseal_store::{Store, StoreError};
use uuid::Uuid;

use super::{Accepted, Refused};
use crate::clock::now;
use crate::limits::MAX_KNOWN_DEVICES;

/// The field of the login data that makes it a device's.
pub(super) const FIELD: &str = "ticksealDevice";

/// A device's id is this and its key in lower-case hexadecimal.
const ID_PREFIX: &str = "device:";

/// Keeps the signature from meaning anything else.
const DOMAIN: &str = "tickseal/1/device";

/// Accepts device logins.
pub struct Devices {
    store: Store,
    new_devices: RateLimit,
}

/// What a connection has been asked to sign.
#[derive(Default)]
pub(super) struct Challenge(Mutex<ChallengeState>);

#[derive(Default)]
enum ChallengeState {
    #[default]
    NotGiven,
    Open(Uuid),
    Used,
}

/// Both are in hexadecimal.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claim {
    key: String,
    proof: Option<String>,
}

impl Devices {
    /// `new_per_day` is how many devices that have never logged in one address may bring.
    pub fn new(store: Store, new_per_day: Option<NonZeroU32>) -> Self {
        Self { store, new_devices: RateLimit::per_day(new_per_day) }
    }

    pub(super) async fn check(
        &self,
        claim: &RawValue,
        challenge: &Challenge,
        address: IpAddr,
    ) -> Result<Accepted, Refused> {
        let bad_key = || Refused::because("A device's key is 64 hexadecimal digits of Ed25519.");
        let Claim { key, proof } = serde_json::from_str(claim.get()).map_err(|_| bad_key())?;
        let key = <[u8; 32]>::from_hex(key).map_err(|_| bad_key())?;
        let key = VerifyingKey::from_bytes(&key).map_err(|_| bad_key())?;
        let Some(proof) = proof else { return Err(challenge.give()) };
        if !challenge.take().is_some_and(|challenge| is_proof(&proof, &key, challenge)) {
            return Err(Refused::because("The proof is not for this connection's challenge."));
        }
        let id = format!("{ID_PREFIX}{}", hex::encode(key.as_bytes()));
        self.admit(&id, address).await?;
        Ok(Accepted::unverified(&id))
    }

    async fn admit(&self, id: &str, address: IpAddr) -> Result<(), Refused> {
        let unavailable = |error: StoreError| {
            error.log("look up or store a device");
            Refused::NoDatabase
        };
        if self.store.knows_device(id).await.map_err(unavailable)? {
            return Ok(());
        }
        if !self.new_devices.allows(address, now()) {
            return Err(Refused::TooManyDevices);
        }
        self.store.add_device(id, MAX_KNOWN_DEVICES).await.map_err(unavailable)
    }
}

impl Challenge {
    /// Only once, since asking does not count as a failed login.
    fn give(&self) -> Refused {
        let mut state = self.0.lock();
        if !matches!(*state, ChallengeState::NotGiven) {
            return Refused::because("This connection has had its challenge. Connect again.");
        }
        let challenge = Uuid::new_v4();
        *state = ChallengeState::Open(challenge);
        Refused::Challenged(json!({ "challenge": challenge }).to_string())
    }

    fn take(&self) -> Option<Uuid> {
        match std::mem::replace(&mut *self.0.lock(), ChallengeState::Used) {
            ChallengeState::Open(challenge) => Some(challenge),
            ChallengeState::NotGiven | ChallengeState::Used => None,
        }
    }
}

/// Whether no other login may have `id`. A replay shows an id of a device's exact form as proved, so
/// that is always reserved. The rest of the prefix is left to deployments that take no devices.
pub(super) fn is_reserved(id: &str, takes_devices: bool) -> bool {
    id.strip_prefix(ID_PREFIX).is_some_and(|key| takes_devices || <[u8; 32]>::from_hex(key).is_ok())
}

/// Strict verification refuses keys of small order, for which anybody can make a signature.
fn is_proof(proof: &str, key: &VerifyingKey, challenge: Uuid) -> bool {
    let message = format!("{DOMAIN}\n{challenge}");
    <[u8; 64]>::from_hex(proof).is_ok_and(|proof| {
        key.verify_strict(message.as_bytes(), &Signature::from_bytes(&proof)).is_ok()
    })
}
