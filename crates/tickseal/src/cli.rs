//! The command line, and the variables and file that stand in for the flags of `serve`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};

use crate::{serve, simulate, verify};

/// Relay, signaling, hosting and match verification for peer-to-peer browser games
#[derive(Parser)]
#[command(name = "tickseal", version)]
pub(crate) enum Command {
    /// Run the relay, the hub, the demo and the verifier
    Serve(Box<serve::Args>),
    /// Audit replays. Exit 0 if all are verified, 1 if not, and 2 if one cannot be read
    Verify(verify::Args),
    /// Let bots play the arena through the real netcode, in virtual time, and write the replay
    Simulate(simulate::Args),
}

const SERVE: &str = "serve";

/// A flag outranks its variable, which outranks its key in the file.
pub(crate) fn parse(args: Vec<OsString>) -> Result<Command> {
    let mut command =
        Command::command().mut_subcommand(SERVE, |serve| serve.mut_args(with_variable));
    let mut matches = command.clone().try_get_matches_from(&args).map_err(explain)?;
    let config =
        matches.subcommand_matches(SERVE).and_then(|serve| serve.get_one::<PathBuf>("config"));
    if let Some(path) = config {
        let defaults = read_config(path).with_context(|| path.display().to_string())?;
        command = command.mut_subcommand(SERVE, |serve| {
            let set = |serve: clap::Command, (id, values): (clap::Id, Vec<String>)| {
                serve.mut_arg(id, |arg| arg.default_values(values))
            };
            defaults.into_iter().fold(serve, set)
        });
        matches = command.try_get_matches_from(&args).map_err(explain)?;
    }
    Command::from_arg_matches(&matches).map_err(explain)
}

fn with_variable(arg: Arg) -> Arg {
    let name = arg.get_long().unwrap_or_default().to_uppercase().replace('-', "_");
    let arg = arg.env(format!("TICKSEAL_{name}")).hide_env(true);
    match arg.get_action() {
        ArgAction::SetTrue => arg.value_parser(BoolishValueParser::new()),
        _ => arg,
    }
}

/// The values that a TOML file gives to each flag.
fn read_config(path: &Path) -> Result<Vec<(clap::Id, Vec<String>)>> {
    let text = std::fs::read_to_string(path)?;
    let table: toml::Table = toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })?;
    let serve = <serve::Args as clap::Args>::augment_args(clap::Command::new(SERVE));
    let setting = |(key, value): (&String, &toml::Value)| {
        let arg = serve.get_arguments().find(|arg| arg.get_long() == Some(key) && key != "config");
        let Some(arg) = arg else {
            bail!("there is no setting {key:?}: the keys are the flags in `tickseal serve --help`");
        };
        let values = values_for(arg, value).with_context(|| key.clone())?;
        Ok((arg.get_id().clone(), values))
    };
    table.iter().map(setting).collect()
}

/// Checks the values here, since clap would blame a bad default on the flag.
fn values_for(arg: &Arg, value: &toml::Value) -> Result<Vec<String>> {
    let values = match (value, arg.get_action()) {
        (toml::Value::Array(values), ArgAction::Append) => values.as_slice(),
        (toml::Value::Boolean(value), ArgAction::SetTrue) => return Ok(vec![value.to_string()]),
        (_, ArgAction::SetTrue) => bail!("expected true or false"),
        _ => std::slice::from_ref(value),
    };
    let text = |value: &toml::Value| {
        let text = match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => number.to_string(),
            other => bail!("expected a string or a number, and found {}", other.type_str()),
        };
        let alone = Arg::new("value").long(arg.get_long().unwrap_or_default().to_owned());
        let alone = alone.value_parser(arg.get_value_parser().clone());
        let flag = format!("--{}={text}", arg.get_long().unwrap_or_default());
        let alone = clap::Command::new(SERVE).arg(alone.value_delimiter(arg.get_value_delimiter()));
        alone.try_get_matches_from([SERVE, &flag]).map_err(explain)?;
        Ok(text)
    };
    values.iter().map(text).collect()
}

/// Prints help and exits, or makes one line of clap's several.
fn explain(error: clap::Error) -> anyhow::Error {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let paragraphs = text.split("\n\n").take_while(|paragraph| {
        !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information")
    });
    let joined = |paragraph: &str| paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = paragraphs.map(joined).collect::<Vec<_>>().join("; ");
    anyhow!("{}; see --help", line.trim_start_matches("error: "))
}
