//! Listening: while a name has subscribers, one listener whose pattern matches it provides it.
//! Listeners are asked one at a time, until one accepts.

mod afar;
mod messages;
mod pattern;
mod round;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::batch::part_length;
use crate::client::{Client, ClientId};
use crate::config::{ListenerOrder, is_reserved};
use crate::limits::{
    LISTEN_RETRY_DELAY, LISTEN_TIMEOUT, MAX_LISTENERS, MAX_LISTENERS_PER_ADDRESS,
    MAX_LISTENERS_PER_CLIENT, NAMES_PER_PART,
};
use crate::memory::{Charge, Pool};
use crate::outbox::Post;
use crate::peers::{NoteKind, Peers};
use crate::subscriptions::Subscriptions;
use crate::wire::{Named, Refusal};
use afar::Afar;
use messages::News;
pub(crate) use messages::{ListenRequest, ListenTopic};
pub(crate) use pattern::Pattern;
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
    Resting {
        deadline: Instant,
    },
    /// In a cluster: this node has yet to get its turn, and asks for it again at the deadline.
    Waiting {
        deadline: Instant,
    },
    Provided(ListenerId),
}

impl Search {
    fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Asking { deadline, .. }
            | Self::Resting { deadline }
            | Self::Waiting { deadline } => Some(*deadline),
            Self::Provided(_) => None,
        }
    }
}

/// The subscribers of events or of records, and those who listen for them.
pub(crate) struct Audience {
    topic: ListenTopic,
    subscribers: Subscriptions,
    listeners: BTreeMap<ListenerId, Listener>,
    searches: BTreeMap<Arc<str>, Search>,
    deadlines: BTreeSet<(Instant, Arc<str>)>,
    pub(crate) order: ListenerOrder,
    /// Listeners that have gone, and whose names have yet to be offered to others.
    removed: BTreeSet<ListenerId>,
    arrivals: u64,
    offers: u64,
    afar: Option<Afar>,
}

