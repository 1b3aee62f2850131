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

/// Has an entry for each connection with a request that is being answered.
#[derive(Default)]
pub(crate) struct Backlogs(HashMap<u64, Backlog>);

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
    /// This can take seconds, so messages and signals to other players do not wait for it.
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
    pub(crate) fn admit(&mut self, call: Call) -> Admission {
        let connection = call.rpc.connection();
        match (call.verb.scope(), self.0.get_mut(&connection)) {
            (Scope::Connection, _) | (Scope::Players, None) => Admission::Immediate(call),
            (Scope::Players, Some(backlog)) if backlog.lets_messages_pass() => {
                Admission::Immediate(call)
            }
            (_, Some(backlog)) if backlog.queued.len() >= MAX_BACKLOG => Admission::Overflow(call),
            (_, Some(backlog)) => {
                backlog.queued.push_back(call);
                Admission::Queued
            }
            (_, None) => {
                self.0.insert(connection, Backlog::default());
                Admission::First(call)
            }
        }
    }

    pub(crate) fn next(&mut self, connection: u64) -> Next {
        if let Some(call) = self.0.get_mut(&connection).and_then(|b| b.queued.pop_front()) {
            return Next::Call(call);
        }
        let is_closed = self.0.remove(&connection).is_some_and(|backlog| backlog.is_closed);
        if is_closed { Next::Disconnect } else { Next::Idle }
    }

    /// Returns false if [`Self::close`] has dropped the backlog.
    pub(crate) fn set_wait(&mut self, connection: u64, wait: Wait) -> bool {
        let Some(backlog) = self.0.get_mut(&connection) else { return false };
        // The deadline is for the database, so time with the compiler does not count.
        if backlog.wait == Wait::Compiler {
            let deadline = Instant::now() + REQUEST_TIMEOUT;
            backlog.queued.iter_mut().for_each(|call| call.deadline = deadline);
        }
        backlog.wait = wait;
        true
    }

    /// Returns true if the connection's seat can be given up now. If a request is with the storage,
    /// [`Self::next`] says when. Requests that wait for a game module are dropped.
    pub(crate) fn close(&mut self, connection: u64) -> bool {
        match self.0.get_mut(&connection) {
            Some(backlog) if backlog.wait == Wait::Storage => {
                backlog.is_closed = true;
                false
            }
            _ => {
                self.0.remove(&connection);
                true
            }
        }
    }
}

impl Backlog {
    /// A message never overtakes another.
    fn lets_messages_pass(&self) -> bool {
        self.wait == Wait::Compiler
            && self.queued.iter().all(|call| call.verb.scope() != Scope::Players)
    }
}
