//! The files that the arguments of `verify` stand for.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use tickseal_sim::format::MAX_FILE_BYTES;
use walkdir::{DirEntry, WalkDir};

/// What a replay's name ends with, where a folder is searched.
const ENDINGS: [&str; 6] = [".jsonl", ".ndjson", ".json", ".replay", ".log", ".gz"];

pub(super) enum Input {
    Stdin,
    File(PathBuf),
    /// A folder that gives no replay, and why.
    BadFolder(PathBuf, String),
}

pub(super) fn gather(arguments: &[PathBuf]) -> Vec<Input> {
    let inputs = |path: &PathBuf| match path {
        _ if path.as_os_str() == "-" => vec![Input::Stdin],
        _ if path.is_dir() => search(path),
        _ => vec![Input::File(path.clone())],
    };
    arguments.iter().flat_map(inputs).collect()
}

fn search(folder: &Path) -> Vec<Input> {
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().to_lowercase();
    // Hidden ones are what macOS and editors leave beside the real files.
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !name(entry).starts_with('.');
    let input = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) => {
            let is_replay = ENDINGS.iter().any(|ending| name(&entry).ends_with(ending));
            (is_replay && entry.file_type().is_file()).then(|| Input::File(entry.into_path()))
        }
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            Some(Input::BadFolder(path, cause))
        }
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let found: Vec<_> = entries.filter_entry(is_shown).filter_map(input).collect();
    if !found.is_empty() {
        return found;
    }
    let cause = format!("no file in this folder ends in {}", ENDINGS.join(", "));
    vec![Input::BadFolder(folder.to_owned(), cause)]
}

impl Input {
    pub(super) fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Stdin => "-".into(),
            Self::File(path) | Self::BadFolder(path, _) => path.to_string_lossy(),
        }
    }

    /// The size in bytes, or 0 if it is not known beforehand.
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::File(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Self::Stdin | Self::BadFolder(..) => 0,
        }
    }

    pub(super) fn open(&self) -> io::Result<File> {
        match self {
            Self::Stdin => spool(io::stdin()),
            Self::File(path) if path.is_file() => File::open(path),
            Self::File(pipe) => spool(File::open(pipe)?),
            Self::BadFolder(_, cause) => Err(io::Error::other(cause.clone())),
        }
    }
}

/// A replay may have to be read twice, which a pipe does not allow.
fn spool(pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe.take(MAX_FILE_BYTES + 1), &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// A file that moves the progress bar, but not for what is read a second time.
pub(super) struct ProgressReader<'a> {
    file: File,
    progress: &'a ProgressBar,
    position: u64,
    furthest: u64,
}

impl<'a> ProgressReader<'a> {
    pub(super) fn new(file: File, progress: &'a ProgressBar) -> Self {
        Self { file, progress, position: 0, furthest: 0 }
    }
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(buffer)?;
        self.position += len as u64;
        self.progress.inc(self.position.saturating_sub(self.furthest));
        self.furthest = self.furthest.max(self.position);
        Ok(len)
    }
}

impl Seek for ProgressReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
