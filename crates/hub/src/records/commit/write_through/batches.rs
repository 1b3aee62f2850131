//! Takes batches off the queues for the worker, and answers them when the database has.

use std::collections::HashSet;
use std::time::Instant;

use tickseal_store::RecordRows;

use super::{Draft, QueuedRead, QueuedWrite, WriteThrough};
use crate::cache::{Budget, Cache};
use crate::cluster::RecordUpdate;
use crate::limits::{RECORDS_PER_BATCH, WRITES_PER_BATCH};
use crate::outbox::Outgoing;
use crate::permissions::Permissions;
use crate::records::Records;
use crate::records::change::{ChangeResult, Rejected, wants_ack};
use crate::records::replies::ack_of_change;
use crate::refusal::Refusal;
use crate::wire::RecordAction as Action;

const NO_ROOM: Refusal =
    Refusal::MemoryFull("The memory for records is full, or your address has used its share.");

pub(crate) struct ReadBatch {
    pub(crate) names: Vec<String>,
    /// Each read with its part of the names.
    reads: Vec<(QueuedRead, Vec<String>)>,
}

pub(crate) struct WriteBatch {
    /// The rows to lock.
    pub(crate) names: Vec<String>,
    pub(super) writes: Vec<QueuedWrite>,
    pub(super) budget: Budget,
    pub(super) permissions: Option<Permissions>,
    /// How often its rules have asked for further records.
    pub(super) loads: u8,
    /// It has got as far as writing, so an error does not mean that nothing was committed.
    pub(super) may_be_saved: bool,
    /// Records of an earlier batch that failed in that way.
    earlier_maybe_saved: Vec<String>,
}

impl WriteThrough {
    pub(crate) fn begin_read(&mut self, cache: &mut Cache) -> Option<ReadBatch> {
        let (mut names, mut reads) = (Vec::new(), Vec::new());
        while names.len() < RECORDS_PER_BATCH
            && let Some(mut read) = self.reads.pop_front()
        {
            let left = read.names.len().saturating_sub(RECORDS_PER_BATCH - names.len());
            let part = read.names.split_off(left);
            names.extend(part.iter().cloned());
            reads.push((read, part));
        }
        names.extend(self.stale.extract_if(|_| true).take(RECORDS_PER_BATCH));
        if names.is_empty() && reads.is_empty() {
            return None;
        }
        names.retain(|name| cache.is_held(name));
        names.iter().for_each(|name| self.mark_in_flight(cache, name));
        Some(ReadBatch { names, reads })
    }

    /// Without `rows` the database has failed. Every queued read then fails too, so that no client
    /// waits for a second timeout.
    pub(crate) fn finish_read(
        &mut self,
        records: &mut Records,
        batch: ReadBatch,
        rows: Option<&RecordRows>,
        out: &mut Outgoing,
    ) {
        for (name, row) in rows.into_iter().flatten() {
            self.catch_up(records, name, row.as_ref(), out);
        }
        self.release_in_flight(records, out);
        if rows.is_none() {
            self.stale.extend(batch.names);
            return self.reads.clear();
        }
        for (read, part) in batch.reads {
            if !part.iter().all(|name| records.cache.is_loaded(name)) {
                _ = read.done.send(Err(NO_ROOM));
            } else if read.names.is_empty() {
                _ = read.done.send(Ok(()));
            } else {
                self.reads.push_back(read);
            }
        }
    }

    pub(crate) fn begin_write(
        &mut self,
        records: &mut Records,
        now: Instant,
        out: &mut Outgoing,
    ) -> Option<WriteBatch> {
        if !self.writes.is_empty() && !self.cluster.is_up() {
            self.fail_queued(records, Refusal::ClusterDown, now, out);
        }
        // Locking a row waits for any commit that had it, so nodes can reload these afterwards.
        let earlier_maybe_saved: Vec<_> =
            self.maybe_saved.extract_if(|_| true).take(RECORDS_PER_BATCH).collect();
        let (mut names, mut writes) = (HashSet::new(), Vec::new());
        while names.len() < RECORDS_PER_BATCH
            && writes.len() < WRITES_PER_BATCH
            && let Some(write) = self.writes.pop_front()
        {
            names.insert(write.request.name.clone());
            writes.push(write);
        }
        names.extend(earlier_maybe_saved.iter().cloned());
        for name in &names {
            if records.cache.is_loaded(name) {
                self.mark_in_flight(&mut records.cache, name);
            }
        }
        (!names.is_empty()).then(|| WriteBatch {
            names: Vec::from_iter(names),
            writes,
            budget: records.cache.budget(),
            permissions: records.permissions.clone(),
            loads: 0,
            may_be_saved: false,
            earlier_maybe_saved,
        })
    }

    /// The loser of a race gets the winner's value before the refusal, as on a single server.
    pub(crate) fn finish_write(
        &mut self,
        records: &mut Records,
        mut batch: WriteBatch,
        Draft { before, after, results, usage }: Draft,
        now: Instant,
        out: &mut Outgoing,
    ) {
        self.requeue(batch.writes.split_off(results.len()));
        self.throttled.wake();
        for (name, row) in &before {
            self.catch_up(records, name, row.as_ref(), out);
        }
        for (write, (result, incarnation)) in batch.writes.iter().zip(results) {
            if let Ok(Some(change)) = &result {
                let change = (change.action() != Action::Create).then(|| change.clone());
                self.publish(&write.request.name, RecordUpdate { incarnation, change });
            }
            self.answer(records, write, result, now, out);
            self.mark_done(write);
        }
        for (name, row) in after {
            if records.cache.is_loaded(&name) {
                records.cache.put_row(&name, row);
            }
        }
        for name in &batch.earlier_maybe_saved {
            self.publish(name, RecordUpdate::default());
        }
        records.cache.shift_usage(batch.budget.usage, usage);
        self.release_in_flight(records, out);
    }

    pub(crate) fn fail_write(
        &mut self,
        records: &mut Records,
        batch: WriteBatch,
        now: Instant,
        out: &mut Outgoing,
    ) {
        self.release_in_flight(records, out);
        let names = if batch.may_be_saved { batch.names } else { batch.earlier_maybe_saved };
        self.maybe_saved.extend(names);
        self.requeue(batch.writes);
        self.fail_queued(records, Refusal::NotSaved, now, out);
    }

    fn requeue(&mut self, writes: Vec<QueuedWrite>) {
        writes.into_iter().rev().for_each(|write| self.writes.push_front(write));
    }

    fn fail_queued(
        &mut self,
        records: &mut Records,
        refusal: Refusal,
        now: Instant,
        out: &mut Outgoing,
    ) {
        self.throttled.wake();
        while let Some(write) = self.writes.pop_front() {
            self.fail(records, &write, refusal, now, out);
            self.mark_done(&write);
        }
    }

    fn answer(
        &mut self,
        records: &mut Records,
        write: &QueuedWrite,
        result: ChangeResult,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let QueuedWrite { client, request, .. } = write;
        // A creation is answered by the subscription that asked for it.
        if request.action() == Action::Create {
            if let Err(Rejected::Failed(refusal)) = result {
                self.fail(records, write, refusal, now, out);
            }
            return;
        }
        let must_ack = result.is_ok() && wants_ack(request);
        records.answer(client, request, result, now, out);
        if must_ack {
            out.send(client.outbox(), ack_of_change(request));
        }
    }
}
