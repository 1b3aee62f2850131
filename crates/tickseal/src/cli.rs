//! The command line.

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};
use clap_complete::Shell;

use crate::commands::{config, data, doctor, game, health, keys, ladder, simulate, verify};
use crate::settings::{self, ServeArgs, Settings, explain};

/// Relay, signaling, hosting and match verification for peer-to-peer browser games
#[derive(Parser)]
#[command(name = "tickseal", version)]
pub(crate) enum Command {
    /// Run the relay, the hub, the demo and the verifier
    Serve(Box<ServeArgs>),
    /// Print the settings that `serve` would run with, and where each comes from. Secrets are hidden
    Config(Box<config::ConfigArgs>),
    /// Save the data folder in one file. The server may keep running
    Backup(data::BackupArgs),
    /// Fill an empty data folder from a backup
    Restore(data::RestoreArgs),
    /// Copy a data folder into an empty PostgreSQL database, and check the copy
    CopyToPostgres(data::CopyArgs),
    /// Print a script that completes commands and flags in a shell
    Completions {
        /// The shell that will run it
        shell: Shell,
    },
    /// Audit replays. Exit 0 if all are verified, 1 if not, and 2 if one cannot be read
    Verify(verify::VerifyArgs),
    /// List, rotate or revoke the server's signing keys
    Keys(keys::KeysArgs),
    /// Let bots play the arena or your game through the real netcode, in virtual time, and write the replay
    Simulate(simulate::SimulateArgs),
    /// Add, list and check game modules and bundles
    #[command(subcommand)]
    Game(game::GameCommand),
    /// Check a ladder from outside
    #[command(subcommand)]
    Ladder(ladder::LadderCommand),
    /// Check a deployment from outside. Exit 0 if it has no fault, and 1 if it has
    Doctor(doctor::DoctorArgs),
    /// Exit 0 if a server on this machine answers: a container's health check
    Health(health::HealthArgs),
}

/// A flag outranks its variable, which outranks its key in the file.
pub(crate) fn parse(mut args: Vec<OsString>) -> Result<(Command, Settings)> {
    settings::trim_arguments(&mut args);
    let command = settings::add_file_flags(Command::command());
    let given = command.clone().try_get_matches_from(&args).or_else(|error| match error.kind() {
        // A variable or the file may have what is missing.
        ErrorKind::MissingRequiredArgument => {
            command.clone().ignore_errors(true).try_get_matches_from(&args)
        }
        _ => Err(error),
    });
    let settings = settings::complete(&command, &given.map_err(explain)?, &mut args)?;
    let matches = command.try_get_matches_from(args).map_err(explain)?;
    Ok((Command::from_arg_matches(&matches).map_err(explain)?, settings))
}

pub(crate) fn print_completions(shell: Shell) -> Result<()> {
    let (mut command, mut script) = (settings::add_file_flags(Command::command()), Vec::new());
    clap_complete::generate(shell, &mut command, "tickseal", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
