//! The `tickseal` binary: its command line, and the wiring of relay, hub, rooms and replays.

mod backup;
mod cli;
mod copy;
mod doctor;
mod game;
mod health;
mod hub;
mod keys;
mod location;
mod matches;
mod monitor;
mod relay;
mod serve;
mod settings;
mod simulate;
mod tls;
mod transfer;
mod verify;

use std::process::ExitCode;

use crate::cli::Command;

/// The exit status for a wrong command line, or a file that cannot be used.
const UNUSABLE: u8 = 2;

fn main() -> ExitCode {
    let (outcome, on_error) = match cli::parse(std::env::args_os().collect()) {
        Ok(Command::Serve(args)) => (serve::run(*args), 1),
        Ok(Command::Config(args)) => (settings::show::run(&args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::Backup(args)) => (backup::run(&args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::Restore(args)) => (backup::restore::run(&args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::CopyToPostgres(args)) => (copy::run(args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::Completions { shell }) => {
            (cli::print_completions(shell).map(|()| ExitCode::SUCCESS), 1)
        }
        Ok(Command::Keys(args)) => (keys::run(args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::Simulate(args)) => (simulate::run(&args).map(|()| ExitCode::SUCCESS), 1),
        Ok(Command::Verify(args)) => (verify::run(&args), UNUSABLE),
        Ok(Command::Game(command)) => (game::run(command), UNUSABLE),
        Ok(Command::Doctor(args)) => (doctor::run(args), UNUSABLE),
        Ok(Command::Health(args)) => (health::run(args), 1),
        Err(error) => (Err(error), UNUSABLE),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("tickseal: {error:#}");
        on_error.into()
    })
}
