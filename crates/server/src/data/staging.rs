//! A private folder for a backup's unfinished files, which may be as large as the database.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = ".tmp-tickseal-";
/// Locked for as long as the folder's process runs.
const LOCK: &str = ".tmp-lock";

/// Dropping it deletes the folder.
pub(super) struct StagingDir {
    _lock: File,
    folder: TempDir,
}

impl StagingDir {
    /// Also deletes the staging folders that killed processes left in `parent`.
    pub(super) fn within(parent: &Path) -> io::Result<Self> {
        for entry in fs::read_dir(parent)?.flatten() {
            let is_abandoned =
                || File::open(entry.path().join(LOCK)).is_ok_and(|f| f.try_lock().is_ok());
            if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned() {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
        let lock = File::create(folder.path().join(LOCK))?;
        // Where files cannot be locked, no folder counts as abandoned either.
        _ = lock.try_lock();
        Ok(Self { _lock: lock, folder })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_of_a_killed_process_is_deleted_and_that_of_a_running_one_stays() {
        let parent = TempDir::new().unwrap();
        let running = StagingDir::within(parent.path()).unwrap();
        let StagingDir { _lock, folder } = StagingDir::within(parent.path()).unwrap();
        let killed = folder.keep();
        drop(_lock);
        StagingDir::within(parent.path()).unwrap();
        assert!(running.path().exists() && !killed.exists());
    }
}
