//! ACME for nodes that share PostgreSQL. One of them orders, but the authority may come to any to
//! check the name, so all of them must be able to prove it.

use std::time::Duration;

use anyhow::{Context, Result};
use rand::random;
use tickseal_store::Store;
use tokio::time::sleep;

use super::{Certificate, order};

/// Between a node's looks for proofs, and for a certificate that another has got.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// By then every node that reaches the database has a new proof.
pub(super) const SPREAD: Duration = Duration::from_millis(2500);
/// How long the order stays with a node that has fallen silent.
const LEASE: Duration = Duration::from_secs(15);
const LEASE_RENEWAL: Duration = Duration::from_secs(3);
/// A name follows. The value is the digest of its key authorization (RFC 8737 §3), in hexadecimal.
const PROOF: &str = "acme-proof ";

pub(super) async fn publish_proof(store: &Store, name: &str, digest: &[u8]) -> Result<()> {
    let stored = store.replace_secret(&format!("{PROOF}{name}"), &hex::encode(digest)).await;
    stored.context("cannot tell the other nodes of the order")
}

/// Has `certificate` show the proofs of any node's orders, for ever.
pub(super) async fn follow_proofs(store: &Store, certificate: &Certificate) {
    let mut known = Vec::new();
    loop {
        let proofs = store.secrets(PROOF).await;
        if let Ok(proofs) = proofs.inspect_err(|error| error.log("read the proofs for ACME")) {
            for (name, digest) in proofs.iter().filter(|proof| !known.contains(*proof)) {
                let name = &name[PROOF.len()..];
                let digest = hex::decode(digest).ok().filter(|digest| digest.len() == 32);
                if let Some(Ok(proof)) = digest.map(|digest| order::proof(name, &digest)) {
                    certificate.proofs.write().insert(name.to_owned(), proof.into());
                }
            }
            known = proofs;
        }
        sleep(POLL).await;
    }
}

/// The right to order for some names. Without it, nodes would use up the authority's limits.
pub(super) struct Turn {
    store: Store,
    chore: String,
    holder: String,
}

impl Turn {
    pub(super) fn new(store: Store, names: &str) -> Self {
        Self { store, chore: format!("order {names}"), holder: hex::encode(random::<[u8; 8]>()) }
    }

    pub(super) async fn take(&self) -> bool {
        self.try_take().await == Some(true)
    }

    /// `None` if the database cannot say.
    async fn try_take(&self) -> Option<bool> {
        let taken = self.store.take_chore(&self.chore, &self.holder, LEASE).await;
        taken.inspect_err(|error| error.log("agree on which node orders the certificate")).ok()
    }

    /// Keeps the turn, and returns if another node has it all the same.
    pub(super) async fn lost(&self) {
        while self.try_take().await != Some(false) {
            sleep(LEASE_RENEWAL).await;
        }
    }
}
