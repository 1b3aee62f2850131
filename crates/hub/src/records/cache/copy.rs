//! The cache in a cluster, where it has only copies of what the database has already committed.

use tickseal_store::{RecordUsage, SharedRecord, SharedRecords};

use super::Cache;
use crate::limits::Limits;
use crate::records::Retention;

impl Cache {
    /// A cache of these rows alone, in which to try changes out. They may grow by `room`.
    pub(in crate::records) fn draft(
        limits: Limits,
        usage: RecordUsage,
        room: u64,
        rows: &SharedRecords,
    ) -> Self {
        let mut cache = Self { usage, ..Self::new(limits, Retention::default(), None) };
        for (name, row) in rows {
            cache.hold(name);
            cache.put(name, row.clone());
        }
        cache.limits.resident_bytes = cache.resident_bytes.saturating_add(room);
        cache
    }

    /// What is left of the memory for records.
    pub(in crate::records) fn room(&self) -> u64 {
        self.limits.resident_bytes.saturating_sub(self.resident_bytes)
    }

    pub(in crate::records) fn is_held(&self, name: &str) -> bool {
        self.slots.contains_key(name)
    }

    pub(in crate::records) fn names(&self) -> impl Iterator<Item = &str> {
        self.slots.keys().map(|name| &**name)
    }

    pub(in crate::records) fn shared(&self, name: &str) -> Option<SharedRecord> {
        let slot = self.slots.get(name)?;
        Some(SharedRecord { life: slot.life, record: slot.record.clone()? })
    }

    /// Loads a held record, if memory has room for it.
    pub(in crate::records) fn fill_shared(&mut self, name: &str, row: Option<SharedRecord>) {
        let record = row.as_ref().map(|row| &row.record);
        if self.check_room(name, record, self.payer(name)).is_ok() {
            self.put(name, row);
        }
    }

    /// Sets a held record whatever the limits, since the change has been made.
    pub(in crate::records) fn put(&mut self, name: &str, row: Option<SharedRecord>) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        let (life, record) = row.map(|row| (row.life, row.record)).unzip();
        slot.life = life.unwrap_or_default();
        slot.set(name, record, &mut self.resident_bytes);
    }

    pub(in crate::records) fn usage(&self) -> RecordUsage {
        self.usage
    }

    pub(in crate::records) fn set_usage(&mut self, usage: RecordUsage) {
        self.usage = usage;
    }

    /// Counts what a draft added or took away.
    pub(in crate::records) fn shift_usage(&mut self, before: RecordUsage, after: RecordUsage) {
        self.usage.count = (self.usage.count + after.count).saturating_sub(before.count);
        self.usage.bytes = (self.usage.bytes + after.bytes).saturating_sub(before.bytes);
    }

    /// Returns whether the database was failing before.
    pub(in crate::records) fn set_failing(&mut self, failing: bool) -> bool {
        std::mem::replace(&mut self.failing, failing)
    }
}
