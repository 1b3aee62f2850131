//! Saves the whole data folder as one `.tar.gz`, whether or not a server runs on it.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;
use tickseal_store::DatabaseUrl;

use super::folder::{DATABASE, LOCK, last_postgres_url};
use super::staging::StagingDir;

/// The file name that stands for standard output, or standard input.
pub(super) const STREAM: &str = "-";

/// Writes the archive to `file`, and gives its size unless it went to standard output. It refuses a
/// server that has a `database_url`.
pub fn backup(
    data_dir: &Path,
    database_url: Option<&DatabaseUrl>,
    file: &Path,
) -> Result<Option<u64>> {
    let given = database_url.map(DatabaseUrl::to_string);
    if let Some(url) = given.or_else(|| last_postgres_url(data_dir)) {
        bail!("this server keeps all of its data in {url}: back that up with pg_dump");
    }
    let database = data_dir.join(DATABASE);
    File::open(&database).with_context(|| {
        format!("cannot read {} (name the server's folder with --data-dir)", database.display())
    })?;
    if file == STREAM {
        ensure!(!io::stdout().is_terminal(), "a backup is no text: send it to a file or a pipe");
        // In a container, nothing else may be writable.
        let make = || archive(data_dir, &StagingDir::within(data_dir)?, io::stdout().lock());
        return make().map(|()| None).context("cannot make the backup");
    }

    let unwritable = || format!("cannot write {}", file.display());
    let folder = std::path::absolute(file)?.with_file_name("").canonicalize();
    let folder = folder.with_context(unwritable)?;
    ensure!(!file.exists(), "{} exists: choose another name", file.display());
    ensure!(
        !folder.starts_with(data_dir.canonicalize()?),
        "a backup in the data folder is lost with it: choose another place, or - for standard output"
    );
    let staging = StagingDir::within(&folder).with_context(unwritable)?;
    let mut partial = NamedTempFile::new_in(staging.path()).with_context(unwritable)?;
    archive(data_dir, &staging, &mut partial).with_context(unwritable)?;
    partial.as_file().sync_all().with_context(unwritable)?;
    let size = partial.persist_noclobber(file).with_context(unwritable)?.metadata()?.len();
    Ok(Some(size))
}

/// The database is first copied to `staging`.
fn archive(data_dir: &Path, staging: &StagingDir, out: impl Write) -> Result<()> {
    let copy = std::path::absolute(staging.path().join(DATABASE))?;
    block_on(tickseal_store::snapshot(&data_dir.join(DATABASE), &copy))?;

    // Fast, since the server may have only this core.
    let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
    append(&mut archive, &copy, DATABASE.as_ref())?;
    for name in other_files(data_dir, Path::new(""))? {
        let path = data_dir.join(&name);
        append(&mut archive, &path, &name).with_context(|| path.display().to_string())?;
    }
    Ok(archive.into_inner()?.finish()?.flush()?)
}

/// Takes the size and the contents from one open file, since the server may replace a certificate
/// at any time.
fn append(archive: &mut tar::Builder<impl Write>, path: &Path, name: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    let mut header = tar::Header::new_gnu();
    header.set_metadata(&file.metadata()?);
    header.set_mode(0o600);
    archive.append_data(&mut header, name, file)
}

/// The names of the secrets and certificates, and of whatever the operator keeps beside them.
fn other_files(data_dir: &Path, within: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(data_dir.join(within))? {
        let entry = entry?;
        let name = within.join(entry.file_name());
        let is_database = ["", "-wal", "-shm"].iter().any(|end| name == format!("{DATABASE}{end}"));
        if is_database || is_incidental(&name) {
            continue;
        } else if entry.file_type()?.is_dir() {
            names.extend(other_files(data_dir, &name)?);
        } else if entry.path().is_file() {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// Whether a file in the data folder is no data: the lock, an unfinished file, or `lost+found`.
pub(super) fn is_incidental(name: &Path) -> bool {
    name == LOCK || name == "lost+found" || name.to_string_lossy().starts_with(".tmp")
}

pub(super) fn block_on(
    work: impl Future<Output = Result<(), tickseal_store::StoreError>>,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(work).map_err(|error| anyhow!("{DATABASE}: {error}"))
}
