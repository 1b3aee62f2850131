//! Listening: while a name has subscribers, one listener whose pattern matches it provides it.
//! Listeners are asked one at a time, until one accepts.

mod cluster;
mod messages;
mod pattern;
mod round;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::batch::part_length;
use crate::client::{Client, ClientId};
use crate::cluster::{ClusterLink, ListenUpdateKind as Kind};
use crate::limits::{
    LISTEN_RETRY_DELAY, LISTEN_TIMEOUT, MAX_LISTENERS, MAX_LISTENERS_PER_ADDRESS,
    MAX_LISTENERS_PER_CLIENT, NAMES_PER_PART, Pool, is_reserved,
};
use crate::memory::Charge;
use crate::outbox::Outgoing;
use crate::refusal::{self, Refusal};
use crate::subscriptions::Subscriptions;
use crate::wire::Named;
use cluster::RemoteListening;
use messages::Notice;
pub(crate) use messages::{ListenRequest, ListenTopic};
pub(crate) use pattern::Pattern;
pub use round::ListenerOrder;
use round::Round;

/// A client, and the text of one of its patterns.
type ListenerId = (ClientId, Arc<str>);

struct Listener {
    client: Client,
    pattern: Pattern,
    /// Higher for a listener that came later.
    arrival: u64,
    _charge: Charge,
}

/// The names that a new listener has yet to be matched against.
pub(crate) struct Scan {
    listener: ListenerId,
    names: Vec<Arc<str>>,
}

/// Where a subscribed name stands. One that no pattern matches has none.
enum Search {
    /// The listener has until the deadline to answer.
    Asking {
        listener: ListenerId,
        round: Round,
        deadline: Instant,
    },
    /// Nobody accepted, and all are asked again at the deadline.
    Rejected {
        deadline: Instant,
    },
    /// This node has yet to get the claim to the name, and asks for it again at the deadline.
    AwaitingClaim {
        deadline: Instant,
    },
    Provided(ListenerId),
}

impl Search {
    fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Asking { deadline, .. }
            | Self::Rejected { deadline }
            | Self::AwaitingClaim { deadline } => Some(*deadline),
            Self::Provided(_) => None,
        }
    }
}

/// The subscribers of events or of records, and those who listen for them.
pub(crate) struct Registry {
    topic: ListenTopic,
    subscribers: Subscriptions,
    listeners: BTreeMap<ListenerId, Listener>,
    searches: BTreeMap<Arc<str>, Search>,
    deadlines: BTreeSet<(Instant, Arc<str>)>,
    order: ListenerOrder,
    /// Listeners that have gone, and whose names have yet to be offered to others.
    removed: BTreeSet<ListenerId>,
    arrivals: u64,
    offers: u64,
    remote: RemoteListening,
}

impl Registry {
    pub(crate) fn new(
        topic: ListenTopic,
        subscribers: Subscriptions,
        order: ListenerOrder,
        cluster: &ClusterLink,
    ) -> Self {
        Self {
            topic,
            subscribers,
            remote: RemoteListening::new(cluster.clone(), topic),
            listeners: BTreeMap::new(),
            searches: BTreeMap::new(),
            deadlines: BTreeSet::new(),
            order,
            removed: BTreeSet::new(),
            arrivals: 0,
            offers: 0,
        }
    }

    pub(crate) fn subscribers(&self) -> &Subscriptions {
        &self.subscribers
    }

    /// How many patterns a new name is matched against.
    pub(crate) fn patterns(&self) -> usize {
        self.listeners.len() + self.remote.patterns()
    }

    pub(crate) fn subscribe(
        &mut self,
        name: &str,
        client: &Client,
        now: Instant,
        out: &mut Outgoing,
    ) -> Result<(), Refusal> {
        let is_first = !self.subscribers.is_held(name);
        self.subscribers.add(name, client)?;
        if is_first {
            self.remote.send_to_listeners(Kind::Wanted, name);
        }
        if is_first && !self.searches.contains_key(name) {
            self.offer(name, None, now, out);
        } else if self.has_provider(name)
            && let Some(notice) = self.topic.has_provider(name, true)
        {
            out.send(client.outbox(), notice);
        }
        Ok(())
    }

