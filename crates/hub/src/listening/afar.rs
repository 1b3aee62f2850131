//! Listening across nodes.
//!
//! Every node knows the others' patterns, and tells a node which of its subscribed names they
//! match. To that node's listeners, such a name is like one with a subscriber there. A node asks
//! its listeners only in its turn, which it gets by being the one member of the name's list in the
//! directory, and keeps while one of them provides. So a name has one provider in the cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use tickseal_cluster::{Capacity, Event, Listing, NodeId};

use super::messages::News;
use super::{Audience, ListenTopic, Pattern, Search};
use crate::limits::LISTEN_RETRY_DELAY;
use crate::outbox::Post;
use crate::peers::{Body, ListenNote, NoteKind as Kind, PATTERNS, Peers};

pub(super) struct Afar {
    peers: Peers,
    topic: ListenTopic,
    patterns: HashMap<NodeId, HashMap<String, Pattern>>,
    /// The nodes with subscribers, for names that a listener here matches.
    pub(super) wanted: NodesByName,
    /// The nodes with a provider, for names that have subscribers here.
    pub(super) provided: NodesByName,
    /// The names at which this node has, or has asked for, its turn, with the token of that.
    turns: BTreeMap<Arc<str>, u64>,
    last_token: u64,
}

#[derive(Default)]
pub(super) struct NodesByName(pub(super) BTreeMap<Arc<str>, BTreeSet<NodeId>>);

impl NodesByName {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn set(&mut self, name: &str, node: NodeId, is_among: bool) {
        if is_among {
            self.0.entry(name.into()).or_default().insert(node);
        } else if self.0.get_mut(name).is_some_and(|nodes| nodes.remove(&node) && nodes.is_empty())
        {
            self.0.remove(name);
        }
    }

    /// The names of `node` that are not among `kept`.
    fn others_of(&self, node: NodeId, kept: &[String]) -> Vec<String> {
        let kept: BTreeSet<_> = kept.iter().map(String::as_str).collect();
        let all = self.0.iter().filter(|(_, nodes)| nodes.contains(&node)).map(|(name, _)| &**name);
        all.filter(|name| !kept.contains(name)).map(str::to_owned).collect()
    }
}

impl Afar {
    pub(super) fn new(peers: Peers, topic: ListenTopic) -> Self {
        let (wanted, provided) = Default::default();
        let (patterns, turns) = Default::default();
        let afar = Self { peers, topic, patterns, wanted, provided, turns, last_token: 0 };
        afar.peers.port.subscribe(PATTERNS);
        afar.tell_all(Kind::Hello, Vec::new(), false);
        afar
    }

    /// How many patterns the other nodes have.
    pub(super) fn patterns(&self) -> usize {
        self.patterns.values().map(HashMap::len).sum()
    }

    fn note(&self, kind: Kind, names: Vec<String>, is_complete: bool) -> Body {
        let is_of_records = self.topic == ListenTopic::Records;
        Body::Listening(ListenNote { is_of_records, kind: kind.into(), names, is_complete })
    }

    pub(super) fn tell_all(&self, kind: Kind, names: Vec<String>, is_complete: bool) {
        self.peers.publish(PATTERNS, "", self.note(kind, names, is_complete));
    }

    fn tell(&self, node: NodeId, kind: Kind, names: Vec<String>, is_complete: bool) {
        if is_complete || !names.is_empty() {
            self.peers.send(node, self.note(kind, names, is_complete));
        }
    }

    /// Tells the nodes with a pattern that matches `name`.
    pub(super) fn tell_listeners(&self, kind: Kind, name: &str) {
        for (&node, patterns) in &self.patterns {
            if patterns.values().any(|pattern| pattern.matches(name)) {
                self.tell(node, kind, vec![name.to_owned()], false);
            }
        }
    }

    /// Tells the nodes that want `name`.
    pub(super) fn tell_subscribers(&self, kind: Kind, name: &str) {
        for &node in self.wanted.0.get(name).into_iter().flatten() {
            self.tell(node, kind, vec![name.to_owned()], false);
        }
    }

