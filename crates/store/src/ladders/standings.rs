//! Reads who stands where on a ladder.

use std::collections::HashMap;

use sqlx::QueryBuilder;

use super::ROWS_PER_STATEMENT;
use crate::replays::searchable;
use crate::{Store, StoreError};

macro_rules! select_standings {
    ($rest:literal) => {
        concat!(
            "SELECT user_id, board, name, rating, deviation, matches, sort_key ",
            "FROM ladder_standings WHERE ladder = $1 AND ",
            $rest
        )
    };
}

/// A player on one board of a ladder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StandingRow {
    /// The player's id.
    pub user: String,
    /// Tells apart standings that are ranked separately.
    pub board: i64,
    /// What the player is called.
    pub name: String,
    /// In thousandths.
    pub rating: i64,
    /// In thousandths.
    pub deviation: i64,
    /// How many matches have counted.
    pub matches: i64,
    /// The lowest is listed first.
    pub sort_key: i64,
}

type Row = (String, i64, String, i64, i64, i64, i64);

impl From<Row> for StandingRow {
    fn from((user, board, name, rating, deviation, matches, sort_key): Row) -> Self {
        Self { user, board, name, rating, deviation, matches, sort_key }
    }
}

impl Store {
    /// Up to `limit` players of a board, best first, after the given key and user.
    pub async fn ladder_standings(
        &self,
        ladder: &str,
        board: i64,
        after: Option<(i64, &str)>,
        limit: u32,
    ) -> Result<Vec<StandingRow>, StoreError> {
        let (sort_key, user) = after.unwrap_or((i64::MIN, ""));
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, Row>(select_standings!(
                "board = $2 AND (sort_key, user_id) > ($3, $4) ORDER BY sort_key, user_id LIMIT $5"
            ));
            let query = query.bind(ladder).bind(board).bind(sort_key).bind(searchable(user));
            let rows = query.bind(i64::from(limit)).fetch_all(db).await?;
            Ok(rows.into_iter().map(StandingRow::from).collect())
        })
    }

    /// A player's rows on one board, or on all of them in their order.
    pub async fn ladder_standings_of(
        &self,
        ladder: &str,
        user: &str,
        board: Option<i64>,
    ) -> Result<Vec<StandingRow>, StoreError> {
        let (first, last) = board.map_or((i64::MIN, i64::MAX), |board| (board, board));
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, Row>(select_standings!(
                "user_id = $2 AND board BETWEEN $3 AND $4 ORDER BY board"
            ));
            let query = query.bind(ladder).bind(searchable(user)).bind(first).bind(last);
            Ok(query.fetch_all(db).await?.into_iter().map(StandingRow::from).collect())
        })
    }

    /// The ratings of those of `users` who are on a board, and `None` for those who are struck out.
    pub async fn ladder_ratings_of(
        &self,
        ladder: &str,
        board: i64,
        users: &[&str],
    ) -> Result<HashMap<String, Option<i64>>, StoreError> {
        on_database!(self, |db| {
            let mut ratings = HashMap::new();
            for users in users.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new("WITH asked (user_id) AS (");
                query.push_values(users, |mut row, user| _ = row.push_bind(searchable(user)));
                query.push(
                    ") SELECT asked.user_id, standing.rating, struck.user_id IS NOT NULL FROM asked
                     LEFT JOIN ladder_struck_players AS struck
                         ON struck.user_id = asked.user_id AND struck.ladder = ",
                );
                query.push_bind(ladder).push(
                    " LEFT JOIN ladder_standings AS standing
                         ON standing.user_id = asked.user_id AND standing.ladder = ",
                );
                query.push_bind(ladder).push(" AND standing.board = ").push_bind(board);
                let rows = query.build_query_as::<(String, Option<i64>, bool)>();
                for (user, rating, is_struck) in rows.fetch_all(&mut *db).await? {
                    if is_struck || rating.is_some() {
                        ratings.insert(user, rating.filter(|_| !is_struck));
                    }
                }
            }
            Ok(ratings)
        })
    }

    /// Whether the operator has struck a player out.
    pub async fn is_struck_from_ladder(
        &self,
        ladder: &str,
        user: &str,
    ) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "SELECT 1 FROM ladder_struck_players WHERE ladder = $1 AND user_id = $2",
            );
            Ok(query.bind(ladder).bind(searchable(user)).fetch_optional(db).await?.is_some())
        })
    }
}