    /// Says whether the client was subscribed.
    pub(crate) fn unsubscribe(&mut self, name: &str, client: ClientId, out: &mut Outgoing) -> bool {
        let held = self.subscribers.remove(name, client);
        if held {
            self.subscriber_left(name, out);
        }
        held
    }

    /// Returns the names that the client was subscribed to.
    pub(crate) fn disconnect(
        &mut self,
        client: ClientId,
        now: Instant,
        out: &mut Outgoing,
    ) -> HashSet<Arc<str>> {
        let names = self.subscribers.remove_client(client);
        names.iter().for_each(|name| self.subscriber_left(name, out));
        if self.patterns_of(client).next().is_some() {
            self.remove_listeners(|(id, _)| *id == client, now, out);
        }
        names
    }

    /// Adds a listener. The names that are subscribed already are left to [`Self::scan`].
    pub(crate) fn listen(
        &mut self,
        request: ListenRequest,
        pattern: Result<Pattern, &'static str>,
        out: &mut Outgoing,
    ) -> Option<Scan> {
        let ListenRequest { client, message, .. } = request;
        let (outbox, text) = (client.outbox(), message.name());
        let Ok(pattern) = pattern else {
            refusal::count("invalid_pattern");
            out.send(outbox, self.topic.notice(Notice::InvalidPattern, text, ""));
            return None;
        };
        let id = (client.id(), Arc::from(text));
        let charge = self.admit(&id, &client, &pattern);
        let charge = charge.map_err(|why| out.send(outbox, message.refusal(text, why))).ok()?;
        out.send(outbox, message.ack());

        self.remote.publish(Kind::Listening, vec![text.to_owned()], false);
        self.arrivals += 1;
        let listener = Listener { client, pattern, arrival: self.arrivals, _charge: charge };
        self.listeners.insert(id.clone(), listener);
        let wanted = self.remote.wanted.0.keys().filter(|name| !self.subscribers.is_held(name));
        Some(Scan {
            listener: id,
            names: self.subscribers.names().chain(wanted).cloned().collect(),
        })
    }

    fn admit(
        &self,
        id: &ListenerId,
        client: &Client,
        pattern: &Pattern,
    ) -> Result<Charge, Refusal> {
        let account = client.account();
        let is_same_address = |other: &&Listener| other.client.account().source == account.source;
        if self.listeners.contains_key(id) {
            return Err(Refusal::AlreadySubscribed);
        }
        if self.listeners.len() >= MAX_LISTENERS
            || self.listeners.values().filter(is_same_address).count() >= MAX_LISTENERS_PER_ADDRESS
            || self.patterns_of(client.id()).count() >= MAX_LISTENERS_PER_CLIENT
        {
            return Err(Refusal::TooManyListeners);
        }
        Ok(account.try_charge(Pool::Subscriptions, pattern.bytes())?)
    }

    /// Offers a new listener one turn's worth of names, and returns the rest.
    pub(crate) fn scan(
        &mut self,
        mut scan: Scan,
        now: Instant,
        out: &mut Outgoing,
    ) -> Option<Scan> {
        let pattern = &self.listeners.get(&scan.listener)?.pattern;
        // A search that is under way comes to the new listener by itself.
        let is_open = |name: &str| match self.searches.get(name) {
            None | Some(Search::Rejected { .. }) => true,
            // A node without a listener is not told when a claim is released.
            Some(Search::AwaitingClaim { .. }) => !self.remote.has_claim(name),
            Some(_) => false,
        };
        let left = scan.names.len() - part_length(scan.names.iter().rev(), self.patterns());
        let names = scan.names.drain(left..);
        let names =
            names.filter(|name| pattern.matches(name) && is_open(name) && self.is_wanted(name));
        for name in names.collect::<BTreeSet<_>>() {
            self.offer(&name, None, now, out);
        }
        (left > 0).then_some(scan)
    }

