//! A booking as the database has it, and whom its no-show should cost.

use sqlx::{ColumnIndex, Decode, FromRow, Row, Type};

/// What has become of a booking. Only `Booked` ever changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BookingState {
    /// Its match may start.
    Booked,
    /// Its match has started.
    Started,
    /// Its time ran out first.
    NoShow,
    /// Whoever made it has taken it back.
    Cancelled,
}

/// A booking. Its times are Unix milliseconds.
#[derive(Clone, Debug)]
pub struct StoredBooking {
    /// The id of its match.
    pub match_id: String,
    /// The code of its room.
    pub code: String,
    /// The players' ids, by seat.
    pub users: Vec<String>,
    /// The ladder whose queue made it.
    pub ladder: Option<String>,
    /// What has become of it.
    pub state: BookingState,
    /// Whether the server was away or refused the start, so that an absence proves nothing.
    pub interrupted: bool,
    /// When it was made.
    pub booked_at: i64,
    /// Until when its match could start.
    pub expires_at: i64,
    /// When its state stopped being `Booked`.
    pub closed_at: Option<i64>,
    /// A bit for each seat.
    came: u64,
    ready: u64,
}

impl StoredBooking {
    /// The users who have taken their seats, for however short a time.
    pub fn came(&self) -> Vec<&str> {
        self.users_in(self.came)
    }

    /// The users who never have.
    pub fn absent(&self) -> Vec<&str> {
        self.users_in(!self.came)
    }

    /// The users who are in the room and ready, or were when the booking closed.
    pub fn ready(&self) -> Vec<&str> {
        self.users_in(self.ready)
    }

    /// The users who are at fault for a no-show. To look in and go away again is no better than to
    /// stay away, if somebody else waited to the end.
    pub fn forfeits(&self) -> Vec<&str> {
        if self.state != BookingState::NoShow || self.interrupted {
            return Vec::new();
        }
        if self.ready == 0 { self.absent() } else { self.users_in(!self.ready) }
    }

    fn users_in(&self, seats: u64) -> Vec<&str> {
        let users = (0..u64::BITS).zip(&self.users);
        users.filter(|(seat, _)| seats >> seat & 1 == 1).map(|(_, user)| user.as_str()).collect()
    }
}

impl<'r, R: Row> FromRow<'r, R> for StoredBooking
where
    &'static str: ColumnIndex<R>,
    bool: Decode<'r, R::Database> + Type<R::Database>,
    i64: Decode<'r, R::Database> + Type<R::Database>,
    String: Decode<'r, R::Database> + Type<R::Database>,
{
    fn from_row(row: &'r R) -> sqlx::Result<Self> {
        let state = match row.try_get::<String, _>("state")?.as_str() {
            "booked" => BookingState::Booked,
            "started" => BookingState::Started,
            "no-show" => BookingState::NoShow,
            "cancelled" => BookingState::Cancelled,
            other => return Err(sqlx::Error::Decode(format!("a booking is {other:?}").into())),
        };
        let users = serde_json::from_str(&row.try_get::<String, _>("users")?);
        Ok(Self {
            match_id: row.try_get("match_id")?,
            code: row.try_get("code")?,
            users: users.map_err(|error| sqlx::Error::Decode(error.into()))?,
            ladder: row.try_get("ladder")?,
            state,
            interrupted: row.try_get("interrupted")?,
            booked_at: row.try_get("booked_at")?,
            expires_at: row.try_get("expires_at")?,
            closed_at: row.try_get("closed_at")?,
            came: row.try_get::<i64, _>("came")?.cast_unsigned(),
            ready: row.try_get::<i64, _>("ready")?.cast_unsigned(),
        })
    }
}
