//! `${NAME}` in a configuration file, which stands for an environment variable, as in deepstream.

use std::env::{self, VarError};
use std::ops::Range;

use crate::config_error::ConfigError;

/// Where each `${NAME}` is, in order. Other text in braces, as a generated password or a regular
/// expression may have, is no placeholder.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find("${")?;
            from = start + "${".len();
            let end = from + text[from..].find(['}', '"', '\'', '\n'])?;
            if text[end..].starts_with('}') && is_name(name_in(&text[from..end])) {
                return Some(start..end + 1);
            }
        }
    })
}

/// `${ NAME }` and the shell's `${NAME:-default}` have a name too. They are refused, since as plain
/// text they would be passwords that anyone could guess.
fn name_in(braces: &str) -> &str {
    braces.split(':').next().unwrap_or(braces).trim()
}

/// Kubernetes allows dots and hyphens.
fn is_name(text: &str) -> bool {
    text.starts_with(|sign: char| sign.is_ascii_alphabetic() || sign == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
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

fn variable(braces: &str) -> Result<String, ConfigError> {
    let name = name_in(braces);
    if name != braces {
        // A default may be a secret, so it is not repeated.
        return Err(ConfigError(format!("write ${{{name}}} without a default or spaces")));
    }
    let problem = match env::var(name).as_deref().map(|text| text.trim_end_matches(['\r', '\n'])) {
        Ok(value) if value.contains(['\r', '\n']) => "has several lines",
        Ok(value) => return Ok(value.to_owned()),
        Err(VarError::NotPresent) => "is not set",
        Err(VarError::NotUnicode(_)) => "is not UTF-8",
    };
    Err(ConfigError(format!("the environment variable {name} {problem}")))
}
