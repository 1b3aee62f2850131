//! The records that are in memory, and which of them the database has yet to get.
//!
//! A record stays for as long as something holds it: a subscriber, a message that waits for a
//! load, a change that is not committed, or its being kept off the disk. So the database is up to
//! date for any record that is not here, and a slow load can never bring back an older value.
//!
//! Each record counts against one address: its oldest subscriber's, or else the one that asked.

mod retention;
mod rows;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use tickseal_store::{Record, RecordUsage};

use crate::limits::{ENTRY_OVERHEAD, Limits, MAX_UNSAVED_WRITES, Pool};
use crate::memory::{Account, Charge, RECORD_MEMORY_FULL};
use crate::refusal::Refusal;
use crate::stats::Stats;
use crate::subscriptions::Watcher;
pub use retention::Retention;
pub(crate) use rows::Budget;

/// The new value of a record, or `None` for its deletion.
pub(crate) type Change = (Arc<str>, Option<Record>);

/// Records to fetch from the database.
pub(crate) struct Load {
    pub(crate) names: Vec<String>,
    pub(crate) epoch: Epoch,
}

/// Counts invalidations, so that a load which began before one cannot satisfy it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Epoch(u64);

struct Slot {
    holds: usize,
    /// `None` once the record is loaded. Until then, the oldest epoch whose load is fresh enough.
    min_epoch: Option<Epoch>,
    record: Option<Record>,
    /// Only write-through needs it: see `RecordRow`.
    incarnation: i64,
    storage: Storage,
    charge: Option<Charge>,
}

impl Slot {
    /// Also keeps `resident_bytes` and the charge in step.
    fn set(&mut self, name: &str, record: Option<Record>, resident_bytes: &mut u64) {
        let (old, new) = (weight(name, self.record.as_ref()), weight(name, record.as_ref()));
        *resident_bytes = *resident_bytes - old + new;
        if let Some(charge) = &mut self.charge {
            charge.resize(new as usize);
        }
        (self.min_epoch, self.record) = (None, record);
    }
}

/// Where a record is stored.
enum Storage {
    /// With the number of commits, running or yet to begin, that carry this record.
    Disk {
        commits: u8,
    },
    Memory {
        expires: Option<Instant>,
    },
}

pub(crate) struct Cache {
    limits: Limits,
    retention: Retention,
    slots: BTreeMap<Arc<str>, Slot>,
    /// The changed records, each with the charge against its last writer.
    unsaved: HashMap<Arc<str>, Option<Charge>>,
    /// When records that are kept off the disk expire. The database knows the age of the others.
    expiries: BTreeSet<(Instant, Arc<str>)>,
    epoch: Epoch,
    resident_bytes: u64,
    usage: RecordUsage,
    /// The last commit failed.
    failing: bool,
    watcher: Option<Watcher>,
}

impl Cache {
    pub(crate) fn new(limits: Limits, retention: Retention, watcher: Option<Watcher>) -> Self {
        Self {
            limits,
            retention,
            slots: BTreeMap::new(),
            unsaved: HashMap::new(),
            expiries: BTreeSet::new(),
            epoch: Epoch::default(),
            resident_bytes: 0,
            usage: RecordUsage { count: 0, bytes: 0 },
            failing: false,
            watcher,
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            records: self.usage.count,
            stored_bytes: self.usage.bytes,
            resident_bytes: self.resident_bytes,
            is_storage_failing: self.failing,
            ..Stats::default()
        }
    }

    /// Adds what the database holds. It must come before the first load.
    pub(crate) fn add_usage(&mut self, usage: RecordUsage) {
        self.usage.count += usage.count;
        self.usage.bytes += usage.bytes;
    }

    pub(crate) fn hold(&mut self, name: &str) {
        if let Some(slot) = self.slots.get_mut(name) {
            slot.holds += 1;
            return;
        }
        let (storage, min_epoch) = match self.retention.is_memory_only(name) {
            true => (Storage::Memory { expires: None }, None),
            false => (Storage::Disk { commits: 0 }, Some(self.epoch)),
        };
        let slot =
            Slot { holds: 1, min_epoch, record: None, incarnation: 0, storage, charge: None };
        self.slots.insert(name.into(), slot);
        self.watcher.iter().for_each(|watcher| watcher(name, true));
    }

