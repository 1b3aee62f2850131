//! Lists to which each node adds its own members, such as the users who are logged in there.
//!
//! The bus keeps one set of entries for each node, which counts only while the node's lease does,
//! and which the node writes again after every gap. Answers come back as messages, so they are in
//! order with the others: an answer reflects what was published before it, and nothing later.

use crate::Port;
use crate::command::{Capacity, Command, Query, QueryKind};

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

    /// Asks for a whole list, or for these of its members. `Event::Found` answers with the
    /// `token`, unless `Event::Down` comes first.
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
