//! `tickseal config`.

use std::io::Write;

use anyhow::Result;

use crate::settings::{ServeArgs, Settings, reference, show};

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    /// Print docs/reference/settings.md instead
    #[arg(long, hide = true)]
    reference: bool,

    #[command(flatten)]
    serve: ServeArgs,
}

pub(crate) fn run(args: &ConfigArgs, settings: &Settings) -> Result<()> {
    let text = if args.reference { reference::markdown() } else { show::toml(settings)? };
    settings.warnings().for_each(|warning| eprintln!("tickseal: {warning}"));
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
