//! One player's place in a queue, and what nodes tell each other about it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_cluster::NodeId;
use tickseal_sim::format::PublicKey;

/// Names a ticket among those of all nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TicketId {
    pub(crate) node: NodeId,
    pub(crate) connection: u64,
    /// Tells a connection's ticket from its earlier ones.
    pub(crate) serial: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub(crate) id: TicketId,
    pub(crate) user: String,
    /// For the standings, should the player not come.
    pub(crate) name: String,
    /// The page's seat key, unproved. It only tells a reloaded page from a new one.
    pub(crate) key: Option<PublicKey>,
    pub(crate) rating: f64,
    /// Unix time.
    pub(crate) since: Duration,
}

/// Why a ticket leaves its queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Outcome {
    /// The code of the player's room.
    Booked(String),
    /// The same user has a newer ticket.
    Replaced,
    /// The ladder's room cannot be booked, for this reason.
    Failed(String),
}

/// Nodes of different versions exchange these, as JSON.
#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Enter {
        ladder: String,
        ticket: Ticket,
    },
    Leave {
        ladder: String,
        ticket: TicketId,
    },
    /// All of the sender's tickets for a ladder. It makes up for any message that was lost.
    List {
        ladder: String,
        tickets: Vec<Ticket>,
    },
    /// From a ladder's matcher to the node that has the ticket.
    Outcome {
        ticket: TicketId,
        outcome: Outcome,
    },
}

impl Ticket {
    /// Sorts the oldest first.
    pub(super) fn age(&self) -> (Duration, u64, TicketId) {
        (self.since, self.id.serial, self.id)
    }
}
