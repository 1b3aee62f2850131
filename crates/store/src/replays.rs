//! Replays: finding and reading them.

use sqlx::QueryBuilder;

use crate::{Store, StoreError};

/// Anybody can copy a match's id into a header of their own, so only own replays share a conflict.
const SELECT_ENTRIES: &str = "SELECT id, match_id, uploaded_at, report, settles, judged_at, (
        SELECT conflict_at FROM settled_matches
        WHERE is_own AND settled_matches.match_id = replays.match_id
    ) FROM replays";
/// PostgreSQL refuses an entry of an index from 2,704 bytes on.
const MAX_SEARCHABLE_BYTES: usize = 2048;

/// What is known of a replay, without its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplayEntry {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// The verifier's JSON, once there is one.
    pub report: Option<String>,
    /// Whether it gave its match the result.
    pub settles: bool,
    /// When it got its report, unless an older version recorded that.
    pub judged_at: Option<i64>,
    /// Since when its match is known to have two replays with different results.
    pub conflict_at: Option<i64>,
}

/// Which replays to list. What is `None` does not narrow the list.
#[derive(Debug, Default)]
pub struct ReplayFilter {
    /// The module or script.
    pub game: Option<String>,
    /// The id of a user in one of the seats.
    pub player: Option<String>,
    /// The verdict, or `pending`.
    pub verdict: Option<String>,
    /// Uploaded at this time or later.
    pub since: Option<i64>,
    /// Uploaded before this time.
    pub until: Option<i64>,
    /// The time and id of the last replay on the page before.
    pub after: Option<(i64, String)>,
}

type EntryRow = (String, String, i64, Option<String>, bool, Option<i64>, Option<i64>);

impl From<EntryRow> for ReplayEntry {
    fn from(row: EntryRow) -> Self {
        let (id, match_id, uploaded_at, report, settles, judged_at, conflict_at) = row;
        Self { id, match_id, uploaded_at, report, settles, judged_at, conflict_at }
    }
}

impl Store {
    /// The replay with this id.
    pub async fn replay(&self, id: &str) -> Result<Option<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let mut query = QueryBuilder::new(SELECT_ENTRIES);
            query.push(" WHERE id = ").push_bind(id);
            Ok(query.build_query_as::<EntryRow>().fetch_optional(db).await?.map(ReplayEntry::from))
        })
    }

    /// Up to `limit` of the replays of a match that this server issued: the one that settled it
    /// first, anonymous uploads last, and otherwise as they came.
    pub async fn own_replays_of(
        &self,
        match_id: &str,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let mut query = QueryBuilder::new(SELECT_ENTRIES);
            query.push(" WHERE is_own AND match_id = ").push_bind(match_id);
            query.push(" ORDER BY settles DESC, is_guest, uploaded_at, id LIMIT ");
            query.push_bind(i64::from(limit));
            let rows = query.build_query_as::<EntryRow>().fetch_all(db).await?;
            Ok(rows.into_iter().map(ReplayEntry::from).collect())
        })
    }

    /// Up to `limit` replays, newest first.
    pub async fn replays(
        &self,
        filter: &ReplayFilter,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let mut query = QueryBuilder::new(SELECT_ENTRIES);
            query.push(" WHERE uploaded_at >= ").push_bind(filter.since.unwrap_or(i64::MIN));
            query.push(" AND uploaded_at < ").push_bind(filter.until.unwrap_or(i64::MAX));
            if let Some((time, id)) = &filter.after {
                query.push(" AND (uploaded_at, id) < (").push_bind(time);
                query.push(", ").push_bind(searchable(id)).push(")");
            }
            if let Some(game) = &filter.game {
                query.push(" AND game = ").push_bind(searchable(game));
            }
            if let Some(verdict) = &filter.verdict {
                query.push(" AND verdict = ").push_bind(searchable(verdict));
            }
            if let Some(player) = &filter.player {
                query.push(" AND id IN (SELECT id FROM replay_players WHERE user_id = ");
                query.push_bind(searchable(player)).push(")");
            }
            query.push(" ORDER BY uploaded_at DESC, id DESC LIMIT ").push_bind(i64::from(limit));
            let rows = query.build_query_as::<EntryRow>().fetch_all(db).await?;
            Ok(rows.into_iter().map(ReplayEntry::from).collect())
        })
    }

    /// Up to `limit` replays from before `time` that wait for no report. With `keep_undelivered`,
    /// none whose verdict the webhook has yet to accept. On PostgreSQL, where another node may
    /// have the webhook, none that was stored for one. None that a ladder needs.
    pub async fn replays_before(
        &self,
        time: i64,
        keep_undelivered: bool,
        limit: u32,
    ) -> Result<Vec<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT id FROM replays WHERE uploaded_at < $1 AND report IS NOT NULL AND NOT is_stale
                 AND NOT is_pinned AND match_id NOT IN (SELECT match_id FROM ladder_bookings)
                 AND NOT (($2 OR has_webhook AND $3) AND id IN (SELECT id FROM deliveries)) LIMIT $4",
            );
            let query = query
                .bind(time)
                .bind(keep_undelivered)
                .bind(self.is_postgres())
                .bind(i64::from(limit));
            Ok(query.fetch_all(db).await?)
        })
    }
}

/// A client's text in the form in which it is indexed and searched for. PostgreSQL takes no NUL.
pub(crate) fn searchable(text: &str) -> String {
    let text = text.replace('\0', "\u{fffd}");
    text[..text.floor_char_boundary(MAX_SEARCHABLE_BYTES)].to_owned()
}
