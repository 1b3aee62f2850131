//! Keeps each connection's requests in order while one of them waits.

use std::collections::{HashMap, VecDeque};

use tokio::time::Instant;

use crate::limits::{MAX_BACKLOG, REQUEST_TIMEOUT};
use crate::protocol::{Scope, Verb};
use crate::rpc::Rpc;

/// A request that has yet to be answered.
pub(crate) struct Call {
    pub(crate) rpc: Box<dyn Rpc>,
    pub(crate) verb: Verb,
    /// When it stops waiting for the database.
    pub(crate) deadline: Instant,
}

/// What may pass a request that waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// For rooms in memory, where a request waits only for a booking's row, or for a game module,
    /// which can take seconds. Messages to other players pass it. If its connection closes during a
    /// wait for a module, it is dropped.
    Relaxed,
    /// For rooms in a database, where every change waits. Messages and the close take their turn.
    Strict,
}

pub(crate) struct Backlogs {
    order: Order,
    /// Has an entry for each connection with a request that is being answered.
    by_connection: HashMap<u64, Backlog>,
}

#[derive(Default)]
struct Backlog {
    /// What the request that is being answered waits for.
    wait: Wait,
    queued: VecDeque<Call>,
    is_closed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Wait {
    #[default]
    Storage,
    ModuleLookup,
    Compiler,
}

/// What is to be done with a new request.
pub(crate) enum Admission {
    /// Answer it. It waits for nothing, so no backlog is needed.
    Immediate(Call),
    /// Answer it, and then whatever [`Backlogs::next`] returns.
    First(Call),
    Queued,
    Overflow(Call),
}

pub(crate) enum Next {
    Call(Call),
    /// The connection has closed, and its last request has been answered.
    Disconnect,
    Idle,
}

impl Backlogs {
    pub(crate) fn new(order: Order) -> Self {
        Self { order, by_connection: HashMap::new() }
    }

    pub(crate) fn admit(&mut self, call: Call) -> Admission {
        let connection = call.rpc.connection();
        match (call.verb.scope(), self.by_connection.get_mut(&connection)) {
            (Scope::Connection, _) | (Scope::Players, None) => Admission::Immediate(call),
            (Scope::Players, _) if self.order == Order::Relaxed => Admission::Immediate(call),
            (_, Some(backlog)) if backlog.queued.len() >= MAX_BACKLOG => Admission::Overflow(call),
            (_, Some(backlog)) => {
                backlog.queued.push_back(call);
                Admission::Queued
            }
            (_, None) => {
                self.by_connection.insert(connection, Backlog::default());
                Admission::First(call)
            }
        }
    }

    pub(crate) fn next(&mut self, connection: u64) -> Next {
        if let Some(call) =
            self.by_connection.get_mut(&connection).and_then(|b| b.queued.pop_front())
        {
            return Next::Call(call);
        }
        let is_closed =
            self.by_connection.remove(&connection).is_some_and(|backlog| backlog.is_closed);
        if is_closed { Next::Disconnect } else { Next::Idle }
    }

    /// Returns false if [`Self::close`] has dropped the backlog.
    pub(crate) fn set_wait(&mut self, connection: u64, wait: Wait) -> bool {
        let Some(backlog) = self.by_connection.get_mut(&connection) else { return false };
        // The deadline is for the database, so time with the compiler does not count.
        if backlog.wait == Wait::Compiler {
            let deadline = Instant::now() + REQUEST_TIMEOUT;
            backlog.queued.iter_mut().for_each(|call| call.deadline = deadline);
        }
        backlog.wait = wait;
        true
    }

    /// Returns true if the connection's seat can be given up now. If not, [`Self::next`] says when.
    pub(crate) fn close(&mut self, connection: u64) -> bool {
        match self.by_connection.get_mut(&connection) {
            Some(backlog) if self.order == Order::Strict || backlog.wait == Wait::Storage => {
                backlog.is_closed = true;
                false
            }
            _ => {
                self.by_connection.remove(&connection);
                true
            }
        }
    }
}
