//! A pool of bytes that clients share, with a total and a bound for each address.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tickseal_limits::subscriber;
use tokio::sync::OwnedMutexGuard;

use crate::refusal::Refusal;

/// The sizes of a [`Budget`], in bytes.
#[derive(Clone, Copy)]
pub struct Limits {
    /// What takes the bytes, for the refusal.
    pub what: &'static str,
    /// For one address.
    pub per_address: usize,
    /// For all addresses.
    pub total: usize,
    /// Beyond the total, for addresses that hold no more than `small`. So a few addresses with
    /// large transfers cannot keep ordinary ones out.
    pub reserve: usize,
    /// See `reserve`.
    pub small: usize,
}

/// A pool of bytes.
#[derive(Clone)]
pub struct Budget {
    /// Absent under `--no-rate-limits`.
    limits: Option<Limits>,
    usage: Arc<Mutex<Usage>>,
}

#[derive(Default)]
struct Usage {
    total: usize,
    by_address: HashMap<IpAddr, AddressUsage>,
}

#[derive(Default)]
struct AddressUsage {
    shares: usize,
    bytes: usize,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// One request's part of a budget, which is given back when this is dropped.
pub struct Share {
    budget: Budget,
    address: IpAddr,
    bytes: AtomicUsize,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Budget {
    /// Without limits, it refuses nothing.
    pub fn new(limits: Option<Limits>) -> Self {
        Self { limits, usage: Arc::default() }
    }

    /// An empty share.
    pub fn share(&self, address: IpAddr) -> Share {
        let address = subscriber(address);
        let mut usage = self.usage.lock();
        let own = usage.by_address.entry(address).or_default();
        own.shares += 1;
        Share { budget: self.clone(), address, bytes: AtomicUsize::new(0), turn: own.turn.clone() }
    }
}

impl Share {
    /// Takes more bytes, or says which limit is in the way.
    pub fn grow(&self, bytes: usize) -> Result<(), Refusal> {
        let Some(Limits { what, per_address, total, reserve, small }) = self.budget.limits else {
            return Ok(());
        };
        let usage = &mut *self.budget.usage.lock();
        let own = usage.by_address.entry(self.address).or_default();
        if own.bytes + bytes > per_address {
            let message = format!("this address has too many {what} under way: let some finish");
            return Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "address_transfer_limit",
                message,
            ));
        }
        if usage.total + bytes > total + if own.bytes + bytes <= small { reserve } else { 0 } {
            let message = format!("too many {what} are under way: try again shortly");
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "total_transfer_limit",
                message,
            ));
        }
        own.bytes += bytes;
        usage.total += bytes;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Waits for the address's other requests. Work that queues for a thread takes this first, so
    /// that no address has more than one place in that queue.
    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.turn.clone().lock_owned().await
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let (mut usage, bytes) = (self.budget.usage.lock(), *self.bytes.get_mut());
        usage.total -= bytes;
        if let Entry::Occupied(mut entry) = usage.by_address.entry(self.address) {
            let own = entry.get_mut();
            own.bytes -= bytes;
            own.shares -= 1;
            if own.shares == 0 {
                entry.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;
    use futures_util::FutureExt;

    use super::*;

    const LIMITS: Limits =
        Limits { what: "tests", per_address: 10, total: 20, reserve: 3, small: 2 };

    fn share(budget: &Budget, last: u8) -> Share {
        budget.share(IpAddr::from([192, 0, 2, last]))
    }

    fn status(share: &Share, bytes: usize) -> u16 {
        share.grow(bytes).into_response().status().as_u16()
    }

    #[tokio::test]
    async fn the_requests_of_one_address_take_turns() {
        let budget = Budget::new(Some(LIMITS));
        let shares = [1, 1, 2].map(|last| share(&budget, last));
        let _first = shares[0].turn().await;
        let may_go = |share: &Share| share.turn().now_or_never().is_some();
        assert!(!may_go(&shares[1]) && may_go(&shares[2]));
    }

    #[test]
    fn addresses_that_fill_the_budget_leave_room_for_small_transfers_of_others() {
        let budget = Budget::new(Some(LIMITS));
        let [first, again, second, small, last] = [1, 1, 2, 3, 4].map(|last| share(&budget, last));
        assert_eq!([status(&first, 10), status(&again, 1), status(&second, 10)], [200, 429, 200]);
        assert_eq!([status(&small, 2), status(&small, 1), status(&last, 2)], [200, 503, 503]);
        drop(first);
        assert_eq!([status(&small, 1), status(&again, 1)], [200, 200]);
        drop((again, second, small, last));
        let usage = budget.usage.lock();
        assert!(usage.total == 0 && usage.by_address.is_empty());
    }
}