    pub(super) fn has_turn(&self, name: &str) -> bool {
        self.turns.contains_key(name)
    }

    pub(super) fn ask_for_turn(&mut self, name: &str) {
        self.last_token += 1;
        self.turns.insert(name.into(), self.last_token);
        self.peers.port.try_add_member(self.last_token, &self.list(name), "", Capacity::AtMost(1));
    }

    /// Gives the turn up, and lets the next node have it.
    pub(super) fn pass_turn(&mut self, name: &str) {
        if self.drop_turn(name) {
            self.tell_listeners(Kind::Free, name);
        }
    }

    pub(super) fn drop_turn(&mut self, name: &str) -> bool {
        let had = self.turns.remove(name).is_some();
        if had {
            self.peers.port.remove_member(&self.list(name), "");
        }
        had
    }

    fn list(&self, name: &str) -> String {
        match self.topic {
            ListenTopic::Events => format!("event-turn/{name}"),
            ListenTopic::Records => format!("record-turn/{name}"),
        }
    }
}

impl Audience {
    pub(crate) fn hear(
        &mut self,
        from: NodeId,
        note: ListenNote,
        patterns: Vec<(String, Pattern)>,
        now: Instant,
        post: &mut Post,
    ) {
        let (kind, ListenNote { names, is_complete, .. }) = (note.kind(), note);
        let own_patterns = (kind == Kind::Hello).then(|| self.pattern_texts());
        let Some(afar) = &mut self.afar else { return };
        match kind {
            Kind::Hello => afar.tell(from, Kind::Listening, own_patterns.unwrap_or_default(), true),
            Kind::Listening => {
                let matches = |name: &&Arc<str>| patterns.iter().any(|(_, p)| p.matches(name));
                let wanted = self.subscribers.names().filter(matches).map(|name| name.to_string());
                afar.tell(from, Kind::Wanted, wanted.collect(), is_complete);
                let known = afar.patterns.entry(from).or_default();
                known.retain(|_, _| !is_complete);
                known.extend(patterns);
            }
            Kind::NotListening => {
                afar.patterns.entry(from).or_default().retain(|text, _| !names.contains(text));
            }
            Kind::Wanted => self.want(from, names, is_complete, now, post),
            Kind::NotWanted => self.unwant(from, &names, post),
            Kind::Provided => {
                let ended =
                    if is_complete { afar.provided.others_of(from, &names) } else { vec![] };
                self.set_provided(from, &ended, false, post);
                self.set_provided(from, &names, true, post);
            }
            Kind::NotProvided => self.set_provided(from, &names, false, post),
            Kind::Free => names.iter().for_each(|name| self.stop_waiting(name, now, post)),
            Kind::Unknown => {}
        }
    }

    /// Learns whether this node has its turn. After a gap, another may have had it meanwhile.
    pub(crate) fn found(
        &mut self,
        token: u64,
        list: &str,
        listing: &Listing,
        now: Instant,
        post: &mut Post,
    ) {
        let (Some(afar), Some((_, name))) = (&mut self.afar, list.split_once('/')) else { return };
        if afar.turns.get(name) != Some(&token) || afar.list(name) != list {
            return;
        }
        if listing.iter().any(|(node, members)| *node != afar.peers.id() && !members.is_empty()) {
            // After a gap both may be listed, and both give way.
            match listing.get(&afar.peers.id()).is_some_and(|own| !own.is_empty()) {
                true => afar.pass_turn(name),
                false => _ = afar.drop_turn(name),
            }
            let was = self.take(name);
            self.put(name, Search::Waiting { deadline: now + LISTEN_RETRY_DELAY });
            if let Some(Search::Provided(provider)) = was {
                self.tell(&provider, News::Removed, name, post);
                self.announce(name, false, post);
            }
        } else if let Some(Search::Waiting { .. }) = self.searches.get(name) {
            self.take(name);
            self.offer(name, None, now, post);
        }
    }

