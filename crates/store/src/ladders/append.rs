//! Adds an entry to a ladder's history, with all that follows from it.

use sqlx::Connection;

use super::ranks::{self, Counts};
use super::standings::StandingRow;
use crate::{Store, StoreError};

/// An entry and its effects.
#[derive(Debug, Default)]
pub struct NewLadderEntry {
    /// One more than the last entry's when the state that it builds on was read.
    pub number: i64,
    /// JSON.
    pub body: String,
    /// Whether it is the ladder's definition from now on.
    pub is_definition: bool,
    /// The match that it is the outcome of. A ladder takes one entry for each.
    pub match_id: Option<String>,
    /// The replay that retention must keep.
    pub replay_id: Option<String>,
    /// The entry that it strikes out.
    pub struck_entry: Option<i64>,
    /// The player whom it strikes out.
    pub struck_user: Option<String>,
    /// At most one for a user on a board.
    pub changes: Vec<StandingChange>,
}

/// What an entry does to one player on one board.
#[derive(Debug, Default)]
pub struct StandingChange {
    /// The player.
    pub user: String,
    /// The board.
    pub board: i64,
    /// The new row, or `None` to take the player off the board.
    pub after: Option<StandingRow>,
    /// The day and the player's side, if the entry is a match that counted for the player.
    pub played: Option<(i64, i64)>,
    /// The player's score in that match, on a score ladder.
    pub score: Option<i64>,
}

impl Store {
    /// Records an entry and all its effects, or nothing. False if its number is taken, or its match
    /// has an entry.
    pub async fn append_ladder_entry(
        &self,
        ladder: &str,
        entry: &NewLadderEntry,
    ) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            let db = &mut *transaction;
            // Another writer of this number waits here, so the rest has the ladder to itself.
            let insert = sqlx::query(
                "INSERT INTO ladder_entries (ladder, number, match_id, body)
                 VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            );
            let insert = insert.bind(ladder).bind(entry.number).bind(&entry.match_id);
            if insert.bind(&entry.body).execute(&mut *db).await?.rows_affected() == 0 {
                transaction.rollback().await?;
                return Ok(false);
            }
            if entry.is_definition {
                let update = sqlx::query("UPDATE ladders SET definition = $2 WHERE name = $1");
                update.bind(ladder).bind(entry.number).execute(&mut *db).await?;
            }
            if let Some(match_id) = &entry.match_id {
                let delete = sqlx::query("DELETE FROM ladder_bookings WHERE match_id = $1");
                delete.bind(match_id).execute(&mut *db).await?;
            }
            if let Some(replay_id) = &entry.replay_id {
                let pin = sqlx::query("UPDATE replays SET is_pinned = TRUE WHERE id = $1");
                pin.bind(replay_id).execute(&mut *db).await?;
            }
            if let Some(struck) = entry.struck_entry {
                let update = sqlx::query(
                    "UPDATE ladder_entries SET struck_by = $3 WHERE ladder = $1 AND number = $2",
                );
                update.bind(ladder).bind(struck).bind(entry.number).execute(&mut *db).await?;
            }
            if let Some(user) = &entry.struck_user {
                let insert = sqlx::query(
                    "INSERT INTO ladder_struck_players (ladder, user_id) VALUES ($1, $2)
                     ON CONFLICT DO NOTHING",
                );
                insert.bind(ladder).bind(user).execute(&mut *db).await?;
            }

            let mut moves = Vec::new();
            for StandingChange { user, board, after, played, score } in &entry.changes {
                let insert = sqlx::query(
                    "INSERT INTO ladder_changes (ladder, user_id, entry, day, side, score)
                     VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                );
                let (day, side) = played.unzip();
                let insert = insert.bind(ladder).bind(user).bind(entry.number);
                insert.bind(day).bind(side).bind(score).execute(&mut *db).await?;

                let delete = sqlx::query_scalar::<_, i64>(
                    "DELETE FROM ladder_standings WHERE ladder = $1 AND user_id = $2 AND board = $3
                     RETURNING sort_key",
                );
                let delete = delete.bind(ladder).bind(user).bind(board);
                if let Some(sort_key) = delete.fetch_optional(&mut *db).await? {
                    moves.push((*board, sort_key, -1));
                }
                let Some(row) = after else { continue };
                let insert = sqlx::query(
                    "INSERT INTO ladder_standings
                         (ladder, user_id, board, name, rating, deviation, matches, sort_key)
                     VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                );
                let insert = insert.bind(ladder).bind(user).bind(board).bind(&row.name);
                let insert = insert.bind(row.rating).bind(row.deviation).bind(row.matches);
                insert.bind(row.sort_key).execute(&mut *db).await?;
                moves.push((*board, row.sort_key, 1));
            }

            for ((board, prefix), difference) in ranks::differences(moves) {
                let read = sqlx::query_scalar::<_, Vec<u8>>(
                    "SELECT counts FROM ladder_ranks
                     WHERE ladder = $1 AND board = $2 AND prefix = $3",
                );
                let read = read.bind(ladder).bind(board).bind(&prefix);
                let old = ranks::decode(&read.fetch_optional(&mut *db).await?.unwrap_or_default());
                let counts: Counts = std::array::from_fn(|digit| old[digit] + difference[digit]);
                if counts == Counts::default() {
                    let delete = sqlx::query(
                        "DELETE FROM ladder_ranks WHERE ladder = $1 AND board = $2 AND prefix = $3",
                    );
                    delete.bind(ladder).bind(board).bind(&prefix).execute(&mut *db).await?;
                } else {
                    let write = sqlx::query(
                        "INSERT INTO ladder_ranks (ladder, board, prefix, counts)
                         VALUES ($1, $2, $3, $4)
                         ON CONFLICT (ladder, board, prefix) DO UPDATE SET counts = $4",
                    );
                    let write = write.bind(ladder).bind(board).bind(&prefix);
                    write.bind(ranks::encode(&counts)).execute(&mut *db).await?;
                }
            }
            transaction.commit().await?;
            Ok(true)
        })
    }
}
