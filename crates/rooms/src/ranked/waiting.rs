//! This node's connections that are in a queue.

use std::collections::HashMap;
use std::net::IpAddr;

use tickseal_cluster::NodeId;
use tickseal_limits::{Exceeded, Limit, Permit, Quota};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::ticket::{Ticket, TicketId};
use crate::limits::QUEUE_PLACE_KEPT_FOR;
use crate::protocol::{ErrorCode, Refusal};

/// The code of a player's room, or why there is none.
pub(crate) type Answer = Result<String, Refusal>;

pub(super) struct Waiting {
    node: NodeId,
    places: Quota,
    by_connection: HashMap<u64, Waiter>,
    serial: u64,
    is_draining: bool,
}

pub(super) struct Waiter {
    pub(super) id: TicketId,
    pub(super) ladder: String,
    /// There is none until the rating has been read, nor once there is an answer.
    pub(super) ticket: Option<Ticket>,
    /// Kept until a request takes it, since it may come between two.
    answer: Option<Answer>,
    /// Wakes the request that is being held.
    held: Option<oneshot::Sender<()>>,
    asked_at: Instant,
    _place: Permit,
}

impl Waiting {
    pub(super) fn new(node: NodeId, limit: Limit) -> Self {
        let places = Quota::new(limit);
        Self { node, places, by_connection: HashMap::new(), serial: 0, is_draining: false }
    }

    pub(super) fn ladder_of(&self, connection: u64) -> Option<&str> {
        self.by_connection.get(&connection).map(|waiter| waiter.ladder.as_str())
    }

    pub(super) fn insert(
        &mut self,
        connection: u64,
        address: IpAddr,
        ladder: &str,
    ) -> Result<TicketId, Refusal> {
        if self.is_draining {
            return Err(Refusal::stopping());
        }
        let place = self.places.acquire([address]).map_err(|exceeded| match exceeded {
            Exceeded::Total => Refusal::queues_full(),
            Exceeded::PerAddress => {
                ErrorCode::RateLimited.because("too many players from this address are in a queue")
            }
        })?;
        self.serial += 1;
        let id = TicketId { node: self.node, connection, serial: self.serial };
        let (ladder, asked_at) = (ladder.to_owned(), Instant::now());
        let waiter =
            Waiter { id, ladder, ticket: None, answer: None, held: None, asked_at, _place: place };
        self.by_connection.insert(connection, waiter);
        Ok(id)
    }

    /// Nothing if the ticket has left its queue or has its answer.
    pub(super) fn unanswered(&mut self, id: TicketId) -> Option<&mut Waiter> {
        let waiter = self.by_connection.get_mut(&id.connection)?;
        (waiter.id == id && waiter.answer.is_none()).then_some(waiter)
    }

    pub(super) fn remove(&mut self, connection: u64) -> Option<Waiter> {
        self.by_connection.remove(&connection)
    }

    /// Removes the connections that have stopped asking.
    pub(super) fn remove_silent(&mut self) {
        let now = Instant::now();
        self.by_connection.retain(|_, waiter| now < waiter.asked_at + QUEUE_PLACE_KEPT_FOR);
    }

    /// The receiver wakes when there is an answer. It fails if the connection leaves or asks again.
    pub(super) fn hold(&mut self, connection: u64) -> oneshot::Receiver<()> {
        let (held, woken) = oneshot::channel();
        if let Some(waiter) = self.by_connection.get_mut(&connection) {
            (waiter.held, waiter.asked_at) = (Some(held), Instant::now());
            waiter.wake_if_answered();
        }
        woken
    }

    pub(super) fn take_answer(&mut self, connection: u64) -> Option<Answer> {
        let answer = self.by_connection.get_mut(&connection)?.answer.take()?;
        self.by_connection.remove(&connection);
        Some(answer)
    }

    pub(super) fn tickets(&self, ladder: &str) -> impl Iterator<Item = &Ticket> {
        let waiters = self.by_connection.values().filter(move |waiter| waiter.ladder == ladder);
        waiters.filter_map(|waiter| waiter.ticket.as_ref())
    }

    /// Takes no more players, and returns those who are here.
    pub(super) fn drain(&mut self) -> Vec<TicketId> {
        self.is_draining = true;
        self.by_connection.values().map(|waiter| waiter.id).collect()
    }
}

impl Waiter {
    pub(super) fn set_answer(&mut self, answer: Answer) {
        (self.answer, self.ticket) = (Some(answer), None);
        self.wake_if_answered();
    }

    fn wake_if_answered(&mut self) {
        if let Some(held) = self.held.take_if(|_| self.answer.is_some()) {
            _ = held.send(());
        }
    }
}
