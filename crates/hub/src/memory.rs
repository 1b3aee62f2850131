//! Counts the memory that clients make the hub hold. Each pool has a total, and one address may
//! use only a share of it.
//!
//! These are not `tickseal_limits::Budget`s, which take a lock: every message is counted here, and
//! a frame for many addresses counts in each share but only once in the total.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tickseal_limits::{AddressMap, Source};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::limits::{Limits, MEMORY_TIMEOUT, Pool, SHARES, TIMER_RESOLUTION};
use crate::refusal::Refusal;
use crate::scheduler::Scheduler;
use crate::slow_readers::SlowReaders;

const POOLS: [Pool; 6] =
    [Pool::Input, Pool::Output, Pool::Subscriptions, Pool::Requests, Pool::Records, Pool::Unsaved];

pub(crate) const RECORD_MEMORY_FULL: &str = "The server's memory for records is full.";

/// A pool has no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Full {
    pool: Pool,
    /// The address has used up its share. Otherwise the total is used up.
    pub(crate) is_share: bool,
}

impl Full {
    pub(crate) fn reason(self) -> &'static str {
        match (self.pool, self.is_share) {
            (Pool::Input, true) => "Your address is at its limit of memory for incoming messages.",
            (Pool::Input, false) => "The server's memory for incoming messages is full.",
            (Pool::Output, true) => "Your address is at its limit of memory for unread messages.",
            (Pool::Output, false) => "The server's memory for unread messages is full.",
            (Pool::Subscriptions, true) => "Your address is at its limit of subscriptions.",
            (Pool::Subscriptions, false) => "The server is at its limit of subscriptions.",
            (Pool::Requests, true) => "Your address has too many unanswered requests.",
            (Pool::Requests, false) => "The server has too many unanswered requests.",
            (Pool::Records, true) => "Your address is at its limit of memory for records.",
            (Pool::Records, false) => RECORD_MEMORY_FULL,
            (Pool::Unsaved, _) => Refusal::TooManyWrites.text(),
        }
    }
}

impl From<Full> for Refusal {
    fn from(full: Full) -> Self {
        match full.is_share {
            true => Self::MemoryPerAddress(full.reason()),
            false => Self::MemoryFull(full.reason()),
        }
    }
}

/// The bytes in use under one limit.
pub(crate) struct Counter {
    used: AtomicUsize,
    limit: usize,
}

impl Counter {
    fn new(limit: usize) -> Self {
        Self { used: AtomicUsize::new(0), limit }
    }

    /// Not atomic with [`Self::add`], so each thread can pass the limit by one charge.
    fn has_room(&self, bytes: usize) -> bool {
        bytes == 0 || self.used.load(Relaxed).saturating_add(bytes) <= self.limit
    }

    pub(crate) fn add(&self, bytes: usize) {
        self.used.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn subtract(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// The hub's totals, and the account of each address that holds anything.
pub(crate) struct Memory {
    limits: Limits,
    totals: [Counter; POOLS.len()],
    accounts: AddressMap<Account>,
    pub(crate) slow_readers: SlowReaders,
    /// A permit for each copy of all subscribed names that a new listen pattern is matched against.
    pub(crate) scans: Semaphore,
}

impl Memory {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            totals: POOLS.map(|pool| Counter::new(limits.pool_bytes(pool))),
            accounts: AddressMap::default(),
            slow_readers: SlowReaders::default(),
            scans: Semaphore::new(SHARES),
        })
    }

    pub(crate) fn account(self: &Arc<Self>, address: IpAddr) -> Arc<Account> {
        let source = Source::of(address);
        self.accounts.get_or_insert_with(source, || Account {
            memory: self.clone(),
            source,
            shares: POOLS.map(|pool| Counter::new(self.limits.share_bytes(pool))),
            shared_frames: SharedFrames::default(),
            scheduler: Scheduler::new(!self.limits.is_one_address_unlimited()),
            loads: Semaphore::new(self.limits.loads_per_address()),
            scans: Semaphore::new(1),
        })
    }

