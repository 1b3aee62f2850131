//! Settings that are never shown, and that may come from files, as Docker and systemd pass them.

use std::ffi::OsString;
use std::mem::discriminant;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgAction};
use tickseal_server::read_text;

use super::{Setting, is_list, mistakes, name, value_name};

/// Starts the id of a `-file` flag. The secret's flag follows.
const FILE_FLAG_PREFIX: &str = "file of ";

/// Whether a flag holds a secret, which the name of its value tells.
pub(super) fn is_secret(flag: &Arg) -> bool {
    ["SECRET", "TOKEN", "PASSWORD"].iter().any(|word| value_name(flag).contains(word))
}

/// The flag that reads `secret` from a file.
pub(super) fn file_flag(secret: &Arg) -> Option<Arg> {
    let name = Some(name(secret)).filter(|_| is_secret(secret))?;
    let lines = if is_list(secret) { ", one on each line" } else { "" };
    // A copy, so that it stands beside the secret in the help.
    let file_flag = (secret.clone().id(format!("{FILE_FLAG_PREFIX}{name}")))
        .long(format!("{name}-file"))
        .value_name("FILE")
        .value_parser(clap::value_parser!(PathBuf))
        .help(format!("A file that holds --{name}{lines}"))
        .action(ArgAction::Set)
        .value_delimiter(None);
    Some(file_flag)
}

/// The name of the secret that this flag reads from a file, if it does.
pub(super) fn secret_of(flag: &Arg) -> Option<&str> {
    flag.get_id().as_str().strip_prefix(FILE_FLAG_PREFIX)
}

/// A secret and its file are one setting, so the stronger source wins.
pub(super) fn drop_outranked(settings: Vec<Setting>) -> Result<Vec<Setting>> {
    let mut outranked = Vec::new();
    for file in &settings {
        let secret = settings.iter().find(|other| secret_of(&file.flag) == Some(name(&other.flag)));
        let Some(secret) = secret else { continue };
        if discriminant(&secret.source) == discriminant(&file.source) {
            bail!("{} and {} are both given: keep one", secret.place(), file.place());
        }
        let weaker = if secret.source < file.source { file } else { secret };
        outranked.push(weaker.flag.get_id().clone());
    }
    Ok(settings.into_iter().filter(|setting| !outranked.contains(setting.flag.get_id())).collect())
}

/// systemd and `docker run --env-file` leave `${NAME}` as it is, and anyone could guess that secret.
pub(super) fn refuse_placeholder(setting: &Setting) -> Result<()> {
    let is_placeholder = |value: &OsString| {
        // Of NAME:PASSWORD, only the password counts.
        let secret = value.to_str().and_then(|text| text.trim().rsplit(':').next());
        let name = secret.and_then(|secret| secret.strip_prefix("${")?.strip_suffix('}'));
        name.is_some_and(|name| name.chars().all(|sign| sign.is_alphanumeric() || sign == '_'))
    };
    ensure!(
        !is_secret(&setting.flag) || !setting.values.iter().any(is_placeholder),
        "{}: the secret is a ${{...}} that nothing has filled in: give its value",
        setting.place()
    );
    Ok(())
}

/// The values of `secret` that the files hold.
pub(super) fn read(secret: &Arg, paths: &[OsString]) -> Result<Vec<String>> {
    let read = |path: &Path| {
        let text = read_text(path)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.map(str::to_owned).collect();
        ensure!(!lines.is_empty(), "it is empty");
        ensure!(lines.len() == 1 || is_list(secret), "it has several lines: keep only the secret");
        lines.iter().try_for_each(|line| mistakes::check(secret, line.as_ref()))?;
        Ok(lines)
    };
    let named = |path: &OsString| read(path.as_ref()).with_context(|| path.display().to_string());
    Ok(paths.iter().map(named).collect::<Result<Vec<_>>>()?.concat())
}