    pub(crate) fn unlisten(
        &mut self,
        client: &Client,
        request: &impl Named,
        now: Instant,
        out: &mut Outgoing,
    ) {
        out.send(client.outbox(), request.ack());
        let id = (client.id(), Arc::from(request.name()));
        if self.listeners.contains_key(&id) {
            self.remove_listeners(|listener| *listener == id, now, out);
        }
    }

    /// A listener that accepts too late has already begun to provide. It may go on if nobody else
    /// does, and is otherwise told to stop.
    pub(crate) fn accept(
        &mut self,
        client: &Client,
        pattern: &str,
        name: &str,
        out: &mut Outgoing,
    ) {
        let id = (client.id(), Arc::from(pattern));
        if !self.listeners.get(&id).is_some_and(|listener| listener.pattern.matches(name)) {
            return;
        }
        match self.searches.get(name) {
            Some(Search::Provided(provider)) if *provider == id => {}
            Some(Search::Provided(_) | Search::AwaitingClaim { .. }) | None => {
                self.notify_listener(&id, Notice::Removed, name, out);
            }
            Some(_) => {
                if !self.remote.has_claim(name) {
                    self.remote.claim(name);
                }
                self.put(name, Search::Provided(id));
                self.announce(name, true, out);
            }
        }
    }

    pub(crate) fn reject(
        &mut self,
        client: &Client,
        pattern: &str,
        name: &str,
        now: Instant,
        out: &mut Outgoing,
    ) {
        if let Some(Search::Asking { listener, .. }) = self.searches.get(name)
            && *listener == (client.id(), Arc::from(pattern))
        {
            self.continue_search(name, now, out);
        }
    }

    /// Does one turn's worth of what is due, and says whether more is.
    pub(crate) fn handle_timeout(&mut self, now: Instant, out: &mut Outgoing) -> bool {
        self.reassign(now, out);
        let due = self.deadlines.iter().take_while(|(at, _)| *at <= now).map(|(_, name)| name);
        for _ in 0..part_length(due, self.patterns()) {
            let Some((_, name)) = self.deadlines.first().cloned() else { break };
            if let Some(Search::Asking { listener, .. }) = self.searches.get(&name) {
                self.notify_listener(listener, Notice::TimedOut, &name, out);
            }
            self.continue_search(&name, now, out);
        }
        !self.removed.is_empty() || self.deadlines.first().is_some_and(|(at, _)| *at <= now)
    }

    /// Gives up on the listener that was being asked for the name, or was providing it.
    fn continue_search(&mut self, name: &str, now: Instant, out: &mut Outgoing) {
        let round = match self.take(name) {
            Some(Search::Asking { round, .. }) => Some(round),
            Some(Search::Provided(_)) => {
                self.announce(name, false, out);
                None
            }
            Some(Search::AwaitingClaim { .. }) => {
                self.remote.drop_claim(name);
                None
            }
            Some(Search::Rejected { .. }) | None => None,
        };
        self.offer(name, round, now, out);
    }

    /// Asks the next listener of `round`, or the first of a new one.
    fn offer(&mut self, name: &str, round: Option<Round>, now: Instant, out: &mut Outgoing) {
        if is_reserved(name) {
            return;
        }
        self.offers += 1;
        let mut round = round.unwrap_or(Round::new(self.order, self.offers, self.arrivals));
        let matching = self.listeners.iter().filter(|(_, listener)| listener.pattern.matches(name));
        let mut matching = matching.map(|(id, listener)| (listener.arrival, id)).peekable();
        let has_listeners = matching.peek().is_some();
        let Some(id) = round.next(matching).cloned() else {
            self.remote.release_claim(name);
            if has_listeners {
                self.put(name, Search::Rejected { deadline: now + LISTEN_RETRY_DELAY });
            }
            return;
        };
        if !self.remote.has_claim(name) {
            self.remote.claim(name);
            return self.put(name, Search::AwaitingClaim { deadline: now + LISTEN_RETRY_DELAY });
        }
        self.notify_listener(&id, Notice::Found, name, out);
        self.put(name, Search::Asking { listener: id, round, deadline: now + LISTEN_TIMEOUT });
    }

