//! `tickseal ladder`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::ProgressBar;
use tickseal_games::Games;
use tickseal_ladders::audit::{self, Agreement, AuditError};
use tickseal_sim::format::PublicKey;

#[derive(clap::Subcommand)]
pub(crate) enum LadderCommand {
    /// Recompute a ladder from its replays. Exit 0 if it agrees, 1 if not, and 2 if it cannot be read
    Audit(AuditArgs),
}

#[derive(clap::Args)]
pub(crate) struct AuditArgs {
    /// The server, such as https://game.example
    url: String,

    /// The ladder's name
    name: String,

    /// Accept only what this server key signed. May be repeated [default: the keys in /v1/keys]
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    trust: Vec<PublicKey>,
}

#[tokio::main]
pub(crate) async fn run(command: LadderCommand) -> Result<ExitCode> {
    let LadderCommand::Audit(AuditArgs { url, name, trust }) = command;
    let games = Games::new(tickseal_built_in::modules());
    // It draws on standard error, and only if that is a terminal.
    let spinner = ProgressBar::new_spinner();
    let progress = |number| spinner.set_message(format!("{number} entries hold"));
    let outcome = audit::run(&url, &name, games, &trust, progress).await;
    spinner.finish_and_clear();
    let (lines, status) = match outcome {
        Ok(agreement) => (describe(&name, agreement), ExitCode::SUCCESS),
        Err(AuditError::Disagreement(cause)) => {
            (vec![format!("{name} disagrees: {cause}")], ExitCode::FAILURE)
        }
        Err(error) => return Err(error.into()),
    };
    writeln!(std::io::stdout(), "{}", lines.join("\n"))?;
    Ok(status)
}

fn describe(name: &str, agreement: Agreement) -> Vec<String> {
    let Agreement { entries, matches, no_shows, revoked, standings, moved, interventions } =
        agreement;
    let mut lines = interventions;
    if revoked > 0 {
        lines.push(format!("matches signed with a key that has since been revoked: {revoked}"));
    }
    if moved > 0 {
        lines.push(format!("players who moved during the audit, and were not compared: {moved}"));
    }
    lines.push(format!(
        "{name} agrees (entries: {entries}, matches: {matches}, no-shows: {no_shows}, \
         standings: {standings})"
    ));
    lines
}
