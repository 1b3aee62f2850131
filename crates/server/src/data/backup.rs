//! `tickseal backup`: the whole data folder as one `.tar.gz`, whether or not a server runs on it.

pub(crate) mod restore;
mod scratch;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;
use tickseal_store::DatabaseUrl;

use self::scratch::Scratch;
use crate::serve::data_dir::{DATABASE, DEFAULT_PATH, LOCK, database_elsewhere};

/// In place of a file's name: standard output, or standard input.
const STREAM: &str = "-";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The archive to make, such as backup.tar.gz, or - for standard output. It holds secrets
    file: PathBuf,

    /// The server's data folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_PATH)]
    data_dir: PathBuf,

    /// Only to refuse a server that has one
    #[arg(long, value_name = "SECRET_URL", hide = true)]
    database_url: Option<DatabaseUrl>,
}

pub(crate) fn run(Args { file, data_dir, database_url }: &Args) -> Result<()> {
    let elsewhere = database_url.as_ref().map(DatabaseUrl::to_string);
    if let Some(url) = elsewhere.or_else(|| database_elsewhere(data_dir)) {
        bail!("this server keeps all of its data in {url}: back that up with pg_dump");
    }
    let database = data_dir.join(DATABASE);
    File::open(&database).with_context(|| {
        format!("cannot read {} (name the server's folder with --data-dir)", database.display())
    })?;
    if file == STREAM {
        ensure!(!io::stdout().is_terminal(), "a backup is no text: send it to a file or a pipe");
        // In a container, nothing else may be writable.
        let make = || archive(data_dir, &Scratch::within(data_dir)?, io::stdout().lock());
        return make().context("cannot make the backup");
    }

    let unwritable = || format!("cannot write {}", file.display());
    let folder = std::path::absolute(file)?.with_file_name("").canonicalize();
    let folder = folder.with_context(unwritable)?;
    ensure!(!file.exists(), "{} exists: choose another name", file.display());
    ensure!(
        !folder.starts_with(data_dir.canonicalize()?),
        "a backup in the data folder is lost with it: choose another place, or - for standard output"
    );
    let scratch = Scratch::within(&folder).with_context(unwritable)?;
    let mut partial = NamedTempFile::new_in(scratch.path()).with_context(unwritable)?;
    archive(data_dir, &scratch, &mut partial).with_context(unwritable)?;
    partial.as_file().sync_all().with_context(unwritable)?;
    let size = partial.persist_noclobber(file).with_context(unwritable)?.metadata()?.len();
    eprintln!("{} is saved in {} ({})", data_dir.display(), file.display(), ByteSize(size));
    Ok(())
}

/// The database's copy lies in `scratch` meanwhile.
fn archive(data_dir: &Path, scratch: &Scratch, out: impl Write) -> Result<()> {
    let copy = std::path::absolute(scratch.path().join(DATABASE))?;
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

/// Through one open file, since the server may replace a certificate at any time.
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

/// What is in a data folder without being data: the lock, unfinished files, and a disk's own.
fn is_incidental(name: &Path) -> bool {
    name == LOCK || name == "lost+found" || name.to_string_lossy().starts_with(".tmp")
}

fn block_on(work: impl Future<Output = Result<(), tickseal_store::StoreError>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(work).map_err(|error| anyhow!("{DATABASE}: {error}"))
}
