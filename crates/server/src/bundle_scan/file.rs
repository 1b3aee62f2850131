//! Tells a whole bundle from any other script, and from one that is still being written.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use tickseal_games::SourceMap;
use tickseal_sandbox::{MAX_MODULE_BYTES, is_bundle};

/// Enough for a bundle's first line.
const START_BYTES: u64 = 64;

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    size: u64,
    pub(super) modified: Option<SystemTime>,
    /// Reproducible builds give every version the same time of modification, and often the same size.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_and_change: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

pub(super) enum Script {
    Other,
    /// One that is too large comes with one byte more than the limit, to be refused as such.
    Bundle(Vec<u8>),
    /// It may well run, but its id would be bound to these bytes for good.
    CutOff,
}

/// Of any other script it reads only the start.
pub(super) fn read(path: &Path) -> io::Result<Script> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    if !is_bundle(&bytes) {
        return Ok(Script::Other);
    }
    file.take(MAX_MODULE_BYTES as u64 + 1 - START_BYTES).read_to_end(&mut bytes)?;
    let is_whole = bytes.len() > MAX_MODULE_BYTES || SourceMap::of(&bytes) == SourceMap::Whole;
    Ok(if is_whole { Script::Bundle(bytes) } else { Script::CutOff })
}
