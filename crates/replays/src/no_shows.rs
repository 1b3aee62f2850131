//! Bookings whose time runs out before their matches start. Every node looks for them, and the
//! database lets one of them record each.

use std::sync::Arc;

use serde_json::{Value, json};
use tickseal_store::{BookingState, StoreError, StoredBooking};
use tickseal_tasks::Supervisor;

use super::Replays;
use super::description::VERDICT_TYPE;
use super::limits::{MAX_EXPIRED_AT_ONCE, NO_SHOW_POLL};

impl Replays {
    /// Starts the task that records no-shows. The bookings that a restart has interrupted must be
    /// marked first, or one that fell due meanwhile would be counted against its players.
    pub fn start_recording_no_shows(self: &Arc<Self>, supervisor: &Supervisor) {
        supervisor.spawn("no-shows", self.clone().record_no_shows_forever());
    }

    /// Whether this node sends verdicts to a webhook.
    pub fn has_webhook(&self) -> bool {
        self.webhook.is_some()
    }

    /// The outcome of a no-show, and all of it again as `signed`. It has a verdict's type and a
    /// verdict's `settles` and `rankable`, so a backend that knows only verdicts passes over it.
    pub fn describe_no_show(&self, booking: &StoredBooking) -> Value {
        let description = json!({
            "match": booking.match_id,
            "verdict": "no-show",
            "settles": false,
            "rankable": false,
            "result": null,
            "users": booking.users,
            "came": booking.came(),
            "absent": booking.absent(),
            "ready": booking.ready(),
            "forfeits": booking.forfeits(),
            "interrupted": booking.interrupted,
            "ladder": booking.ladder,
            "expiresMs": booking.expires_at,
            "closedMs": booking.closed_at,
        });
        self.keys.sign(VERDICT_TYPE, description, booking.closed_at.unwrap_or_default())
    }

    /// The described no-show of a match, if it was one.
    pub(super) async fn no_show(&self, match_id: &str) -> Result<Option<Value>, StoreError> {
        let booking = self.store.booking(match_id).await?;
        let no_show = booking.filter(|booking| booking.state == BookingState::NoShow);
        Ok(no_show.map(|booking| self.describe_no_show(&booking)))
    }

    async fn record_no_shows_forever(self: Arc<Self>) {
        loop {
            match self.record_no_shows().await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => error.log("record no-shows"),
            }
            tokio::time::sleep(NO_SHOW_POLL).await;
        }
    }

    /// False if none was due.
    async fn record_no_shows(&self) -> Result<bool, StoreError> {
        let due = self.store.due_bookings(MAX_EXPIRED_AT_ONCE).await?;
        for match_id in &due {
            if self.store.record_no_show(match_id, self.has_webhook()).await? {
                tracing::debug!(%match_id, "the booked match is a no-show");
            }
        }
        Ok(!due.is_empty())
    }
}
