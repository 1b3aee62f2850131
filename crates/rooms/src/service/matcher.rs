//! Carries out what a ladder's pool decides: books rooms, and tells the players' nodes.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, TryStreamExt, future, stream};
use tokio::task::{consume_budget, yield_now};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Service, within};
use crate::ladders::{QueueRules, RankedMatch};
use crate::limits::{
    BOOKING_RETRY_DELAY, BOOKINGS_AT_ONCE, MATCH_INTERVAL, MAX_CONCURRENT_RECALLS, REQUEST_TIMEOUT,
};
use crate::protocol::{Booked, BookingError, BookingRequest, ErrorCode, Refusal};
use crate::ranked::{Outcome, Queue, Ticket, Work};
use crate::rules::RoomKey;

impl Service {
    pub(super) async fn match_periodically(self: Arc<Self>, queue: Arc<Queue>) {
        let mut last_pass = Instant::now();
        loop {
            // Those who came during a long pass have waited enough.
            _ = timeout_at(last_pass + MATCH_INTERVAL, queue.match_now.notified()).await;
            last_pass = Instant::now();
            // The players stay in the queue, and the cause has been logged or counted.
            if self.match_once(&queue).await.is_err() {
                sleep(BOOKING_RETRY_DELAY).await;
            }
        }
    }

    async fn match_once(&self, queue: &Queue) -> Result<(), Refusal> {
        let work = queue.pool.lock().work(&queue.rules, self.node.matches.now(), &mut rand::rng());
        let (mut groups, mut recalls) = (Vec::new(), Vec::new());
        for work in work {
            match work {
                Work::Book(group) => groups.push(group),
                Work::Recall(ticket, code) => recalls.push((ticket, code)),
                Work::Replace(ticket) => self.queues.send_outcome(ticket, Outcome::Replaced),
            }
        }
        // Neither waits for the other, or fails with it. A full server can still send a player back.
        let booking = async {
            for groups in groups.chunks(BOOKINGS_AT_ONCE) {
                self.book_groups(queue, groups).await?;
                yield_now().await;
            }
            Ok(())
        };
        // Boxed, or the compiler cannot show that this function's future is `Send`.
        let recalling = stream::iter(recalls)
            .map(Ok)
            .try_for_each_concurrent(MAX_CONCURRENT_RECALLS, |(ticket, code)| {
                self.recall(queue, ticket, code)
            })
            .boxed();
        let (booked, recalled) = future::join(booking, recalling).await;
        recalled.and(booked)
    }

    async fn recall(&self, queue: &Queue, ticket: Ticket, code: String) -> Result<(), Refusal> {
        // Rooms in memory never wait, so a long list would otherwise keep its thread.
        consume_budget().await;
        let key = RoomKey::new(&code);
        let room = within(Instant::now() + REQUEST_TIMEOUT, self.storage.room(&key)).await?;
        if room.is_some_and(|room| room.awaits(&ticket.user, ticket.key)) {
            self.queues.send_outcome(ticket.id, Outcome::Booked(code));
        } else {
            queue.pool.lock().forget_room(&ticket.user);
            queue.match_now.notify_one();
        }
        Ok(())
    }

    async fn book_groups(&self, queue: &Queue, groups: &[Vec<Ticket>]) -> Result<(), Refusal> {
        let (rules, now) = (&queue.rules, self.node.matches.now());
        let is_whole = |group: &[Ticket]| queue.pool.lock().has_all(group);
        let groups: Vec<_> = groups.iter().filter(|group| is_whole(group)).collect();
        let seed = self.ladders.seed(&rules.ladder, now);
        let requests = groups.iter().map(|group| BookingRequest { seed, ..request(rules, group) });
        let answers = self.book_all(requests.collect()).await;

        let (mut booked, mut outcome) = (Vec::new(), Ok(()));
        for (group, answer) in groups.into_iter().zip(answers) {
            match answer {
                Ok(booking) => booked.push((group, booking)),
                Err(BookingError::Invalid(why)) => {
                    tracing::warn!(ladder = rules.ladder, why, "a ladder's room cannot be booked");
                    self.tell(group, &Outcome::Failed(why));
                }
                Err(BookingError::Unavailable(why)) => {
                    outcome = Err(ErrorCode::Unavailable.because(why));
                }
            }
        }
        if booked.is_empty() {
            return outcome;
        }
        let matches = booked.iter().map(|(group, booking)| ranked_match(group, booking)).collect();
        let expected = self.ladders.expect(&rules.ladder, now, matches).await;

        let mut unwanted = Vec::new();
        for (group, Booked { code, .. }) in booked {
            // A player who has left the queue meanwhile must not be charged with a no-show.
            if expected.is_ok() && is_whole(group) {
                queue.pool.lock().remember_room(group, &code, now);
                self.tell(group, &Outcome::Booked(code));
            } else {
                unwanted.push(code);
            }
        }
        for code in unwanted {
            if let Err(error) = self.cancel_booking(&code).await {
                tracing::warn!(%error, "a booking that a queue gave up cannot be cancelled");
            }
        }
        expected?;
        outcome
    }

    fn tell(&self, group: &[Ticket], outcome: &Outcome) {
        for ticket in group {
            self.queues.send_outcome(ticket.id, outcome.clone());
        }
    }
}

fn request(queue: &QueueRules, group: &[Ticket]) -> BookingRequest {
    let users = group.iter().map(|ticket| ticket.user.clone()).collect();
    BookingRequest {
        ladder: Some(queue.ladder.clone()),
        expires_in_seconds: Some(queue.show_up_seconds),
        allow_devices: queue.allow_devices,
        allow_watchers: queue.allow_watchers,
        ..BookingRequest::new(queue.game.clone(), queue.version.clone(), queue.rules.clone(), users)
    }
}

fn ranked_match(group: &[Ticket], booking: &Booked) -> RankedMatch {
    let players = group.iter().map(|ticket| (ticket.user.clone(), ticket.name.clone())).collect();
    RankedMatch { id: booking.match_id, players }
}
