//! Restores a backup. Nothing reaches the data folder before the whole archive has been checked.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use super::backup::{STREAM, block_on, is_incidental};
use super::folder::{DATABASE, DataDir, LOCK};
use super::staging::StagingDir;

/// Fills the empty folder `data_dir` from the archive `file`.
pub fn restore(file: &Path, data_dir: &Path) -> Result<()> {
    let input: Box<dyn Read> = if file == STREAM {
        Box::new(io::stdin().lock())
    } else {
        Box::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?)
    };
    let _lock = DataDir::open(data_dir.to_owned())?.lock()?;
    give_to_owner(&data_dir.join(LOCK), data_dir)?;
    ensure!(
        names_in(data_dir)?.iter().all(|name| is_incidental(name)),
        "{} is not empty, and nothing is overwritten: move it away, or choose another --data-dir",
        data_dir.display()
    );
    let staging = StagingDir::within(data_dir)?;
    unpack(input, staging.path()).with_context(|| format!("cannot restore {}", file.display()))?;
    for name in names_in(staging.path())?.iter().filter(|name| !is_incidental(name)) {
        give_to_owner(&staging.path().join(name), data_dir)?;
        fs::rename(staging.path().join(name), data_dir.join(name))?;
    }
    Ok(())
}

fn names_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().into())).collect()
}

fn unpack(input: impl Read, folder: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(input));
    let damaged = "it is damaged, cut short, or no backup of tickseal's";
    for entry in archive.entries()? {
        let mut entry = entry.context(damaged)?;
        let (name, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        let stays_inside =
            name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside && (kind.is_file() || kind.is_dir()), "no backup holds {name:?}");
        if kind.is_file() {
            save(&mut entry, &folder.join(name))?;
        }
    }
    // gzip's checksum comes after the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).context(damaged)?;
    let database = folder.join(DATABASE);
    ensure!(database.is_file(), "it has no {DATABASE}, so it is no backup of tickseal's");
    block_on(tickseal_store::check(&database))
}

/// Writes a file that its owner alone can read.
fn save(content: &mut impl Read, path: &Path) -> Result<()> {
    let folder = DataDir::open(path.with_file_name(""))?;
    let mut file = tempfile::NamedTempFile::new_in(folder.path())?;
    io::copy(content, &mut file).context("it is damaged or cut short, or the disk is full")?;
    file.persist_noclobber(path)?.sync_all()?;
    Ok(())
}

/// Hands `path` to the data folder's owner, so that root can restore for another user's server.
#[cfg(unix)]
fn give_to_owner(path: &Path, data_dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};
    const ROOT: u32 = 0;
    let (owner, made) = (data_dir.metadata()?, path.symlink_metadata()?);
    if made.uid() != ROOT || owner.uid() == ROOT {
        return Ok(());
    }
    if made.is_dir() {
        names_in(path)?.iter().try_for_each(|name| give_to_owner(&path.join(name), data_dir))?;
    }
    lchown(path, Some(owner.uid()), Some(owner.gid()))
}

#[cfg(not(unix))]
fn give_to_owner(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
