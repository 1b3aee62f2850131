//! Reads the file that `--ladders` names.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tickseal_games::Games;
use tickseal_sim::Seat;
use tickseal_sim::format::{GameId, Hash, Mode, Rules};
use toml::Spanned;

use crate::definition::Definition;
use crate::limits::{MAX_LADDERS, MAX_NAME_BYTES, MAX_SHOW_UP_SECONDS};
use crate::trial::{self, Failure};

/// A mistake in a ladders file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct FileError {
    line: usize,
    message: String,
}

/// A mistake, and the bytes that it is in.
type Mistake = (Range<usize>, String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    ladders: BTreeMap<Spanned<String>, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    game: Spanned<String>,
    version: Option<Spanned<String>>,
    module: Option<Spanned<GameId>>,
    size: Spanned<u32>,
    teams: Option<Spanned<Vec<Vec<usize>>>>,
    mode: Option<Spanned<Mode>>,
    options: Option<Spanned<Value>>,
    tick_micros: Option<Spanned<u32>>,
    deadline_ms: Option<Spanned<u32>>,
    leave_after_ms: Option<Spanned<u32>>,
    secret: Option<Spanned<bool>>,
    #[serde(default)]
    devices: bool,
    #[serde(default)]
    lowest_wins: bool,
    max_repeats: Option<Spanned<u32>>,
    window: Option<u32>,
    window_growth: Option<u32>,
    show_up_seconds: Option<Spanned<u32>>,
    #[serde(default)]
    allow_watchers: bool,
}

/// The ladders of a file, in the order of their names.
#[derive(Debug, Default)]
pub struct LadderFile(Vec<(Definition, Lines)>);

/// Where a ladder has the values that only its game can judge.
#[derive(Debug)]
struct Lines {
    game: usize,
    size: usize,
    options: usize,
}

impl LadderFile {
    /// `built_in` has the name and the module of each game that needs no `module`, with the newest
    /// of a name last.
    pub fn parse(text: &str, built_in: &[(&str, Hash)]) -> Result<Self, FileError> {
        ladders(text, built_in)
            .map(Self)
            .map_err(|(span, message)| FileError { line: line_of(text, span), message })
    }

    /// Starts each ladder's game once. Otherwise a wrong game or option would show only when
    /// players had been matched.
    pub async fn try_games(&self, games: &Arc<Games>) -> Result<(), FileError> {
        for (definition, lines) in &self.0 {
            let Err(failure) = trial::start_game(games, definition).await else { continue };
            let line = match failure {
                Failure::Game(_) => lines.game,
                Failure::Size(_) => lines.size,
                Failure::Options(_) => lines.options,
            };
            return Err(FileError { line, message: failure.to_string() });
        }
        Ok(())
    }

    /// What the file defines.
    pub fn into_definitions(self) -> Vec<Definition> {
        self.0.into_iter().map(|(definition, _)| definition).collect()
    }
}

fn line_of(text: &str, span: Range<usize>) -> usize {
    1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
}

fn ladders(text: &str, built_in: &[(&str, Hash)]) -> Result<Vec<(Definition, Lines)>, Mistake> {
    let File { ladders } = toml::from_str(text)
        .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()))?;
    if let Some(name) = ladders.keys().nth(MAX_LADDERS) {
        return Err((name.span(), format!("a server has up to {MAX_LADDERS} ladders")));
    }
    let ladder = |(name, table): (Spanned<String>, Table)| {
        let lines = Lines {
            game: line_of(text, table.module.as_ref().map_or(table.game.span(), Spanned::span)),
            size: line_of(text, table.size.span()),
            options: line_of(text, table.options.as_ref().map_or(name.span(), Spanned::span)),
        };
        Ok((table.definition(name, built_in)?, lines))
    };
    ladders.into_iter().map(ladder).collect()
}

impl Table {
    fn definition(
        self,
        name: Spanned<String>,
        built_in: &[(&str, Hash)],
    ) -> Result<Definition, Mistake> {
        let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if !name.get_ref().bytes().all(is_allowed) {
            return Err((name.span(), "a ladder's name has only a to z, digits, - and _".into()));
        }
        let size = number("size", &self.size, 1..=Seat::MAX_COUNT as u32)? as usize;
        let or_default = |key, value: &Option<Spanned<u32>>, most, default| {
            value.as_ref().map_or(Ok(default), |value| number(key, value, 1..=most))
        };
        let version = self.version.as_ref().map(|version| short_text("version", version, 0));
        let definition = Definition {
            name: short_text("a ladder's name", &name, 1)?,
            game: short_text("game", &self.game, 1)?,
            version: version.transpose()?.unwrap_or_default(),
            rules: self.rules(size, built_in)?,
            size,
            teams: self.teams.clone().map(Spanned::into_inner).unwrap_or_default(),
            devices: self.devices,
            lowest_wins: self.lowest_wins,
            max_repeats: or_default("max_repeats", &self.max_repeats, u32::MAX, 5)?,
            window: self.window.unwrap_or(200),
            window_growth: self.window_growth.unwrap_or(50),
            show_up_seconds: or_default(
                "show_up_seconds",
                &self.show_up_seconds,
                MAX_SHOW_UP_SECONDS,
                30,
            )?,
            allow_watchers: self.allow_watchers,
        };
        if let Some(teams) = self.teams.filter(|_| !definition.has_valid_teams()) {
            let last = size - 1;
            let message =
                format!("teams needs two teams or more, with seats 0 to {last} once each");
            return Err((teams.span(), message));
        }
        Ok(definition)
    }

