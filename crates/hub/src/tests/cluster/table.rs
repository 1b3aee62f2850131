//! Stands in for PostgreSQL's table of records, in virtual time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tickseal_store::{Decision, Record, RecordRow, RecordRows, RecordUsage, StoreError};
use tokio::time::sleep;

use crate::records::commit::Draft;
use crate::storage::write_through::RecordTable;

/// Each way, so that other things can happen while a request or its answer is under way.
const LATENCY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Health {
    #[default]
    Up,
    Down,
    /// The next transaction commits, and its node gets an error all the same.
    LosesNextAnswer,
}

#[derive(Clone, Default)]
pub(super) struct MemoryTable(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    rows: HashMap<String, RecordRow>,
    health: Health,
}

impl State {
    fn select(&self, names: &[String]) -> RecordRows {
        names.iter().map(|name| (name.clone(), self.rows.get(name).cloned())).collect()
    }
}

impl MemoryTable {
    pub(super) fn set_health(&self, health: Health) {
        self.0.lock().health = health;
    }

    /// Changes an existing record, and tells no node.
    pub(super) fn overwrite(&self, name: &str, version: i32, data: &str) {
        self.0.lock().rows.get_mut(name).unwrap().record = Record { version, data: data.into() };
    }

    /// `work` runs in one step, as a transaction with all of its locks does.
    async fn request<T>(
        &self,
        work: impl FnOnce(&mut State) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        sleep(LATENCY).await;
        let result = match &mut *self.0.lock() {
            State { health: Health::Down, .. } => Err(StoreError::Unreachable),
            state => work(state),
        };
        sleep(LATENCY).await;
        result
    }
}

impl RecordTable for MemoryTable {
    async fn load(&self, names: &[String]) -> Result<RecordRows, StoreError> {
        self.request(|state| Ok(state.select(names))).await
    }

    async fn change(
        &self,
        names: &[String],
        mut decide: impl FnMut(&RecordRows) -> Decision<Draft> + Send,
    ) -> Result<Draft, StoreError> {
        let transaction = |state: &mut State| {
            let mut found = state.select(names);
            let (changes, draft) = loop {
                match decide(&found) {
                    Decision::Read(more) => found.extend(state.select(&more)),
                    Decision::Write(changes, draft) => break (changes, draft),
                }
            };
            for (name, row) in changes {
                match row {
                    Some(row) => state.rows.insert(name, row),
                    None => state.rows.remove(&name),
                };
            }
            match std::mem::take(&mut state.health) {
                Health::LosesNextAnswer => Err(StoreError::Unreachable),
                _ => Ok(draft),
            }
        };
        self.request(transaction).await
    }

    async fn usage(&self) -> Result<RecordUsage, StoreError> {
        let count = |state: &mut State| {
            let sizes = state.rows.iter().map(|(name, row)| name.len() + row.record.data.len());
            Ok(RecordUsage { count: state.rows.len() as u64, bytes: sizes.sum::<usize>() as u64 })
        };
        self.request(count).await
    }
}
