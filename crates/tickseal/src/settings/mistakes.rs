//! Says in one line what is wrong with a setting, and what was probably meant.

use std::error::Error;
use std::ffi::OsStr;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

use super::hints::repairs;
use super::secrets::is_secret;
use super::{flag, name, serve_command, value_name, with_value};

/// The Jaro similarity from which a name counts as a misspelling of another.
const MIN_SIMILARITY: f64 = 0.8;

/// The setting that `unknown` most likely stands for, however its words are joined.
pub(super) fn similar<'a>(unknown: &str, serve: &'a Command) -> Option<&'a Arg> {
    let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    let unknown = letters(unknown);
    let unknown = unknown.trim_start_matches("tickseal");
    let likeness = |arg: &Arg| {
        let known = letters(name(arg));
        let is_part = unknown.len() > 3 && known.contains(unknown);
        strsim::jaro(unknown, &known).max(if is_part { MIN_SIMILARITY } else { 0.0 })
    };
    let ranked = serve.get_arguments().map(|arg| (likeness(arg), arg));
    let best = ranked.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|&(likeness, _)| likeness >= MIN_SIMILARITY).map(|(_, arg)| arg)
}

/// Whether `flag` takes `value`.
pub(super) fn check(flag: &Arg, value: &OsStr) -> Result<()> {
    try_value(flag, value).map_err(|error| anyhow!("{}", refusal(flag, &error, "")))
}

fn try_value(flag: &Arg, value: &OsStr) -> Result<(), clap::Error> {
    let alone = Arg::new("value").long(name(flag).to_owned());
    let alone = alone.value_parser(flag.get_value_parser().clone());
    let command = Command::default().arg(alone.value_delimiter(flag.get_value_delimiter()));
    command.no_binary_name(true).try_get_matches_from([with_value(flag, value)]).map(drop)
}

/// `place` is empty where the caller names it.
fn refusal(flag: &Arg, error: &clap::Error, place: &str) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string);
    let value = context(ContextKind::InvalidValue).unwrap_or_default();
    let choices = context(ContextKind::ValidValue).filter(|choices| !choices.is_empty());
    let reason = error.source().map(ToString::to_string);
    let reason = match (reason, choices) {
        _ if value_name(flag) == "TIME" && value.parse::<u64>().is_ok_and(|number| number > 0) => {
            "expected a time with its unit, such as 500ms, 30s, 2h or 7d".to_owned()
        }
        (Some(reason), _) if reason.starts_with("expected") => reason,
        (_, Some(choices)) => format!("expected one of {choices}"),
        (reason, None) => expectation(flag, &value)
            .map(str::to_owned)
            .or(reason)
            .unwrap_or_else(|| "expected some text, in UTF-8".to_owned()),
    };
    if is_secret(flag) {
        return format!("invalid value{place}: {reason}");
    }
    let repair =
        repairs(flag, &value).into_iter().find(|text| try_value(flag, text.as_ref()).is_ok());
    let likely = repair.or_else(|| context(ContextKind::SuggestedValue));
    let hint = likely.map(|likely| format!("; did you mean '{}'?", likely.escape_debug()));
    format!("invalid value '{}'{place}: {reason}{}", value.escape_debug(), hint.unwrap_or_default())
}

/// A clearer message for values whose parser's own error is about digits or syntax.
fn expectation(flag: &Arg, value: &str) -> Option<&'static str> {
    let is_domain =
        value.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    Some(match value_name(flag) {
        "PORT" => "expected a port, from 0 to 65535",
        "N" | "MIB" if value == "0" => "expected a whole number above zero",
        "N" => "expected a whole number",
        "MIB" => "expected a whole number of mebibytes, without a unit",
        "TIME" => "expected a time, such as 30s or 5m",
        "IP" if name(flag) == "public-ip" && is_domain => {
            "expected an IP address, and a name goes in --domain"
        }
        "IP" => "expected an IP address alone, such as 203.0.113.7",
        _ => return None,
    })
}

/// Prints help and exits, or makes one line of clap's several.
pub(crate) fn explain(error: clap::Error) -> anyhow::Error {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    if matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue)
        && error.get(ContextKind::InvalidValue).is_some_and(|value| !value.to_string().is_empty())
        && let Some(usage) = error.get(ContextKind::InvalidArg).map(ToString::to_string)
        && let Some((long, _)) = usage.trim_start_matches('-').split_once(' ')
        && let Some(flag) = flag(&serve_command(), long)
    {
        return anyhow!("{}", refusal(flag, &error, &format!(" for '--{long}'")));
    }
    let text = error.to_string();
    let paragraphs = text.split("\n\n").take_while(|paragraph| {
        !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information")
    });
    let joined = |paragraph: &str| paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = paragraphs.map(joined).collect::<Vec<_>>().join("; ");
    anyhow!("{}; see --help", line.trim_start_matches("error: "))
}
