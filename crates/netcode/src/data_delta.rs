//! In `hosted`, a body's data is sent only until the receiver has a snapshot with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tickseal_sim::{Tick, body_data};

/// The data of one snapshot's bodies.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct DataDelta {
    /// The newest snapshot that the receiver has acknowledged, or 0.
    since: Tick,
    /// Each body that has data, by its id. `None` is what it has had in every snapshot from `since`.
    entries: Vec<(u32, Option<Vec<u8>>)>,
}

/// The server's record of when each body's data last changed.
#[derive(Default)]
pub(crate) struct DataHistory {
    /// The tick of the newest snapshot.
    tick: Option<Tick>,
    /// By id: the data, and the first snapshot that had it.
    entries: BTreeMap<u32, (Vec<u8>, Tick)>,
}

impl DataHistory {
    /// Takes the view of a snapshot that is about to be sent.
    pub(crate) fn record(&mut self, tick: Tick, view: &[u8]) {
        if self.tick.replace(tick) == Some(tick) {
            return;
        }
        let mut before = std::mem::take(&mut self.entries);
        for (id, json) in body_data::entries(view) {
            let unchanged = before.remove(&id).filter(|(earlier, _)| earlier == json);
            self.entries.insert(id, unchanged.unwrap_or_else(|| (json.to_vec(), tick)));
        }
    }

    /// For a receiver that has acknowledged the snapshot `since`, unless no body has data.
    pub(crate) fn delta(&self, since: Tick) -> Option<DataDelta> {
        // A receiver without any snapshot acknowledges 0 too.
        let entry = |(&id, (json, changed_at)): (&u32, &(Vec<u8>, Tick))| {
            (id, (since == 0 || *changed_at > since).then(|| json.clone()))
        };
        let entries: Vec<_> = self.entries.iter().map(entry).collect();
        (!entries.is_empty()).then_some(DataDelta { since, entries })
    }
}

impl DataDelta {
    /// Adds the data to `view`, given the tick and the view of the receiver's newest snapshot.
    /// Fails if the delta was meant for the page before a reload.
    pub(crate) fn apply(&self, view: &mut Vec<u8>, newest: Tick, newest_view: &[u8]) -> Option<()> {
        if newest < self.since {
            return None;
        }
        let mut known = BTreeMap::new();
        known.extend(body_data::entries(newest_view));
        let mut entries = Vec::with_capacity(self.entries.len());
        for (id, json) in &self.entries {
            entries.push((*id, json.as_deref().or_else(|| known.remove(id))?));
        }
        body_data::append(view, entries);
        Some(())
    }
}