    /// `module`, or else the built-in game, or else the TypeScript game of this name and version.
    fn module(&self, built_in: &[(&str, Hash)]) -> Result<GameId, Mistake> {
        let game = self.game.get_ref();
        let script =
            self.version.as_ref().map(|version| format!("script:{game}@{}", version.get_ref()));
        if let Some(module) = &self.module {
            // Pages state their script's own name and version, so no page could enter otherwise.
            if module.get_ref().hash().is_none() && script != Some(module.get_ref().to_string()) {
                let due = script.unwrap_or_else(|| format!("script:{game}@VERSION"));
                let message = format!("a TypeScript game goes by `game` and `version`, as {due}");
                return Err((module.span(), message));
            }
            return Ok(module.get_ref().clone());
        }
        if let Some(&(_, module)) = built_in.iter().rfind(|(name, _)| *name == game.as_str()) {
            return Ok(module.into());
        }
        let script = script.ok_or_else(|| {
            let fix = "add `version` for a TypeScript game, or `module` for a WebAssembly one";
            (self.game.span(), format!("the game {game:?} is not built in: {fix}"))
        })?;
        script.parse().map_err(|error| (self.game.span(), format!("{script:?}: {error}")))
    }

    fn rules(&self, size: usize, built_in: &[(&str, Hash)]) -> Result<Rules, Mistake> {
        let mut rules = Rules {
            deadline_ms: 400,
            // Sooner than in other rooms, or closing the tab late in a match would not be leaving.
            leave_after_ms: Some(15_000),
            mode: Mode::Refereed,
            module: self.module(built_in)?,
            options: String::new(),
            secret: false,
            tick_micros: 16_667,
        };
        set(&mut rules, size, &self.mode, |rules, mode| rules.mode = *mode)?;
        set(&mut rules, size, &self.tick_micros, |rules, micros| rules.tick_micros = *micros)?;
        set(&mut rules, size, &self.deadline_ms, |rules, ms| rules.deadline_ms = *ms)?;
        set(&mut rules, size, &self.leave_after_ms, |rules, ms| rules.leave_after_ms = Some(*ms))?;
        set(&mut rules, size, &self.secret, |rules, secret| rules.secret = *secret)?;
        set(&mut rules, size, &self.options, |rules, options| {
            rules.options = options.as_str().map_or_else(|| options.to_string(), str::to_owned);
        })?;
        Ok(rules)
    }
}

/// Checks the rules after each value, so that a mistake has that value's line.
fn set<T>(
    rules: &mut Rules,
    size: usize,
    value: &Option<Spanned<T>>,
    change: impl FnOnce(&mut Rules, &T),
) -> Result<(), Mistake> {
    let Some(value) = value else { return Ok(()) };
    change(rules, value.get_ref());
    let checked = if rules.mode == Mode::Mesh {
        Err("mode is refereed or hosted: in mesh a loser can void the match".into())
    } else if rules.secret && size == 1 {
        Err("a score ladder cannot be secret, since all of a day's matches have one seed".into())
    } else {
        rules.check(size)
    };
    checked.map_err(|message| (value.span(), message))
}

fn number(key: &str, value: &Spanned<u32>, range: RangeInclusive<u32>) -> Result<u32, Mistake> {
    let (number, least, most) = (*value.get_ref(), range.start(), range.end());
    match range.contains(&number) {
        true => Ok(number),
        false => Err((value.span(), format!("{key} must be from {least} to {most}"))),
    }
}

fn short_text(key: &str, value: &Spanned<String>, least: usize) -> Result<String, Mistake> {
    match (least..=MAX_NAME_BYTES).contains(&value.get_ref().len()) {
        true => Ok(value.get_ref().clone()),
        false => Err((value.span(), format!("{key} has from {least} to {MAX_NAME_BYTES} bytes"))),
    }
}
