//! Runs the repository's scripts.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Result, ensure};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// What Node prints for `arguments` and then `last`.
pub(crate) fn node(arguments: &[&str], last: impl AsRef<OsStr>) -> Result<String> {
    let output = Command::new("node").current_dir(ROOT).args(arguments).arg(last).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
