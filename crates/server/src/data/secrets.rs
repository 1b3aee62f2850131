//! What the server makes for itself and must keep: tokens, and what it gets from ACME.

use anyhow::{Context, Result};
use tickseal_store::Store;

use super::DataDir;
use super::data_dir::new_secret;

/// Each has the same name in either place.
#[derive(Clone)]
pub(crate) struct Secrets {
    data: DataDir,
    /// PostgreSQL, which then has them for all nodes.
    shared: Option<Store>,
}

impl Secrets {
    pub(crate) const TURN_SECRET: &str = "turn-secret";
    pub(crate) const OPERATOR_TOKEN: &str = "operator-token";
    pub(crate) const ACME_ACCOUNT: &str = "acme-account-key";
    /// The directory's URL, the key and the chain: one text, so that they always belong together.
    pub(crate) const CERTIFICATE: &str = "certificate.pem";

    pub(crate) fn new(data: &DataDir, store: Option<&Store>) -> Self {
        Self { data: data.clone(), shared: store.filter(|store| store.is_postgres()).cloned() }
    }

    pub(crate) fn shared(&self) -> Option<&Store> {
        self.shared.as_ref()
    }

    /// One that is random on first use. The operator finds it in the data folder either way.
    pub(crate) async fn token(&self, name: &str) -> Result<String> {
        if self.shared.is_none() {
            return self.data.secret(name);
        }
        let token = self.get_or(name, &new_secret()).await?.trim().to_owned();
        anyhow::ensure!(!token.is_empty(), "{} is empty: delete it", self.place(name));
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

    /// The text of `name`, which becomes `first` if there is none.
    pub(crate) async fn get_or(&self, name: &str, first: &str) -> Result<String> {
        match &self.shared {
            Some(store) => store.secret_or(name, first).await.with_context(|| self.place(name)),
            None => {
                self.data.create_once(name, first)?;
                Ok(self.data.read(name)?.unwrap_or_default())
            }
        }
    }

    /// The texts of `name` in all of its variants.
    pub(crate) async fn variants(&self, name: &str) -> Result<Vec<String>> {
        let Some(store) = &self.shared else { return Ok(Vec::from_iter(self.data.read(name)?)) };
        let secrets = store.secrets(name).await.with_context(|| self.place(name))?;
        Ok(secrets.into_iter().map(|(_, text)| text).collect())
    }

    /// Nodes may each need a variant of their own. A data folder has one server, and keeps one.
    pub(crate) async fn replace(&self, name: &str, variant: &str, text: &str) -> Result<()> {
        let Some(store) = &self.shared else { return self.data.replace(name, text) };
        let replaced = store.replace_secret(&format!("{name} {variant}"), text).await;
        replaced.with_context(|| format!("cannot write {}", self.place(name)))
    }

    /// For a message.
    pub(crate) fn place(&self, name: &str) -> String {
        match self.shared {
            Some(_) => format!("{name} in the table secrets"),
            None => self.data.path().join(name).display().to_string(),
        }
    }
}