    pub(crate) fn total(&self, pool: Pool) -> &Counter {
        &self.totals[pool as usize]
    }

    #[cfg(any(test, feature = "fuzzing"))]
    pub(crate) fn used(&self) -> [usize; POOLS.len()] {
        POOLS.map(|pool| self.total(pool).used.load(Relaxed))
    }
}

/// What all connections of one IPv4 address or IPv6 /64 use together.
pub(crate) struct Account {
    pub(crate) memory: Arc<Memory>,
    pub(crate) source: Source,
    shares: [Counter; POOLS.len()],
    pub(crate) shared_frames: SharedFrames,
    scheduler: Scheduler,
    /// A permit for each record that is being fetched, whose size is not known yet.
    pub(crate) loads: Semaphore,
    /// Its share of [`Memory::scans`].
    pub(crate) scans: Semaphore,
}

/// How many of one address's queues hold each large frame, by the frame's place in memory.
#[derive(Default)]
pub(crate) struct SharedFrames(pub(crate) Mutex<HashMap<usize, usize>>);

impl AsRef<Scheduler> for Account {
    fn as_ref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Account {
    pub(crate) fn share(&self, pool: Pool) -> &Counter {
        &self.shares[pool as usize]
    }

    pub(crate) fn check(&self, pool: Pool, bytes: usize) -> Result<(), Full> {
        self.check_each(pool, bytes, bytes)
    }

    /// For memory that several addresses hold, and that the total counts only once.
    pub(crate) fn check_each(&self, pool: Pool, own: usize, total: usize) -> Result<(), Full> {
        if !self.memory.total(pool).has_room(total) {
            Err(Full { pool, is_share: false })
        } else if !self.share(pool).has_room(own) {
            Err(Full { pool, is_share: true })
        } else {
            Ok(())
        }
    }

    /// Fails when less than a quarter of a share is free.
    pub(crate) fn check_headroom(&self, pool: Pool) -> Result<(), Full> {
        self.check(pool, self.share(pool).limit / 4)
    }

    /// Counts memory whatever the limits.
    pub(crate) fn charge(self: &Arc<Self>, pool: Pool, bytes: usize) -> Charge {
        let mut charge = Charge { account: self.clone(), pool, bytes: 0 };
        charge.resize(bytes);
        charge
    }

    pub(crate) fn try_charge(self: &Arc<Self>, pool: Pool, bytes: usize) -> Result<Charge, Full> {
        self.check(pool, bytes).map(|()| self.charge(pool, bytes))
    }
}

/// Bytes that count against an account and the total, until this is dropped.
pub(crate) struct Charge {
    account: Arc<Account>,
    pool: Pool,
    bytes: usize,
}

impl Charge {
    pub(crate) fn account(&self) -> &Arc<Account> {
        &self.account
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn try_grow(&mut self, bytes: usize) -> Result<(), Full> {
        self.account.check(self.pool, bytes).map(|()| self.resize(self.bytes + bytes))
    }

    /// Sets the size whatever the limits.
    pub(crate) fn resize(&mut self, bytes: usize) {
        for counter in [self.account.share(self.pool), self.account.memory.total(self.pool)] {
            if bytes > self.bytes {
                counter.add(bytes - self.bytes);
            } else if bytes < self.bytes {
                counter.subtract(self.bytes - bytes);
            }
        }
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// Repeats `attempt` until it finds room, or gives up after [`MEMORY_TIMEOUT`]. So a burst is only
/// slowed down.
pub(crate) async fn wait_for_room<T>(attempt: impl Fn() -> Result<T, Full>) -> Result<T, Full> {
    let deadline = Instant::now() + MEMORY_TIMEOUT;
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => {}
            outcome => return outcome,
        }
        sleep(TIMER_RESOLUTION).await;
    }
}
