//! Lists to which each node adds its own members, such as the users who are logged in there.
//!
//! The bus keeps one set of entries for each node, which counts only while the node's lease does,
//! and which the node writes again after every gap. Answers come back as messages, so they are in
//! order with the others: an answer reflects what was published before it, and nothing later.

use std::collections::BTreeMap;

use crate::bus::Command;
use crate::{Event, NodeId, Port};

/// For every node with a lease, this one too, its members of a list.
pub type Listing = BTreeMap<NodeId, Vec<String>>;

/// When a list takes no further member.
#[derive(Clone, Copy)]
pub enum Capacity {
    /// While it has this many.
    AtMost(usize),
    /// Never: the member that brings it to this many removes the others, and is not added. Their
    /// nodes must be told, and call [`Port::remove_member`] too.
    Groups(usize),
}

/// A request for a list. The bus publishes the answer, in the form that [`parse_answer`] reads.
pub(crate) struct Query {
    pub(crate) answer_channel: String,
    pub(crate) token: u64,
    pub(crate) list: String,
    /// An entry of the list is this, followed by the member.
    pub(crate) entry_prefix: String,
    pub(crate) kind: QueryKind,
}

pub(crate) enum QueryKind {
    All,
    Only(Vec<String>),
    TryAdd(String, Capacity),
}

impl Query {
    pub(crate) fn size(&self) -> usize {
        let members = match &self.kind {
            QueryKind::All => 0,
            QueryKind::Only(members) => members.iter().map(|m| size_of::<String>() + m.len()).sum(),
            QueryKind::TryAdd(member, _) => member.len(),
        };
        size_of::<Self>() + self.list.len() + self.entry_prefix.len() + members
    }
}

/// The names of lists have no NUL in them.
impl Port {
    /// Adds one of this node's members.
    pub fn add_member(&self, list: &str, member: &str) {
        let (node, entry) = (&self.cluster.0, self.entry(list, member));
        let mut state = node.state.lock();
        node.queue(&mut state, Command::AddEntry(entry.clone()));
        state.entries.insert(entry);
    }

    /// Removes one of this node's members.
    pub fn remove_member(&self, list: &str, member: &str) {
        let (node, entry) = (&self.cluster.0, self.entry(list, member));
        let mut state = node.state.lock();
        if state.entries.remove(&entry) {
            node.queue(&mut state, Command::RemoveEntry(entry));
        }
    }

    /// Asks for a whole list, or for these of its members. [`Event::Found`] answers with the
    /// `token`, unless [`Event::Down`] comes first.
    pub fn look_up(&self, token: u64, list: &str, members: Option<&[String]>) {
        let kind = members.map_or(QueryKind::All, |members| QueryKind::Only(members.to_vec()));
        self.query(token, list, kind);
    }

    /// Looks up a list and then, in the same step, adds a member if there is room. A caller who
    /// sees from the answer that there was none must call [`Port::remove_member`].
    pub fn try_add_member(&self, token: u64, list: &str, member: &str, capacity: Capacity) {
        self.cluster.0.state.lock().entries.insert(self.entry(list, member));
        self.query(token, list, QueryKind::TryAdd(member.to_owned(), capacity));
    }

    fn query(&self, token: u64, list: &str, kind: QueryKind) {
        let (answer_channel, entry_prefix) = (self.answer_channel(), self.entry(list, ""));
        let query = Query { answer_channel, token, list: list.to_owned(), entry_prefix, kind };
        let node = &self.cluster.0;
        node.queue(&mut node.state.lock(), Command::Query(Box::new(query)));
    }

    fn entry(&self, list: &str, member: &str) -> String {
        format!("{}/{list}\0{member}", self.name)
    }
}

/// Reads `[token, list, [[member..., node]...]]`.
pub(crate) fn parse_answer(json: &[u8]) -> Option<Event> {
    let (token, list, nodes): (String, String, Vec<Vec<String>>) =
        serde_json::from_slice(json).ok()?;
    let node = |mut row: Vec<String>| Some((row.pop()?.parse().ok()?, row));
    let listing = nodes.into_iter().filter_map(node).collect();
    Some(Event::Found { token: token.parse().ok()?, list, listing })
}
