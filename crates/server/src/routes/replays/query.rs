//! The query of `GET /v1/replays`.

use std::time::UNIX_EPOCH;

use serde::Deserialize;
use tickseal_sim::format::GameId;
use tickseal_sim::verify::Verdict;
use tickseal_store::{ReplayEntry, ReplayFilter};

use crate::limits::MAX_PAGE_SIZE;

/// A misspelt filter is refused, since it would list what was not meant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    game: Option<GameId>,
    player: Option<String>,
    verdict: Option<String>,
    since: Option<String>,
    until: Option<String>,
    after: Option<String>,
    limit: Option<u32>,
}

impl ListQuery {
    /// The filter and the size of the page, or what is wrong.
    pub(super) fn parse(self) -> Result<(ReplayFilter, u32), String> {
        let limit = self.limit.unwrap_or(MAX_PAGE_SIZE);
        if !(1..=MAX_PAGE_SIZE).contains(&limit) {
            return Err(format!("limit is from 1 to {MAX_PAGE_SIZE}"));
        }
        if let Some(verdict) = self.verdict.as_deref().filter(|&verdict| verdict != "pending") {
            let known = serde_json::from_value::<Verdict>(verdict.into());
            known.map_err(|error| format!("verdict: {error}, or `pending`"))?;
        }
        let filter = ReplayFilter {
            game: self.game.map(|game| game.to_string()),
            player: self.player,
            verdict: self.verdict,
            since: self.since.map(|text| time("since", &text)).transpose()?,
            until: self.until.map(|text| time("until", &text)).transpose()?,
            after: self.after.map(|text| parse_cursor(&text)).transpose()?,
        };
        Ok((filter, limit))
    }
}

/// Where the next page starts. It holds even if that replay is deleted meanwhile.
pub(super) fn cursor(last: &ReplayEntry) -> String {
    format!("{}-{}", last.uploaded_at, last.id)
}

fn parse_cursor(cursor: &str) -> Result<(i64, String), String> {
    let parts = cursor.split_once('-').and_then(|(time, id)| Some((time.parse().ok()?, id.into())));
    parts.ok_or_else(|| "after takes the `next` of the page before".to_owned())
}

fn time(name: &str, text: &str) -> Result<i64, String> {
    let written = || {
        let since_1970 = humantime::parse_rfc3339(text).ok()?.duration_since(UNIX_EPOCH).ok()?;
        since_1970.as_millis().try_into().ok()
    };
    let expected = || format!("{name} takes Unix milliseconds, or UTC as in 2026-01-31T12:00:00Z");
    text.parse().ok().or_else(written).ok_or_else(expected)
}
