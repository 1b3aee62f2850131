//! The TOML file given by `--config`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Arg, Command};
use tickseal_hub::fill_placeholders;
use tickseal_server::read_text;
use toml::{Spanned, Value};

use super::{
    CONFIG, Setting, Source, advice, flag, is_list, is_switch, mistakes, name, white_space,
};

pub(super) struct ConfigFile(Vec<Setting>);

impl ConfigFile {
    /// Its keys are the flags of `serve`.
    pub(super) fn read(path: PathBuf, serve: &Command) -> Result<Self> {
        let text = read_text(&path).with_context(|| path.display().to_string())?;
        let line_at = |offset| text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let source = |offset| Source::File { path: path.clone(), line: line_at(offset) + 1 };
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(line_at(offset)).unwrap_or_default();
            anyhow!("{}: {}{}", source(offset), error.message().trim(), syntax_hint(line))
        })?;
        let setting = |(key, value): (Spanned<String>, Value)| {
            let (source, key) = (source(key.span().start), key.into_inner());
            let flag = find(&key, &value, serve).with_context(|| source.to_string())?;
            let values = values(flag, value).with_context(|| format!("{source}: {key}"))?;
            Ok(Setting { flag: flag.clone(), values, source })
        };
        table.into_iter().map(setting).collect::<Result<_>>().map(Self)
    }

    /// Each `${NAME}` is filled in only here, so that a key which goes unused needs no variable.
    pub(super) fn get(&self, key: &str) -> Option<Result<Setting>> {
        let setting = self.0.iter().find(|setting| name(&setting.flag) == key)?;
        let fill = |value: &OsString| {
            let text = value.to_string_lossy();
            let text = match fill_placeholders(&text) {
                // TOML has no way to escape one, and a generated secret may have it by chance.
                Err(_) if !text.starts_with("${") => text.into_owned(),
                filled => filled.with_context(|| setting.place())?,
            };
            Ok(white_space::values(&setting.flag, text.into()))
        };
        let values = setting.values.iter().map(fill).collect::<Result<Vec<_>>>();
        Some(values.map(|values| Setting { values: values.concat(), ..setting.clone() }))
    }
}

/// A warning if [`ConfigFile::get`] has left a placeholder. The name may be a part of a secret.
pub(super) fn unfilled(setting: &Setting) -> Option<String> {
    let is_unfilled = |value: &OsString| fill_placeholders(&value.to_string_lossy()).is_err();
    let is_in_file = matches!(setting.source, Source::File { .. });
    (is_in_file && setting.values.iter().any(is_unfilled)).then(|| {
        format!("{}: no variable fills its ${{...}}, so it is taken as written", setting.place())
    })
}

/// The line itself is never shown, since it may hold a secret.
fn syntax_hint(line: &str) -> &'static str {
    match line.split_once('=') {
        None if line.contains(':') => "; this is TOML, so write key = \"value\"",
        Some((_, value))
            if !value.contains(['"', '\'']) && value.contains(['.', '/', ':', '-']) =>
        {
            "; addresses, paths and ranges go in quotes"
        }
        _ => "",
    }
}

fn find<'a>(key: &str, value: &Value, serve: &'a Command) -> Result<&'a Arg> {
    match (flag(serve, key), value) {
        (_, Value::Table(section)) => {
            let first = section.keys().next().map_or("", String::as_str);
            let likely = flag(serve, &format!("{key}-{first}")).or(mistakes::similar(first, serve));
            let advice = advice(likely.map(|likely| name(likely).to_owned()));
            bail!("there are no sections such as {key:?}, and every key is at the top: {advice}")
        }
        (Some(_), _) if key == CONFIG => bail!("one file of settings cannot name another"),
        (Some(flag), _) => Ok(flag),
        (None, _) => {
            let likely = mistakes::similar(key, serve).map(|likely| name(likely).to_owned());
            bail!("there is no setting {key:?}: {}", advice(likely))
        }
    }
}

fn values(flag: &Arg, value: Value) -> Result<Vec<OsString>> {
    let text = |value| match value {
        Value::String(text) => Ok(text.into()),
        Value::Integer(number) => Ok(number.to_string().into()),
        Value::Float(number) => Ok(number.to_string().into()),
        Value::Array(_) => bail!("expected a string or a number, and found a list"),
        other => bail!("expected a string or a number, and found {}", other.type_str()),
    };
    match value {
        Value::Boolean(is_on) if is_switch(flag) => Ok(vec![is_on.to_string().into()]),
        _ if is_switch(flag) => bail!("expected true or false, without quotes"),
        Value::Array(values) if is_list(flag) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}
