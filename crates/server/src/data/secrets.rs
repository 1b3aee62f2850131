//! What the server generates and must keep: tokens, and its ACME account and certificates.
//!
//! A secret has the same name in the data folder and in PostgreSQL.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use tickseal_edge::tls::{AcmeStorage, Challenge};
use tickseal_store::{Store, StoreError};

use super::folder::{DataDir, new_secret};

pub(crate) const TURN_SECRET: &str = "turn-secret";
pub(crate) const OPERATOR_TOKEN: &str = "operator-token";

/// Between a node's looks for challenges, and for a certificate that another node has got.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Within this time, every node that reaches the database has seen a new challenge.
const CHALLENGE_PROPAGATION: Duration = Duration::from_millis(2500);
/// A domain name follows. The secret is the challenge's digest, in hexadecimal.
const CHALLENGE_PREFIX: &str = "acme-proof ";

#[async_trait]
pub(crate) trait Secrets: AcmeStorage {
    /// A secret that is generated on first use. The operator can read it in the data folder.
    async fn token(&self, name: &str) -> Result<String>;
}

/// Secrets in files, which belong to one server.
pub(crate) struct FolderSecrets(pub(crate) DataDir);

#[async_trait]
impl Secrets for FolderSecrets {
    async fn token(&self, name: &str) -> Result<String> {
        self.0.secret(name)
    }
}

#[async_trait]
impl AcmeStorage for FolderSecrets {
    async fn get_or(&self, name: &str, first: &str) -> Result<String> {
        self.0.create_once(name, first)?;
        Ok(self.0.read(name)?.unwrap_or_default())
    }

    /// A file that cannot be read counts as absent, so that a new order replaces it.
    async fn variants(&self, name: &str) -> Result<Vec<String>> {
        let text = self.0.read(name).inspect_err(|error| tracing::warn!("{error:#}"));
        Ok(Vec::from_iter(text.unwrap_or_default()))
    }

    async fn replace(&self, name: &str, _variant: &str, text: &str) -> Result<()> {
        self.0.replace(name, text)
    }

    /// The lock on the data folder already keeps other servers out.
    async fn take_lease(&self, _name: &str, _holder: &str, _: Duration) -> Result<bool> {
        Ok(true)
    }

    async fn publish_challenge(&self, _: &Challenge) -> Result<()> {
        Ok(())
    }

    async fn challenges(&self) -> Result<Vec<Challenge>> {
        Ok(Vec::new())
    }

    fn poll_interval(&self) -> Duration {
        Duration::MAX
    }

    fn describe(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn log_error(&self, error: &anyhow::Error, _action: &'static str) {
        tracing::warn!("{error:#}");
    }
}

/// Secrets in PostgreSQL, which all nodes share.
pub(crate) struct DatabaseSecrets {
    pub(crate) store: Store,
    /// Gets a copy of each token.
    pub(crate) data: DataDir,
}

#[async_trait]
impl Secrets for DatabaseSecrets {
    async fn token(&self, name: &str) -> Result<String> {
        let token = self.get_or(name, &new_secret()).await?.trim().to_owned();
        ensure!(!token.is_empty(), "{} is empty: delete it", self.describe(name));
        let local = self.data.read(name)?;
        if local.as_deref().map(str::trim) != Some(&token) {
            if let Some(local) = local {
                self.data.replace(&format!("{name}.old"), &local)?;
                tracing::warn!("{name} differs from the database's, and is now {name}.old");
            }
            self.data.replace(name, &format!("{token}\n"))?;
        }
        Ok(token)
    }
}

#[async_trait]
impl AcmeStorage for DatabaseSecrets {
    async fn get_or(&self, name: &str, first: &str) -> Result<String> {
        self.store.secret_or(name, first).await.with_context(|| self.describe(name))
    }

    async fn variants(&self, name: &str) -> Result<Vec<String>> {
        let secrets = self.store.secrets(name).await.with_context(|| self.describe(name))?;
        Ok(secrets.into_iter().map(|(_, text)| text).collect())
    }

    async fn replace(&self, name: &str, variant: &str, text: &str) -> Result<()> {
        let replaced = self.store.replace_secret(&format!("{name} {variant}"), text).await;
        replaced.with_context(|| format!("cannot write {}", self.describe(name)))
    }

    async fn take_lease(&self, name: &str, holder: &str, duration: Duration) -> Result<bool> {
        Ok(self.store.take_job_lease(name, holder, duration).await?)
    }

    async fn publish_challenge(&self, Challenge { name, digest }: &Challenge) -> Result<()> {
        let (name, digest) = (format!("{CHALLENGE_PREFIX}{name}"), hex::encode(digest));
        let stored = self.store.replace_secret(&name, &digest).await;
        stored.context("cannot tell the other nodes of the order")?;
        tokio::time::sleep(CHALLENGE_PROPAGATION).await;
        Ok(())
    }

    async fn challenges(&self) -> Result<Vec<Challenge>> {
        let parse = |(name, digest): (String, String)| {
            let name = name.strip_prefix(CHALLENGE_PREFIX)?.to_owned();
            Some(Challenge { name, digest: hex::decode(digest).ok()?.try_into().ok()? })
        };
        Ok(self.store.secrets(CHALLENGE_PREFIX).await?.into_iter().filter_map(parse).collect())
    }

    fn poll_interval(&self) -> Duration {
        POLL_INTERVAL
    }

    fn describe(&self, name: &str) -> String {
        format!("{name} in the table secrets")
    }

    fn log_error(&self, error: &anyhow::Error, action: &'static str) {
        match error.downcast_ref::<StoreError>() {
            Some(error) => error.log(action),
            None => tracing::warn!("{error:#}"),
        }
    }
}
