//! The records that are in memory, and which of them the database has yet to get.
//!
//! A record stays for as long as something holds it: a subscriber, a message that waits for a
//! load, or a change that is not committed. So the database is up to date for any record that is
//! not here, and a slow load can never bring back an older value.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tickseal_store::{Record, RecordUsage};

use crate::config::{Config, ENTRY_OVERHEAD};

/// The new value of a record, or `None` for its deletion.
pub(crate) type Change = (Arc<str>, Option<Record>);

/// Memory or the database is at its bound.
pub(super) struct Full;

#[derive(Default)]
struct Slot {
    holds: usize,
    loaded: bool,
    record: Option<Record>,
}

pub(super) struct Cache {
    config: Config,
    slots: HashMap<Arc<str>, Slot>,
    unsaved: HashSet<Arc<str>>,
    resident_bytes: u64,
    stored_bytes: u64,
}

impl Cache {
    pub(super) fn new(config: Config) -> Self {
        Self {
            config,
            slots: HashMap::new(),
            unsaved: HashSet::new(),
            resident_bytes: 0,
            stored_bytes: 0,
        }
    }

    pub(super) fn set_usage(&mut self, usage: RecordUsage) {
        self.stored_bytes = usage.bytes + usage.count * ENTRY_OVERHEAD as u64;
    }

    pub(super) fn hold(&mut self, name: &str) {
        match self.slots.get_mut(name) {
            Some(slot) => slot.holds += 1,
            None => _ = self.slots.insert(name.into(), Slot { holds: 1, ..Slot::default() }),
        }
    }

    pub(super) fn release(&mut self, name: &str) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        slot.holds -= 1;
        if slot.holds == 0 {
            self.resident_bytes -= weight(name, slot.record.as_ref());
            self.slots.remove(name);
        }
    }

    pub(super) fn is_loaded(&self, name: &str) -> bool {
        self.slots.get(name).is_some_and(|slot| slot.loaded)
    }

    /// The value of a loaded record, if it exists.
    pub(super) fn get(&self, name: &str) -> Option<&Record> {
        self.slots.get(name)?.record.as_ref()
    }

    /// Takes what the database said of a held record, unless another load came first.
    pub(super) fn fill(&mut self, name: &str, record: Option<Record>) -> Result<(), Full> {
        let Some(slot) = self.slots.get_mut(name).filter(|slot| !slot.loaded) else {
            return Ok(());
        };
        let resident = self.resident_bytes + weight(name, record.as_ref());
        if resident > self.config.max_resident_bytes {
            return Err(Full);
        }
        self.resident_bytes = resident;
        slot.loaded = true;
        slot.record = record;
        Ok(())
    }

    /// Changes a loaded record. Shrinking one works at any size, so that room can always be made.
    pub(super) fn set(&mut self, name: &str, record: Option<Record>) -> Result<(), Full> {
        let is_unsaved = self.unsaved.contains(name);
        if !is_unsaved && self.unsaved.len() >= self.config.max_unsaved_writes {
            return Err(Full);
        }
        let slot = self.slots.get_mut(name).ok_or(Full)?;
        let (old, new) = (weight(name, slot.record.as_ref()), weight(name, record.as_ref()));
        let resident = self.resident_bytes - old + new;
        let stored = self.stored_bytes.saturating_sub(old) + new;
        if new > old
            && (resident > self.config.max_resident_bytes || stored > self.config.max_stored_bytes)
        {
            return Err(Full);
        }
        (self.resident_bytes, self.stored_bytes) = (resident, stored);
        slot.record = record;
        if !is_unsaved {
            slot.holds += 1;
            self.unsaved.insert(name.into());
        }
        Ok(())
    }

    /// The changes to commit. They stay held until they come back through [`Self::finish`].
    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        let names = std::mem::take(&mut self.unsaved);
        names.into_iter().map(|name| (name.clone(), self.get(&name).cloned())).collect()
    }

    /// Lets go of changes that were saved, and keeps the others for the next commit.
    pub(super) fn finish(&mut self, changes: Vec<Change>, saved: bool) {
        for (name, _) in changes {
            if saved || !self.unsaved.insert(name.clone()) {
                self.release(&name);
            }
        }
    }
}

fn weight(name: &str, record: Option<&Record>) -> u64 {
    record.map_or(0, |record| ENTRY_OVERHEAD + name.len() + record.data.len()) as u64
}
