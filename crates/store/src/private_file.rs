//! Files in the data folder: readable by their owner alone, and written whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// A temporary file in `folder` whose `text` has reached the disk, ready to be renamed.
pub fn write_temporary(folder: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Creates or replaces the file `name` in `folder`.
pub fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    write_temporary(folder, text)?.persist(folder.join(name))?;
    Ok(())
}
