//! Where a command finds a server's database.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tickseal_replays::Keys;
use tickseal_store::{DatabaseUrl, Store, is_outdated};

use crate::serve::data_dir::{self, DATABASE, DEFAULT_PATH, DataDir};

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The server's data folder. It may be running, and notices a change within seconds
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_PATH)]
    pub(crate) data_dir: PathBuf,

    /// The server's PostgreSQL database, if it has one
    #[arg(long, global = true, value_name = "SECRET_URL")]
    pub(crate) database_url: Option<DatabaseUrl>,
}

impl Location {
    /// Makes the database's tables if they are absent, but migrates none beneath a running server,
    /// which could then not start again.
    pub(crate) async fn open(&self) -> Result<Store> {
        let older =
            || anyhow!("an older tickseal is running on {self}: use it, or upgrade it first");
        if let Some(url) = &self.database_url {
            let has_older = Store::has_older_server(url).await.with_context(|| unusable(url))?;
            return if has_older { Err(older()) } else { connect(url).await };
        }
        self.refuse_folder_of_node()?;
        let data = DataDir::open(self.data_dir.clone())?;
        // Opening it says best what is wrong with a database that cannot be read.
        let is_outdated = is_outdated(&data.path().join(DATABASE)).await.unwrap_or(false);
        let _lock = is_outdated.then(|| data.lock()).transpose().map_err(|_| older())?;
        data.database().await
    }

    /// What is done to SQLite in the folder of a server on PostgreSQL would go unnoticed.
    pub(crate) fn refuse_folder_of_node(&self) -> Result<()> {
        let Some(url) = data_dir::database_elsewhere(&self.data_dir) else { return Ok(()) };
        let folder = self.data_dir.display();
        anyhow::bail!("the server on {folder} keeps its data in {url}: give its --database-url")
    }

    pub(crate) async fn keys(&self, store: &Store) -> Result<Arc<Keys>> {
        match self.database_url {
            Some(_) => Ok(Keys::open(store.clone(), rand::random()).await?),
            None => DataDir::open(self.data_dir.clone())?.keys(store).await,
        }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database_url {
            Some(url) => url.fmt(out),
            None => self.data_dir.display().fmt(out),
        }
    }
}

pub(crate) async fn connect(url: &DatabaseUrl) -> Result<Store> {
    Store::connect(url).await.with_context(|| unusable(url))
}

fn unusable(url: &DatabaseUrl) -> String {
    format!("cannot use {url} (--database-url)")
}
