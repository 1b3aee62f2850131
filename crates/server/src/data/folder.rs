//! The data folder: the database and the secrets, readable by their owner alone.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rand::random;
use tickseal_replays::Keys;
use tickseal_sim::Hex;
use tickseal_store::{DatabaseUrl, Store, private_file};

/// Where the data folder is, unless `--data-dir` says otherwise.
pub const DEFAULT_DATA_DIR: &str = "tickseal-data";
pub(super) const DATABASE: &str = "tickseal.db";
pub(super) const LOCK: &str = "serve.lock";
/// Names the PostgreSQL database that the folder's server last ran on, without its password.
const POSTGRES_NOTE: &str = "database-elsewhere";
/// A disk without room for this many bytes counts as full. The empty schema takes about half of it.
const PROBE_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub(crate) struct DataDir(PathBuf);

impl DataDir {
    /// Makes the folder if it is absent.
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&path).map_err(|error| unusable(&path, &error))?;
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// The folder for the compiled code of game modules, which is as private as this one.
    pub(crate) fn module_cache(&self) -> Result<PathBuf> {
        Ok(Self::open(self.0.join("module-cache"))?.0)
    }

    /// Keeps any other server out until the file is dropped, or the process ends in any way.
    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.create_once(LOCK, "")?;
        let file = File::options().write(true).open(&path);
        let file = file.map_err(|error| unusable(&self.0, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(anyhow!(
                "another tickseal is running on the data folder {}: stop it, or choose another \
                 folder with --data-dir",
                self.0.display()
            )),
            Err(TryLockError::Error(error)) => {
                Err(anyhow!("cannot lock {}: {error}", path.display()))
            }
        }
    }

    pub(crate) async fn open_sqlite(&self) -> Result<Store> {
        // SQLite would make the file readable by all. Its journals inherit this one's mode.
        let path = self.create_once(DATABASE, "")?;
        Store::open(&path)
            .await
            .map_err(|error| self.explain(anyhow!("cannot open {}: {error}", path.display())))
    }

    /// Names a full disk as the cause, if it is. SQLite calls that an I/O error, unless it was
    /// the database or its log that could not grow.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match private_file::write_temporary(&self.0, &" ".repeat(PROBE_BYTES)) {
            Err(cause) if is_disk_full(&cause) => {
                anyhow!("{:#} ({error:#})", unusable(&self.0, &cause))
            }
            _ => error,
        }
    }

    /// Opens SQLite for a server, which may have run on PostgreSQL before.
    pub(crate) async fn use_sqlite(&self) -> Result<Store> {
        if let Some(before) = last_postgres_url(&self.0) {
            tracing::warn!("without --database-url, what is in {before} is not used");
            fs::remove_file(self.0.join(POSTGRES_NOTE)).map_err(|e| unusable(&self.0, &e))?;
        }
        self.open_sqlite().await
    }

    /// Connects a server to PostgreSQL, and notes that for commands that are given only this folder.
    pub(crate) async fn use_postgres(&self, url: &DatabaseUrl) -> Result<Store> {
        let before = last_postgres_url(&self.0);
        let store = Store::connect(url).await.with_context(|| unusable_database(url))?;
        if before.is_none() && self.0.join(DATABASE).exists() {
            // Once this server has made its keys there, the database is no longer empty.
            ensure!(
                !store.signing_keys().await?.is_empty(),
                "{url} is new, and {} has a server's data: run `tickseal copy-to-postgres` first, \
                 or start afresh with another --data-dir",
                self.0.display()
            );
        }
        if before != Some(url.to_string()) {
            self.replace(POSTGRES_NOTE, &format!("{url}\n"))?;
        }
        Ok(store)
    }

    /// The text of the file `name`, which gets 32 random bytes in hexadecimal on first use.
    pub(crate) fn secret(&self, name: &str) -> Result<String> {
        let path = self.create_once(name, &format!("{}\n", new_secret()))?;
        let text = self.read(name)?.unwrap_or_default();
        let secret = text.trim();
        ensure!(!secret.is_empty(), "{} is empty: delete it to get a new secret", path.display());
        Ok(secret.to_owned())
    }

    /// The signing keys in this folder's SQLite database. If an older version left its key in a
    /// file, that becomes the first.
    pub(crate) async fn sqlite_keys(&self, store: &Store) -> Result<Arc<Keys>> {
        let name = "signing-key";
        let path = self.0.join(name);
        let damaged = |error| anyhow!("{}: {error}: restore it from a backup", path.display());
        let first = match path.exists() {
            true => self.secret(name)?.parse::<Hex<32>>().map_err(damaged)?.0,
            false => random(),
        };
        Keys::open(store.clone(), first).await.context("cannot read the signing keys")
    }

    /// The text of the file `name`, if it is there.
    pub(crate) fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.0.join(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Replaces a private file atomically.
    pub(super) fn replace(&self, name: &str, text: &str) -> Result<()> {
        private_file::replace(&self.0, name, text)
            .map_err(|error| anyhow!("cannot write {name} to the data folder: {}", error.kind()))
    }

    /// Makes a private file, atomically, unless it exists.
    pub(super) fn create_once(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        let create = || {
            private_file::write_temporary(&self.0, text)?
                .persist_noclobber(&path)
                .map(drop)
                .map_err(io::Error::from)
        };
        match if path.exists() { Ok(()) } else { create() } {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(unusable(&self.0, &error))
            }
            _ => Ok(path),
        }
    }
}

pub(super) fn new_secret() -> String {
    Hex::<32>(random()).to_string()
}

/// The PostgreSQL database that the server of a data folder last ran on, if it did.
pub(super) fn last_postgres_url(folder: &Path) -> Option<String> {
    Some(fs::read_to_string(folder.join(POSTGRES_NOTE)).ok()?.trim().to_owned())
}

pub(crate) fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

pub(super) fn unusable_database(url: &DatabaseUrl) -> String {
    format!("cannot use {url} (--database-url)")
}

fn unusable(folder: &Path, error: &io::Error) -> anyhow::Error {
    let (folder, cause) = (folder.display(), error.kind());
    if is_disk_full(error) {
        return anyhow!("the disk is full: make room for the data folder {folder}");
    }
    anyhow!("cannot write to the data folder {folder}: {cause}; choose another with --data-dir")
}
