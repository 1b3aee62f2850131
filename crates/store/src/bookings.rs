//! Bookings. A booking's row decides between the start of its match, its cancellation and its
//! no-show: each is an update of a row whose state is still `booked`, so exactly one succeeds.

use std::time::Duration;

use sqlx::{Connection, QueryBuilder};

use crate::database::millis;
use crate::{Store, StoreError, StoredBooking};

/// Far below either database's limit on parameters.
const ROWS_PER_STATEMENT: usize = 256;

/// A no-show that is recorded this late shows that no server was working when it fell due.
const MAX_LATENESS: Duration = Duration::from_secs(15);

/// What a [`StoredBooking`] is read from.
macro_rules! columns {
    () => {
        "match_id, code, users, ladder, state, came, ready, interrupted, booked_at, expires_at, \
         closed_at"
    };
}

/// Stores a [`BookingProgress`] on the connection `$db`, and gives a `Result<(), StoreError>`. A
/// room that an older node booked has no row, and goes on without one.
macro_rules! advance_booking {
    ($db:expr, $progress:expr) => {{
        let update = sqlx::query(concat!(
            "UPDATE bookings SET came = came | $2, ready = $3,
                 state = CASE WHEN $4 THEN 'started' ELSE state END,
                 room = CASE WHEN $4 THEN NULL ELSE room END,
                 closed_at = CASE WHEN $4 THEN ",
            now!(),
            " END
             WHERE match_id = $1 AND state = 'booked'"
        ));
        let update = (update.bind(&$progress.match_id))
            .bind($progress.seated.cast_signed())
            .bind($progress.ready.cast_signed())
            .bind($progress.has_started);
        let closed =
            sqlx::query("SELECT 1 FROM bookings WHERE match_id = $1 AND state <> 'booked'");
        if update.execute(&mut *$db).await?.rows_affected() == 0
            && closed.bind(&$progress.match_id).fetch_optional(&mut *$db).await?.is_some()
        {
            Err($crate::StoreError::BookingClosed)
        } else {
            Ok(())
        }
    }};
}
pub(crate) use advance_booking;

/// A booking that has yet to be stored. The migrations say what the fields hold.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "they are the table's columns")]
pub struct NewBooking {
    pub match_id: String,
    pub code: String,
    pub users: Vec<String>,
    pub ladder: Option<String>,
    pub room: String,
    pub expires_at: i64,
    /// From now until then.
    pub lifetime: Duration,
}

/// How a booked room stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BookingProgress {
    /// The booking's match.
    pub match_id: String,
    /// A bit for each seat that is taken.
    pub seated: u64,
    /// A bit for each seat that is ready.
    pub ready: u64,
    /// Whether the match starts with this change.
    pub has_started: bool,
}

/// A booking whose match may still start.
#[derive(Debug)]
pub struct OpenBooking {
    /// The id of its match.
    pub match_id: String,
    /// The empty room, as JSON.
    pub room: String,
    /// Zero if it is about to become a no-show.
    pub time_left: Duration,
    /// Whether the row says that anybody is ready.
    pub has_ready_seats: bool,
}

