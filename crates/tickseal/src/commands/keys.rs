//! `tickseal keys`.

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use tickseal_replays::Key;
use tickseal_server::data::Location;
use tickseal_sim::format::PublicKey;

#[derive(clap::Args)]
pub(crate) struct KeysArgs {
    #[command(flatten)]
    location: Location,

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

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(KeysArgs { location, action }: KeysArgs) -> Result<()> {
    let (store, keys) = location.open_keys().await?;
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
    Ok(keys.all().iter().try_for_each(|key| writeln!(out, "{}  {}", key.public, status(key)))?)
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
