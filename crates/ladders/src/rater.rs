//! Turns a ladder's ended matches into entries.
//!
//! The database is the queue: a match waits in it from its booking until the transaction that
//! appends its entry. So a crash loses none, and no two nodes can both rate one.

use std::sync::Arc;

use tickseal_store::{EndedLadderMatch, LadderOutcome, RetentionClock, StoreError};
use tokio::time::{Instant, sleep};

use crate::entry::{Entrant, Event, NoShow, storable};
use crate::ladder::{Booking, Ladder, stored};
use crate::limits::{EXPIRY_INTERVAL, MAX_RATED_AT_ONCE, POLL_INTERVAL, RESULT_WAIT};
use crate::report::Report;

impl Ladder {
    pub(crate) async fn rate_forever(self: Arc<Self>) {
        let mut clock = RetentionClock::new(self.store.clone());
        let mut next_expiry = Instant::now() + EXPIRY_INTERVAL;
        loop {
            if let Err(error) = self.rate_ended().await {
                error.log("rate a ladder's matches");
            } else if Instant::now() >= next_expiry {
                next_expiry = Instant::now() + EXPIRY_INTERVAL;
                if let Err(error) = self.expire(&mut clock).await {
                    error.log("forget a ladder's matches that have no result");
                }
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Rates every match that has ended, in the order in which they did.
    pub(crate) async fn rate_ended(&self) -> Result<(), StoreError> {
        loop {
            let ended = self.store.ended_ladder_matches(self.name(), MAX_RATED_AT_ONCE).await?;
            if ended.is_empty() {
                return Ok(());
            }
            for each in ended {
                self.rate(&each).await?;
            }
        }
    }

    async fn rate(&self, ended: &EndedLadderMatch) -> Result<(), StoreError> {
        let (name, match_id) = (self.name(), &ended.match_id);
        let entry = match self.event(ended).await {
            Ok(Some(event)) => self.append(event).await?,
            Ok(None) => None,
            // It would hold up every match after it.
            Err(error @ StoreError::Damaged(_)) => {
                tracing::error!("ladder {name} cannot rate match {match_id}: {error}");
                None
            }
            Err(error) => return Err(error),
        };
        match entry.map(|entry| (entry.number, entry.note)) {
            Some((_, Some(note))) => tracing::warn!("ladder {name}, match {match_id}: {note}"),
            Some((number, None)) => {
                tracing::debug!("match {match_id} is entry {number} of ladder {name}");
            }
            None => self.store.delete_ladder_booking(match_id).await?,
        }
        Ok(())
    }

    /// `None` for a booking that costs nobody anything.
    async fn event(&self, ended: &EndedLadderMatch) -> Result<Option<Event>, StoreError> {
        let Booking { definition, day, players } = stored(&ended.body)?;
        match &ended.outcome {
            LadderOutcome::Played(report) => {
                let (report, booked) = (stored::<Report>(report)?, self.definition_at(definition));
                Ok(Some(Event::Match(report.to_match(definition, &booked.await?, day))))
            }
            LadderOutcome::NoShow if !self.definition().is_score_ladder() => {
                let booking = self.store.booking(&ended.match_id).await?;
                let Some((booking, match_id)) = booking.zip(ended.match_id.parse().ok()) else {
                    return Ok(None);
                };
                let users = booking.forfeits();
                let forfeits: Vec<_> = (players.into_iter())
                    .filter(|player| users.contains(&player.user.as_str()))
                    .map(|player| Entrant { name: storable(&player.name), ..player })
                    .collect();
                let no_show = NoShow { match_id, definition, day, forfeits };
                Ok((!no_show.forfeits.is_empty()).then_some(Event::NoShow(no_show)))
            }
            LadderOutcome::NoShow | LadderOutcome::Cancelled => Ok(None),
        }
    }

    pub(crate) async fn expire(&self, clock: &mut RetentionClock) -> Result<(), StoreError> {
        clock.tick().await?;
        self.forget_booked_before(clock.cutoff(RESULT_WAIT)).await
    }

    pub(crate) async fn forget_booked_before(&self, time: i64) -> Result<(), StoreError> {
        let name = self.name();
        for match_id in self.store.expire_ladder_bookings(name, time).await? {
            tracing::warn!("ladder {name}, match {match_id}: it never got a verified result");
        }
        Ok(())
    }
}
