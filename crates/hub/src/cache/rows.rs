//! The cache with write-through, where it has only copies of rows that the database has committed.

use tickseal_store::{RecordRow, RecordRows, RecordUsage};

use super::{Cache, Retention};
use crate::limits::Limits;

/// What decides whether a write fits, for a draft that is made without the broker's lock.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    limits: Limits,
    pub(crate) usage: RecordUsage,
    /// What is left of this node's memory for records.
    free_bytes: u64,
}

impl Cache {
    /// A cache of these rows alone, in which to try changes out.
    pub(crate) fn draft(Budget { limits, usage, free_bytes }: Budget, rows: &RecordRows) -> Self {
        let mut cache = Self { usage, ..Self::new(limits, Retention::default(), None) };
        for (name, row) in rows {
            cache.hold(name);
            cache.put_row(name, row.clone());
        }
        cache.limits.resident_bytes = cache.resident_bytes.saturating_add(free_bytes);
        cache
    }

    pub(crate) fn budget(&self) -> Budget {
        let free_bytes = self.limits.resident_bytes.saturating_sub(self.resident_bytes);
        Budget { limits: self.limits, usage: self.usage, free_bytes }
    }

    pub(crate) fn is_held(&self, name: &str) -> bool {
        self.slots.contains_key(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.slots.keys().map(|name| &**name)
    }

    pub(crate) fn row(&self, name: &str) -> Option<RecordRow> {
        let slot = self.slots.get(name)?;
        Some(RecordRow { incarnation: slot.incarnation, record: slot.record.clone()? })
    }

    /// Loads a held record, if memory has room for it.
    pub(crate) fn fill_row(&mut self, name: &str, row: Option<RecordRow>) {
        let record = row.as_ref().map(|row| &row.record);
        if self.check_room(name, record, self.payer(name)).is_ok() {
            self.put_row(name, row);
        }
    }

    /// Sets a held record whatever the limits, since the change has been made.
    pub(crate) fn put_row(&mut self, name: &str, row: Option<RecordRow>) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        let (incarnation, record) = row.map(|row| (row.incarnation, row.record)).unzip();
        slot.incarnation = incarnation.unwrap_or_default();
        slot.set(name, record, &mut self.resident_bytes);
    }

    pub(crate) fn set_usage(&mut self, usage: RecordUsage) {
        self.usage = usage;
    }

    /// Counts what a draft added or took away.
    pub(crate) fn shift_usage(&mut self, before: RecordUsage, after: RecordUsage) {
        self.usage.count = (self.usage.count + after.count).saturating_sub(before.count);
        self.usage.bytes = (self.usage.bytes + after.bytes).saturating_sub(before.bytes);
    }

    /// Returns whether the database was failing before.
    pub(crate) fn set_failing(&mut self, is_failing: bool) -> bool {
        std::mem::replace(&mut self.failing, is_failing)
    }
}
