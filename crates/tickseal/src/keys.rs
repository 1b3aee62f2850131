//! `tickseal keys`.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use tickseal_matches::Key;
use tickseal_sim::replay::PublicKey;

use crate::serve::{DATABASE, DataDir};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server's data folder. It may be running, and notices a change within seconds
    #[arg(long, global = true, value_name = "DIR", default_value = "tickseal-data")]
    data_dir: PathBuf,

    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every key, the one in use first
    List,
    /// Sign with a new key from now on. The old one stays listed and trusted
    Rotate,
    /// Stop trusting a key that has leaked. If it is in use, a new one takes over
    Revoke {
        /// As `list` shows it
        key: PublicKey,
    },
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Args { data_dir, action } = args;
    ensure!(
        data_dir.join(DATABASE).exists(),
        "no server has run on {}: name its data folder with --data-dir",
        data_dir.display()
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let data = DataDir::open(data_dir)?;
        let store = data.database().await?;
        let keys = data.keys(&store).await?;
        match action {
            Action::List => {}
            Action::Rotate => keys.rotate().await?,
            Action::Revoke { key } => {
                let own = keys.all().into_iter().find(|own| own.public == key);
                keys.revoke(&own.with_context(|| format!("{key} is not a key of this server"))?)
                    .await?;
            }
        }
        store.close().await;
        let mut out = std::io::stdout().lock();
        Ok(keys
            .all()
            .iter()
            .try_for_each(|key| writeln!(out, "{}  {}", key.public, status(key)))?)
    })
}

fn status(key: &Key) -> String {
    let (what, when) = match *key {
        Key { revoked_ms: Some(when), .. } => ("revoked", when),
        Key { retired_ms: Some(when), .. } => ("retired", when),
        Key { created_ms, .. } => ("in use since", created_ms),
    };
    let when = UNIX_EPOCH + Duration::from_millis(when.unsigned_abs());
    format!("{what} {}", humantime::format_rfc3339_seconds(when))
}
