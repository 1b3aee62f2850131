//! Reads a ladder's history.

use sqlx::QueryBuilder;

use crate::replays::searchable;
use crate::{Store, StoreError};

/// One entry of a history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LadderEntry {
    /// Its place, from 1.
    pub number: i64,
    /// The entry that struck it out.
    pub struck_by: Option<i64>,
    /// JSON.
    pub body: String,
}

/// Which entries to list. What is `None` does not narrow the list.
#[derive(Debug, Default)]
pub struct HistoryFilter {
    /// Only those after this number, in the order of the list.
    pub after: Option<i64>,
    /// Lists the newest first.
    pub is_reversed: bool,
    /// Only those about this player's standing.
    pub user: Option<String>,
    /// Only the outcome of this match.
    pub match_id: Option<String>,
}

/// A match that counted for a player, and has not been struck out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlayedMatch {
    /// The number of its entry.
    pub entry: i64,
    /// The player's team in it.
    pub side: i64,
    /// The player's score, on a score ladder.
    pub score: Option<i64>,
}

impl Store {
    /// Up to `limit` entries.
    pub async fn ladder_history(
        &self,
        ladder: &str,
        filter: &HistoryFilter,
        limit: u32,
    ) -> Result<Vec<LadderEntry>, StoreError> {
        let (comparison, order, start) =
            if filter.is_reversed { (" < ", " DESC", i64::MAX) } else { (" > ", "", 0) };
        on_database!(self, |db| {
            let mut query = QueryBuilder::new("SELECT number, struck_by, body FROM ");
            // The column that is in the index by which the rows are found.
            let number = match &filter.user {
                Some(user) => {
                    query.push("ladder_changes JOIN ladder_entries USING (ladder)");
                    query.push(" WHERE number = entry AND user_id = ").push_bind(searchable(user));
                    query.push(" AND ");
                    "entry"
                }
                None => {
                    query.push("ladder_entries WHERE ");
                    "number"
                }
            };
            query.push("ladder = ").push_bind(ladder);
            if let Some(match_id) = &filter.match_id {
                query.push(" AND match_id = ").push_bind(searchable(match_id));
            }
            query.push(" AND ").push(number).push(comparison);
            query.push_bind(filter.after.unwrap_or(start));
            query.push(" ORDER BY ").push(number).push(order);
            query.push(" LIMIT ").push_bind(i64::from(limit));
            let rows = query.build_query_as::<(i64, Option<i64>, String)>().fetch_all(db).await?;
            let entry = |(number, struck_by, body)| LadderEntry { number, struck_by, body };
            Ok(rows.into_iter().map(entry).collect())
        })
    }

    /// The ladder on which this replay gave a match its entry, unless that has been struck out.
    pub async fn ladder_that_needs(&self, replay_id: &str) -> Result<Option<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT ladder FROM ladder_entries
                 WHERE match_id = (SELECT match_id FROM replays WHERE id = $1 AND is_pinned)
                     AND struck_by IS NULL",
            );
            Ok(query.bind(replay_id).fetch_optional(db).await?)
        })
    }

    /// The matches of one day that count for a player.
    pub async fn ladder_matches_on(
        &self,
        ladder: &str,
        user: &str,
        day: i64,
    ) -> Result<Vec<PlayedMatch>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (i64, i64, Option<i64>)>(
                "SELECT entry, side, score FROM ladder_changes
                 WHERE ladder = $1 AND user_id = $2 AND day = $3 AND (
                     SELECT struck_by FROM ladder_entries WHERE ladder = $1 AND number = entry
                 ) IS NULL",
            );
            let rows = query.bind(ladder).bind(searchable(user)).bind(day).fetch_all(db).await?;
            let played = |(entry, side, score)| PlayedMatch { entry, side, score };
            Ok(rows.into_iter().map(played).collect())
        })
    }
}