impl Audience {
    pub(crate) fn new(
        topic: ListenTopic,
        subscribers: Subscriptions,
        peers: Option<Peers>,
    ) -> Self {
        Self {
            topic,
            subscribers,
            afar: peers.map(|peers| Afar::new(peers, topic)),
            listeners: BTreeMap::new(),
            searches: BTreeMap::new(),
            deadlines: BTreeSet::new(),
            order: ListenerOrder::default(),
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
        self.listeners.len() + self.afar.as_ref().map_or(0, Afar::patterns)
    }

    pub(crate) fn subscribe(
        &mut self,
        name: &str,
        client: &Client,
        now: Instant,
        post: &mut Post,
    ) -> Result<(), Refusal> {
        let is_first = !self.subscribers.is_held(name);
        self.subscribers.add(name, client)?;
        if is_first && let Some(afar) = &self.afar {
            afar.tell_listeners(NoteKind::Wanted, name);
        }
        if is_first && !self.searches.contains_key(name) {
            self.offer(name, None, now, post);
        } else if self.has_provider(name)
            && let Some(news) = self.topic.has_provider(name, true)
        {
            post.send(client.outbox(), news);
        }
        Ok(())
    }

    /// Says whether the client was subscribed.
    pub(crate) fn unsubscribe(&mut self, name: &str, client: ClientId, post: &mut Post) -> bool {
        let held = self.subscribers.remove(name, client);
        if held {
            self.left(name, post);
        }
        held
    }

    /// Returns the names that the client was subscribed to.
    pub(crate) fn disconnect(
        &mut self,
        client: ClientId,
        now: Instant,
        post: &mut Post,
    ) -> HashSet<Arc<str>> {
        let names = self.subscribers.remove_client(client);
        names.iter().for_each(|name| self.left(name, post));
        if self.patterns_of(client).next().is_some() {
            self.remove_listeners(|(id, _)| *id == client, now, post);
        }
        names
    }

    /// Adds a listener. The names that are subscribed already are left to [`Self::scan`].
    pub(crate) fn listen(
        &mut self,
        request: ListenRequest,
        pattern: Result<Pattern, &'static str>,
        post: &mut Post,
    ) -> Option<Scan> {
        let ListenRequest { client, message, .. } = request;
        let (outbox, text) = (client.outbox(), message.name());
        let Ok(pattern) = pattern else {
            post.send(outbox, self.topic.news(News::InvalidPattern, text, ""));
            return None;
        };
        let id = (client.id(), Arc::from(text));
        let charge = self.admit(&id, &client, &pattern);
        let charge = charge.map_err(|why| post.send(outbox, message.refusal(text, why))).ok()?;
        post.send(outbox, message.ack());

        if let Some(afar) = &self.afar {
            afar.tell_all(NoteKind::Listening, vec![text.to_owned()], false);
        }
        self.arrivals += 1;
        let listener = Listener { client, pattern, arrival: self.arrivals, _charge: charge };
        self.listeners.insert(id.clone(), listener);
        let wanted = self.afar.iter().flat_map(|afar| afar.wanted.0.keys());
        let wanted = wanted.filter(|name| !self.subscribers.is_held(name));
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
        let is_neighbour = |other: &&Listener| other.client.account().source == account.source;
        if self.listeners.contains_key(id) {
            return Err(Refusal::Repeated);
        }
        if self.listeners.len() >= MAX_LISTENERS
            || self.listeners.values().filter(is_neighbour).count() >= MAX_LISTENERS_PER_ADDRESS
            || self.patterns_of(client.id()).count() >= MAX_LISTENERS_PER_CLIENT
        {
            return Err(Refusal::Denied("There are too many listen patterns."));
        }
        let charge = account.try_charge(Pool::Subscriptions, pattern.bytes());
        charge.map_err(|full| Refusal::Denied(full.reason()))
    }

    /// Offers a new listener one turn's worth of names, and returns the rest.
    pub(crate) fn scan(&mut self, mut scan: Scan, now: Instant, post: &mut Post) -> Option<Scan> {
        let pattern = &self.listeners.get(&scan.listener)?.pattern;
        // A search that is under way comes to the new listener by itself.
        let is_open = |name: &str| match self.searches.get(name) {
            None | Some(Search::Resting { .. }) => true,
            // A node without a listener does not hear that the turn is free.
            Some(Search::Waiting { .. }) => !self.afar.iter().any(|afar| afar.has_turn(name)),
            Some(_) => false,
        };
        let left = scan.names.len() - part_length(scan.names.iter().rev(), self.patterns());
        let names = scan.names.drain(left..);
        let names =
            names.filter(|name| pattern.matches(name) && is_open(name) && self.is_wanted(name));
        for name in names.collect::<BTreeSet<_>>() {
            self.offer(&name, None, now, post);
        }
        (left > 0).then_some(scan)
    }

    pub(crate) fn unlisten(
        &mut self,
        client: &Client,
        request: &impl Named,
        now: Instant,
        post: &mut Post,
    ) {
        post.send(client.outbox(), request.ack());
        let id = (client.id(), Arc::from(request.name()));
        if self.listeners.contains_key(&id) {
            self.remove_listeners(|listener| *listener == id, now, post);
        }
    }

    /// A listener that accepts too late has already begun to provide. It may go on if nobody else
    /// does, and is otherwise told to stop.
    pub(crate) fn accept(&mut self, client: &Client, pattern: &str, name: &str, post: &mut Post) {
        let id = (client.id(), Arc::from(pattern));
        if !self.listeners.get(&id).is_some_and(|listener| listener.pattern.matches(name)) {
            return;
        }
        match self.searches.get(name) {
            Some(Search::Provided(provider)) if *provider == id => {}
            Some(Search::Provided(_) | Search::Waiting { .. }) | None => {
                self.tell(&id, News::Removed, name, post);
            }
            Some(_) => {
                if let Some(afar) = self.afar.as_mut().filter(|afar| !afar.has_turn(name)) {
                    afar.ask_for_turn(name);
                }
                self.put(name, Search::Provided(id));
                self.announce(name, true, post);
            }
        }
    }

    pub(crate) fn reject(
        &mut self,
        client: &Client,
        pattern: &str,
        name: &str,
        now: Instant,
        post: &mut Post,
    ) {
        if let Some(Search::Asking { listener, .. }) = self.searches.get(name)
            && *listener == (client.id(), Arc::from(pattern))
        {
            self.move_on(name, now, post);
        }
    }

    /// Does one turn's worth of what is due, and says whether more is.
    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) -> bool {
        self.hand_over(now, post);
        let due = self.deadlines.iter().take_while(|(at, _)| *at <= now).map(|(_, name)| name);
        for _ in 0..part_length(due, self.patterns()) {
            let Some((_, name)) = self.deadlines.first().cloned() else { break };
            if let Some(Search::Asking { listener, .. }) = self.searches.get(&name) {
                self.tell(listener, News::TimedOut, &name, post);
            }
            self.move_on(&name, now, post);
        }
        !self.removed.is_empty() || self.deadlines.first().is_some_and(|(at, _)| *at <= now)
    }

    /// Gives up on whoever was being asked for the name, or was providing it.
    fn move_on(&mut self, name: &str, now: Instant, post: &mut Post) {
        let round = match self.take(name) {
            Some(Search::Asking { round, .. }) => Some(round),
            Some(Search::Provided(_)) => {
                self.announce(name, false, post);
                None
            }
            Some(Search::Waiting { .. }) => {
                self.afar.iter_mut().for_each(|afar| _ = afar.drop_turn(name));
                None
            }
            Some(Search::Resting { .. }) | None => None,
        };
        self.offer(name, round, now, post);
    }

