//! All allocations, found by client, by port or by expiry.
//!
//! Cache misses are most of what the server itself adds to a packet's cost. So the allocations lie
//! side by side, and the indexes hold only their slots.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::time::Duration;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use slab::Slab;

use super::allocation::Allocation;
use super::random::KeyedHasher;
use super::{Client, RelayPort};

/// An index into the slab, which has no more entries than there are ports.
type Slot = u16;

struct Entry {
    allocation: Allocation,
    expires: Duration,
}

pub(super) struct Allocations {
    ports: RangeInclusive<u16>,
    hasher: KeyedHasher,
    entries: Slab<Entry>,
    by_client: HashTable<Slot>,
    /// The server picks the ports, so their hash needs no key.
    by_port: HashMap<RelayPort, Slot, FxBuildHasher>,
    by_expiry: BTreeSet<(Duration, RelayPort)>,
}

impl Allocations {
    pub(super) fn new(ports: RangeInclusive<u16>, hasher: KeyedHasher) -> Self {
        Self {
            ports,
            hasher,
            entries: Slab::new(),
            by_client: HashTable::new(),
            by_port: HashMap::default(),
            by_expiry: BTreeSet::new(),
        }
    }

    pub(super) fn is_relay_port(&self, port: u16) -> bool {
        self.ports.contains(&port)
    }

    /// Every free port, starting at one that `random` picks (RFC 8656 §7.2).
    pub(super) fn free_ports(&self, random: u32) -> impl Iterator<Item = RelayPort> {
        let start = (random as usize).checked_rem(self.ports.len()).unwrap_or(0);
        let ports = self.ports.clone().skip(start).chain(self.ports.clone());
        let free = ports.map(RelayPort).filter(|port| !self.by_port.contains_key(port));
        free.take(self.ports.len() - self.len())
    }

    pub(super) fn at(&self, port: RelayPort) -> Option<&Allocation> {
        Some(&self.entries[usize::from(*self.by_port.get(&port)?)].allocation)
    }

    pub(super) fn at_mut(&mut self, port: RelayPort) -> Option<&mut Allocation> {
        Some(&mut self.entries[usize::from(*self.by_port.get(&port)?)].allocation)
    }

    pub(super) fn of(&self, client: Client) -> Option<&Allocation> {
        Some(&self.entries[self.slot_of(client)?].allocation)
    }

    pub(super) fn of_mut(&mut self, client: Client) -> Option<&mut Allocation> {
        let slot = self.slot_of(client)?;
        Some(&mut self.entries[slot].allocation)
    }

    /// The client must have no allocation, and the port must be one of [`Self::free_ports`].
    pub(super) fn insert(&mut self, allocation: Allocation, expires: Duration) {
        let port = allocation.port();
        let slot = self.entries.insert(Entry { allocation, expires }) as Slot;
        let hash_at = |&slot: &Slot| {
            self.hasher.hash_one(self.entries[usize::from(slot)].allocation.client.remote)
        };
        self.by_client.insert_unique(hash_at(&slot), slot, hash_at);
        self.by_port.insert(port, slot);
        self.by_expiry.insert((expires, port));
    }

    pub(super) fn set_expiry(&mut self, port: RelayPort, expires: Duration) {
        let Some(&slot) = self.by_port.get(&port) else { return };
        let old = std::mem::replace(&mut self.entries[slot.into()].expires, expires);
        self.by_expiry.remove(&(old, port));
        self.by_expiry.insert((expires, port));
    }

    pub(super) fn remove(&mut self, port: RelayPort) -> Option<Allocation> {
        let slot = self.by_port.remove(&port)?;
        let Entry { allocation, expires } = self.entries.remove(slot.into());
        let hash = self.hasher.hash_one(allocation.client.remote);
        if let Ok(entry) = self.by_client.find_entry(hash, |&other| other == slot) {
            entry.remove();
        }
        self.by_expiry.remove(&(expires, port));
        Some(allocation)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Allocation> {
        self.entries.iter().map(|(_, entry)| &entry.allocation)
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.by_client.is_empty()
            && self.by_port.is_empty()
            && self.by_expiry.is_empty()
    }

    pub(super) fn next_expiry(&self) -> Option<(Duration, RelayPort)> {
        self.by_expiry.first().copied()
    }

    fn slot_of(&self, client: Client) -> Option<usize> {
        let is_match = |&slot: &Slot| self.entries[usize::from(slot)].allocation.client == client;
        self.by_client.find(self.hasher.hash_one(client.remote), is_match).map(|&slot| slot.into())
    }
}
