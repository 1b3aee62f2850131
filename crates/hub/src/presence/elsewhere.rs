//! The users of other nodes. A node keeps track only of those whom its clients watch, and asks
//! the cluster's directory about the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;

use tickseal_cluster::{Event, Listing, NodeId};

use super::{EVERYONE, LoginTime, Presence, answer};
use crate::client::Client;
use crate::limits::{MAX_WAITING_QUERIES, USERS_PER_LOOKUP};
use crate::outbox::Post;
use crate::peers::{Body, LOGINS, Peers, USER, USERS};
use crate::wire::{Message, Named, PresenceAction as Action, PresenceMessage, Refusal};

const CUT_OFF: Refusal = Refusal::Denied("The server cannot reach its other nodes at the moment.");
const BUSY: Refusal = Refusal::Denied("Too many queries are waiting.");

pub(super) struct Elsewhere {
    peers: Peers,
    /// Where else each watched user is logged in.
    nodes: BTreeMap<Box<str>, BTreeSet<NodeId>>,
    questions: HashMap<u64, Question>,
    last_token: u64,
    /// While a census is under way, the queries for the next.
    next_census: Option<Vec<(Client, PresenceMessage)>>,
    /// What [`Question::LoginTimes`] found, until the census that follows it is answered.
    login_times: HashMap<String, LoginTime>,
    /// Something may have been missed since the last refresh began.
    is_refresh_due: bool,
}

/// Why the directory was asked. The users are `None` for everyone.
enum Question {
    Query(Client, PresenceMessage),
    /// Queries that share one reading of the whole list.
    Census(Vec<(Client, PresenceMessage)>),
    /// Goes ahead of each census, to put its users in order.
    LoginTimes,
    /// They have just come to be watched, so where they are is no news.
    Start {
        users: Option<Vec<String>>,
        client: Client,
        ack: Message,
    },
    Refresh {
        users: Option<Vec<String>>,
    },
}

impl Elsewhere {
    pub(super) fn new(peers: Peers) -> Self {
        Self {
            peers,
            nodes: BTreeMap::new(),
            questions: HashMap::new(),
            last_token: 0,
            next_census: None,
            login_times: HashMap::new(),
            is_refresh_due: false,
        }
    }

    pub(super) fn has(&self, user: &str) -> bool {
        self.nodes.contains_key(user)
    }

    /// Tells the other nodes of a user's first connection here, or of the end of their last.
    pub(super) fn report(&self, user: &str, since: LoginTime, is_online: bool) {
        let (port, news) = (&self.peers.port, if is_online { Body::Joined } else { Body::Left });
        let login = format!("{since} {user}");
        if is_online {
            port.add_member(LOGINS, &login);
            port.add_member(USERS, user);
        } else {
            port.remove_member(USERS, user);
            port.remove_member(LOGINS, &login);
        }
        self.peers.publish(USER, user, news(user.to_owned()));
        self.peers.publish(USERS, EVERYONE, news(user.to_owned()));
    }

    pub(super) fn query(&mut self, client: &Client, request: &PresenceMessage, post: &mut Post) {
        let is_small = request.action() == Action::Query && request.names.len() <= USERS_PER_LOOKUP;
        let query = (client.clone(), request.clone());
        match &mut self.next_census {
            _ if is_small => self.ask(Question::Query(query.0, query.1), post),
            Some(waiting) if waiting.len() >= MAX_WAITING_QUERIES => {
                post.send(client.outbox(), request.refusal("", BUSY));
            }
            Some(waiting) => waiting.push(query),
            None => self.ask(Question::Census(vec![query]), post),
        }
    }

    /// Sends `ack` once no change of these users can be missed.
    pub(super) fn start(
        &mut self,
        users: Option<Vec<String>>,
        client: &Client,
        ack: Message,
        post: &mut Post,
    ) {
        self.ask(Question::Start { users, client: client.clone(), ack }, post);
    }

    fn ask(&mut self, question: Question, post: &mut Post) {
        if !self.peers.is_up() {
            return question.give_up(post);
        }
        let (list, users) = match &question {
            Question::Query(_, request) => (USERS, Some(&*request.names)),
            Question::Census(_) => {
                self.next_census = Some(Vec::new());
                self.ask(Question::LoginTimes, post);
                (USERS, None)
            }
            Question::LoginTimes => (LOGINS, None),
            Question::Start { users, .. } | Question::Refresh { users } => {
                (USERS, users.as_deref())
            }
        };
        self.last_token += 1;
        self.peers.port.look_up(self.last_token, list, users);
        self.questions.insert(self.last_token, question);
    }

    fn set(&mut self, user: &str, node: NodeId, is_there: bool) {
        if is_there {
            self.nodes.entry(user.into()).or_default().insert(node);
        } else if self.nodes.get_mut(user).is_some_and(|at| at.remove(&node) && at.is_empty()) {
            self.nodes.remove(user);
        }
    }
}

impl Question {
    fn give_up(self, post: &mut Post) {
        match self {
            Self::Query(client, request) => {
                post.send(client.outbox(), request.refusal("", CUT_OFF))
            }
            Self::Census(queries) => {
                queries
                    .into_iter()
                    .for_each(|(client, query)| Self::Query(client, query).give_up(post));
            }
            Self::Start { client, ack, .. } => post.send(client.outbox(), ack),
            Self::LoginTimes | Self::Refresh { .. } => {}
        }
    }
}