impl Store {
    /// Stores all of `bookings` or none. `has_webhook` says whether this node has one.
    pub async fn add_bookings(
        &self,
        bookings: &[NewBooking],
        has_webhook: bool,
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            for bookings in bookings.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new(
                    "INSERT INTO bookings (match_id, code, users, ladder, room, has_webhook,
                         expires_at, booked_at, due_at) ",
                );
                query.push_values(bookings, |mut row, booking| {
                    let users = serde_json::Value::from(booking.users.as_slice()).to_string();
                    row.push_bind(&booking.match_id).push_bind(&booking.code).push_bind(users);
                    row.push_bind(&booking.ladder).push_bind(&booking.room).push_bind(has_webhook);
                    row.push_bind(booking.expires_at).push(now!());
                    row.push(concat!(now!(), " + "))
                        .push_bind_unseparated(millis(booking.lifetime));
                });
                query.build().execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(())
        })
    }

    /// The booking of a match.
    pub async fn booking(&self, match_id: &str) -> Result<Option<StoredBooking>, StoreError> {
        on_database!(self, |db| {
            let query = concat!("SELECT ", columns!(), " FROM bookings WHERE match_id = $1");
            Ok(sqlx::query_as(query).bind(match_id).fetch_optional(db).await?)
        })
    }

    /// The booking of a room.
    pub async fn booking_of_room(&self, code: &str) -> Result<Option<StoredBooking>, StoreError> {
        // No room has such a code, and PostgreSQL would refuse to look for it.
        if code.contains('\0') {
            return Ok(None);
        }
        on_database!(self, |db| {
            let query = concat!("SELECT ", columns!(), " FROM bookings WHERE code = $1");
            Ok(sqlx::query_as(query).bind(code).fetch_optional(db).await?)
        })
    }

    /// Every booking whose state is `booked`.
    pub async fn open_bookings(&self) -> Result<Vec<OpenBooking>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (String, String, bool, i64)>(concat!(
                "SELECT match_id, room, ready <> 0, due_at - ",
                now!(),
                " FROM bookings WHERE state = 'booked'"
            ));
            let open = |(match_id, room, has_ready_seats, left): (String, String, bool, i64)| {
                let time_left = Duration::from_millis(left.max(0).unsigned_abs());
                OpenBooking { match_id, room, time_left, has_ready_seats }
            };
            Ok(query.fetch_all(db).await?.into_iter().map(open).collect())
        })
    }

    /// Fails with [`StoreError::BookingClosed`] if the booking's state is no longer `booked`.
    pub async fn advance_booking(&self, progress: &BookingProgress) -> Result<(), StoreError> {
        on_database!(self, |db| advance_booking!(db, progress))
    }

    /// Notes that these open bookings' players may have been kept out by the server.
    pub async fn interrupt_bookings(&self, match_ids: &[String]) -> Result<(), StoreError> {
        on_database!(self, |db| {
            for match_ids in match_ids.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new(
                    "UPDATE bookings SET interrupted = TRUE WHERE state = 'booked' AND match_id IN ",
                );
                query.push_tuples(match_ids, |mut row, id| _ = row.push_bind(id));
                query.build().execute(&mut *db).await?;
            }
            Ok(())
        })
    }

    /// Returns the id of the room's match, unless there is no open booking with this code.
    pub async fn cancel_booking(&self, code: &str) -> Result<Option<String>, StoreError> {
        if code.contains('\0') {
            return Ok(None);
        }
        on_database!(self, |db| {
            let query = sqlx::query_scalar::<_, String>(concat!(
                "UPDATE bookings SET state = 'cancelled', room = NULL, closed_at = ",
                now!(),
                " WHERE code = $1 AND state = 'booked' RETURNING match_id"
            ));
            Ok(query.bind(code).fetch_all(db).await?.pop())
        })
    }

    /// Up to `limit` matches whose bookings are open, though their time is up.
    pub async fn due_bookings(&self, limit: u32) -> Result<Vec<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar(concat!(
                "SELECT match_id FROM bookings WHERE state = 'booked' AND due_at <= ",
                now!(),
                " ORDER BY due_at LIMIT $1"
            ));
            Ok(query.bind(i64::from(limit)).fetch_all(db).await?)
        })
    }

    /// Records all that follows from a no-show, or nothing. False if the booking is not open, as
    /// when another node was first. `has_webhook` says whether this node has one.
    pub async fn record_no_show(
        &self,
        match_id: &str,
        has_webhook: bool,
    ) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            // While a cluster is upgraded, an older node starts a match without telling its row.
            let started = sqlx::query(concat!(
                "UPDATE bookings SET state = 'started', room = NULL, closed_at = ",
                now!(),
                " WHERE match_id = $1 AND state = 'booked' AND (
                     EXISTS (SELECT 1 FROM live_logs WHERE match_id = $1)
                     OR EXISTS (SELECT 1 FROM replays WHERE match_id = $1 AND is_own)
                 )"
            ));
            started.bind(match_id).execute(&mut *transaction).await?;
            let close = sqlx::query_scalar::<_, bool>(concat!(
                "UPDATE bookings SET state = 'no-show', room = NULL, closed_at = ",
                now!(),
                ", interrupted = interrupted OR due_at + $2 < ",
                now!(),
                " WHERE match_id = $1 AND state = 'booked' RETURNING has_webhook"
            ));
            let close = close.bind(match_id).bind(millis(MAX_LATENESS));
            let Some(had_webhook) = close.fetch_optional(&mut *transaction).await? else {
                transaction.commit().await?;
                return Ok(false);
            };
            if had_webhook || has_webhook {
                let insert = sqlx::query(concat!(
                    "INSERT INTO deliveries (id, failures, due_at) VALUES ($1, 0, ",
                    now!(),
                    ")"
                ));
                insert.bind(match_id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        })
    }

    /// Deletes up to `limit` bookings that closed before this time, but for those that a ladder or
    /// the webhook still needs.
    pub async fn delete_bookings_before(&self, time: i64, limit: u32) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "DELETE FROM bookings WHERE match_id IN (
                     SELECT match_id FROM bookings
                     WHERE (ladder IS NULL OR state = 'cancelled') AND closed_at < $1
                     AND match_id NOT IN (SELECT id FROM deliveries) LIMIT $2
                 )",
            );
            query.bind(time).bind(i64::from(limit)).execute(db).await?;
            Ok(())
        })
    }
}
