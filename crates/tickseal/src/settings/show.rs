//! Writes the settings that `serve` would run with, as a file for `--config`.

use std::ffi::OsStr;

use anyhow::Result;
use clap::Arg;

use super::secrets::{is_secret, secret_of};
use super::{CONFIG, Settings, is_list, is_switch, name, reference, serve_command, value_name};

const HIDDEN: &str = "(hidden)";

/// What was given comes first. Defaults are comments, so that a saved copy follows later ones.
pub(crate) fn toml(settings: &Settings) -> Result<String> {
    let mut text = String::new();
    for setting in settings.0.iter().filter(|setting| name(&setting.flag) != CONFIG) {
        let flag = &setting.flag;
        let value = match is_switch(flag) {
            true => setting.is_on()?.to_string(),
            false => value(flag, setting.values.iter().map(AsRef::as_ref)),
        };
        let comment = if value.contains(HIDDEN) { "# " } else { "" };
        let source = setting.source.to_string().replace(char::is_control, " ");
        text += &format!("{comment}{} = {value}  # from {source}\n", name(flag));
    }
    text += if text.is_empty() { "# Defaults:\n" } else { "\n# Defaults:\n" };
    for flag in serve_command().get_arguments() {
        let name = name(flag);
        let is_given = settings.get(name).or(settings.get(&format!("{name}-file"))).is_some();
        if is_given || name == CONFIG || secret_of(flag).is_some() {
            continue;
        }
        text += &match (flag.get_default_values(), reference::help(flag).1) {
            _ if is_switch(flag) => format!("# {name} = false\n"),
            ([], Some(described)) => format!("# {name}: {described}\n"),
            ([], None) => format!("# {name}: none\n"),
            (values, _) => {
                format!("# {name} = {}\n", value(flag, values.iter().map(AsRef::as_ref)))
            }
        };
    }
    Ok(text)
}

fn value<'a>(flag: &Arg, values: impl Iterator<Item = &'a OsStr>) -> String {
    if is_secret(flag) {
        return HIDDEN.to_owned();
    }
    let values: Vec<_> = values.map(OsStr::to_string_lossy).collect();
    let literal = |text: &str| match text.parse::<i64>() {
        Ok(number) if number.to_string() == text => text.to_owned(),
        _ if value_name(flag) == "URL" => quoted(&origin_only(text)),
        _ if value_name(flag) == "FILE_OR_URL" && text.contains("://") => {
            quoted(&origin_only(text))
        }
        _ => quoted(text),
    };
    let items =
        values.iter().flat_map(|text| text.split(|c| Some(c) == flag.get_value_delimiter()));
    let items = items.map(literal).collect::<Vec<_>>().join(", ");
    if is_list(flag) { format!("[{items}]") } else { items }
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A URL may carry a password before its host, or a key anywhere after it.
fn origin_only(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|_| !url.contains('@')) else {
        return HIDDEN.to_owned();
    };
    match rest.split_once(['/', '?', '#']) {
        None | Some((_, "")) => url.to_owned(),
        Some((host, _)) => format!("{scheme}://{host}/{HIDDEN}"),
    }
}
