//! The rooms of a cluster. Each is replaced as a whole, by compare-and-swap on its version.

use async_trait::async_trait;
use sqlx::Connection;

use super::{ClusterStore, Token};
use crate::bookings::advance_booking;
use crate::{BookingProgress, StoreError};

/// A room as it is stored. The migrations say what the fields hold.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "they are the table's columns")]
pub struct RoomRow {
    pub state: String,
    pub nodes: Vec<u64>,
    pub due_ms: Option<i64>,
    pub game: String,
    pub game_version: String,
    pub free_seats: i32,
    pub listing: Option<String>,
    pub live_listing: Option<String>,
    pub queue: Option<String>,
    pub waiting: i32,
    pub identities: Vec<String>,
    /// No column: it goes to the booking's own row when the room is replaced.
    pub booking: Option<BookingProgress>,
}

/// A match that a node is to seal, and that starts with a change of its room or not at all.
#[derive(Debug)]
pub struct StartedMatch {
    /// The match's id.
    pub match_id: String,
    /// Without a lease, the match is offered to any node.
    pub lease: Option<Token>,
    /// The first line of its log.
    pub header: String,
}

/// The table of rooms. It is a trait so that the tests of rooms can keep one in memory.
#[async_trait]
pub trait RoomTable: Send + Sync {
    /// A room's version and state.
    async fn room(&self, code: &str) -> Result<Option<(i64, String)>, StoreError>;

    /// Adds a room, and returns its version. Nothing is added if the code is taken, or if the room
    /// `leads_queue` and another does. A room leads its queue until nobody waits in it.
    async fn add_room(
        &self,
        code: &str,
        row: &RoomRow,
        leads_queue: bool,
    ) -> Result<Option<i64>, StoreError>;

    /// Replaces a room that is still at `version`, and returns the new version. Fails with
    /// [`StoreError::BookingClosed`], and writes nothing, if the row's booking is no longer open.
    async fn replace_room(
        &self,
        code: &str,
        version: i64,
        row: &RoomRow,
        started: Option<&StartedMatch>,
    ) -> Result<Option<i64>, StoreError>;

    /// Deletes a room if it is still at `version`.
    async fn delete_room(&self, code: &str, version: i64) -> Result<bool, StoreError>;

    /// The listings of a game's rooms, or their `live` listings, the fullest first.
    async fn list_rooms(
        &self,
        game: &str,
        version: Option<&str>,
        live: bool,
        limit: usize,
    ) -> Result<Vec<String>, StoreError>;

    /// The codes of a queue's rooms in which `identity` has a seat, and then of those in which
    /// most players wait.
    async fn quick_rooms(
        &self,
        queue: &str,
        identity: Option<&str>,
        limit: usize,
    ) -> Result<Vec<String>, StoreError>;

    /// The codes and versions of the rooms that have a connected player or a watcher on `node`.
    async fn rooms_on(&self, node: u64) -> Result<Vec<(String, i64)>, StoreError>;

    /// Some rooms in which something is due, or which have players on nodes without a lease: each
    /// code with those nodes. The choice is random, so that nodes share the work.
    async fn stale_rooms(
        &self,
        now_ms: i64,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u64>)>, StoreError>;

    /// How many rooms there are.
    async fn count_rooms(&self) -> Result<usize, StoreError>;
}

/// A statement with the code as `$1`, and a [`RoomRow`] as `$2` to `$12`.
macro_rules! with_row {
    ($sql:literal, $code:expr, $row:expr) => {
        sqlx::query_scalar($sql)
            .bind($code)
            .bind(&$row.state)
            .bind($row.nodes.iter().map(|node| node.cast_signed()).collect::<Vec<_>>())
            .bind($row.due_ms)
            .bind(&$row.game)
            .bind(&$row.game_version)
            .bind($row.free_seats)
            .bind(&$row.listing)
            .bind(&$row.queue)
            .bind($row.waiting)
            .bind(&$row.identities)
            .bind(&$row.live_listing)
    };
}

