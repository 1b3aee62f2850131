//! Keeps this node's copies of records, and their subscribers, up with the database.
//!
//! News from two nodes can overtake each other, and any can be lost. So news is applied only if it
//! is the very next version of the copy, and otherwise the record is loaded. That goes for old
//! news too: after a failover, the database may have gone back in time.

use tickseal_store::{Record, SharedRecord};

use super::Busy;
use crate::outbox::Post;
use crate::peers::{Body, RECORD, RecordNews};
use crate::records::{Records, outcome, whole};
use crate::wire::{RecordAction as Action, RecordMessage};

impl Records {
    pub(crate) fn hear(&mut self, name: &str, news: RecordNews, post: &mut Post) {
        let Some(sharing) = &mut self.sharing else { return };
        let busy = sharing.busy.get_mut(name);
        let copy = self.cache.shared(name).filter(|copy| copy.life == news.life);
        let is_deletion = |change: &RecordMessage| change.action() == Action::Deleted;
        match (copy, &news.change) {
            (Some(_), Some(change)) if is_deletion(change) && busy.is_none() => {
                self.cache.put(name, None);
                return self.announce_deletion(name, None, post);
            }
            // The clerk may be about to bring it back from before that.
            (_, Some(change)) if is_deletion(change) => {}
            (Some(copy), Some(change)) if change.version() - 1 == copy.record.version => {
                if let Some(data) = outcome(change, &copy.record.data) {
                    let record = Record { version: change.version(), data: data.into() };
                    self.cache.put(name, Some(SharedRecord { life: news.life, record }));
                    return self.audience.subscribers().broadcast(name, None, change.clone(), post);
                }
            }
            _ => {}
        }
        match busy {
            Some(busy) => busy.kept.push(news),
            None if self.cache.is_loaded(name) => {
                sharing.stale.insert(name.to_owned());
                sharing.work.notify_one();
            }
            None => {}
        }
    }

    /// For when any news may have been lost.
    pub(crate) fn reload_all(&mut self) {
        let Some(sharing) = &mut self.sharing else { return };
        sharing.stale.extend(self.cache.names().map(str::to_owned));
        sharing.work.notify_one();
    }

    /// Has every node load a record that changed with no news of how.
    pub(crate) fn reload_everywhere(&mut self, name: &str, post: &mut Post) {
        self.publish(name, RecordNews::default());
        self.hear(name, RecordNews::default(), post);
    }

    pub(in crate::records) fn publish(&self, name: &str, news: RecordNews) {
        if let Some(sharing) = &self.sharing {
            sharing.peers.publish(RECORD, name, Body::Record(news));
        }
    }

    /// Holds a copy while the clerk is out for its row.
    pub(super) fn mark_busy(&mut self, name: &str) {
        let Some(sharing) = &mut self.sharing else { return };
        let version = self.cache.get(name).map(|record| record.version);
        if sharing.busy.insert(name.to_owned(), Busy { version, kept: Vec::new() }).is_none() {
            self.cache.hold(name);
        }
    }

    /// Brings a busy copy to what the clerk has read. Subscribers get the whole record.
    pub(super) fn catch_up(&mut self, name: &str, row: Option<&SharedRecord>, post: &mut Post) {
        let Some(busy) = self.sharing.as_ref().and_then(|all| all.busy.get(name)) else { return };
        if !self.cache.is_loaded(name) {
            return self.cache.fill_shared(name, row.cloned());
        }
        let copy = self.cache.shared(name);
        match (&copy, row) {
            _ if copy.as_ref() == row => return,
            (Some(copy), Some(row)) if copy.life == row.life => {
                // News has taken the copy further since the row was read.
                let version = copy.record.version;
                if version > row.record.version && Some(version) != busy.version {
                    return;
                }
            }
            (Some(_), _) => self.announce_deletion(name, None, post),
            (None, _) => {}
        }
        self.cache.put(name, row.cloned());
        if let Some(row) = row.filter(|row| copy.is_some() || row.record.version > 0) {
            self.audience.subscribers().broadcast(name, None, whole(name, &row.record), post);
        }
    }

    /// The clerk is back.
    pub(super) fn release_busy(&mut self, post: &mut Post) {
        let Some(sharing) = &mut self.sharing else { return };
        for (name, busy) in std::mem::take(&mut sharing.busy) {
            self.cache.release(&name);
            busy.kept.into_iter().for_each(|news| self.hear(&name, news, post));
        }
    }
}
