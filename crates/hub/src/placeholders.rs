//! `${NAME}` in a configuration file, which stands for an environment variable, as in deepstream.

use std::env::{self, VarError};
use std::ops::Range;

use crate::config::ConfigError;

/// Where each `${NAME}` is, in order. A name has no quote or line break.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find("${")?;
            from = start + text[start..].find(['}', '"', '\'', '\n'])?;
            if text[from..].starts_with('}') && from > start + "${".len() {
                return Some(start..from + 1);
            }
        }
    })
}

/// Replaces each `${NAME}` with that environment variable, without its final line break. Fails if
/// the variable is not set, where deepstream would put nothing.
pub fn fill_placeholders(text: &str) -> Result<String, ConfigError> {
    fill(text, str::to_owned)
}

/// The same, with each value passed through `escape`.
pub(crate) fn fill(text: &str, escape: impl Fn(&str) -> String) -> Result<String, ConfigError> {
    let (mut filled, mut copied) = (String::new(), 0);
    for place in find(text) {
        filled += &text[copied..place.start];
        filled += &escape(&variable(&text[place.start + "${".len()..place.end - 1])?);
        copied = place.end;
    }
    Ok(filled + &text[copied..])
}

fn variable(name: &str) -> Result<String, ConfigError> {
    let problem = match env::var(name).as_deref().map(|text| text.trim_end_matches(['\r', '\n'])) {
        Ok(value) if value.contains(['\r', '\n']) => "has several lines",
        Ok(value) => return Ok(value.to_owned()),
        Err(VarError::NotPresent) => "is not set",
        Err(VarError::NotUnicode(_)) => "is not UTF-8",
    };
    Err(ConfigError(format!("the environment variable {} {problem}", name.escape_debug())))
}
