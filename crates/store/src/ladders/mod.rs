//! Ladders: their booked matches, their history, and the standings that follow from it.
//!
//! Only [`Store::append_ladder_entry`] writes a history or standings. It takes the entry's number
//! first, so of two nodes that have read the same state, one fails and must read again.

mod append;
mod bookings;
mod history;
mod ranks;
mod standings;

pub use self::append::{NewLadderEntry, StandingChange};
pub use self::bookings::{EndedLadderMatch, LadderOutcome};
pub use self::history::{HistoryFilter, LadderEntry, PlayedMatch};
pub use self::standings::StandingRow;
use crate::{Store, StoreError};

/// Far below either database's limit on parameters.
const ROWS_PER_STATEMENT: usize = 256;

/// Where a ladder's history stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LadderHead {
    /// The number of the last entry, or 0.
    pub last: i64,
    /// The number of the last definition, or 0.
    pub definition: i64,
}

impl Store {
    /// Adds a ladder unless it is there, and gives the secret that it was first added with.
    pub async fn add_ladder(&self, name: &str, seed_secret: &str) -> Result<String, StoreError> {
        on_database!(self, |db| {
            let insert = sqlx::query(
                "INSERT INTO ladders (name, seed_secret, definition) VALUES ($1, $2, 0)
                 ON CONFLICT DO NOTHING",
            );
            insert.bind(name).bind(seed_secret).execute(&mut *db).await?;
            let read = sqlx::query_scalar("SELECT seed_secret FROM ladders WHERE name = $1");
            Ok(read.bind(name).fetch_one(db).await?)
        })
    }

    /// The head of a ladder that has been added.
    pub async fn ladder_head(&self, ladder: &str) -> Result<LadderHead, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (Option<i64>, i64)>(
                "SELECT (SELECT MAX(number) FROM ladder_entries WHERE ladder = $1), definition
                 FROM ladders WHERE name = $1",
            );
            let (last, definition) = query.bind(ladder).fetch_one(db).await?;
            Ok(LadderHead { last: last.unwrap_or(0), definition })
        })
    }
}
