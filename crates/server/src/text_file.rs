//! Text files that an operator has written.

use std::path::Path;

use anyhow::{Context, Result};

/// Reads a UTF-8 file, without the byte order mark that some editors put first.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(std::fs::read(path)?).ok().filter(|text| !text.contains('\0'));
    let text = text.context("it is not UTF-8: save it in that encoding, rather than UTF-16")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