    /// Asks the next listener of `round`, or the first of a new one.
    fn offer(&mut self, name: &str, round: Option<Round>, now: Instant, post: &mut Post) {
        if is_reserved(name) {
            return;
        }
        self.offers += 1;
        let mut round = round.unwrap_or(Round::new(self.order, self.offers, self.arrivals));
        let matching = self.listeners.iter().filter(|(_, listener)| listener.pattern.matches(name));
        let mut matching = matching.map(|(id, listener)| (listener.arrival, id)).peekable();
        let has_listeners = matching.peek().is_some();
        let Some(id) = round.next(matching).cloned() else {
            self.afar.iter_mut().for_each(|afar| afar.pass_turn(name));
            if has_listeners {
                self.put(name, Search::Resting { deadline: now + LISTEN_RETRY_DELAY });
            }
            return;
        };
        if let Some(afar) = self.afar.as_mut().filter(|afar| !afar.has_turn(name)) {
            afar.ask_for_turn(name);
            return self.put(name, Search::Waiting { deadline: now + LISTEN_RETRY_DELAY });
        }
        self.tell(&id, News::Found, name, post);
        self.put(name, Search::Asking { listener: id, round, deadline: now + LISTEN_TIMEOUT });
    }

    /// One of a name's subscribers has gone.
    fn left(&mut self, name: &str, post: &mut Post) {
        if let Some(afar) = self.afar.as_mut().filter(|_| !self.subscribers.is_held(name)) {
            afar.tell_listeners(NoteKind::NotWanted, name);
            afar.provided.0.remove(name);
        }
        self.end_if_unwanted(name, post);
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.subscribers.is_held(name) || self.afar.iter().any(|afar| afar.wanted.has(name))
    }

    fn end_if_unwanted(&mut self, name: &str, post: &mut Post) {
        if self.is_wanted(name) {
            return;
        }
        if let Some(Search::Provided(provider)) = self.take(name) {
            self.tell(&provider, News::Removed, name, post);
        }
        self.afar.iter_mut().for_each(|afar| afar.pass_turn(name));
    }

    fn has_provider(&self, name: &str) -> bool {
        matches!(self.searches.get(name), Some(Search::Provided(_)))
            || self.afar.iter().any(|afar| afar.provided.has(name))
    }

    fn remove_listeners(
        &mut self,
        gone: impl Fn(&ListenerId) -> bool,
        now: Instant,
        post: &mut Post,
    ) {
        let removed: Vec<_> =
            self.listeners.extract_if(.., |id, _| gone(id)).map(|(id, _)| id).collect();
        let texts = removed.iter().map(|(_, text)| text.to_string()).collect();
        self.removed.extend(removed);
        self.hand_over(now, post);
        self.withdraw(texts);
    }

    /// Offers one turn's worth of the names of listeners that have gone to the others.
    fn hand_over(&mut self, now: Instant, post: &mut Post) {
        if self.removed.is_empty() {
            return;
        }
        let orphaned = self.searches.iter().filter(|(_, search)| match search {
            Search::Asking { listener, .. } | Search::Provided(listener) => {
                self.removed.contains(listener)
            }
            Search::Resting { .. } | Search::Waiting { .. } => false,
        });
        let names: Vec<_> =
            orphaned.map(|(name, _)| name.clone()).take(NAMES_PER_PART + 1).collect();
        let length = part_length(&names, self.patterns());
        if length == names.len() {
            self.removed.clear();
        }
        names[..length].iter().for_each(|name| self.move_on(name, now, post));
    }

    /// A listener that comes back must not be taken for the provider of its earlier names, and
    /// those that have gone must not pile up. Says whether the new listener has to wait for more.
    pub(crate) fn hand_over_before(
        &mut self,
        request: &ListenRequest,
        now: Instant,
        post: &mut Post,
    ) -> bool {
        let id = (request.client.id(), Arc::from(request.pattern()));
        let must_wait = self.removed.contains(&id) || self.removed.len() >= MAX_LISTENERS;
        if must_wait {
            self.hand_over(now, post);
        }
        must_wait
    }

    fn patterns_of(&self, client: ClientId) -> impl Iterator<Item = &ListenerId> {
        let from_here = self.listeners.range((client, Arc::default())..).map(|(id, _)| id);
        from_here.take_while(move |(id, _)| *id == client)
    }

    fn tell(&self, id: &ListenerId, news: News, name: &str, post: &mut Post) {
        if let Some(listener) = self.listeners.get(id) {
            post.send(listener.client.outbox(), self.topic.news(news, &id.1, name));
        }
    }

    /// A listener here has begun to provide the name, or has stopped.
    fn announce(&self, name: &str, provides: bool, post: &mut Post) {
        let kind = if provides { NoteKind::Provided } else { NoteKind::NotProvided };
        self.afar.iter().for_each(|afar| afar.tell_subscribers(kind, name));
        self.tell_subscribers(name, post);
    }

    fn tell_subscribers(&self, name: &str, post: &mut Post) {
        if let Some(news) = self.topic.has_provider(name, self.has_provider(name)) {
            self.subscribers.broadcast(name, None, news, post);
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
