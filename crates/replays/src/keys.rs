//! The server's signing keys: the one in use, and those before it.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use parking_lot::RwLock;
use rand::random;
use serde_json::{Value, json};
use tickseal_sim::Hex;
use tickseal_sim::format::{PublicKey, SecretKey};
use tickseal_store::{Store, StoreError, StoredKey, unix_millis};

/// How soon a running server notices what `tickseal keys` has changed.
const REFRESH_INTERVAL: Duration = Duration::from_secs(2);

/// One of a server's keys.
#[derive(Clone, Debug)]
pub struct Key {
    number: i64,
    secret: SecretKey,
    /// Other nodes may not know this key yet, so it signs only after the next refresh.
    is_newly_seen: bool,
    /// The public key.
    pub public: PublicKey,
    /// In Unix milliseconds.
    pub created_ms: i64,
    /// When a newer key took over.
    pub retired_ms: Option<i64>,
    /// When it stopped being trusted.
    pub revoked_ms: Option<i64>,
}

/// A server's keys, as they are in its database.
pub struct Keys {
    store: Store,
    /// The newest first, and never empty.
    ring: RwLock<Vec<Key>>,
}

impl Keys {
    /// Reads the keys. A database that has none gets one from the seed `first`.
    pub async fn open(store: Store, first: [u8; 32]) -> Result<Arc<Self>, StoreError> {
        if store.signing_keys().await?.is_empty() {
            store.add_signing_key(1, &Hex(first).to_string(), unix_millis()).await?;
        }
        Ok(Arc::new(Self { ring: RwLock::new(read(&store).await?), store }))
    }

    /// Picks up what `tickseal keys` changes in the database.
    pub(crate) async fn refresh_forever(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            // While the database is unreachable, the keys in memory stay in use.
            if let Err(error) = self.refresh().await {
                error.log("read the signing keys");
            }
        }
    }

    async fn refresh(&self) -> Result<(), StoreError> {
        let mut ring = read(&self.store).await?;
        let newest = self.ring.read()[0].number;
        for key in &mut ring {
            key.is_newly_seen = key.number > newest && self.store.is_shared();
        }
        *self.ring.write() = ring;
        Ok(())
    }

    /// Retires the key in use for a new one.
    pub async fn rotate(&self) -> Result<(), StoreError> {
        let number = self.ring.read()[0].number + 1;
        self.store.add_signing_key(number, &Hex::<32>(random()).to_string(), unix_millis()).await?;
        self.refresh().await
    }

    /// Stops trusting a key, after retiring it if it is in use.
    pub async fn revoke(&self, key: &Key) -> Result<(), StoreError> {
        if key.retired_ms.is_none() {
            self.rotate().await?;
        }
        self.store.revoke_signing_key(key.number, unix_millis()).await?;
        self.refresh().await
    }

    /// Every key, the one in use first.
    pub fn all(&self) -> Vec<Key> {
        self.ring.read().clone()
    }

    /// The key to sign with.
    pub fn current(&self) -> SecretKey {
        self.in_use().secret
    }

    fn in_use(&self) -> Key {
        let ring = self.ring.read();
        let known_to_all =
            ring.iter().find(|key| !key.is_newly_seen).filter(|key| key.is_trusted());
        known_to_all.unwrap_or(&ring[0]).clone()
    }

    /// The keys that have not been revoked.
    pub fn trusted(&self) -> Vec<PublicKey> {
        trusted(&self.ring.read())
    }

    /// The keys to judge a replay by. Another node may already sign with one that this node has not
    /// seen, and a replay that is once judged as foreign stays so.
    pub(crate) async fn trusted_in_database(&self) -> Result<Vec<PublicKey>, StoreError> {
        Ok(if self.store.is_shared() { trusted(&read(&self.store).await?) } else { self.trusted() })
    }

    /// When `issuer` was revoked, if it is one of these keys and has been.
    pub fn revoked_ms(&self, issuer: PublicKey) -> Option<i64> {
        self.ring.read().iter().find(|key| key.public == issuer)?.revoked_ms
    }

    /// The secret of a trusted key. A match goes on under the key that issued its header.
    pub fn secret(&self, issuer: PublicKey) -> Option<SecretKey> {
        let ring = self.ring.read();
        let key = ring.iter().find(|key| key.public == issuer && key.is_trusted());
        key.map(|key| key.secret.clone())
    }

    /// The public keys as a JWK set (RFC 7517 §5, RFC 8037 §2). Revoked keys are listed
    /// separately, where no JWT library finds them.
    pub fn published(&self) -> Value {
        let (trusted, revoked): (Vec<_>, Vec<_>) =
            self.all().into_iter().partition(Key::is_trusted);
        let jwk = |key: &Key| {
            json!({
                "key": key.public,
                "createdMs": key.created_ms,
                "retiredMs": key.retired_ms,
                "kid": key.public,
                "kty": "OKP",
                "crv": "Ed25519",
                "alg": "EdDSA",
                "use": "sig",
                "x": BASE64.encode(key.public.0),
            })
        };
        let notice = |key: &Key| json!({ "key": key.public, "revokedMs": key.revoked_ms });
        json!({
            "keys": trusted.iter().map(jwk).collect::<Vec<_>>(),
            "revoked": revoked.iter().map(notice).collect::<Vec<_>>(),
        })
    }

    /// The object `payload` with `iat`, and all of that again as `signed`, a compact JWS (RFC 7515
    /// §7.1). What is signed starts with `eyJ`, and so cannot pass for a line of a replay, where it
    /// starts with `tickseal/`.
    ///
    /// `iat` is when the payload last changed, or else when the key took over. So every node gives
    /// out the same token each time, and of two that differ the later never has the lower `iat`.
    pub fn sign(&self, kind: &str, mut payload: Value, changed_ms: i64) -> Value {
        let Key { secret, public, created_ms, .. } = self.in_use();
        payload["iat"] = (changed_ms.max(created_ms) / 1000).into();
        let header = json!({ "alg": "EdDSA", "kid": public, "typ": kind });
        let signed = [&header, &payload].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = BASE64.encode(secret.sign(signed.as_bytes()).0);
        payload["signed"] = format!("{signed}.{signature}").into();
        payload
    }
}

impl Key {
    fn is_trusted(&self) -> bool {
        self.revoked_ms.is_none()
    }
}

fn trusted(ring: &[Key]) -> Vec<PublicKey> {
    ring.iter().filter(|key| key.is_trusted()).map(|key| key.public).collect()
}

async fn read(store: &Store) -> Result<Vec<Key>, StoreError> {
    let damaged = || StoreError::Damaged("a signing key is missing or unreadable".into());
    let mut ring: Vec<Key> = Vec::new();
    for StoredKey { number, seed, created_at, revoked_at } in store.signing_keys().await? {
        let secret = SecretKey::from_seed(&seed.parse::<Hex<32>>().map_err(|_| damaged())?.0);
        ring.push(Key {
            number,
            public: secret.public(),
            secret,
            is_newly_seen: false,
            created_ms: created_at,
            retired_ms: ring.last().map(|newer| newer.created_ms),
            revoked_ms: revoked_at,
        });
    }
    if ring.is_empty() { Err(damaged()) } else { Ok(ring) }
}