    pub(crate) fn adapt(&mut self, change: &Event, now: Instant, post: &mut Post) {
        let own_patterns = self.pattern_texts();
        let Some(afar) = &mut self.afar else { return };
        match *change {
            Event::Up => {
                afar.tell_all(Kind::Hello, Vec::new(), false);
                afar.tell_all(Kind::Listening, own_patterns, true);
                let names: Vec<_> = afar.turns.keys().cloned().collect();
                names.iter().for_each(|name| afar.ask_for_turn(name));
            }
            Event::Gone(node) => {
                afar.patterns.remove(&node);
                let wanted = afar.wanted.others_of(node, &[]);
                let provided = afar.provided.others_of(node, &[]);
                self.unwant(node, &wanted, post);
                self.set_provided(node, &provided, false, post);
            }
            // It says hello by itself, but that may have come before the news that it was gone.
            Event::Joined(node) => {
                afar.tell(node, Kind::Hello, Vec::new(), false);
                afar.tell(node, Kind::Listening, own_patterns, true);
            }
            _ => return,
        }
        let names: Vec<_> = self.searches.keys().cloned().collect();
        names.iter().for_each(|name| self.stop_waiting(name, now, post));
    }

    /// Tells the other nodes of patterns that are gone, and forgets what only those matched.
    pub(super) fn withdraw(&mut self, mut texts: Vec<String>) {
        let Some(afar) = &mut self.afar else { return };
        texts.retain(|text| !self.listeners.keys().any(|(_, kept)| **kept == **text));
        if !texts.is_empty() {
            afar.tell_all(Kind::NotListening, texts, false);
            let matches = |name: &str| self.listeners.values().any(|l| l.pattern.matches(name));
            let unmatched: Vec<_> =
                afar.wanted.0.extract_if(.., |name, _| !matches(name)).collect();
            for (name, _) in unmatched {
                self.take(&name);
                self.afar.iter_mut().for_each(|afar| afar.pass_turn(&name));
            }
        }
    }

    fn pattern_texts(&self) -> Vec<String> {
        let texts: BTreeSet<_> = self.listeners.keys().map(|(_, text)| text.to_string()).collect();
        texts.into_iter().collect()
    }

    fn want(
        &mut self,
        node: NodeId,
        mut names: Vec<String>,
        is_complete: bool,
        now: Instant,
        post: &mut Post,
    ) {
        names.retain(|name| self.listeners.values().any(|listener| listener.pattern.matches(name)));
        let Some(afar) = &mut self.afar else { return };
        let ended = if is_complete { afar.wanted.others_of(node, &names) } else { Vec::new() };
        names.iter().for_each(|name| afar.wanted.set(name, node, true));
        let is_provided =
            |name: &&String| matches!(self.searches.get(&***name), Some(Search::Provided(_)));
        afar.tell(
            node,
            Kind::Provided,
            names.iter().filter(is_provided).cloned().collect(),
            is_complete,
        );
        self.unwant(node, &ended, post);
        for name in &names {
            if !self.searches.contains_key(&**name) {
                self.offer(name, None, now, post);
            }
        }
    }

    fn unwant(&mut self, node: NodeId, names: &[String], post: &mut Post) {
        for name in names {
            self.afar.iter_mut().for_each(|afar| afar.wanted.set(name, node, false));
            self.end_if_unwanted(name, post);
        }
    }

    fn set_provided(&mut self, node: NodeId, names: &[String], provides: bool, post: &mut Post) {
        for name in names {
            let (had, is_held) = (self.has_provider(name), self.subscribers.is_held(name));
            self.afar
                .iter_mut()
                .for_each(|afar| afar.provided.set(name, node, provides && is_held));
            if self.has_provider(name) != had {
                self.tell_subscribers(name, post);
            }
        }
    }

    /// Asks for the turn again, if this node waits for it and has no request under way.
    fn stop_waiting(&mut self, name: &str, now: Instant, post: &mut Post) {
        if matches!(self.searches.get(name), Some(Search::Waiting { .. }))
            && self.afar.as_ref().is_some_and(|afar| !afar.has_turn(name))
        {
            self.move_on(name, now, post);
        }
    }
}
