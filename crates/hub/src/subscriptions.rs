//! Who holds which name: the subscribers of events, records or users, or the providers of RPCs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::client::{Client, ClientId};
use crate::outbox::{Frame, Post};
use crate::wire::{Message, Named, Refusal};

/// Told when a name gets its first holder, and when it loses its last.
pub(crate) type Watcher = Box<dyn Fn(&str, bool) + Send>;

pub(crate) struct Subscriptions {
    by_name: HashMap<Arc<str>, BTreeMap<ClientId, Client>>,
    by_client: HashMap<ClientId, HashSet<Arc<str>>>,
    max_per_client: usize,
    watcher: Option<Watcher>,
}

impl Subscriptions {
    pub(crate) fn new(max_per_client: usize, watcher: Option<Watcher>) -> Self {
        Self { by_name: HashMap::new(), by_client: HashMap::new(), max_per_client, watcher }
    }

    pub(crate) fn add(&mut self, name: &str, client: &Client) -> Result<(), Refusal> {
        let names = self.by_client.entry(client.id()).or_default();
        if names.contains(name) {
            return Err(Refusal::Repeated);
        }
        if names.len() >= self.max_per_client {
            return Err(Refusal::Denied("This connection is at its limit of subscriptions."));
        }
        if let Some(watcher) = &self.watcher
            && !self.by_name.contains_key(name)
        {
            watcher(name, true);
        }
        let name = self.by_name.get_key_value(name).map_or_else(|| name.into(), |(k, _)| k.clone());
        names.insert(name.clone());
        self.by_name.entry(name).or_default().insert(client.id(), client.clone());
        Ok(())
    }

    /// Says whether the client held the name.
    pub(crate) fn remove(&mut self, name: &str, client: ClientId) -> bool {
        let held = self.by_client.get_mut(&client).is_some_and(|names| names.remove(name));
        if held {
            self.remove_holder(name, client);
        }
        held
    }

    /// Returns the names that the client held.
    pub(crate) fn remove_client(&mut self, client: ClientId) -> HashSet<Arc<str>> {
        let names = self.by_client.remove(&client).unwrap_or_default();
        for name in &names {
            self.remove_holder(name, client);
        }
        names
    }

    fn remove_holder(&mut self, name: &str, client: ClientId) {
        if let Some(clients) = self.by_name.get_mut(name) {
            clients.remove(&client);
            if clients.is_empty() {
                self.by_name.remove(name);
                self.watcher.iter().for_each(|watcher| watcher(name, false));
            }
        }
    }

    pub(crate) fn holders(&self, name: &str) -> impl Iterator<Item = &Client> + Clone {
        self.by_name.get(name).into_iter().flat_map(BTreeMap::values)
    }

    pub(crate) fn holds(&self, name: &str, client: ClientId) -> bool {
        self.by_client.get(&client).is_some_and(|names| names.contains(name))
    }

    /// How many more names the client may hold.
    pub(crate) fn room_for(&self, client: ClientId) -> usize {
        self.max_per_client - self.by_client.get(&client).map_or(0, HashSet::len)
    }

    pub(crate) fn is_held(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.by_name.keys()
    }

    /// Sends to every holder of `name` but the sender, whose client has already told itself.
    pub(crate) fn broadcast(
        &self,
        name: &str,
        sender: Option<ClientId>,
        message: impl Into<Message>,
        post: &mut Post,
    ) {
        let mut others = self.holders(name).filter(|client| Some(client.id()) != sender).peekable();
        if others.peek().is_some() {
            let frame = Frame::message(message);
            others.for_each(|client| post.send_frame(client.outbox(), &frame));
        }
    }
}

/// Tries each name of a batch on its own, and gives the batch's ack unless all were denied.
pub(crate) fn add_each(
    client: &Client,
    request: &impl Named,
    post: &mut Post,
    mut add: impl FnMut(&str, &mut Post) -> Result<(), Refusal>,
) -> Option<Message> {
    let mut any_held = request.names().is_empty();
    for name in request.names() {
        let outcome = add(name, post);
        any_held |= matches!(outcome, Ok(()) | Err(Refusal::Repeated));
        if let Err(refusal) = outcome {
            post.send(client.outbox(), request.refusal(name, refusal));
        }
    }
    any_held.then(|| request.ack())
}

/// Picks one of `candidates`. Scrambled, since plain turns would starve one of them when requests
/// for two names alternate.
pub(crate) fn draw<T>(mut candidates: impl Iterator<Item = T> + Clone, turn: u64) -> Option<T> {
    let scrambled = (turn.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    candidates.nth(scrambled.checked_rem(candidates.clone().count())?)
}
