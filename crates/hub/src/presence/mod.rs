//! Presence: which users are logged in. A user joins with their first connection and leaves with
//! their last.

mod cluster;

use std::collections::{HashMap, HashSet};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::client::{Client, ClientId};
use crate::cluster::{ClusterLink, USER, USERS};
use crate::limits::Limits;
use crate::next::Next;
use crate::outbox::Outgoing;
use crate::subscriptions::{Subscriptions, add_each};
use crate::wire::{Named, ParserAction, PresenceAction as Action, PresenceMessage};
use cluster::RemoteUsers;

/// deepstream never lists this id.
const UNLISTED: &str = "OPEN";
/// The one name in `watching_all`.
const EVERYONE: &str = "";

/// Microseconds since 1970, by the clock of the user's node. It only puts users in order.
type LoginTime = u64;

struct OnlineUser {
    since: LoginTime,
    /// Sorted.
    connections: Vec<ClientId>,
}

pub(crate) struct Presence {
    online: HashMap<Box<str>, OnlineUser>,
    last_login: LoginTime,
    watching: Subscriptions,
    watching_all: Subscriptions,
    cluster: ClusterLink,
    remote: RemoteUsers,
}

impl Presence {
    pub(crate) fn new(limits: Limits, cluster: &ClusterLink) -> Self {
        Self {
            online: HashMap::new(),
            last_login: 0,
            watching: Subscriptions::new(limits.subscriptions, cluster.channel_watcher(USER)),
            watching_all: Subscriptions::new(1, cluster.channel_watcher(USERS)),
            cluster: cluster.clone(),
            remote: RemoteUsers::default(),
        }
    }

    pub(crate) fn join(&mut self, client: &Client, out: &mut Outgoing) {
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
            self.report(user, self.last_login, true, out);
        }
    }

    pub(crate) fn disconnect(&mut self, client: &Client, out: &mut Outgoing) {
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
            self.report(user, since, false, out);
        }
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: PresenceMessage,
        out: &mut Outgoing,
    ) -> Next {
        match request.action() {
            Action::QueryAll | Action::Query => {
                self.query(client, request, out);
                // So that each client has only one request to the directory at a time.
                Next::Flush
            }
            Action::Subscribe => {
                let mut new = Vec::new();
                let ack = add_each(client, &request, out, |user, _| {
                    new.extend((!self.watching.is_held(user)).then(|| user.to_owned()));
                    self.watching.add(user, client)
                });
                let Some(ack) = ack else { return Next::Nothing };
                self.start_watching(Some(new), out);
                Next::AckAfterFlush(ack)
            }
            Action::Unsubscribe => {
                for user in &request.names {
                    if self.watching.remove(user, client.id()) {
                        self.forget_unwatched(user);
                    }
                }
                Next::Ack(request.ack())
            }
            Action::SubscribeAll => {
                let is_first = !self.watching_all.is_held(EVERYONE);
                _ = self.watching_all.add(EVERYONE, client);
                if is_first {
                    self.start_watching(None, out);
                }
                Next::AckAfterFlush(request.ack())
            }
            Action::UnsubscribeAll => {
                if self.watching_all.remove(EVERYONE, client.id()) {
                    self.forget_unwatched(EVERYONE);
                }
                Next::Ack(request.ack())
            }
            _ => {
                out.send(client.outbox(), ParserAction::UnknownAction.refusal());
                Next::Nothing
            }
        }
    }

    /// A user's first connection to this node has come, or their last has gone.
    fn report(&self, user: &str, since: LoginTime, is_here: bool, out: &mut Outgoing) {
        self.publish(user, since, is_here);
        if !self.remote.has(user) {
            self.announce(user, is_here, out);
        }
    }

    fn announce(&self, user: &str, is_online: bool, out: &mut Outgoing) {
        let (to_all, to_watchers) = match is_online {
            true => (Action::PresenceJoinAll, Action::PresenceJoin),
            false => (Action::PresenceLeaveAll, Action::PresenceLeave),
        };
        let update = |action| PresenceMessage { name: user.into(), ..PresenceMessage::new(action) };
        self.watching_all.broadcast(EVERYONE, None, update(to_all), out);
        self.watching.broadcast(user, None, update(to_watchers), out);
    }
}

/// Answers a query from the users of this node, and those that were found on others. Everyone is
/// listed in the order of their logins, and named users in the order of the request.
fn answer(
    client: &Client,
    request: &PresenceMessage,
    here: &HashMap<Box<str>, OnlineUser>,
    remote: &HashMap<&str, LoginTime>,
) -> PresenceMessage {
    if request.action() == Action::QueryAll {
        let only_remote = remote.iter().filter(|(user, _)| !here.contains_key(**user));
        let mut users: Vec<_> = only_remote.map(|(user, since)| (*since, *user)).collect();
        users.extend(here.iter().map(|(user, OnlineUser { since, .. })| {
            (*remote.get(&**user).map_or(since, |other| other.min(since)), &**user)
        }));
        users.sort_unstable();
        let others = users.into_iter().filter(|(_, user)| *user != client.user().id);
        let names = others.map(|(_, user)| user.to_owned()).collect();
        return PresenceMessage { names, ..request.reply("", Action::QueryAllResponse) };
    }
    let mut seen = HashSet::new();
    let users = request.names.iter().map(String::as_str).filter(|user| seen.insert(*user));
    let member = |user: &str| {
        format!("{}:{}", Value::from(user), here.contains_key(user) || remote.contains_key(user))
    };
    let data = Some(format!("{{{}}}", users.map(member).collect::<Vec<_>>().join(",")));
    PresenceMessage { data, ..request.reply("", Action::QueryResponse) }
}
