//! Presence: which users are logged in. A user joins with their first connection and leaves with
//! their last.

use std::collections::{BTreeMap, HashMap};

use crate::client::{Client, ClientId};
use crate::limits::Limits;
use crate::outbox::Post;
use crate::subscriptions::{Subscriptions, add_each};
use crate::wire::{Named, ParserAction, PresenceAction as Action, PresenceMessage};

/// deepstream never lists this id.
const UNLISTED: &str = "OPEN";
/// The one name in `watching_all`.
const EVERYONE: &str = "";

pub(crate) struct Presence {
    /// The connections of each user, in order.
    online: HashMap<Box<str>, Vec<ClientId>>,
    watching: Subscriptions,
    watching_all: Subscriptions,
}

impl Presence {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            online: HashMap::new(),
            watching: Subscriptions::new(limits.subscriptions),
            watching_all: Subscriptions::new(1),
        }
    }

    pub(crate) fn join(&mut self, client: &Client, post: &mut Post) {
        let user = client.user().id.as_str();
        if user == UNLISTED {
            return;
        }
        let connections = self.online.entry(user.into()).or_default();
        connections.insert(connections.partition_point(|id| *id < client.id()), client.id());
        if connections.len() == 1 {
            self.announce(user, Action::PresenceJoinAll, Action::PresenceJoin, post);
        }
    }

    pub(crate) fn disconnect(&mut self, client: &Client, post: &mut Post) {
        self.watching.remove_client(client.id());
        self.watching_all.remove_client(client.id());
        let user = client.user().id.as_str();
        let Some(connections) = self.online.get_mut(user) else { return };
        // An HTTP request has a user too, but never joined.
        let Ok(place) = connections.binary_search(&client.id()) else { return };
        connections.remove(place);
        if connections.is_empty() {
            self.online.remove(user);
            self.announce(user, Action::PresenceLeaveAll, Action::PresenceLeave, post);
        }
    }

    pub(crate) fn receive(&mut self, client: &Client, request: &PresenceMessage, post: &mut Post) {
        let reply = match request.action() {
            Action::QueryAll => {
                let others = self.online.keys().filter(|user| ***user != client.user().id);
                let names = others.map(|user| user.to_string()).collect();
                PresenceMessage { names, ..request.reply("", Action::QueryAllResponse) }.into()
            }
            Action::Query => {
                let is_online = |user| (user, self.online.contains_key(user));
                let users: BTreeMap<_, _> =
                    request.names.iter().map(String::as_str).map(is_online).collect();
                let data = serde_json::to_string(&users).ok();
                PresenceMessage { data, ..request.reply("", Action::QueryResponse) }.into()
            }
            Action::Subscribe => {
                return add_each(client, request, post, |user, _| self.watching.add(user, client));
            }
            Action::Unsubscribe => {
                for user in &request.names {
                    self.watching.remove(user, client.id());
                }
                request.ack()
            }
            Action::SubscribeAll => {
                _ = self.watching_all.add(EVERYONE, client);
                request.ack()
            }
            Action::UnsubscribeAll => {
                self.watching_all.remove_client(client.id());
                request.ack()
            }
            _ => ParserAction::UnknownAction.into(),
        };
        post.send(client.outbox(), reply);
    }

    fn announce(&self, user: &str, to_all: Action, to_watchers: Action, post: &mut Post) {
        let news = |action| PresenceMessage { name: user.into(), ..PresenceMessage::new(action) };
        self.watching_all.broadcast(EVERYONE, None, news(to_all), post);
        self.watching.broadcast(user, None, news(to_watchers), post);
    }
}
