//! What anybody can read of a ladder: its standings, a player's rank and its history.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tickseal_sim::format::MatchId;
use tickseal_store::{HistoryFilter, StandingRow};

use crate::day::Day;
use crate::entry::{Entry, Standing};
use crate::ladder::{Ladder, LadderError, board_number, standing_in};
use crate::limits::MAX_PAGE_SIZE;
use crate::points::Points;

/// Asks for a page of standings.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandingsQuery {
    /// Which day of a score ladder. By default, today.
    pub day: Option<Day>,
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The size of the page.
    pub limit: Option<u32>,
}

/// Players, best first.
#[derive(Debug, Serialize, Deserialize)]
pub struct StandingsPage {
    pub(crate) standings: Vec<Listed>,
    /// Leads to the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) user: String,
    pub(crate) name: String,
    pub(crate) rating: Points,
    pub(crate) matches: i64,
}

/// Where one player stands.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    pub(crate) user: String,
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) standing: Standing,
    /// One more than the number of better players, so equal ratings share it.
    pub(crate) rank: i64,
    pub(crate) players: i64,
}

/// Asks for a page of the history.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryQuery {
    #[serde(default)]
    order: Order,
    user: Option<String>,
    #[serde(rename = "match")]
    match_id: Option<MatchId>,
    after: Option<i64>,
    limit: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Oldest,
    Newest,
}

/// Entries of the history.
#[derive(Debug, Serialize, Deserialize)]
pub struct HistoryPage {
    pub(crate) entries: Vec<Entry>,
    pub(crate) next: Option<i64>,
}

impl Ladder {
    /// The definition, with the number of entries and of players, which on a score ladder are
    /// today's.
    pub async fn summary(&self) -> Result<Value, LadderError> {
        let board = board_number(self.board(None)?);
        let (_, players) = self.store.ladder_players_ahead(self.name(), board, 0).await?;
        let mut summary = json!(self.definition());
        summary["players"] = players.into();
        summary["entries"] = self.store.ladder_head(self.name()).await?.last.into();
        Ok(summary)
    }

    /// A page of standings.
    pub async fn standings(&self, query: &StandingsQuery) -> Result<StandingsPage, LadderError> {
        let (board, limit) = (board_number(self.board(query.day)?), page_size(query.limit)?);
        let refusal = || LadderError::Refused("after takes the `next` of the page before".into());
        let after = query.after.as_deref().map(|text| read_cursor(text).ok_or_else(refusal));
        let after = after.transpose()?;
        let after = after.as_ref().map(|(sort_key, user)| (*sort_key, user.as_str()));
        let mut rows = self.store.ladder_standings(self.name(), board, after, limit + 1).await?;
        let next = cut(&mut rows, limit).map(cursor);
        let listed = |StandingRow { user, name, rating, matches, .. }| Listed {
            user,
            name,
            rating: Points(rating),
            matches,
        };
        Ok(StandingsPage { standings: rows.into_iter().map(listed).collect(), next })
    }

    /// A player's standing and rank.
    pub async fn rank(&self, user: &str, day: Option<Day>) -> Result<Rank, LadderError> {
        let row = self.row_of(user, self.board(day)?).await?;
        let row = row.ok_or(LadderError::NotFound("the player is not in these standings"))?;
        let (ahead, players) =
            self.store.ladder_players_ahead(self.name(), row.board, row.sort_key).await?;
        let standing = standing_in(&row);
        Ok(Rank { user: row.user, name: row.name, standing, rank: ahead + 1, players })
    }

    /// A page of the history.
    pub async fn history(&self, query: HistoryQuery) -> Result<HistoryPage, LadderError> {
        let limit = page_size(query.limit)?;
        let filter = HistoryFilter {
            after: query.after,
            is_reversed: query.order == Order::Newest,
            user: query.user,
            match_id: query.match_id.map(|id| id.to_string()),
        };
        let mut entries = self.entries(&filter, limit + 1).await?;
        let next = cut(&mut entries, limit).map(|last| last.number);
        Ok(HistoryPage { entries, next })
    }

    fn board(&self, day: Option<Day>) -> Result<Option<Day>, LadderError> {
        match self.definition().board(day.unwrap_or_else(|| self.today())) {
            None if day.is_some() => {
                Err(LadderError::Refused("only a score ladder has days".into()))
            }
            board => Ok(board),
        }
    }
}

fn page_size(limit: Option<u32>) -> Result<u32, LadderError> {
    match limit.unwrap_or(MAX_PAGE_SIZE) {
        limit @ 1..=MAX_PAGE_SIZE => Ok(limit),
        _ => Err(LadderError::Refused(format!("limit is from 1 to {MAX_PAGE_SIZE}"))),
    }
}

/// Cuts `items` to a page, and gives its last item if more follow.
fn cut<T>(items: &mut Vec<T>, limit: u32) -> Option<&T> {
    let has_more = items.len() > limit as usize;
    items.truncate(limit as usize);
    items.last().filter(|_| has_more)
}

/// It needs no escaping in a URL.
fn cursor(row: &StandingRow) -> String {
    format!("{}.{}", row.sort_key, hex::encode(&row.user))
}

fn read_cursor(text: &str) -> Option<(i64, String)> {
    let (sort_key, user) = text.split_once('.')?;
    Some((sort_key.parse().ok()?, String::from_utf8(hex::decode(user).ok()?).ok()?))
}