impl Presence {
    /// Takes another node's word on one of its users.
    pub(crate) fn hear(&mut self, node: NodeId, user: &str, is_there: bool, post: &mut Post) {
        let (was_online, is_watched) = (self.is_online(user), self.is_watched(user));
        let Some(elsewhere) = self.elsewhere.as_mut().filter(|_| is_watched) else { return };
        elsewhere.set(user, node, is_there);
        if self.is_online(user) != was_online {
            self.announce(user, !was_online, post);
        }
    }

    pub(crate) fn found(&mut self, token: u64, mut listing: Listing, post: &mut Post) {
        let Some(elsewhere) = &mut self.elsewhere else { return };
        listing.remove(&elsewhere.peers.id());
        // Whoever has no time yet has only just logged in.
        let others = |times: &HashMap<String, LoginTime>| {
            let since = |user: &str| times.get(user).copied().unwrap_or(LoginTime::MAX);
            let users = listing.values().flatten();
            users.map(|user| (user.as_str(), since(user))).collect::<HashMap<_, _>>()
        };
        match elsewhere.questions.remove(&token) {
            Some(Question::Query(client, request)) => {
                let others = others(&HashMap::new());
                post.send(client.outbox(), answer(&client, &request, &self.online, &others));
            }
            Some(Question::LoginTimes) => elsewhere.login_times = login_times(&listing),
            Some(Question::Census(queries)) => {
                let others = others(&take(&mut elsewhere.login_times));
                for (client, request) in queries {
                    post.send(client.outbox(), answer(&client, &request, &self.online, &others));
                }
                if let Some(next) = elsewhere.next_census.take().filter(|next| !next.is_empty()) {
                    elsewhere.ask(Question::Census(next), post);
                }
            }
            Some(Question::Start { users, client, ack }) => {
                self.correct(users, &listing);
                post.send(client.outbox(), ack);
            }
            Some(Question::Refresh { users }) => {
                for (user, is_online) in self.correct(users, &listing) {
                    self.announce(&user, is_online, post);
                }
                self.refresh_if_due(post);
            }
            None => {}
        }
    }

    pub(crate) fn adapt(&mut self, change: &Event, post: &mut Post) {
        let Some(elsewhere) = &mut self.elsewhere else { return };
        match change {
            Event::Down => {
                let waiting = elsewhere.next_census.take().map(Question::Census);
                let asked = elsewhere.questions.drain().map(|(_, question)| question);
                asked.chain(waiting).for_each(|question| question.give_up(post));
            }
            Event::Gone(node) => {
                for (user, is_online) in self.correct(None, &Listing::from([(*node, Vec::new())])) {
                    self.announce(&user, is_online, post);
                }
            }
            _ => {
                elsewhere.is_refresh_due = true;
                self.refresh_if_due(post);
            }
        }
    }

    /// One at a time and in parts: after a gap every node hears of every other, and Redis serves
    /// nobody else during a lookup.
    fn refresh_if_due(&mut self, post: &mut Post) {
        let Some(elsewhere) = &mut self.elsewhere else { return };
        let is_refresh = |question| matches!(question, &Question::Refresh { .. });
        if elsewhere.questions.values().any(is_refresh) || !take(&mut elsewhere.is_refresh_due) {
            return;
        }
        if self.watching_all.is_held(EVERYONE) {
            return elsewhere.ask(Question::Refresh { users: None }, post);
        }
        let watched: Vec<_> = self.watching.names().map(|user| user.to_string()).collect();
        for part in watched.chunks(USERS_PER_LOOKUP) {
            elsewhere.ask(Question::Refresh { users: Some(part.to_vec()) }, post);
        }
    }

    /// Believes `listing` about `users` on the nodes that it has. Returns who came or went by that.
    fn correct(&mut self, users: Option<Vec<String>>, listing: &Listing) -> Vec<(String, bool)> {
        let Some(elsewhere) = &mut self.elsewhere else { return Vec::new() };
        let users =
            users.unwrap_or_else(|| elsewhere.nodes.keys().map(|user| user.to_string()).collect());
        let mut places: HashMap<&str, Vec<NodeId>> =
            users.iter().map(|user| (user.as_str(), Vec::new())).collect();
        for (node, users) in listing {
            users.iter().for_each(|user| places.entry(user).or_default().push(*node));
        }
        places.retain(|user, _| self.watching_all.is_held(EVERYONE) || self.watching.is_held(user));

        let mut changes = Vec::new();
        for (user, places) in places {
            let was_elsewhere = elsewhere.has(user);
            listing.keys().for_each(|node| elsewhere.set(user, *node, places.contains(node)));
            if elsewhere.has(user) != was_elsewhere && !self.online.contains_key(user) {
                changes.push((user.to_owned(), !was_elsewhere));
            }
        }
        changes
    }

    fn is_watched(&self, user: &str) -> bool {
        self.watching_all.is_held(EVERYONE) || self.watching.is_held(user)
    }

    /// Lets go of a user whom nobody watches any more, or of all such for [`EVERYONE`].
    pub(super) fn forget_unwatched(&mut self, user: &str) {
        let is_watched = self.is_watched(user);
        match &mut self.elsewhere {
            Some(elsewhere) if !is_watched && user == EVERYONE => {
                elsewhere.nodes.retain(|user, _| self.watching.is_held(user));
            }
            Some(elsewhere) if !is_watched => _ = elsewhere.nodes.remove(user),
            _ => {}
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
