//! The bytes that HTTP transfers may hold, and the answer to one that would hold more.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tickseal_limits::{AddressMap, Exceeded, Limit, Reservation, Source};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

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
    what: &'static str,
    bytes: tickseal_limits::Budget,
    turns: Arc<AddressMap<AsyncMutex<()>>>,
}

/// One request's part of a budget, which is given back when this is dropped.
pub struct Share {
    what: &'static str,
    bytes: Mutex<Reservation>,
    turn: Arc<AsyncMutex<()>>,
}

impl Budget {
    /// Without limits, it refuses nothing.
    pub fn new(limits: Option<Limits>) -> Self {
        let (what, bytes) = match limits {
            Some(Limits { what, per_address, total, reserve, small }) => {
                let limit = Limit { total, per_address };
                (what, tickseal_limits::Budget::with_headroom(limit, reserve, small))
            }
            None => ("transfers", tickseal_limits::Budget::new(Limit::NONE)),
        };
        Self { what, bytes, turns: Arc::default() }
    }

    /// An empty share.
    pub fn share(&self, address: IpAddr) -> Share {
        let turn = self.turns.get_or_insert_with(Source::of(address), AsyncMutex::default);
        Share { what: self.what, bytes: self.bytes.reservation(address).into(), turn }
    }
}

impl Share {
    /// Takes more bytes, or says which limit is in the way.
    pub fn grow(&self, bytes: usize) -> Result<(), Refusal> {
        let what = self.what;
        self.bytes.lock().grow(bytes).map_err(|exceeded| match exceeded {
            Exceeded::PerAddress => Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "address_transfer_limit",
                format!("this address has too many {what} under way: let some finish"),
            ),
            Exceeded::Total => Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "total_transfer_limit",
                format!("too many {what} are under way: try again shortly"),
            ),
        })
    }

    /// Waits for the address's other requests. Work that queues for a thread takes this first, so
    /// that no address has more than one place in that queue.
    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.turn.clone().lock_owned().await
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
    }
}
