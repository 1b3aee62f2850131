//! Listening: while a name has subscribers, one listener whose pattern matches it provides it.
//! Listeners are asked one at a time, until one accepts.

mod messages;
mod pattern;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use crate::client::{Client, ClientId};
use crate::config::is_reserved;
use crate::limits::{LISTEN_RETRY_DELAY, LISTEN_TIMEOUT, MAX_LISTENERS, MAX_LISTENERS_PER_CLIENT};
use crate::outbox::Post;
use crate::subscriptions::{Subscriptions, draw};
use crate::wire::{Named, Refusal};
use messages::News;
pub(crate) use messages::{ListenRequest, ListenTopic};
pub(crate) use pattern::Pattern;

/// A client, and the text of one of its patterns.
type ListenerId = (ClientId, Arc<str>);

struct Listener {
    client: Client,
    pattern: Pattern,
}

/// Where a subscribed name stands. One that no pattern matches has none.
enum Search {
    /// The last of `asked` has until the deadline to answer.
    Asking {
        asked: Vec<ListenerId>,
        deadline: Instant,
    },
    /// Nobody accepted, and all are asked again at the deadline.
    Resting {
        deadline: Instant,
    },
    Provided(ListenerId),
}

/// The subscribers of events or of records, and those who listen for them.
pub(crate) struct Audience {
    topic: ListenTopic,
    subscribers: Subscriptions,
    listeners: BTreeMap<ListenerId, Listener>,
    searches: HashMap<Arc<str>, Search>,
    deadlines: BTreeSet<(Instant, Arc<str>)>,
    offers: u64,
}

impl Audience {
    pub(crate) fn new(topic: ListenTopic, max_subscriptions: usize) -> Self {
        Self {
            topic,
            subscribers: Subscriptions::new(max_subscriptions),
            listeners: BTreeMap::new(),
            searches: HashMap::new(),
            deadlines: BTreeSet::new(),
            offers: 0,
        }
    }

    pub(crate) fn subscribers(&self) -> &Subscriptions {
        &self.subscribers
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
        if is_first {
            self.offer(name, Vec::new(), now, post);
        } else if let Some(Search::Provided(_)) = self.searches.get(name)
            && let Some(news) = self.topic.has_provider(name, true)
        {
            post.send(client.outbox(), news);
        }
        Ok(())
    }

    /// Says whether the client was subscribed.
    pub(crate) fn unsubscribe(&mut self, name: &str, client: ClientId, post: &mut Post) -> bool {
        let held = self.subscribers.remove(name, client);
        self.end_if_unwanted(name, post);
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
        names.iter().for_each(|name| self.end_if_unwanted(name, post));
        if self.patterns_of(client).next().is_some() {
            self.remove_listeners(|(id, _)| *id == client, now, post);
        }
        names
    }

