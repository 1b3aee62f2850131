//! Where ACME keeps its account and certificates, and how servers that share them work together.
//!
//! Only the server that holds the [`OrderLease`] orders. The authority may connect to any of the
//! servers to validate a name, so each of them answers every published [`Challenge`].

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use tokio::time::sleep;

use super::{Certificate, order};

/// The name under which the account's key is stored.
pub const ACCOUNT_KEY: &str = "acme-account-key";
/// The name under which a certificate is stored. One text holds the directory's URL, the key and
/// the chain, so that they always belong together.
pub const CERTIFICATE: &str = "certificate.pem";

/// How long the lease stays with a server that has stopped renewing it.
const LEASE: Duration = Duration::from_secs(15);
const LEASE_RENEWAL: Duration = Duration::from_secs(3);

/// A TLS-ALPN-01 challenge that an order waits on.
#[derive(Clone, PartialEq)]
pub struct Challenge {
    /// The domain name that is being validated.
    pub name: String,
    /// The digest of its key authorization (RFC 8737 §3).
    pub digest: [u8; 32],
}

/// Named texts that outlast a restart, and that other servers may share.
#[async_trait]
pub trait AcmeStorage: Send + Sync {
    /// The text of `name`, which becomes `first` if there is none.
    async fn get_or(&self, name: &str, first: &str) -> Result<String>;

    /// The texts of `name` in all of its variants.
    async fn variants(&self, name: &str) -> Result<Vec<String>>;

    /// Stores one variant of `name`. Servers with different domains each need their own.
    async fn replace(&self, name: &str, variant: &str, text: &str) -> Result<()>;

    /// Takes or renews the lease `name`. False if another holder has it.
    async fn take_lease(&self, name: &str, holder: &str, duration: Duration) -> Result<bool>;

    /// Returns once the other servers have had time to see `challenge`.
    async fn publish_challenge(&self, challenge: &Challenge) -> Result<()>;

    /// The challenges that any server has published.
    async fn challenges(&self) -> Result<Vec<Challenge>>;

    /// How often to look for what other servers have stored.
    fn poll_interval(&self) -> Duration;

    /// Where `name` is kept, for a message to the operator.
    fn describe(&self, name: &str) -> String;

    /// Logs an error of this storage, without flooding the log if it repeats at every poll.
    fn log_error(&self, error: &anyhow::Error, action: &'static str);
}

/// Makes `certificate` answer the challenges of every server's orders. It never returns.
pub(super) async fn follow_challenges(
    storage: Arc<dyn AcmeStorage>,
    certificate: Arc<Certificate>,
) {
    let mut known = Vec::new();
    loop {
        match storage.challenges().await {
            Ok(challenges) => {
                for challenge in challenges.iter().filter(|challenge| !known.contains(*challenge)) {
                    if let Ok(response) = order::challenge_response(challenge) {
                        certificate.challenges.write().insert(challenge.name.clone(), response);
                    }
                }
                known = challenges;
            }
            Err(error) => storage.log_error(&error, "read the proofs for ACME"),
        }
        sleep(storage.poll_interval()).await;
    }
}

/// The right to order for some names. Without it, servers would use up the authority's rate limits.
pub(super) struct OrderLease {
    storage: Arc<dyn AcmeStorage>,
    name: String,
    holder: String,
}

impl OrderLease {
    pub(super) fn new(storage: Arc<dyn AcmeStorage>, names: &str) -> Self {
        let holder = hex::encode(rand::random::<[u8; 8]>());
        Self { storage, name: format!("order {names}"), holder }
    }

    pub(super) async fn take(&self) -> bool {
        self.try_take().await == Some(true)
    }

    /// `None` if the storage failed.
    async fn try_take(&self) -> Option<bool> {
        let taken = self.storage.take_lease(&self.name, &self.holder, LEASE).await;
        let action = "agree on which node orders the certificate";
        taken.inspect_err(|error| self.storage.log_error(error, action)).ok()
    }

    /// Keeps renewing the lease, and returns if another server has taken it nevertheless.
    pub(super) async fn lost(&self) {
        while self.try_take().await != Some(false) {
            sleep(LEASE_RENEWAL).await;
        }
    }
}
