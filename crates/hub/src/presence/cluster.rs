//! The users of other nodes. A node keeps track only of those whom its clients watch, and asks
//! the cluster's directory about the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;

use tickseal_cluster::{Event, Listing, NodeId};

use super::{EVERYONE, LoginTime, Presence, answer};
use crate::client::Client;
use crate::cluster::{LOGINS, Lookup, NodeMessage, USER, USERS};
use crate::limits::{MAX_WAITING_QUERIES, USERS_PER_LOOKUP};
use crate::outbox::Outgoing;
use crate::refusal::Refusal;
use crate::wire::{Named, PresenceAction as Action, PresenceMessage};

type Query = (Client, PresenceMessage);

#[derive(Default)]
pub(super) struct RemoteUsers {
    /// The other nodes on which each watched user is logged in.
    nodes: BTreeMap<Box<str>, BTreeSet<NodeId>>,
    lookups: HashMap<u64, Purpose>,
    last_token: u64,
    /// While the whole list is being read, the queries that wait for the next reading.
    next_full_queries: Option<Vec<Query>>,
    /// What [`Purpose::LoginTimes`] found, until the queries that follow it are answered.
    login_times: HashMap<String, LoginTime>,
    /// An update may have been missed since the last refresh began.
    is_refresh_due: bool,
}

/// Why the directory was asked. `users` is `None` for everyone.
enum Purpose {
    Query(Query),
    /// Queries that share one reading of the whole list.
    FullQueries(Vec<Query>),
    /// Goes ahead of those, to put their users in order.
    LoginTimes,
    /// These users have just come to be watched, so where they are is not announced.
    Watch {
        users: Option<Vec<String>>,
    },
    Refresh {
        users: Option<Vec<String>>,
    },
}

impl RemoteUsers {
    pub(super) fn has(&self, user: &str) -> bool {
        self.nodes.contains_key(user)
    }

    fn set(&mut self, user: &str, node: NodeId, is_there: bool) {
        if is_there {
            self.nodes.entry(user.into()).or_default().insert(node);
        } else if self.nodes.get_mut(user).is_some_and(|at| at.remove(&node) && at.is_empty()) {
            self.nodes.remove(user);
        }
    }
}

impl Presence {
    /// Tells the other nodes of a user's first connection here, or of the end of their last.
    pub(super) fn publish(&self, user: &str, since: LoginTime, is_online: bool) {
        let login = format!("{since} {user}");
        let (login, listed) = ((LOGINS, login.as_str()), (USERS, user));
        // In this order, a user who is listed always has a login time.
        for (list, member) in if is_online { [login, listed] } else { [listed, login] } {
            self.cluster.set_member(list, member, is_online);
        }
        let message = if is_online { NodeMessage::Joined } else { NodeMessage::Left };
        self.cluster.publish(USER, user, || message(user.to_owned()));
        self.cluster.publish(USERS, EVERYONE, || message(user.to_owned()));
    }

    /// Answers a query, once the directory has said who is logged in on other nodes.
    pub(super) fn query(&mut self, client: &Client, request: PresenceMessage, out: &mut Outgoing) {
        let is_small = request.action() == Action::Query && request.names.len() <= USERS_PER_LOOKUP;
        match &mut self.remote.next_full_queries {
            _ if is_small => self.look_up(Purpose::Query((client.clone(), request)), out),
            Some(waiting) if waiting.len() >= MAX_WAITING_QUERIES => {
                out.send(client.outbox(), request.refusal("", Refusal::TooManyQueries));
            }
            Some(waiting) => waiting.push((client.clone(), request)),
            None => self.look_up_everyone(vec![(client.clone(), request)], out),
        }
    }

    /// Finds out where users who have just come to be watched are. `None` stands for everyone.
    pub(super) fn start_watching(&mut self, users: Option<Vec<String>>, out: &mut Outgoing) {
        self.look_up(Purpose::Watch { users }, out);
    }

    fn look_up_everyone(&mut self, queries: Vec<Query>, out: &mut Outgoing) {
        self.remote.next_full_queries = Some(Vec::new());
        self.look_up(Purpose::LoginTimes, out);
        self.look_up(Purpose::FullQueries(queries), out);
    }

    fn look_up(&mut self, purpose: Purpose, out: &mut Outgoing) {
        let (list, users) = match &purpose {
            Purpose::Query((_, request)) => (USERS, Some(&*request.names)),
            Purpose::FullQueries(_) => (USERS, None),
            Purpose::LoginTimes => (LOGINS, None),
            Purpose::Watch { users } | Purpose::Refresh { users } => (USERS, users.as_deref()),
        };
        self.remote.last_token += 1;
        match self.cluster.look_up(self.remote.last_token, list, users) {
            Lookup::Sent => _ = self.remote.lookups.insert(self.remote.last_token, purpose),
            Lookup::NoOtherNodes => self.finish_lookup(purpose, &Listing::new(), out),
            Lookup::Down => self.fail_lookup(purpose, out),
        }
    }

    pub(crate) fn receive_listing(&mut self, token: u64, mut listing: Listing, out: &mut Outgoing) {
        listing.retain(|node, _| !self.cluster.is_this_node(*node));
        if let Some(purpose) = self.remote.lookups.remove(&token) {
            self.finish_lookup(purpose, &listing, out);
        }
    }

