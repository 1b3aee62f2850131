//! Drops the line breaks that YAML blocks, Kubernetes secrets and Windows editors leave in values.

use std::ffi::OsString;

use clap::Arg;

use super::secrets::is_secret;
use super::{is_list, name, value_name};

const LINE_BREAKS: [char; 2] = ['\r', '\n'];
/// A backend that reads the same variable may sign with its line break, so the hub tries both.
const KEPT_WHOLE: &str = "jwt-secret";

/// The values in a variable, or in a string of the file. A list may have one on each line.
pub(super) fn values(flag: &Arg, value: OsString) -> Vec<OsString> {
    let Some(text) = value.to_str().filter(|_| name(flag) != KEPT_WHOLE) else {
        return vec![value];
    };
    let is_separator =
        |sign| is_list(flag) && (sign == '\n' || Some(sign) == flag.get_value_delimiter());
    let keeps_spaces = is_secret(flag) || matches!(value_name(flag), "FILE" | "DIR");
    let items = text.split(is_separator).filter(|item| !item.trim().is_empty());
    let items =
        items.map(|item| if keeps_spaces { item.trim_matches(LINE_BREAKS) } else { item.trim() });
    let items: Vec<_> = items.map(OsString::from).collect();
    // An empty value stays one and is refused, rather than leaving the setting at its default.
    if items.is_empty() { vec![OsString::new()] } else { items }
}

/// Drops the final line break of each word of the command line.
pub(crate) fn trim_arguments(args: &mut [OsString]) {
    let (whole, mut follows_whole) = (format!("--{KEPT_WHOLE}"), false);
    for arg in args {
        let text = arg.to_str().unwrap_or_default().to_owned();
        let is_whole = follows_whole || text.split_once('=').is_some_and(|(flag, _)| flag == whole);
        if text.ends_with(LINE_BREAKS) && !is_whole {
            *arg = text.trim_end_matches(LINE_BREAKS).into();
        }
        follows_whole = text == whole;
    }
}
