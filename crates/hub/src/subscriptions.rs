//! Who holds which name: the subscribers of events, records or users, or the providers of RPCs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::client::{Client, ClientId};
use crate::limits::{Pool, SUBSCRIPTION_OVERHEAD};
use crate::memory::Charge;
use crate::outbox::{Frame, Outgoing};
use crate::refusal::Refusal;
use crate::wire::{Message, Named};

/// Called when a name gets its first holder, and when it loses its last.
pub(crate) type Watcher = Box<dyn Fn(&str, bool) + Send>;

pub(crate) struct Subscriptions {
    /// The holders, in the order of their ids. Like the hub's other tables of all names it is a
    /// tree, since a hash table of this size stalls the hub for tens of milliseconds when it grows.
    by_name: BTreeMap<Arc<str>, Vec<Client>>,
    by_client: HashMap<ClientId, Held>,
    max_per_client: usize,
    /// How many tables keep each name. Its holder is charged for all of them.
    tables: usize,
    watcher: Option<Watcher>,
}

struct Held {
    names: HashSet<Arc<str>>,
    charge: Charge,
}

impl Subscriptions {
    pub(crate) fn new(max_per_client: usize, watcher: Option<Watcher>) -> Self {
        let tables = 1 + usize::from(watcher.is_some());
        Self {
            by_name: BTreeMap::new(),
            by_client: HashMap::new(),
            max_per_client,
            tables,
            watcher,
        }
    }

    /// For names that each have a slot in the record cache too.
    pub(crate) fn of_records(max_per_client: usize) -> Self {
        Self { tables: 2, ..Self::new(max_per_client, None) }
    }

    fn weight(&self, name: &str) -> usize {
        self.tables * (SUBSCRIPTION_OVERHEAD + name.len())
    }

    pub(crate) fn add(&mut self, name: &str, client: &Client) -> Result<(), Refusal> {
        let weight = self.weight(name);
        let Held { names, charge } = self.by_client.entry(client.id()).or_insert_with(|| Held {
            names: HashSet::new(),
            charge: client.account().charge(Pool::Subscriptions, 0),
        });
        if names.contains(name) {
            return Err(Refusal::AlreadySubscribed);
        }
        if names.len() >= self.max_per_client {
            return Err(Refusal::TooManySubscriptions);
        }
        charge.try_grow(weight)?;
        if let Some(watcher) = &self.watcher
            && !self.by_name.contains_key(name)
        {
            watcher(name, true);
        }
        let name = self.by_name.get_key_value(name).map_or_else(|| name.into(), |(k, _)| k.clone());
        names.insert(name.clone());
        let clients = self.by_name.entry(name).or_insert_with(|| Vec::with_capacity(1));
        clients.insert(clients.partition_point(|other| other.id() < client.id()), client.clone());
        Ok(())
    }

    /// Says whether the client held the name.
    pub(crate) fn remove(&mut self, name: &str, client: ClientId) -> bool {
        let weight = self.weight(name);
        let Some(Held { names, charge }) = self.by_client.get_mut(&client) else { return false };
        if !names.remove(name) {
            return false;
        }
        charge.resize(charge.bytes() - weight);
        if names.len() < names.capacity() / 4 {
            names.shrink_to_fit();
        }
        self.remove_holder(name, client);
        true
    }

    /// Returns the names that the client held.
    pub(crate) fn remove_client(&mut self, client: ClientId) -> HashSet<Arc<str>> {
        let names = self.by_client.remove(&client).map(|held| held.names).unwrap_or_default();
        for name in &names {
            self.remove_holder(name, client);
        }
        names
    }

    fn remove_holder(&mut self, name: &str, client: ClientId) {
        let Some(clients) = self.by_name.get_mut(name) else { return };
        if let Ok(place) = clients.binary_search_by_key(&client, Client::id) {
            clients.remove(place);
        }
        if clients.is_empty() {
            self.by_name.remove(name);
            self.watcher.iter().for_each(|watcher| watcher(name, false));
        } else if clients.len() < clients.capacity() / 4 {
            clients.shrink_to_fit();
        }
    }

    pub(crate) fn holders(&self, name: &str) -> impl DoubleEndedIterator<Item = &Client> + Clone {
        self.by_name.get(name).into_iter().flatten()
    }

    pub(crate) fn holds(&self, name: &str, client: ClientId) -> bool {
        self.by_client.get(&client).is_some_and(|held| held.names.contains(name))
    }

    /// How many more names the client may hold.
    pub(crate) fn room_for(&self, client: ClientId) -> usize {
        self.max_per_client - self.by_client.get(&client).map_or(0, |held| held.names.len())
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
        out: &mut Outgoing,
    ) {
        let mut others = self.holders(name).filter(|client| Some(client.id()) != sender).peekable();
        if others.peek().is_some() {
            let frame = Frame::message(message);
            others.for_each(|client| out.send_frame(client.outbox(), &frame));
        }
    }
}

/// Tries each name of a batch on its own, and gives the batch's ack unless all were denied.
pub(crate) fn add_each(
    client: &Client,
    request: &impl Named,
    out: &mut Outgoing,
    mut add: impl FnMut(&str, &mut Outgoing) -> Result<(), Refusal>,
) -> Option<Message> {
    let mut any_held = request.names().is_empty();
    for name in request.names() {
        let outcome = add(name, out);
        any_held |= matches!(outcome, Ok(()) | Err(Refusal::AlreadySubscribed));
        if let Err(refusal) = outcome {
            out.send(client.outbox(), request.refusal(name, refusal));
        }
    }
    any_held.then(|| request.ack())
}

/// Picks one of `candidates`. The choice is scrambled, since round-robin would starve a candidate
/// when requests for two names alternate.
pub(crate) fn pick<T>(mut candidates: impl Iterator<Item = T> + Clone, turn: u64) -> Option<T> {
    let scrambled = (turn.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    candidates.nth(scrambled.checked_rem(candidates.clone().count())?)
}