    fn finish_lookup(&mut self, purpose: Purpose, listing: &Listing, out: &mut Outgoing) {
        match purpose {
            Purpose::Query(query) => self.answer_queries(&[query], listing, &HashMap::new(), out),
            Purpose::LoginTimes => self.remote.login_times = login_times(listing),
            Purpose::FullQueries(queries) => {
                let times = take(&mut self.remote.login_times);
                self.answer_queries(&queries, listing, &times, out);
                let next = self.remote.next_full_queries.take().unwrap_or_default();
                if !next.is_empty() {
                    self.look_up_everyone(next, out);
                }
            }
            Purpose::Watch { users } => _ = self.apply_listing(users, listing),
            Purpose::Refresh { users } => {
                for (user, is_online) in self.apply_listing(users, listing) {
                    self.announce(&user, is_online, out);
                }
                self.refresh_if_due(out);
            }
        }
    }

    fn answer_queries(
        &self,
        queries: &[Query],
        listing: &Listing,
        login_times: &HashMap<String, LoginTime>,
        out: &mut Outgoing,
    ) {
        // A user who has no time yet has only just logged in.
        let since = |user: &str| login_times.get(user).copied().unwrap_or(LoginTime::MAX);
        let remote = listing.values().flatten().map(|user| (user.as_str(), since(user))).collect();
        for (client, request) in queries {
            out.send(client.outbox(), answer(client, request, &self.online, &remote));
        }
    }

    fn fail_lookup(&mut self, purpose: Purpose, out: &mut Outgoing) {
        let queries = match purpose {
            Purpose::Query(query) => vec![query],
            Purpose::FullQueries(mut queries) => {
                queries.extend(self.remote.next_full_queries.take().unwrap_or_default());
                queries
            }
            // A refresh follows the gap.
            Purpose::LoginTimes | Purpose::Watch { .. } | Purpose::Refresh { .. } => return,
        };
        for (client, request) in queries {
            out.send(client.outbox(), request.refusal("", Refusal::ClusterDown));
        }
    }

    /// Takes what another node has published about one of its users.
    pub(crate) fn receive_update(
        &mut self,
        node: NodeId,
        user: &str,
        is_there: bool,
        out: &mut Outgoing,
    ) {
        if !self.is_watched(user) {
            return;
        }
        let was_remote = self.remote.has(user);
        self.remote.set(user, node, is_there);
        if self.remote.has(user) != was_remote && !self.online.contains_key(user) {
            self.announce(user, !was_remote, out);
        }
    }

    pub(crate) fn handle_cluster_change(&mut self, change: &Event, out: &mut Outgoing) {
        match change {
            Event::Down => {
                for purpose in take(&mut self.remote.lookups).into_values() {
                    self.fail_lookup(purpose, out);
                }
            }
            Event::Gone(node) => {
                let nobody = Listing::from([(*node, Vec::new())]);
                for (user, is_online) in self.apply_listing(None, &nobody) {
                    self.announce(&user, is_online, out);
                }
            }
            _ => {
                self.remote.is_refresh_due = true;
                self.refresh_if_due(out);
            }
        }
    }

    /// Only one refresh runs at a time, and in parts: after a gap every node sees every other one
    /// join, and Redis serves no other request during a lookup.
    fn refresh_if_due(&mut self, out: &mut Outgoing) {
        let is_refresh = |purpose| matches!(purpose, &Purpose::Refresh { .. });
        if self.remote.lookups.values().any(is_refresh) || !take(&mut self.remote.is_refresh_due) {
            return;
        }
        if self.watching_all.is_held(EVERYONE) {
            return self.look_up(Purpose::Refresh { users: None }, out);
        }
        let watched: Vec<_> = self.watching.names().map(|user| user.to_string()).collect();
        for part in watched.chunks(USERS_PER_LOOKUP) {
            self.look_up(Purpose::Refresh { users: Some(part.to_vec()) }, out);
        }
    }

    /// Takes `listing` as the truth about `users` on the nodes that it has. Returns the users who
    /// have come online or gone offline by that.
    fn apply_listing(
        &mut self,
        users: Option<Vec<String>>,
        listing: &Listing,
    ) -> Vec<(String, bool)> {
        if listing.is_empty() {
            return Vec::new();
        }
        let known = || self.remote.nodes.keys().map(|user| user.to_string()).collect();
        let users = users.unwrap_or_else(known);
        let mut nodes_by_user: HashMap<&str, Vec<NodeId>> =
            users.iter().map(|user| (user.as_str(), Vec::new())).collect();
        for (node, users) in listing {
            users.iter().for_each(|user| nodes_by_user.entry(user).or_default().push(*node));
        }
        nodes_by_user.retain(|user, _| self.is_watched(user));

        let mut changes = Vec::new();
        for (user, nodes) in nodes_by_user {
            let was_remote = self.remote.has(user);
            listing.keys().for_each(|node| self.remote.set(user, *node, nodes.contains(node)));
            if self.remote.has(user) != was_remote && !self.online.contains_key(user) {
                changes.push((user.to_owned(), !was_remote));
            }
        }
        changes
    }

    fn is_watched(&self, user: &str) -> bool {
        self.watching_all.is_held(EVERYONE) || self.watching.is_held(user)
    }

    /// Forgets a user if no client watches them, or for [`EVERYONE`] all such users.
    pub(super) fn forget_unwatched(&mut self, user: &str) {
        match user {
            _ if self.is_watched(user) => {}
            EVERYONE => self.remote.nodes.retain(|user, _| self.watching.is_held(user)),
            _ => _ = self.remote.nodes.remove(user),
        }
    }
}

/// Each user's first login, from a listing of [`LOGINS`].
fn login_times(listing: &Listing) -> HashMap<String, LoginTime> {
    let mut times = HashMap::new();
    for login in listing.values().flatten() {
        if let Some((since, user)) = login.split_once(' ')
            && let Ok(since) = since.parse()
        {
            let first: &mut LoginTime = times.entry(user.to_owned()).or_insert(since);
            *first = since.min(*first);
        }
    }
    times
}
