//! Lists to which each node adds its own members, such as the users who are logged in there.
//!
//! A node's members are in one sorted set, which counts only while its lease does, and which the
//! node writes anew after every gap. Answers come back as messages, so they have their place among
//! the others: what was published before an answer is in it, and what comes after is not.

use std::collections::{BTreeMap, BTreeSet};

use redis::Pipeline;

use crate::cluster::Shared;
use crate::limits::{LEASE, NAMES_AT_ONCE};
use crate::link::LEASES;
use crate::{Event, NodeId, Port};

/// Follows a port's name in the name of the channel on which one node gets its answers.
pub(crate) const ANSWERS: char = '?';
/// Starts the key of a node's sorted set.
const LISTED: &str = "listed:";

/// For every node with a lease, this one too, its members of a list.
pub type Listing = BTreeMap<NodeId, Vec<String>>;

/// When a list takes no further member.
#[derive(Clone, Copy)]
pub enum Capacity {
    /// While it has this many.
    AtMost(usize),
    /// Never: the member that brings it to this many takes the others off, and is not added. Their
    /// nodes must be told, and call [`Port::unlist`] too.
    Groups(usize),
}

/// The names of lists have no NUL in them.
impl Port {
    /// Adds one of this node's members.
    pub fn list(&self, list: &str, member: &str) {
        let (shared, entry) = (&self.cluster.0, self.entry(list, member));
        let mut state = shared.state.lock();
        shared.queue(&mut state, &[b"ZADD", own_key(shared).as_bytes(), b"0", entry.as_bytes()]);
        state.listed.insert(entry);
    }

    /// Takes it off again.
    pub fn unlist(&self, list: &str, member: &str) {
        let (shared, entry) = (&self.cluster.0, self.entry(list, member));
        let mut state = shared.state.lock();
        if state.listed.remove(&entry) {
            shared.queue(&mut state, &[b"ZREM", own_key(shared).as_bytes(), entry.as_bytes()]);
        }
    }

    /// Asks for a whole list, or for these of its members. [`Event::Found`] answers with the
    /// `token`, unless [`Event::Down`] comes first.
    pub fn look_up(&self, token: u64, list: &str, members: Option<&[String]>) {
        match members {
            Some(members) => self.ask(token, list, "some", members),
            None => self.ask(token, list, "all", &[]),
        }
    }

    /// Looks up a list and then, in the same step, adds a member if there is room. Whoever finds
    /// that there was none calls [`Port::unlist`].
    pub fn enter(&self, token: u64, list: &str, member: &str, capacity: Capacity) {
        self.cluster.0.state.lock().listed.insert(self.entry(list, member));
        let (mode, size) = match capacity {
            Capacity::AtMost(size) => ("at-most", size),
            Capacity::Groups(size) => ("groups", size),
        };
        self.ask(token, list, mode, &[member.to_owned(), size.to_string()]);
    }

    fn ask(&self, token: u64, list: &str, mode: &str, rest: &[String]) {
        let (shared, script) = (&self.cluster.0, include_str!("directory.lua"));
        let (leases, listed) = (shared.prefix.clone() + LEASES, shared.prefix.clone() + LISTED);
        let (id, token, start) = (shared.id.to_string(), token.to_string(), self.entry(list, ""));
        let answers = self.answers();
        let words =
            ["EVAL", script, "1", &leases, &listed, &id, &answers, &token, list, &start, mode];
        let words = words.into_iter().chain(rest.iter().map(String::as_str)).map(str::as_bytes);
        shared.queue(&mut shared.state.lock(), &words.collect::<Vec<_>>());
    }

    fn entry(&self, list: &str, member: &str) -> String {
        format!("{}/{list}\0{member}", self.name)
    }

    pub(crate) fn answers(&self) -> String {
        format!("{}{}{ANSWERS}{}", self.cluster.0.prefix, self.name, self.cluster.id())
    }
}

pub(crate) fn own_key(shared: &Shared) -> String {
    format!("{}{LISTED}{}", shared.prefix, shared.id)
}

/// Replaces this node's set in one step. The empty entry keeps it, and its time to live, in being.
pub(crate) fn rewrite(shared: &Shared, listed: &BTreeSet<String>) -> Pipeline {
    let (key, mut commands) = (own_key(shared), Pipeline::new());
    commands.atomic().unlink(&key).zadd(&key, "", 0).pexpire(&key, LEASE.as_millis() as i64);
    let entries: Vec<_> = listed.iter().map(|entry| (0, entry)).collect();
    for entries in entries.chunks(NAMES_AT_ONCE) {
        commands.zadd_multiple(&key, entries);
    }
    commands
}

/// Reads what `directory.lua` published.
pub(crate) fn answer(json: &[u8]) -> Option<Event> {
    let (token, list, nodes): (String, String, Vec<Vec<String>>) =
        serde_json::from_slice(json).ok()?;
    let node = |mut row: Vec<String>| Some((row.pop()?.parse().ok()?, row));
    let listing = nodes.into_iter().filter_map(node).collect();
    Some(Event::Found { token: token.parse().ok()?, list, listing })
}