    pub(crate) fn listen(
        &mut self,
        request: ListenRequest,
        pattern: Result<Pattern, &'static str>,
        now: Instant,
        post: &mut Post,
    ) {
        let ListenRequest { client, message, .. } = request;
        let (outbox, text) = (client.outbox(), message.name());
        let Ok(pattern) = pattern else {
            return post.send(outbox, self.topic.news(News::InvalidPattern, text, ""));
        };
        let id = (client.id(), Arc::from(text));
        if self.listeners.contains_key(&id) {
            return post.send(outbox, message.refusal(text, Refusal::Repeated));
        }
        if self.listeners.len() >= MAX_LISTENERS
            || self.patterns_of(client.id()).count() >= MAX_LISTENERS_PER_CLIENT
        {
            let refusal = Refusal::Denied("There are too many listen patterns.");
            return post.send(outbox, message.refusal(text, refusal));
        }
        post.send(outbox, message.ack());

        // A search that is under way comes to the new listener by itself.
        let is_open = |name| matches!(self.searches.get(name), None | Some(Search::Resting { .. }));
        let names = self.subscribers.names().filter(|name| is_open(*name) && pattern.matches(name));
        let names: Vec<_> = names.cloned().collect();
        self.listeners.insert(id, Listener { client, pattern });
        names.iter().for_each(|name| self.offer(name, Vec::new(), now, post));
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
            Some(Search::Provided(_)) | None => self.tell(&id, News::Removed, name, post),
            Some(_) => {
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
        if let Some(Search::Asking { asked, .. }) = self.searches.get(name)
            && asked.last() == Some(&(client.id(), Arc::from(pattern)))
        {
            self.move_on(name, now, post);
        }
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        while let Some((_, name)) = self.deadlines.first().filter(|(at, _)| *at <= now).cloned() {
            if let Some(Search::Asking { asked, .. }) = self.searches.get(&name)
                && let Some(silent) = asked.last()
            {
                self.tell(silent, News::TimedOut, &name, post);
            }
            self.move_on(&name, now, post);
        }
    }

    /// Gives up on whoever was being asked for the name, or was providing it.
    fn move_on(&mut self, name: &str, now: Instant, post: &mut Post) {
        let asked = match self.take(name) {
            Some(Search::Asking { mut asked, .. }) => {
                asked.retain(|id| self.listeners.contains_key(id));
                asked
            }
            Some(Search::Provided(_)) => {
                self.announce(name, false, post);
                Vec::new()
            }
            Some(Search::Resting { .. }) | None => Vec::new(),
        };
        self.offer(name, asked, now, post);
    }

    /// Asks a listener that is not among `asked`.
    fn offer(&mut self, name: &str, mut asked: Vec<ListenerId>, now: Instant, post: &mut Post) {
        if is_reserved(name) {
            return;
        }
        let matching = self.listeners.iter().filter(|(_, listener)| listener.pattern.matches(name));
        let untried: Vec<_> = matching.map(|(id, _)| id).filter(|id| !asked.contains(id)).collect();
        self.offers += 1;
        if let Some(id) = draw(untried.into_iter(), self.offers).cloned() {
            self.tell(&id, News::Found, name, post);
            asked.push(id);
            self.put(name, Search::Asking { asked, deadline: now + LISTEN_TIMEOUT });
        } else if !asked.is_empty() {
            self.put(name, Search::Resting { deadline: now + LISTEN_RETRY_DELAY });
        }
    }

    fn end_if_unwanted(&mut self, name: &str, post: &mut Post) {
        if !self.subscribers.is_held(name)
            && let Some(Search::Provided(provider)) = self.take(name)
        {
            self.tell(&provider, News::Removed, name, post);
        }
    }

    fn remove_listeners(
        &mut self,
        gone: impl Fn(&ListenerId) -> bool,
        now: Instant,
        post: &mut Post,
    ) {
        self.listeners.retain(|id, _| !gone(id));
        let orphaned = self.searches.iter().filter(|(_, search)| match search {
            Search::Asking { asked, .. } => asked.last().is_some_and(&gone),
            Search::Provided(provider) => gone(provider),
            Search::Resting { .. } => false,
        });
        for name in orphaned.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.move_on(&name, now, post);
        }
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

    fn announce(&self, name: &str, has_provider: bool, post: &mut Post) {
        if let Some(news) = self.topic.has_provider(name, has_provider) {
            self.subscribers.broadcast(name, None, news, post);
        }
    }

    fn put(&mut self, name: &str, search: Search) {
        self.take(name);
        let name = Arc::<str>::from(name);
        if let Search::Asking { deadline, .. } | Search::Resting { deadline } = search {
            self.deadlines.insert((deadline, name.clone()));
        }
        self.searches.insert(name, search);
    }

    fn take(&mut self, name: &str) -> Option<Search> {
        let (name, search) = self.searches.remove_entry(name)?;
        if let Search::Asking { deadline, .. } | Search::Resting { deadline } = search {
            self.deadlines.remove(&(deadline, name));
        }
        Some(search)
    }
}
