//! The `tickseal` binary: its command line, its settings from variables and a file, and its signals.
//!
//! It only parses and calls. The server is in `tickseal_server`.

mod cli;
mod commands;
mod game_file;
mod settings;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::Command;
use crate::commands::{
    UNUSABLE, config, data, doctor, game, health, keys, ladder, serve, simulate, verify,
};

fn main() -> ExitCode {
    let done = |outcome: Result<()>| (outcome.map(|()| ExitCode::SUCCESS), 1);
    let (outcome, on_error) = match cli::parse(std::env::args_os().collect()) {
        Ok((command, settings)) => match command {
            Command::Serve(args) => (serve::run(args.server, &settings), 1),
            Command::Config(args) => done(config::run(&args, &settings)),
            Command::Backup(args) => done(data::backup(&args)),
            Command::Restore(args) => done(data::restore(&args)),
            Command::CopyToPostgres(args) => done(data::copy_to_postgres(args)),
            Command::Completions { shell } => done(cli::print_completions(shell)),
            Command::Keys(args) => done(keys::run(args)),
            Command::Simulate(args) => done(simulate::run(&args)),
            Command::Verify(args) => (verify::run(&args), UNUSABLE),
            Command::Game(command) => (game::run(command), UNUSABLE),
            Command::Ladder(command) => (ladder::run(command), UNUSABLE),
            Command::Doctor(args) => (doctor::run(args), UNUSABLE),
            Command::Health(args) => (health::run(args), 1),
        },
        Err(error) => (Err(error), UNUSABLE),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("tickseal: {error:#}");
        on_error.into()
    })
}
