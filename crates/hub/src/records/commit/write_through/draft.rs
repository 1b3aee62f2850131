//! Applies a batch's writes to the rows that are locked for it. That runs without the broker's
//! lock, on a cache of its own, and tells no client anything: the commit may yet fail.

use std::collections::HashMap;
use std::time::Instant;

use tickseal_store::{Decision, RecordRow, RecordRows, RecordUsage};

use super::QueuedWrite;
use super::batches::WriteBatch;
use crate::cache::Cache;
use crate::limits::{BYTES_PER_BATCH, MAX_LOADS_PER_MESSAGE};
use crate::records::change::{self, Applied, ChangeResult, Rejected};

/// What a transaction does, if it commits.
pub(crate) struct Draft {
    pub(super) before: RecordRows,
    /// The records that changed.
    pub(super) after: RecordRows,
    /// For each write from the first on, its result and the incarnation of the record that it
    /// changed. The writes that are left over wait for the next batch.
    pub(super) results: Vec<(ChangeResult, i64)>,
    pub(super) usage: RecordUsage,
}

impl WriteBatch {
    /// Called again whenever it asks for further rows, or the transaction starts over.
    pub(crate) fn decide(&mut self, rows: &RecordRows, now: Instant) -> Decision<Draft> {
        let mut cache = Cache::draft(self.budget, rows);
        let mut incarnations: HashMap<&String, i64> =
            rows.iter().filter_map(|(name, row)| Some((name, row.as_ref()?.incarnation))).collect();
        let (mut results, mut missing, mut after) = (Vec::new(), Vec::new(), RecordRows::new());
        let mut bytes = 0;
        for QueuedWrite { client, request, .. } in &self.writes {
            if bytes >= BYTES_PER_BATCH {
                break;
            }
            let name = &request.name;
            let Applied { result, rule_bytes } =
                change::apply(&mut cache, self.permissions.as_ref(), client, request, false, now);
            let record = cache.get(name);
            let mut incarnation = 0;
            match &result {
                Ok(Some(_)) => {
                    incarnation = *incarnations.entry(name).or_insert_with(new_incarnation);
                    let row = record.cloned().map(|record| RecordRow { incarnation, record });
                    if row.is_none() {
                        incarnations.remove(name);
                    }
                    after.insert(name.clone(), row);
                }
                Err(Rejected::Needs(other)) => missing.push(other.clone()),
                Ok(None) | Err(_) => {}
            }
            results.push((result, incarnation));
            bytes += rule_bytes + request.data().len() + record.map_or(0, |r| r.data.len());
        }
        if !missing.is_empty() && self.loads < MAX_LOADS_PER_MESSAGE {
            self.loads += 1;
            return Decision::Read(missing);
        }
        self.may_be_saved = true;
        let usage = cache.budget().usage;
        Decision::Write(after.clone(), Draft { before: rows.clone(), after, results, usage })
    }
}

fn new_incarnation() -> i64 {
    uuid::Uuid::new_v4().as_u64_pair().1.cast_signed()
}
