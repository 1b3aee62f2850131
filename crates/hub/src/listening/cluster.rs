//! Listening across nodes.
//!
//! Every node knows the others' patterns, and tells a node which of its subscribed names they
//! match. To that node's listeners, such a name is like one with a local subscriber.
//!
//! A node offers a name to its listeners only while it has the claim to that name. It gets the
//! claim by being the only member of the name's list in the directory, and keeps it while one of
//! its listeners provides the name. So a name has one provider in the whole cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use tickseal_cluster::{Event, Listing, NodeId};

use super::messages::Notice;
use super::{ListenTopic, Pattern, Registry, Search};
use crate::cluster::{ClusterLink, ListenUpdate, ListenUpdateKind as Kind, NodeMessage, PATTERNS};
use crate::limits::LISTEN_RETRY_DELAY;
use crate::outbox::Outgoing;

/// What this node knows of listening on other nodes. On a single server it stays empty.
pub(super) struct RemoteListening {
    cluster: ClusterLink,
    topic: ListenTopic,
    patterns: HashMap<NodeId, HashMap<String, Pattern>>,
    /// The nodes with subscribers, for names that a listener here matches.
    pub(super) wanted: NodesByName,
    /// The nodes with a provider, for names that have subscribers here.
    pub(super) provided: NodesByName,
    /// The names whose claim this node has, or has asked for, with the token of the request.
    claims: BTreeMap<Arc<str>, u64>,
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

    fn names_of_node_except(&self, node: NodeId, kept: &[String]) -> Vec<String> {
        let kept: BTreeSet<_> = kept.iter().map(String::as_str).collect();
        let all = self.0.iter().filter(|(_, nodes)| nodes.contains(&node)).map(|(name, _)| &**name);
        all.filter(|name| !kept.contains(name)).map(str::to_owned).collect()
    }
}

impl RemoteListening {
    pub(super) fn new(cluster: ClusterLink, topic: ListenTopic) -> Self {
        let (wanted, provided) = Default::default();
        let (patterns, claims) = Default::default();
        let remote = Self { cluster, topic, patterns, wanted, provided, claims, last_token: 0 };
        remote.publish(Kind::Hello, Vec::new(), false);
        remote
    }

    /// How many patterns the other nodes have.
    pub(super) fn patterns(&self) -> usize {
        self.patterns.values().map(HashMap::len).sum()
    }

    fn update(&self, kind: Kind, names: Vec<String>, is_complete: bool) -> NodeMessage {
        let is_of_records = self.topic == ListenTopic::Records;
        NodeMessage::Listening(ListenUpdate {
            is_of_records,
            kind: kind.into(),
            names,
            is_complete,
        })
    }

    pub(super) fn publish(&self, kind: Kind, names: Vec<String>, is_complete: bool) {
        self.cluster.publish(PATTERNS, "", || self.update(kind, names, is_complete));
    }

    fn send(&self, node: NodeId, kind: Kind, names: Vec<String>, is_complete: bool) {
        if is_complete || !names.is_empty() {
            self.cluster.send(node, self.update(kind, names, is_complete));
        }
    }

    /// Tells the nodes with a pattern that matches `name`.
    pub(super) fn send_to_listeners(&self, kind: Kind, name: &str) {
        for (&node, patterns) in &self.patterns {
            if patterns.values().any(|pattern| pattern.matches(name)) {
                self.send(node, kind, vec![name.to_owned()], false);
            }
        }
    }

    /// Tells the nodes that want `name`.
    pub(super) fn send_to_subscribers(&self, kind: Kind, name: &str) {
        for &node in self.wanted.0.get(name).into_iter().flatten() {
            self.send(node, kind, vec![name.to_owned()], false);
        }
    }

    pub(super) fn has_claim(&self, name: &str) -> bool {
        !self.cluster.needs_claims() || self.claims.contains_key(name)
    }

    pub(super) fn claim(&mut self, name: &str) {
        self.last_token += 1;
        self.claims.insert(name.into(), self.last_token);
        self.cluster.claim(self.last_token, &self.list(name));
    }

    /// Gives the claim up, and tells the nodes that may be waiting for it.
    pub(super) fn release_claim(&mut self, name: &str) {
        if self.drop_claim(name) {
            self.send_to_listeners(Kind::Released, name);
        }
    }

