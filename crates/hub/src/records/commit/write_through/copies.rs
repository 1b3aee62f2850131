//! Keeps this node's copies of records, and their subscribers, up to date with the database.
//!
//! Updates from two nodes can overtake each other, and any can be lost. So an update is applied
//! only if it is the very next version of the copy, and otherwise the record is loaded. That goes
//! for an old update too: after a failover, the database may have gone back in time.

use tickseal_store::{Record, RecordRow};

use super::WriteThrough;
use crate::cache::Cache;
use crate::cluster::{NodeMessage, RECORD, RecordUpdate};
use crate::document;
use crate::outbox::Outgoing;
use crate::records::Records;
use crate::records::replies::whole;
use crate::wire::{RecordAction as Action, RecordMessage};

/// A copy whose row the worker is reading or writing.
pub(super) struct InFlight {
    /// The copy's version when the batch began.
    version: Option<i32>,
    /// Updates that did not follow from the copy, and may follow from the row that the batch reads.
    deferred: Vec<RecordUpdate>,
}

impl WriteThrough {
    /// Takes what another node has published about a record.
    pub(crate) fn receive_update(
        &mut self,
        records: &mut Records,
        name: &str,
        update: RecordUpdate,
        out: &mut Outgoing,
    ) {
        let (in_flight, incarnation) = (self.in_flight.get_mut(name), update.incarnation);
        let copy = records.cache.row(name).filter(|copy| copy.incarnation == incarnation);
        let is_deletion = |change: &RecordMessage| change.action() == Action::Deleted;
        match (copy, &update.change) {
            (Some(_), Some(change)) if is_deletion(change) && in_flight.is_none() => {
                records.cache.put_row(name, None);
                return records.announce_deletion(name, None, out);
            }
            // The batch may be about to return the row from before the deletion.
            (_, Some(change)) if is_deletion(change) => {}
            (Some(copy), Some(change)) if change.version() - 1 == copy.record.version => {
                if let Ok(data) = document::after_write(change, &copy.record.data) {
                    let record = Record { version: change.version(), data: data.into() };
                    records.cache.put_row(name, Some(RecordRow { incarnation, record }));
                    let subscribers = records.registry.subscribers();
                    return subscribers.broadcast(name, None, change.clone(), out);
                }
            }
            _ => {}
        }
        match in_flight {
            Some(in_flight) => in_flight.deferred.push(update),
            None if records.cache.is_loaded(name) => {
                self.stale.insert(name.to_owned());
                self.wake.notify_one();
            }
            None => {}
        }
    }

    /// For when any update may have been lost.
    pub(crate) fn reload_all(&mut self, cache: &Cache) {
        self.stale.extend(cache.names().map(str::to_owned));
        self.wake.notify_one();
    }

    /// Makes every node load a record that has changed in a way that no update describes.
    pub(crate) fn reload_on_all_nodes(
        &mut self,
        records: &mut Records,
        name: &str,
        out: &mut Outgoing,
    ) {
        self.publish(name, RecordUpdate::default());
        self.receive_update(records, name, RecordUpdate::default(), out);
    }

    pub(super) fn publish(&self, name: &str, update: RecordUpdate) {
        self.cluster.publish(RECORD, name, || NodeMessage::Record(update));
    }

    /// Holds a copy until [`Self::release_in_flight`].
    pub(super) fn mark_in_flight(&mut self, cache: &mut Cache, name: &str) {
        let version = cache.get(name).map(|record| record.version);
        let in_flight = InFlight { version, deferred: Vec::new() };
        if self.in_flight.insert(name.to_owned(), in_flight).is_none() {
            cache.hold(name);
        }
    }

    /// Sets a copy in flight to the row that the batch has read. Subscribers get the whole record.
    pub(super) fn catch_up(
        &self,
        records: &mut Records,
        name: &str,
        row: Option<&RecordRow>,
        out: &mut Outgoing,
    ) {
        let Some(in_flight) = self.in_flight.get(name) else { return };
        if !records.cache.is_loaded(name) {
            return records.cache.fill_row(name, row.cloned());
        }
        let copy = records.cache.row(name);
        match (&copy, row) {
            _ if copy.as_ref() == row => return,
            (Some(copy), Some(row)) if copy.incarnation == row.incarnation => {
                // An update has taken the copy further since the row was read.
                let version = copy.record.version;
                if version > row.record.version && Some(version) != in_flight.version {
                    return;
                }
            }
            (Some(_), _) => records.announce_deletion(name, None, out),
            (None, _) => {}
        }
        records.cache.put_row(name, row.cloned());
        if let Some(row) = row.filter(|row| copy.is_some() || row.record.version > 0) {
            records.registry.subscribers().broadcast(name, None, whole(name, &row.record), out);
        }
    }

    /// Ends the batch's hold on its copies, and takes up the updates that came meanwhile.
    pub(super) fn release_in_flight(&mut self, records: &mut Records, out: &mut Outgoing) {
        for (name, in_flight) in std::mem::take(&mut self.in_flight) {
            records.cache.release(&name);
            for update in in_flight.deferred {
                self.receive_update(records, &name, update, out);
            }
        }
    }
}
