//! Presence: which users are logged in. A user joins with their first connection and leaves with
//! their last.

mod elsewhere;

use std::collections::{HashMap, HashSet};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::client::{Client, ClientId};
use crate::limits::Limits;
use crate::outbox::Post;
use crate::peers::{Peers, USER, USERS};
use crate::subscriptions::{Subscriptions, add_each};
use crate::wire::{Message, Named, ParserAction, PresenceAction as Action, PresenceMessage};
use elsewhere::Elsewhere;

/// deepstream never lists this id.
const UNLISTED: &str = "OPEN";
/// The one name in `watching_all`.
const EVERYONE: &str = "";

/// Microseconds since 1970, by the clock of the user's node. It only puts users in order.
type LoginTime = u64;

struct OnlineUser {
    since: LoginTime,
    /// In order.
    connections: Vec<ClientId>,
}

pub(crate) struct Presence {
    online: HashMap<Box<str>, OnlineUser>,
    last_login: LoginTime,
    watching: Subscriptions,
    watching_all: Subscriptions,
    elsewhere: Option<Elsewhere>,
}

impl Presence {
    pub(crate) fn new(limits: Limits, peers: Option<Peers>) -> Self {
        let follower = |kind| peers.as_ref().map(|peers| peers.follower(kind));
        Self {
            online: HashMap::new(),
            last_login: 0,
            watching: Subscriptions::new(limits.subscriptions, follower(USER)),
            watching_all: Subscriptions::new(1, follower(USERS)),
            elsewhere: peers.map(Elsewhere::new),
        }
    }

    pub(crate) fn join(&mut self, client: &Client, post: &mut Post) {
        let user = client.user().id.as_str();
        if user == UNLISTED {
            return;
        }
        let clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        // It rises even if the clock is set back.
        self.last_login = (clock.as_micros() as LoginTime).max(self.last_login + 1);
        let new = OnlineUser { since: self.last_login, connections: Vec::new() };
        let OnlineUser { connections, .. } = self.online.entry(user.into()).or_insert(new);
        connections.insert(connections.partition_point(|id| *id < client.id()), client.id());
        if connections.len() == 1 {
            self.report(user, self.last_login, true, post);
        }
    }

    pub(crate) fn disconnect(&mut self, client: &Client, post: &mut Post) {
        let id = client.id();
        for user in
            self.watching.remove_client(id).iter().chain(&self.watching_all.remove_client(id))
        {
            self.forget_unwatched(user);
        }
        let user = client.user().id.as_str();
        let Some(OnlineUser { since, connections }) = self.online.get_mut(user) else { return };
        // An HTTP request has a user too, but never joined.
        let Ok(place) = connections.binary_search(&client.id()) else { return };
        connections.remove(place);
        if connections.is_empty() {
            let since = *since;
            self.online.remove(user);
            self.report(user, since, false, post);
        }
    }

    /// Gives the reply, unless the other nodes must be asked first.
    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: &PresenceMessage,
        post: &mut Post,
    ) -> Option<Message> {
        let reply = match request.action() {
            Action::QueryAll | Action::Query => match &mut self.elsewhere {
                Some(elsewhere) => {
                    elsewhere.query(client, request, post);
                    return None;
                }
                None => answer(client, request, &self.online, &HashMap::new()).into(),
            },
            Action::Subscribe => {
                let mut new = Vec::new();
                let ack = add_each(client, request, post, |user, _| {
                    new.extend((!self.watching.is_held(user)).then(|| user.to_owned()));
                    self.watching.add(user, client)
                });
                match (ack, &mut self.elsewhere) {
                    (None, _) => return None,
                    (Some(ack), Some(others)) => {
                        others.start(Some(new), client, ack, post);
                        return None;
                    }
                    (Some(ack), None) => ack,
                }
            }
            Action::Unsubscribe => {
                for user in &request.names {
                    if self.watching.remove(user, client.id()) {
                        self.forget_unwatched(user);
                    }
                }
                request.ack()
            }
            Action::SubscribeAll => {
                let new = self.watching_all.is_held(EVERYONE).then(Vec::new);
                _ = self.watching_all.add(EVERYONE, client);
                match &mut self.elsewhere {
                    Some(elsewhere) => {
                        elsewhere.start(new, client, request.ack(), post);
                        return None;
                    }
                    None => request.ack(),
                }
            }
            Action::UnsubscribeAll => {
                if self.watching_all.remove(EVERYONE, client.id()) {
                    self.forget_unwatched(EVERYONE);
                }
                request.ack()
            }
            _ => ParserAction::UnknownAction.into(),
        };
        Some(reply)
    }

    /// In a cluster, that is known only of users who are watched.
    fn is_online(&self, user: &str) -> bool {
        self.online.contains_key(user) || self.is_elsewhere(user)
    }

    fn is_elsewhere(&self, user: &str) -> bool {
        self.elsewhere.as_ref().is_some_and(|elsewhere| elsewhere.has(user))
    }

    /// A user's first connection to this node has come, or their last has gone.
    fn report(&self, user: &str, since: LoginTime, is_here: bool, post: &mut Post) {
        self.elsewhere.iter().for_each(|elsewhere| elsewhere.report(user, since, is_here));
        if !self.is_elsewhere(user) {
            self.announce(user, is_here, post);
        }
    }

    fn announce(&self, user: &str, is_online: bool, post: &mut Post) {
        let (to_all, to_watchers) = match is_online {
            true => (Action::PresenceJoinAll, Action::PresenceJoin),
            false => (Action::PresenceLeaveAll, Action::PresenceLeave),
        };
        let news = |action| PresenceMessage { name: user.into(), ..PresenceMessage::new(action) };
        self.watching_all.broadcast(EVERYONE, None, news(to_all), post);
        self.watching.broadcast(user, None, news(to_watchers), post);
    }
}

/// Answers a query from the users of this node, and those that were found on others. Everyone is
/// listed in the order of their logins, and named users in the order of the request.
fn answer(
    client: &Client,
    request: &PresenceMessage,
    here: &HashMap<Box<str>, OnlineUser>,
    elsewhere: &HashMap<&str, LoginTime>,
) -> PresenceMessage {
    if request.action() == Action::QueryAll {
        let only_elsewhere = elsewhere.iter().filter(|(user, _)| !here.contains_key(**user));
        let mut users: Vec<_> = only_elsewhere.map(|(user, since)| (*since, *user)).collect();
        users.extend(here.iter().map(|(user, OnlineUser { since, .. })| {
            (*elsewhere.get(&**user).map_or(since, |other| other.min(since)), &**user)
        }));
        users.sort_unstable();
        let others = users.into_iter().filter(|(_, user)| *user != client.user().id);
        let names = others.map(|(_, user)| user.to_owned()).collect();
        return PresenceMessage { names, ..request.reply("", Action::QueryAllResponse) };
    }
    let mut seen = HashSet::new();
    let users = request.names.iter().map(String::as_str).filter(|user| seen.insert(*user));
    let member = |user: &str| {
        format!("{}:{}", Value::from(user), here.contains_key(user) || elsewhere.contains_key(user))
    };
    let data = Some(format!("{{{}}}", users.map(member).collect::<Vec<_>>().join(",")));
    PresenceMessage { data, ..request.reply("", Action::QueryResponse) }
}
