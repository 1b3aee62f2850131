//! Does what the SQL of bookings does, but for no-shows, which are not the business of rooms.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tickseal_store::{BookingProgress, BookingState, NewBooking, OpenBooking, StoreError};
use tokio::time::{Instant, sleep};

use crate::Bookings;

const LATENCY: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
pub(super) struct FakeBookings(Arc<Mutex<Table>>);

#[derive(Default)]
pub(super) struct Table {
    /// By match.
    pub(super) rows: BTreeMap<String, Row>,
    /// Every statement fails.
    pub(super) is_down: bool,
}

#[derive(Clone)]
pub(super) struct Row {
    booking: NewBooking,
    due_at: Instant,
    pub(super) state: BookingState,
    pub(super) came: u64,
    pub(super) ready: u64,
    pub(super) interrupted: bool,
}

impl FakeBookings {
    pub(super) fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock()
    }

    async fn run<T>(&self, statement: impl FnOnce(&mut Table) -> T) -> Result<T, StoreError> {
        sleep(LATENCY).await;
        let mut table = self.lock();
        if table.is_down { Err(StoreError::Unreachable) } else { Ok(statement(&mut table)) }
    }
}

impl Table {
    pub(super) fn advance(&mut self, progress: &BookingProgress) -> Result<(), StoreError> {
        if self.is_down {
            return Err(StoreError::Unreachable);
        }
        let Some(row) = self.rows.get_mut(&progress.match_id) else { return Ok(()) };
        if row.state != BookingState::Booked {
            return Err(StoreError::BookingClosed);
        }
        (row.came, row.ready) = (row.came | progress.seated, progress.ready);
        if progress.has_started {
            row.state = BookingState::Started;
        }
        Ok(())
    }

    fn open_rows(&mut self) -> impl Iterator<Item = &mut Row> {
        self.rows.values_mut().filter(|row| row.state == BookingState::Booked)
    }
}

#[async_trait]
impl Bookings for FakeBookings {
    async fn add(&self, bookings: &[NewBooking]) -> Result<(), StoreError> {
        let row = |booking: &NewBooking| Row {
            booking: booking.clone(),
            due_at: Instant::now() + booking.lifetime,
            state: BookingState::Booked,
            came: 0,
            ready: 0,
            interrupted: false,
        };
        self.run(|table| {
            table.rows.extend(bookings.iter().map(|it| (it.match_id.clone(), row(it))))
        })
        .await
    }

    async fn open(&self) -> Result<Vec<OpenBooking>, StoreError> {
        let open = |row: &mut Row| OpenBooking {
            match_id: row.booking.match_id.clone(),
            room: row.booking.room.clone(),
            time_left: row.due_at - Instant::now(),
            has_ready_seats: row.ready != 0,
        };
        self.run(|table| table.open_rows().map(open).collect()).await
    }

    async fn advance(&self, progress: &BookingProgress) -> Result<(), StoreError> {
        self.run(|table| table.advance(progress)).await?
    }

    async fn interrupt(&self, match_ids: &[String]) -> Result<(), StoreError> {
        self.run(|table| {
            for row in table.open_rows() {
                row.interrupted |= match_ids.contains(&row.booking.match_id);
            }
        })
        .await
    }

    async fn cancel(&self, code: &str) -> Result<Option<String>, StoreError> {
        self.run(|table| {
            let row = table.open_rows().find(|row| row.booking.code == code)?;
            row.state = BookingState::Cancelled;
            Some(row.booking.match_id.clone())
        })
        .await
    }
}
