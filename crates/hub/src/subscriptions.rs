//! Who holds which name: the subscribers of events or records, or the providers of RPCs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::client::{Client, ClientId};
use crate::outbox::{Frame, Post};
use crate::wire::Message;

pub(crate) enum Added {
    New,
    Repeated,
    OverLimit,
}

pub(crate) struct Subscriptions {
    by_name: HashMap<Arc<str>, BTreeMap<ClientId, Client>>,
    by_client: HashMap<ClientId, HashSet<Arc<str>>>,
    max_per_client: usize,
}

impl Subscriptions {
    pub(crate) fn new(max_per_client: usize) -> Self {
        Self { by_name: HashMap::new(), by_client: HashMap::new(), max_per_client }
    }

    pub(crate) fn add(&mut self, name: &str, client: &Client) -> Added {
        let names = self.by_client.entry(client.id()).or_default();
        if names.contains(name) {
            return Added::Repeated;
        }
        if names.len() >= self.max_per_client {
            return Added::OverLimit;
        }
        let name = self.by_name.get_key_value(name).map_or_else(|| name.into(), |(k, _)| k.clone());
        names.insert(name.clone());
        self.by_name.entry(name).or_default().insert(client.id(), client.clone());
        Added::New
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
            }
        }
    }

    pub(crate) fn holders(&self, name: &str) -> impl Iterator<Item = &Client> + Clone {
        self.by_name.get(name).into_iter().flat_map(BTreeMap::values)
    }

    /// Sends to every holder of `name` but the sender, whose client has already told itself.
    pub(crate) fn broadcast(
        &self,
        name: &str,
        sender: ClientId,
        message: impl Into<Message>,
        post: &mut Post,
    ) {
        let mut others = self.holders(name).filter(|client| client.id() != sender).peekable();
        if others.peek().is_some() {
            let frame = Frame::message(message);
            others.for_each(|client| post.send_frame(client.outbox(), &frame));
        }
    }
}
