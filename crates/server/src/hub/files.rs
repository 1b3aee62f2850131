//! Reads the users, the permissions and the JWT keys: at the start, and again at each reload.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use tickseal_hub::ConfigError;

use crate::context::Context;
use crate::text_file::read_text;

/// Gives what `parse` makes of the file. At each reload, `replace` puts the file's new contents into
/// it, unless the file is then broken.
pub(super) fn load<T: Clone + Send + 'static>(
    path: PathBuf,
    parse: impl Fn(&str) -> Result<T, ConfigError> + Copy + Send + 'static,
    replace: fn(&T, T),
    context: &Context,
) -> Result<T> {
    let loaded = read(&path, parse)?;
    let (current, mut reloads) = (loaded.clone(), context.reloads.subscribe());
    context.supervisor.spawn("file reload", async move {
        loop {
            reloads.next().await;
            let file = path.clone();
            let outcome = tokio::task::spawn_blocking(move || read(&file, parse)).await;
            match outcome.unwrap_or_else(|error| Err(error.into())) {
                Ok(new) => {
                    replace(&current, new);
                    tracing::info!("reloaded {}", path.display());
                }
                Err(error) => tracing::warn!("keeping the old contents of {error:#}"),
            }
        }
    });
    Ok(loaded)
}

fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T, ConfigError>) -> Result<T> {
    let read = || anyhow::Ok(parse(&read_text(path)?)?);
    read().with_context(|| path.display().to_string())
}
