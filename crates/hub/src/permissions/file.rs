//! Reads `permissions.yml`: sections, then name patterns, then a rule for each right.

use std::collections::HashMap;

use regex_automata::meta::Regex;
use serde_saphyr::Spanned;

use super::parser::{self, Context};
use super::{Permissions, Right, Rule};
use crate::config_error::ConfigError;
use crate::javascript::translate_regex;
use crate::json::Entries;
use crate::reloadable::Reloadable;
use crate::yaml;

type Key = Spanned<String>;
type Section = Entries<Key, Entries<Key, Option<String>>>;

const SECTIONS: [(&str, &[(&str, Right)]); 4] = [
    (
        "record",
        &[
            ("create", Right::Create),
            ("read", Right::Read),
            ("write", Right::Write),
            ("delete", Right::Delete),
            ("listen", Right::ListenToRecords),
            ("notify", Right::Notify),
        ],
    ),
    (
        "event",
        &[
            ("publish", Right::Publish),
            ("subscribe", Right::Subscribe),
            ("listen", Right::ListenToEvents),
        ],
    ),
    ("rpc", &[("provide", Right::Provide), ("request", Right::Request)]),
    ("presence", &[("allow", Right::Presence)]),
];

impl Permissions {
    /// Reads the YAML or JSON of a permissions file. Fails on any rule that it cannot evaluate.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let Entries::<Key, Section>(sections) = yaml::parse(text)?;
        let mut ranked = Vec::new();
        for (section, Entries(patterns)) in &sections {
            let rights = look_up(&SECTIONS, section, "section")?;
            for (pattern, Entries(rules)) in patterns {
                let (regex, variables) = compile(&pattern.value).map_err(|why| {
                    fault(pattern, format!("the pattern {:?} is not usable: {why}", pattern.value))
                })?;
                for (key, text) in rules {
                    let right = look_up(rights, key, "rule")?;
                    let context = Context { section: &section.value, right, variables: &variables };
                    let expression = parser::parse(text.as_deref().unwrap_or(""), &context)
                        .map_err(|why| {
                            let (right, pattern) = (&key.value, &pattern.value);
                            fault(
                                key,
                                format!("the {right} rule of {pattern:?} is not usable: {why}"),
                            )
                        })?;
                    let length = pattern.value.encode_utf16().count();
                    ranked.push((length, right, Rule { pattern: regex.clone(), expression }));
                }
            }
        }
        for (name, _) in SECTIONS {
            let patterns = sections.iter().filter(|(section, _)| section.value == name);
            if !patterns.flat_map(|(_, patterns)| &patterns.0).any(|(key, _)| key.value == "*") {
                return Err(ConfigError(format!(
                    "it needs a section {name} with the pattern \"*\""
                )));
            }
        }

        // The longest pattern wins, and of two that are as long, the later.
        ranked.sort_by_key(|(length, ..)| *length);
        let mut rules: HashMap<_, Vec<_>> = HashMap::new();
        for (_, right, rule) in ranked.into_iter().rev() {
            rules.entry(right).or_default().push(rule);
        }
        Ok(Self { rules: Reloadable::new(rules) })
    }
}

fn look_up<T: Copy>(known: &[(&str, T)], key: &Key, kind: &str) -> Result<T, ConfigError> {
    known.iter().find(|(name, _)| *name == key.value).map(|(_, found)| *found).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
        fault(key, format!("there is no {kind} {:?} here, only {}", key.value, names.join(", ")))
    })
}

fn fault(key: &Key, problem: String) -> ConfigError {
    ConfigError::at_line(key.defined.line(), problem)
}

/// A pattern's regular expression, and its variables. deepstream replaces `*` and `$variable` and
/// escapes nothing, so other signs keep their meaning in a regular expression here too.
fn compile(pattern: &str) -> Result<(Regex, Vec<String>), &'static str> {
    if pattern.is_empty() || pattern.starts_with('/') {
        return Err("it is empty or starts with a slash");
    }
    let pattern = pattern.replace('*', ".*");
    let mut parts = pattern.split('$');
    let (mut source, mut variables) =
        (format!("^{}", parts.next().unwrap_or_default()), Vec::new());
    for part in parts {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(part.len());
        let (name, rest) = part.split_at(end);
        if name.is_empty() {
            return Err("a $ must be followed by letters or digits");
        }
        source += &format!("(?<{}>[^/]+){rest}", parser::group_name(variables.len()));
        variables.push(format!("${name}"));
    }
    let regex = Regex::new(&translate_regex(&(source + "$"), false)?);
    Ok((regex.map_err(|_| "it is not a valid regular expression")?, variables))
}
