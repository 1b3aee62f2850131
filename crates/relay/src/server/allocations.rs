//! All allocations, found by client, by port or by expiry.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::time::Duration;

use super::allocation::Allocation;
use super::random::KeyedHasher;
use super::{Client, RelayPort};

struct Entry {
    allocation: Allocation,
    expires: Duration,
}

pub(super) struct Allocations {
    ports: RangeInclusive<u16>,
    /// One slot for each of `ports`.
    slots: Vec<Option<Box<Entry>>>,
    by_client: HashMap<Client, RelayPort, KeyedHasher>,
    by_expiry: BTreeSet<(Duration, RelayPort)>,
}

impl Allocations {
    pub(super) fn new(ports: RangeInclusive<u16>, hasher: KeyedHasher) -> Self {
        Self {
            slots: ports.clone().map(|_| None).collect(),
            ports,
            by_client: HashMap::with_hasher(hasher),
            by_expiry: BTreeSet::new(),
        }
    }

    pub(super) fn is_relay_port(&self, port: u16) -> bool {
        self.ports.contains(&port)
    }

    /// Every free port, starting at a place that `random` picks (RFC 8656 §7.2).
    pub(super) fn free_ports(&self, random: u32) -> impl Iterator<Item = RelayPort> {
        let start = (random as usize).checked_rem(self.slots.len()).unwrap_or(0);
        (start..self.slots.len())
            .chain(0..start)
            .filter(|&index| self.slots[index].is_none())
            .map(|index| RelayPort(self.ports.start() + index as u16))
    }

    pub(super) fn at(&self, port: RelayPort) -> Option<&Allocation> {
        Some(&self.slots.get(self.index(port)?)?.as_ref()?.allocation)
    }

    pub(super) fn at_mut(&mut self, port: RelayPort) -> Option<&mut Allocation> {
        Some(&mut self.slot(port)?.as_mut()?.allocation)
    }

    pub(super) fn of(&self, client: Client) -> Option<&Allocation> {
        self.at(*self.by_client.get(&client)?)
    }

    pub(super) fn of_mut(&mut self, client: Client) -> Option<&mut Allocation> {
        self.at_mut(*self.by_client.get(&client)?)
    }

    /// The client must have no allocation, and the port must be one of [`Self::free_ports`].
    pub(super) fn insert(&mut self, allocation: Allocation, expires: Duration) {
        let (client, port) = (allocation.client, allocation.port());
        let Some(slot) = self.slot(port) else { return };
        *slot = Some(Box::new(Entry { allocation, expires }));
        self.by_client.insert(client, port);
        self.by_expiry.insert((expires, port));
    }

    pub(super) fn set_expiry(&mut self, port: RelayPort, expires: Duration) {
        let Some(Some(entry)) = self.slot(port) else { return };
        let old = std::mem::replace(&mut entry.expires, expires);
        self.by_expiry.remove(&(old, port));
        self.by_expiry.insert((expires, port));
    }

    pub(super) fn remove(&mut self, port: RelayPort) -> Option<Allocation> {
        let entry = self.slot(port)?.take()?;
        self.by_client.remove(&entry.allocation.client);
        self.by_expiry.remove(&(entry.expires, port));
        Some(entry.allocation)
    }

    pub(super) fn len(&self) -> usize {
        self.by_client.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_client.is_empty()
            && self.by_expiry.is_empty()
            && self.slots.iter().all(Option::is_none)
    }

    pub(super) fn next_expiry(&self) -> Option<(Duration, RelayPort)> {
        self.by_expiry.first().copied()
    }

    fn index(&self, port: RelayPort) -> Option<usize> {
        port.0.checked_sub(*self.ports.start()).map(usize::from)
    }

    fn slot(&mut self, port: RelayPort) -> Option<&mut Option<Box<Entry>>> {
        let index = self.index(port)?;
        self.slots.get_mut(index)
    }
}
