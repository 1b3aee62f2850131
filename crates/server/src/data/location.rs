//! Where a command finds a server's database.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use tickseal_replays::Keys;
use tickseal_store::{DatabaseUrl, Store, is_outdated};

use super::folder::{DATABASE, DEFAULT_DATA_DIR, DataDir, last_postgres_url, unusable_database};

/// A server's data folder or database
#[derive(clap::Args)]
pub struct Location {
    /// The server's data folder. It may be running, and notices a change within seconds
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    pub data_dir: PathBuf,

    /// The server's PostgreSQL database, if it has one
    #[arg(long, global = true, value_name = "SECRET_URL")]
    pub database_url: Option<DatabaseUrl>,
}

impl Location {
    /// Makes the database's tables if they are absent, but does not migrate the database of a
    /// running older server, which could then not start again.
    pub async fn open(&self) -> Result<Store> {
        let older =
            || anyhow!("an older tickseal is running on {self}: use it, or upgrade it first");
        if let Some(url) = &self.database_url {
            let has_older =
                Store::has_older_server(url).await.with_context(|| unusable_database(url))?;
            ensure!(!has_older, older());
            return Store::connect(url).await.with_context(|| unusable_database(url));
        }
        self.refuse_if_on_postgres()?;
        let data = DataDir::open(self.data_dir.clone())?;
        // If the database cannot be read, opening it gives the better error.
        let is_outdated = is_outdated(&data.path().join(DATABASE)).await.unwrap_or(false);
        let _lock = is_outdated.then(|| data.lock()).transpose().map_err(|_| older())?;
        data.open_sqlite().await
    }

    /// A server that runs on PostgreSQL would never see a change to the SQLite file in its folder.
    fn refuse_if_on_postgres(&self) -> Result<()> {
        let Some(url) = last_postgres_url(&self.data_dir) else { return Ok(()) };
        let folder = self.data_dir.display();
        anyhow::bail!("the server on {folder} keeps its data in {url}: give its --database-url")
    }

    /// Opens the database and its signing keys. It fails if no server has run there.
    pub async fn open_keys(&self) -> Result<(Store, Arc<Keys>)> {
        if self.database_url.is_some() {
            let store = self.open().await?;
            let has_keys = !store.signing_keys().await?.is_empty();
            ensure!(has_keys, "no server has run on {self}: check --database-url");
            return Ok((store.clone(), Keys::open(store, rand::random()).await?));
        }
        self.refuse_if_on_postgres()?;
        ensure!(
            self.data_dir.join(DATABASE).exists(),
            "no server has run on {self}: name its data folder with --data-dir"
        );
        let store = self.open().await?;
        let keys = DataDir::open(self.data_dir.clone())?.sqlite_keys(&store).await?;
        Ok((store, keys))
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