    /// Gives the claim up without telling any node. Returns whether this node had it.
    pub(super) fn drop_claim(&mut self, name: &str) -> bool {
        let had = self.claims.remove(name).is_some();
        if had {
            self.cluster.release_claim(&self.list(name));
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

impl Registry {
    pub(crate) fn receive_update(
        &mut self,
        from: NodeId,
        update: ListenUpdate,
        patterns: Vec<(String, Pattern)>,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let (kind, ListenUpdate { names, is_complete, .. }) = (update.kind(), update);
        match kind {
            Kind::Hello => self.remote.send(from, Kind::Listening, self.pattern_texts(), true),
            Kind::Listening => {
                let matches = |name: &&Arc<str>| patterns.iter().any(|(_, p)| p.matches(name));
                let wanted = self.subscribers.names().filter(matches).map(|name| name.to_string());
                self.remote.send(from, Kind::Wanted, wanted.collect(), is_complete);
                let known = self.remote.patterns.entry(from).or_default();
                known.retain(|_, _| !is_complete);
                known.extend(patterns);
            }
            Kind::NotListening => {
                let known = self.remote.patterns.entry(from).or_default();
                known.retain(|text, _| !names.contains(text));
            }
            Kind::Wanted => self.add_wanted(from, names, is_complete, now, out),
            Kind::NotWanted => self.remove_wanted(from, &names, out),
            Kind::Provided => {
                if is_complete {
                    let ended = self.remote.provided.names_of_node_except(from, &names);
                    self.set_provided(from, &ended, false, out);
                }
                self.set_provided(from, &names, true, out);
            }
            Kind::NotProvided => self.set_provided(from, &names, false, out),
            Kind::Released => names.iter().for_each(|name| self.retry_claim(name, now, out)),
            Kind::Unknown => {}
        }
    }

    /// Learns whether this node has the claim. During a gap, another node may have taken it.
    pub(crate) fn receive_listing(
        &mut self,
        token: u64,
        list: &str,
        listing: &Listing,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let Some((_, name)) = list.split_once('/') else { return };
        if self.remote.claims.get(name) != Some(&token) || self.remote.list(name) != list {
            return;
        }
        let holders = listing.iter().filter(|(_, members)| !members.is_empty());
        let (own, others): (Vec<_>, Vec<_>) =
            holders.partition(|(node, _)| self.remote.cluster.is_this_node(**node));
        if !others.is_empty() {
            // After a gap two nodes may be listed, and both give way.
            match own.is_empty() {
                true => _ = self.remote.drop_claim(name),
                false => self.remote.release_claim(name),
            }
            let was = self.take(name);
            self.put(name, Search::AwaitingClaim { deadline: now + LISTEN_RETRY_DELAY });
            if let Some(Search::Provided(provider)) = was {
                self.notify_listener(&provider, Notice::Removed, name, out);
                self.announce(name, false, out);
            }
        } else if let Some(Search::AwaitingClaim { .. }) = self.searches.get(name) {
            self.take(name);
            self.offer(name, None, now, out);
        }
    }

    pub(crate) fn handle_cluster_change(
        &mut self,
        change: &Event,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let own_patterns = self.pattern_texts();
        match *change {
            Event::Up => {
                self.remote.publish(Kind::Hello, Vec::new(), false);
                self.remote.publish(Kind::Listening, own_patterns, true);
                let names: Vec<_> = self.remote.claims.keys().cloned().collect();
                names.iter().for_each(|name| self.remote.claim(name));
            }
            Event::Gone(node) => {
                self.remote.patterns.remove(&node);
                let wanted = self.remote.wanted.names_of_node_except(node, &[]);
                let provided = self.remote.provided.names_of_node_except(node, &[]);
                self.remove_wanted(node, &wanted, out);
                self.set_provided(node, &provided, false, out);
            }
            // That node says hello by itself, but the hello may have come before its `Gone`.
            Event::Joined(node) => {
                self.remote.send(node, Kind::Hello, Vec::new(), false);
                self.remote.send(node, Kind::Listening, own_patterns, true);
            }
            _ => return,
        }
        let names: Vec<_> = self.searches.keys().cloned().collect();
        names.iter().for_each(|name| self.retry_claim(name, now, out));
    }

    /// Tells the other nodes of patterns that are gone, and forgets what only those matched.
    pub(super) fn withdraw_patterns(&mut self, mut texts: Vec<String>) {
        texts.retain(|text| !self.listeners.keys().any(|(_, kept)| **kept == **text));
        if !texts.is_empty() {
            self.remote.publish(Kind::NotListening, texts, false);
            let matches = |name: &str| self.listeners.values().any(|l| l.pattern.matches(name));
            let unmatched: Vec<_> =
                self.remote.wanted.0.extract_if(.., |name, _| !matches(name)).collect();
            for (name, _) in unmatched {
                self.take(&name);
                self.remote.release_claim(&name);
            }
        }
    }

    fn pattern_texts(&self) -> Vec<String> {
        let texts: BTreeSet<_> = self.listeners.keys().map(|(_, text)| text.to_string()).collect();
        texts.into_iter().collect()
    }

    fn add_wanted(
        &mut self,
        node: NodeId,
        mut names: Vec<String>,
        is_complete: bool,
        now: Instant,
        out: &mut Outgoing,
    ) {
        names.retain(|name| self.listeners.values().any(|listener| listener.pattern.matches(name)));
        names.iter().for_each(|name| self.remote.wanted.set(name, node, true));
        let is_provided =
            |name: &&String| matches!(self.searches.get(&***name), Some(Search::Provided(_)));
        let provided = names.iter().filter(is_provided).cloned().collect();
        self.remote.send(node, Kind::Provided, provided, is_complete);
        if is_complete {
            let ended = self.remote.wanted.names_of_node_except(node, &names);
            self.remove_wanted(node, &ended, out);
        }
        for name in &names {
            if !self.searches.contains_key(&**name) {
                self.offer(name, None, now, out);
            }
        }
    }

    fn remove_wanted(&mut self, node: NodeId, names: &[String], out: &mut Outgoing) {
        for name in names {
            self.remote.wanted.set(name, node, false);
            self.end_if_unwanted(name, out);
        }
    }

    fn set_provided(&mut self, node: NodeId, names: &[String], provides: bool, out: &mut Outgoing) {
        for name in names {
            let (had, is_held) = (self.has_provider(name), self.subscribers.is_held(name));
            self.remote.provided.set(name, node, provides && is_held);
            if self.has_provider(name) != had {
                self.notify_subscribers(name, out);
            }
        }
    }

    /// Asks for the claim again, if this node waits for it and has no request under way.
    fn retry_claim(&mut self, name: &str, now: Instant, out: &mut Outgoing) {
        if matches!(self.searches.get(name), Some(Search::AwaitingClaim { .. }))
            && !self.remote.has_claim(name)
        {
            self.continue_search(name, now, out);
        }
    }
}
