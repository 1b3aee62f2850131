//! The logs of matches that are still running.

use std::collections::HashSet;

use sqlx::{Connection, QueryBuilder};

use crate::{Intake, NewReplay, Quota, Store, StoreError, Token};

/// Far below either database's limit on parameters.
const ROWS_PER_STATEMENT: usize = 256;

/// A part of a match's log.
#[derive(Debug)]
pub struct LogPart {
    /// The match.
    pub match_id: String,
    /// In a cluster, the lease under which it is written.
    pub lease: Option<Token>,
    /// Its place among that match's parts.
    pub number: u32,
    /// Whole lines.
    pub lines: String,
}

impl Store {
    /// Stores all of `parts` or none. A part replaces one with its number, so a retry is safe.
    ///
    /// Either all parts have a lease or none has. One whose lease has lost its match is dropped,
    /// and the ids of those matches are returned.
    pub async fn append_live_logs(&self, parts: &[LogPart]) -> Result<Vec<String>, StoreError> {
        if parts.iter().any(|part| part.lease.is_some()) {
            return self.append_leased_logs(parts).await;
        }
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            for parts in parts.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new("INSERT INTO live_logs (match_id, part, lines) ");
                query.push_values(parts, |mut row, part| {
                    row.push_bind(&part.match_id).push_bind(i64::from(part.number));
                    row.push_bind(part.lines.as_bytes());
                });
                query.push(" ON CONFLICT (match_id, part) DO UPDATE SET lines = excluded.lines");
                query.build().execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(Vec::new())
        })
    }

    async fn append_leased_logs(&self, parts: &[LogPart]) -> Result<Vec<String>, StoreError> {
        let ids: Vec<_> = parts.iter().map(|part| part.match_id.as_str()).collect();
        let leases: Vec<_> = parts.iter().map(|part| part.lease.map(|lease| lease.0)).collect();
        let numbers: Vec<_> = parts.iter().map(|part| i64::from(part.number)).collect();
        let lines: Vec<_> = parts.iter().map(|part| part.lines.as_bytes()).collect();
        on_postgres!(self, |db| {
            // The lock keeps an adoption from coming between the check of the lease and the write.
            let query = sqlx::query_scalar(
                "INSERT INTO live_logs (match_id, part, lines)
                 SELECT m.match_id, new.part, new.lines
                 FROM unnest($1::TEXT[], $2::BIGINT[], $3::BIGINT[], $4::BYTEA[])
                     AS new (match_id, lease, part, lines)
                 JOIN match_leases m ON m.match_id = new.match_id
                 WHERE m.lease = new.lease AND m.kind = 'sealed' FOR SHARE OF m
                 ON CONFLICT (match_id, part) DO UPDATE SET lines = excluded.lines
                 RETURNING match_id",
            );
            let query = query.bind(&ids).bind(&leases).bind(&numbers).bind(&lines);
            let stored: HashSet<String> = query.fetch_all(db).await?.into_iter().collect();
            Ok(ids.iter().filter(|&&id| !stored.contains(id)).map(|&id| id.to_owned()).collect())
        })
    }

    /// The matches that have parts.
    pub async fn live_matches(&self) -> Result<Vec<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar("SELECT DISTINCT match_id FROM live_logs");
            Ok(query.fetch_all(db).await?)
        })
    }

    /// A match's parts, joined.
    pub async fn live_log(&self, match_id: &str) -> Result<Vec<u8>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar::<_, Vec<u8>>(
                "SELECT lines FROM live_logs WHERE match_id = $1 ORDER BY part",
            );
            Ok(query.bind(match_id).fetch_all(db).await?.concat())
        })
    }

    /// Stores a replay and deletes its match's parts, both or neither. Returns false if the replay
    /// was there already. With a `lease`, it also ends the match, and fails with
    /// [`StoreError::Fenced`] if that lease has lost the match.
    pub async fn replace_live_log(
        &self,
        replay: &NewReplay,
        lease: Option<Token>,
    ) -> Result<bool, StoreError> {
        Ok(self.store_replay(replay, Quota::UNLIMITED, true, lease).await? == Intake::Stored)
    }
}
