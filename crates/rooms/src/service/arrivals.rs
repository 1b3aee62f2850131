//! Gives those who have just entered a queue their ratings, and so their tickets.
//!
//! One task reads for all who have come since its last read. So a rush on the queues takes few
//! reads, and one connection to the database.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc::Receiver;
use tokio::time::Instant;

use super::{Service, within};
use crate::limits::{RATINGS_AT_ONCE, REQUEST_TIMEOUT};
use crate::protocol::ErrorCode;
use crate::ranked::Ticket;

/// A ladder's name, and a ticket that lacks its rating.
pub(super) type Arrival = (String, Ticket);

impl Service {
    pub(super) async fn rate_arrivals(self: Arc<Self>, mut receiver: Receiver<Arrival>) {
        let mut arrivals = Vec::new();
        while receiver.recv_many(&mut arrivals, RATINGS_AT_ONCE).await > 0 {
            let mut by_ladder = HashMap::<_, Vec<_>>::new();
            for (ladder, ticket) in arrivals.drain(..) {
                by_ladder.entry(ladder).or_default().push(ticket);
            }
            for (ladder, tickets) in by_ladder {
                self.enter_with_ratings(&ladder, tickets).await;
            }
        }
    }

    async fn enter_with_ratings(&self, ladder: &str, tickets: Vec<Ticket>) {
        let users: Vec<_> = tickets.iter().map(|ticket| ticket.user.as_str()).collect();
        let read = async { Ok(self.ladders.ratings(ladder, &users).await?) };
        let ratings = within(Instant::now() + REQUEST_TIMEOUT, read).await;
        for (index, ticket) in tickets.into_iter().enumerate() {
            match ratings.as_ref().map(|ratings| ratings[index]) {
                Ok(Some(rating)) => self.queues.enter(Ticket { rating, ..ticket }),
                Ok(None) => {
                    let why = "you have been struck from this ladder";
                    self.queues.answer(ticket.id, Err(ErrorCode::NotInvited.because(why)));
                }
                Err(refusal) => self.queues.answer(ticket.id, Err(refusal.clone())),
            }
        }
    }
}
