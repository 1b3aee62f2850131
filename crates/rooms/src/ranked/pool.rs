//! The tickets that all nodes have for one ladder, and what is to be done with them. No I/O.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rand::Rng;
use tickseal_cluster::NodeId;

use super::matching;
use super::ticket::{Ticket, TicketId};
use crate::ladders::QueueRules;
use crate::limits::{
    MAX_REMEMBERED_PLAYERS, RANKED_ROOM_MIN_MEMORY, RANKED_ROOM_REMEMBERED_FOR, TICKETS_KEPT_FOR,
};

#[derive(Default)]
pub(crate) struct Pool {
    by_node: HashMap<NodeId, NodeTickets>,
    /// By user: the code of the room that was last booked, and when.
    rooms: HashMap<String, (String, Duration)>,
}

#[derive(Default)]
struct NodeTickets {
    heard_at: Duration,
    tickets: BTreeMap<TicketId, Ticket>,
}

#[derive(Debug)]
pub(crate) enum Work {
    /// Book a room for these players, who are in the order of its seats.
    Book(Vec<Ticket>),
    /// The user has been given this room before. If it still waits for them, they get it again, so
    /// that a lost answer or a reload costs no match, and nobody can draw another opponent.
    Recall(Ticket, String),
    /// The same user has a newer ticket.
    Replace(TicketId),
}

impl Pool {
    pub(super) fn enter(&mut self, ticket: Ticket, now: Duration) {
        let node = self.by_node.entry(ticket.id.node).or_default();
        node.heard_at = now;
        node.tickets.insert(ticket.id, ticket);
    }

    pub(super) fn leave(&mut self, ticket: TicketId) {
        if let Some(node) = self.by_node.get_mut(&ticket.node) {
            node.tickets.remove(&ticket);
        }
    }

    pub(super) fn replace(&mut self, node: NodeId, tickets: Vec<Ticket>, now: Duration) {
        let tickets = tickets.into_iter().map(|ticket| (ticket.id, ticket)).collect();
        self.by_node.insert(node, NodeTickets { heard_at: now, tickets });
    }

    pub(super) fn forget_nodes(&mut self, is_lost: impl Fn(NodeId) -> bool) {
        self.by_node.retain(|&node, _| !is_lost(node));
    }

    pub(crate) fn has_all(&self, group: &[Ticket]) -> bool {
        group.iter().all(|Ticket { id, .. }| {
            self.by_node.get(&id.node).is_some_and(|node| node.tickets.contains_key(id))
        })
    }

    pub(crate) fn remember_room(&mut self, group: &[Ticket], code: &str, now: Duration) {
        for ticket in group {
            self.rooms.insert(ticket.user.clone(), (code.to_owned(), now));
        }
    }

    pub(crate) fn forget_room(&mut self, user: &str) {
        self.rooms.remove(user);
    }

    /// It takes no ticket out, so the caller must finish this work before it asks for more.
    pub(crate) fn work(
        &mut self,
        rules: &QueueRules,
        now: Duration,
        rng: &mut impl Rng,
    ) -> Vec<Work> {
        self.expire(now);
        let mut work = Vec::new();
        let mut newest = HashMap::<&str, &Ticket>::new();
        for ticket in self.by_node.values().flat_map(|node| node.tickets.values()) {
            match newest.entry(&ticket.user) {
                Entry::Vacant(entry) => _ = entry.insert(ticket),
                Entry::Occupied(mut other) if other.get().age() < ticket.age() => {
                    work.push(Work::Replace(other.insert(ticket).id));
                }
                Entry::Occupied(_) => work.push(Work::Replace(ticket.id)),
            }
        }
        let mut free = Vec::with_capacity(newest.len());
        for ticket in newest.into_values() {
            match self.rooms.get(&ticket.user) {
                Some((code, _)) => work.push(Work::Recall(ticket.clone(), code.clone())),
                None => free.push(ticket),
            }
        }
        let groups = matching::groups(free, rules, now, rng).into_iter();
        work.extend(groups.map(|group| Work::Book(group.into_iter().cloned().collect())));
        work
    }

    fn expire(&mut self, now: Duration) {
        self.by_node.retain(|_, node| now < node.heard_at + TICKETS_KEPT_FOR);
        let is_full = self.rooms.len() > MAX_REMEMBERED_PLAYERS;
        let kept_for = if is_full { RANKED_ROOM_MIN_MEMORY } else { RANKED_ROOM_REMEMBERED_FOR };
        self.rooms.retain(|_, (_, booked_at)| now < *booked_at + kept_for);
    }
}