#[async_trait]
impl RoomTable for ClusterStore {
    async fn room(&self, code: &str) -> Result<Option<(i64, String)>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_as("SELECT version, state FROM rooms WHERE code = $1");
            Ok(query.bind(code).fetch_optional(db).await?)
        })
    }

    async fn add_room(
        &self,
        code: &str,
        row: &RoomRow,
        leads_queue: bool,
    ) -> Result<Option<i64>, StoreError> {
        on_postgres!(self, |db| {
            let query = with_row!(
                "INSERT INTO rooms (code, state, nodes, due_ms, game, game_version, free_seats,
                     listing, queue, waiting, identities, live_listing, front_of)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
                     CASE WHEN $13 AND $10 > 0 THEN $9 END)
                 ON CONFLICT DO NOTHING RETURNING version",
                code,
                row
            );
            Ok(query.bind(leads_queue).fetch_optional(db).await?)
        })
    }

    async fn replace_room(
        &self,
        code: &str,
        version: i64,
        row: &RoomRow,
        started: Option<&StartedMatch>,
    ) -> Result<Option<i64>, StoreError> {
        on_postgres!(self, |db| {
            let query = with_row!(
                "WITH changed AS (
                     UPDATE rooms SET version = DEFAULT, state = $2, nodes = $3, due_ms = $4,
                         game = $5, game_version = $6, free_seats = $7, listing = $8, queue = $9,
                         waiting = $10, identities = $11, live_listing = $12,
                         front_of = CASE WHEN $10 > 0 AND front_of = $9 THEN front_of END
                     WHERE code = $1 AND version = $13 RETURNING version
                 ), leased AS (
                     INSERT INTO match_leases (match_id, kind, lease)
                     SELECT $14, 'sealed', $15 FROM changed WHERE $14 IS NOT NULL RETURNING match_id
                 ), logged AS (
                     INSERT INTO live_logs (match_id, part, lines)
                     SELECT match_id, 0, $16 FROM leased
                 )
                 SELECT version FROM changed",
                code,
                row
            );
            let query = (query.bind(version))
                .bind(started.map(|started| &started.match_id))
                .bind(started.and_then(|started| started.lease).map(|lease| lease.0))
                .bind(started.map(|started| started.header.as_bytes()));
            let Some(progress) = &row.booking else { return Ok(query.fetch_optional(db).await?) };
            let mut transaction = db.begin().await?;
            let version = query.fetch_optional(&mut *transaction).await?;
            let advanced = match version {
                Some(_) => advance_booking!(transaction, progress),
                None => Ok(()),
            };
            match advanced {
                Ok(()) => transaction.commit().await?,
                Err(_) => transaction.rollback().await?,
            }
            advanced.map(|()| version)
        })
    }

    async fn delete_room(&self, code: &str, version: i64) -> Result<bool, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query("DELETE FROM rooms WHERE code = $1 AND version = $2");
            Ok(query.bind(code).bind(version).execute(db).await?.rows_affected() > 0)
        })
    }

    async fn list_rooms(
        &self,
        game: &str,
        version: Option<&str>,
        live: bool,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar(if live {
                "SELECT live_listing FROM rooms
                 WHERE live_listing IS NOT NULL AND game = $1 AND ($2 IS NULL OR game_version = $2)
                 ORDER BY free_seats, code LIMIT $3"
            } else {
                "SELECT listing FROM rooms
                 WHERE listing IS NOT NULL AND game = $1 AND ($2 IS NULL OR game_version = $2)
                 ORDER BY free_seats, code LIMIT $3"
            });
            Ok(query.bind(game).bind(version).bind(limit as i64).fetch_all(db).await?)
        })
    }

    async fn quick_rooms(
        &self,
        queue: &str,
        identity: Option<&str>,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT code FROM rooms WHERE queue = $1 AND (waiting > 0 OR $2 = ANY (identities))
                 ORDER BY ($2 = ANY (identities)) IS TRUE DESC, waiting DESC, code LIMIT $3",
            );
            Ok(query.bind(queue).bind(identity).bind(limit as i64).fetch_all(db).await?)
        })
    }

    async fn rooms_on(&self, node: u64) -> Result<Vec<(String, i64)>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_as("SELECT code, version FROM rooms WHERE $1 = ANY (nodes)");
            Ok(query.bind(node.cast_signed()).fetch_all(db).await?)
        })
    }

    async fn stale_rooms(
        &self,
        now_ms: i64,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u64>)>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_as::<_, (String, Vec<i64>)>(
                "SELECT code, ARRAY (SELECT unnest(nodes) EXCEPT SELECT unnest(leased))
                 FROM rooms, (SELECT ARRAY (SELECT node FROM node_leases WHERE NOT is_revoked))
                     AS live (leased)
                 WHERE due_ms <= $1 OR NOT nodes <@ leased ORDER BY random() LIMIT $2",
            );
            let rooms = query.bind(now_ms).bind(limit as i64).fetch_all(db).await?;
            let unsigned = |nodes: Vec<i64>| nodes.into_iter().map(i64::cast_unsigned).collect();
            Ok(rooms.into_iter().map(|(code, nodes)| (code, unsigned(nodes))).collect())
        })
    }

    async fn count_rooms(&self) -> Result<usize, StoreError> {
        on_postgres!(self, |db| {
            let count: i64 = sqlx::query_scalar("SELECT count(*) FROM rooms").fetch_one(db).await?;
            Ok(count as usize)
        })
    }
}
