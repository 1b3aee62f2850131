//! Books rooms, cancels bookings, and brings their rooms back after a restart.
//!
//! A booking is a room and a row. The room comes first: nobody knows its code until the row is stored
//! too, and without a row it expires unseen. From then on the storage keeps the row up to date.

use futures_util::{StreamExt, stream};
use rand::random;
use tickseal_sim::Hex;
use tickseal_store::{BookingProgress, NewBooking, OpenBooking, StoreError};

use super::Service;
use crate::limits::{MAX_CONCURRENT_BOOKINGS, RELOAD_TIME};
use crate::protocol::{Booked, BookingError, BookingRequest, ErrorCode, Refusal, required_game};
use crate::rpc;
use crate::rules::{Change, Room, RoomKey, code_from};
use crate::transaction::room_span;

impl Service {
    pub(crate) async fn book(&self, request: BookingRequest) -> Result<Booked, BookingError> {
        self.book_all(vec![request]).await.pop().expect("each request has an answer")
    }

    /// Answers in the order of `requests`. Their rows are stored in one transaction.
    pub(crate) async fn book_all(
        &self,
        requests: Vec<BookingRequest>,
    ) -> Vec<Result<Booked, BookingError>> {
        let opening = stream::iter(requests).map(|request| self.open_booked_room(request));
        let opened: Vec<_> = opening.buffered(MAX_CONCURRENT_BOOKINGS).collect().await;
        let mut rows = Vec::new();
        let mut answers = Vec::new();
        for opened in opened {
            answers.push(opened.map(|(booked, row)| {
                rows.push(row);
                booked
            }));
        }
        if !rows.is_empty()
            && let Err(error) = self.node.matches.bookings().add(&rows).await
        {
            error.log("store a booking");
            self.withdraw(&rows).await;
            answers = answers.into_iter().map(|it| it.and(Err(Refusal::no_database()))).collect();
        }
        answers.into_iter().map(|answer| answer.map_err(refuse)).collect()
    }

    /// False if there is no booking with this code whose match could still start.
    pub(crate) async fn cancel_booking(&self, code: &str) -> Result<bool, BookingError> {
        let key = RoomKey::new(code);
        let cancelled = self.node.matches.bookings().cancel(key.as_str()).await;
        let Some(match_id) = cancelled.map_err(|error| refuse(error.into()))? else {
            return Ok(false);
        };
        // Should this fail, the room closes at its next change, which the row then refuses.
        _ = self.change_without_rpc(&key, Change::Unbook(match_id)).await;
        Ok(true)
    }

    /// Opens the rooms of the bookings that have lost theirs, as all have when a single server starts.
    /// Those are interrupted. So are those whose time is nearly up: a cluster keeps its rooms, but all
    /// of its nodes may have been down.
    pub(crate) async fn restore_bookings(&self) -> Result<(), StoreError> {
        let bookings = self.node.matches.bookings();
        let restoring = stream::iter(bookings.open().await?).map(|open| async move {
            let was_kept = self.find_or_restore(&open).await;
            if !was_kept && open.has_ready_seats {
                self.clear_ready_seats(&open.match_id).await;
            }
            (!was_kept || open.time_left < RELOAD_TIME).then_some(open.match_id)
        });
        let checked: Vec<_> = restoring.buffer_unordered(MAX_CONCURRENT_BOOKINGS).collect().await;
        let interrupted: Vec<_> = checked.into_iter().flatten().collect();
        // A server with a full disk still starts.
        if !interrupted.is_empty()
            && let Err(error) = bookings.interrupt(&interrupted).await
        {
            error.log("note that a restart has interrupted bookings");
        }
        Ok(())
    }

    /// A player is not to blame for a no-show if it was the server that would not start the match.
    pub(super) async fn excuse_refused_start(&self, connection: u64, refusal: &Refusal) {
        use ErrorCode::{ServerStopping, TooManyMatches};
        if !matches!(refusal.code, ServerStopping | TooManyMatches) {
            return;
        }
        let open = self.node.connections.lock().seat_of(connection).and_then(|it| it.0.progress());
        if let Some(open) = open
            && let Err(error) = self.node.matches.bookings().interrupt(&[open.match_id]).await
        {
            error.log("note that a booked match could not start");
        }
    }

    async fn open_booked_room(
        &self,
        request: BookingRequest,
    ) -> Result<(Booked, NewBooking), Refusal> {
        // Rooms in memory never wait, so a long list would otherwise keep its thread.
        tokio::task::consume_budget().await;
        let game_info = match required_game(&request.rules) {
            Some(module) => (self.node.games.modules.look_up(module).await)
                .map_err(|error| ErrorCode::Unavailable.because(error.to_string()))?,
            None => None,
        };
        let (code, match_id, now) = (code_from(random()), Hex(random()), self.node.matches.now());
        let (room, row) = Room::booked(request, game_info, code.clone(), match_id, now)?;
        let key = room.key();
        self.change_without_rpc(&key, Change::Book(Box::new(room))).await?;
        room_span(&key).in_scope(|| tracing::debug!(%match_id, "the room is booked"));
        Ok((Booked { code, match_id, expires_ms: row.expires_at.unsigned_abs() }, row))
    }

    /// A write that has failed may have been done all the same, and nobody who was never told of a
    /// booking must be named in its no-show. If the database still fails, there is no more to try.
    async fn withdraw(&self, rows: &[NewBooking]) {
        let ids: Vec<_> = rows.iter().map(|row| row.match_id.clone()).collect();
        _ = self.node.matches.bookings().interrupt(&ids).await;
        for NewBooking { code, match_id, .. } in rows {
            let unbook = Change::Unbook(match_id.clone());
            if self.change_without_rpc(&RoomKey::new(code), unbook).await.is_err() {
                break;
            }
        }
    }

    async fn clear_ready_seats(&self, match_id: &str) {
        let empty =
            BookingProgress { match_id: match_id.into(), seated: 0, ready: 0, has_started: false };
        match self.node.matches.bookings().advance(&empty).await {
            Ok(()) | Err(StoreError::BookingClosed) => {}
            Err(error) => error.log("note that a booked room is empty"),
        }
    }

    /// Whether the room was still there.
    async fn find_or_restore(&self, open: &OpenBooking) -> bool {
        let restored = match Room::restored(open, self.node.matches.now()) {
            Ok(room) => self.change_without_rpc(&room.key(), Change::Book(Box::new(room))).await,
            Err(error) => Err(ErrorCode::Unavailable.because(error.to_string())),
        };
        match restored {
            Ok(()) => false,
            Err(Refusal { code: ErrorCode::CodeTaken, .. }) => true,
            Err(Refusal { message, .. }) => {
                tracing::warn!(
                    "the booked room of match {} stays closed: {message}",
                    open.match_id
                );
                false
            }
        }
    }
}

fn refuse(refusal: Refusal) -> BookingError {
    rpc::record("book", &refusal);
    match refusal.code {
        ErrorCode::BadRequest => BookingError::Invalid(refusal.message),
        _ => BookingError::Unavailable(refusal.message),
    }
}