    pub(crate) fn release(&mut self, name: &str) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        slot.holds -= 1;
        let is_only_copy = matches!(slot.storage, Storage::Memory { .. }) && slot.record.is_some();
        if slot.holds == 0 && !is_only_copy {
            self.resident_bytes -= weight(name, slot.record.as_ref());
            self.slots.remove(name);
            self.watcher.iter().for_each(|watcher| watcher(name, false));
        }
    }

    /// Counts a held record against `account`, whatever the limits.
    pub(crate) fn charge_to(&mut self, name: &str, account: &Arc<Account>) {
        if let Some(slot) = self.slots.get_mut(name) {
            let bytes = weight(name, slot.record.as_ref()) as usize;
            slot.charge = Some(account.charge(Pool::Records, bytes));
        }
    }

    /// Charges a held record to the account that asks for it, unless it is in memory already.
    pub(crate) fn request(&mut self, name: &str, account: &Arc<Account>) {
        if self.get(name).is_none() {
            self.charge_to(name, account);
        }
    }

    /// Counts a change against its writer until it is committed.
    pub(crate) fn charge_unsaved(&mut self, name: &str, account: &Arc<Account>) {
        let bytes =
            ENTRY_OVERHEAD + name.len() + self.get(name).map_or(0, |record| record.data.len());
        if let Some(charge) = self.unsaved.get_mut(name) {
            *charge = Some(account.charge(Pool::Unsaved, bytes));
        }
    }

    /// Whether memory has room for `record` in the place of what the slot has.
    fn check_room(
        &self,
        name: &str,
        record: Option<&Record>,
        account: Option<&Arc<Account>>,
    ) -> Result<(), Refusal> {
        let growth = weight(name, record).saturating_sub(weight(name, self.get(name)));
        if growth > 0 && self.resident_bytes + growth > self.limits.resident_bytes {
            return Err(Refusal::MemoryFull(RECORD_MEMORY_FULL));
        }
        let share = account.map_or(Ok(()), |account| account.check(Pool::Records, growth as usize));
        Ok(share?)
    }

    fn payer(&self, name: &str) -> Option<&Arc<Account>> {
        self.slots.get(name)?.charge.as_ref().map(Charge::account)
    }

    pub(crate) fn is_loaded(&self, name: &str) -> bool {
        self.slots.get(name).is_some_and(|slot| slot.min_epoch.is_none())
    }

    /// The value of a loaded record, if it exists.
    pub(crate) fn get(&self, name: &str) -> Option<&Record> {
        self.slots.get(name)?.record.as_ref()
    }

    /// Whether the database has yet to confirm the record's last change.
    pub(crate) fn is_unsaved(&self, name: &str) -> bool {
        self.slots
            .get(name)
            .is_some_and(|slot| matches!(slot.storage, Storage::Disk { commits: 1.. }))
    }

    /// Marks a record to be loaded again, unless memory has the newer value.
    pub(crate) fn invalidate(&mut self, name: &str) {
        if let Some(Slot { storage: Storage::Disk { commits: 0 }, min_epoch, .. }) =
            self.slots.get_mut(name)
        {
            self.epoch.0 += 1;
            *min_epoch = Some(self.epoch);
        }
    }

    pub(crate) fn load_for(&self, held: &HashSet<String>) -> Load {
        let names = held.iter().filter(|name| !self.is_loaded(name)).cloned().collect();
        Load { names, epoch: self.epoch }
    }

    /// Takes what the database said of a held record, unless another load came first.
    pub(crate) fn fill(
        &mut self,
        name: &str,
        record: Option<Record>,
        epoch: Epoch,
    ) -> Result<(), Refusal> {
        let min_epoch = self.slots.get(name).and_then(|slot| slot.min_epoch);
        if min_epoch.is_some_and(|first| first <= epoch) {
            self.check_room(name, record.as_ref(), self.payer(name))?;
            if let Some(slot) = self.slots.get_mut(name) {
                slot.set(name, record, &mut self.resident_bytes);
            }
        }
        Ok(())
    }

    /// Writes a held and loaded record, or says why there is no room. Shrinking one works at any
    /// size, so that room can always be made.
    pub(crate) fn set(
        &mut self,
        name: &str,
        record: Record,
        writer: &Arc<Account>,
        now: Instant,
    ) -> Result<(), Refusal> {
        let current = self.get(name);
        let (old, new) = (size(name, current), size(name, Some(&record)));
        let on_disk =
            self.slots.get(name).is_some_and(|slot| matches!(slot.storage, Storage::Disk { .. }));

        if record.data.len() > self.limits.record_bytes && new > old {
            Err(Refusal::RecordTooLarge)
        } else if current.is_none() && self.usage.count >= self.limits.records {
            Err(Refusal::TooManyRecords)
        } else if new > old && self.usage.bytes + (new - old) > self.limits.stored_bytes {
            Err(Refusal::StorageFull)
        } else if let Err(refusal) = self.check_room(name, Some(&record), Some(writer)) {
            Err(refusal)
        } else if on_disk && self.failing {
            Err(Refusal::StorageFailing)
        } else if on_disk && self.is_behind() && !self.unsaved.contains_key(name) {
            Err(Refusal::StorageBehind)
        } else {
            self.replace(name, Some(record), now);
            self.charge_unsaved(name, writer);
            Ok(())
        }
    }

    /// Deletes a loaded record. That works while commits fail, since it makes room.
    pub(crate) fn remove(&mut self, name: &str, now: Instant) {
        if self.get(name).is_some() {
            // A record that is kept off the disk may have no holder, and only a release frees it.
            self.hold(name);
            self.replace(name, None, now);
            self.release(name);
        }
    }

    /// Deletes a held record that takes `bytes` in the database, whether or not it is loaded.
    pub(crate) fn remove_stored(&mut self, name: &str, bytes: u64, now: Instant) {
        if self.get(name).is_none() {
            self.usage.count = self.usage.count.saturating_sub(1);
            self.usage.bytes = self.usage.bytes.saturating_sub(bytes);
        }
        self.replace(name, None, now);
    }

    fn replace(&mut self, name: &str, record: Option<Record>, now: Instant) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        let (old, new) = (slot.record.as_ref(), record.as_ref());
        // Saturating, because other programs may add rows and tell us with a notify.
        let RecordUsage { count, bytes } = &mut self.usage;
        *count = count.saturating_sub(old.is_some().into()) + u64::from(new.is_some());
        *bytes = bytes.saturating_sub(size(name, old)) + size(name, new);

        match &mut slot.storage {
            Storage::Disk { .. } if self.unsaved.contains_key(name) => {}
            Storage::Disk { commits } => {
                self.unsaved.insert(name.into(), None);
                *commits += 1;
                slot.holds += 1;
            }
            Storage::Memory { expires } => {
                if let Some(at) = expires.take() {
                    self.expiries.remove(&(at, name.into()));
                }
                let lifetime = self.retention.lifetime(name).filter(|_| new.is_some());
                *expires = lifetime.and_then(|lifetime| now.checked_add(lifetime));
                self.expiries.extend(expires.map(|at| (at, name.into())));
            }
        }
        slot.set(name, record, &mut self.resident_bytes);
    }

    /// A record that is kept off the disk and has outlived its lifetime.
    pub(crate) fn first_expired(&self, now: Instant) -> Option<Arc<str>> {
        self.expiries.first().filter(|(at, _)| *at <= now).map(|(_, name)| name.clone())
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.unsaved.len() >= MAX_UNSAVED_WRITES
    }

    /// The changes to commit. They stay held until they come back through [`Self::finish`].
    pub(crate) fn take_changes(&mut self) -> (Vec<Change>, Vec<Option<Charge>>) {
        let unsaved = std::mem::take(&mut self.unsaved).into_iter();
        unsaved.map(|(name, charge)| ((name.clone(), self.get(&name).cloned()), charge)).unzip()
    }

    /// Releases the changes that were saved, and keeps the others for the next commit.
    pub(crate) fn finish(&mut self, changes: Vec<Change>, saved: bool) {
        self.failing = !saved;
        for (name, _) in changes {
            if !saved && !self.unsaved.contains_key(&name) {
                self.unsaved.insert(name, None);
            } else {
                if let Some(Slot { storage: Storage::Disk { commits }, .. }) =
                    self.slots.get_mut(&name)
                {
                    *commits -= 1;
                }
                self.release(&name);
            }
        }
    }

    #[cfg(any(test, feature = "fuzzing"))]
    pub(crate) fn residents(&self) -> (usize, u64) {
        (self.slots.len(), self.resident_bytes)
    }
}

/// What a record counts for in the database.
fn size(name: &str, record: Option<&Record>) -> u64 {
    record.map_or(0, |record| name.len() + record.data.len()) as u64
}

/// What a record counts for in memory.
fn weight(name: &str, record: Option<&Record>) -> u64 {
    size(name, record) + record.map_or(0, |_| ENTRY_OVERHEAD as u64)
}