    fn subscriber_left(&mut self, name: &str, out: &mut Outgoing) {
        if !self.subscribers.is_held(name) {
            self.remote.send_to_listeners(Kind::NotWanted, name);
            self.remote.provided.0.remove(name);
        }
        self.end_if_unwanted(name, out);
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.subscribers.is_held(name) || self.remote.wanted.has(name)
    }

    fn end_if_unwanted(&mut self, name: &str, out: &mut Outgoing) {
        if self.is_wanted(name) {
            return;
        }
        if let Some(Search::Provided(provider)) = self.take(name) {
            self.notify_listener(&provider, Notice::Removed, name, out);
        }
        self.remote.release_claim(name);
    }

    fn has_provider(&self, name: &str) -> bool {
        matches!(self.searches.get(name), Some(Search::Provided(_)))
            || self.remote.provided.has(name)
    }

    fn remove_listeners(
        &mut self,
        gone: impl Fn(&ListenerId) -> bool,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let removed: Vec<_> =
            self.listeners.extract_if(.., |id, _| gone(id)).map(|(id, _)| id).collect();
        let texts = removed.iter().map(|(_, text)| text.to_string()).collect();
        self.removed.extend(removed);
        self.reassign(now, out);
        self.withdraw_patterns(texts);
    }

    /// Offers one turn's worth of the names of listeners that have gone to the others.
    fn reassign(&mut self, now: Instant, out: &mut Outgoing) {
        if self.removed.is_empty() {
            return;
        }
        let orphaned = self.searches.iter().filter(|(_, search)| match search {
            Search::Asking { listener, .. } | Search::Provided(listener) => {
                self.removed.contains(listener)
            }
            Search::Rejected { .. } | Search::AwaitingClaim { .. } => false,
        });
        let names: Vec<_> =
            orphaned.map(|(name, _)| name.clone()).take(NAMES_PER_PART + 1).collect();
        let length = part_length(&names, self.patterns());
        if length == names.len() {
            self.removed.clear();
        }
        names[..length].iter().for_each(|name| self.continue_search(name, now, out));
    }

    /// A listener that comes back must not be taken for the provider of its earlier names, and
    /// those that have gone must not pile up. Says whether the new listener has to wait for more.
    pub(crate) fn reassign_before(
        &mut self,
        request: &ListenRequest,
        now: Instant,
        out: &mut Outgoing,
    ) -> bool {
        let id = (request.client.id(), Arc::from(request.pattern()));
        let must_wait = self.removed.contains(&id) || self.removed.len() >= MAX_LISTENERS;
        if must_wait {
            self.reassign(now, out);
        }
        must_wait
    }

    fn patterns_of(&self, client: ClientId) -> impl Iterator<Item = &ListenerId> {
        let from_here = self.listeners.range((client, Arc::default())..).map(|(id, _)| id);
        from_here.take_while(move |(id, _)| *id == client)
    }

    fn notify_listener(&self, id: &ListenerId, notice: Notice, name: &str, out: &mut Outgoing) {
        if let Some(listener) = self.listeners.get(id) {
            out.send(listener.client.outbox(), self.topic.notice(notice, &id.1, name));
        }
    }

    /// A listener here has begun to provide the name, or has stopped.
    fn announce(&self, name: &str, provides: bool, out: &mut Outgoing) {
        let kind = if provides { Kind::Provided } else { Kind::NotProvided };
        self.remote.send_to_subscribers(kind, name);
        self.notify_subscribers(name, out);
    }

    fn notify_subscribers(&self, name: &str, out: &mut Outgoing) {
        if let Some(notice) = self.topic.has_provider(name, self.has_provider(name)) {
            self.subscribers.broadcast(name, None, notice, out);
        }
    }

    fn put(&mut self, name: &str, search: Search) {
        self.take(name);
        let name = Arc::<str>::from(name);
        if let Some(deadline) = search.deadline() {
            self.deadlines.insert((deadline, name.clone()));
        }
        self.searches.insert(name, search);
    }

    fn take(&mut self, name: &str) -> Option<Search> {
        let (name, search) = self.searches.remove_entry(name)?;
        if let Some(deadline) = search.deadline() {
            self.deadlines.remove(&(deadline, name));
        }
        Some(search)
    }
}
