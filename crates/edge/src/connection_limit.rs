//! Bounds the HTTP connections. One that becomes a WebSocket or goes to the relay leaves this
//! count, and enters that of the hub, the live matches or the relay.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tickseal_limits::{Limit, Permit, Quota};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// A connection beyond this many closes an idle one. Refusing the newest would let idlers lock
/// everyone out.
const MAX_CONNECTIONS: usize = 2048;
/// A connection beyond this many from one address is refused. A browser opens six.
const MAX_PER_ADDRESS: usize = 512;
/// No connection is closed for another sooner. Meanwhile newcomers wait in the kernel, so that a
/// crowd which reconnects at once does not undo its own handshakes.
const GRACE: Duration = Duration::from_secs(2);
const FULL_RETRY_DELAY: Duration = Duration::from_millis(10);

/// The order in which connections give way: those without a request first, then the longest idle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_sent_request: bool,
    since: Instant,
    id: u64,
}

#[derive(Default)]
struct State {
    ranked: BTreeMap<Rank, CancellationToken>,
    admitted: u64,
}

pub(super) struct ConnectionLimit {
    is_limited: bool,
    /// Has no total, since [`MAX_CONNECTIONS`] evicts rather than refuses.
    by_address: Quota,
    state: Arc<Mutex<State>>,
}

/// One connection's slot, which is given back when this is dropped.
pub(super) struct ConnectionSlot {
    state: Arc<Mutex<State>>,
    _permit: Permit,
    rank: Mutex<Rank>,
    /// Cancelled when the connection must make room.
    pub(super) evicted: CancellationToken,
}

impl ConnectionLimit {
    pub(super) fn new(is_limited: bool) -> Self {
        let by_address = Quota::new(Limit { per_address: MAX_PER_ADDRESS, ..Limit::NONE });
        Self { is_limited, by_address, state: Arc::default() }
    }

    /// A trusted proxy has no `address` of its own to be counted under.
    pub(super) async fn admit(&self, address: Option<IpAddr>) -> Option<ConnectionSlot> {
        let permit = self.by_address.acquire(address.filter(|_| self.is_limited)).ok()?;
        while self.is_limited && !self.make_room() {
            sleep(FULL_RETRY_DELAY).await;
        }
        let (mut state, evicted) = (self.state.lock(), CancellationToken::new());
        state.admitted += 1;
        let rank = Rank { has_sent_request: false, since: Instant::now(), id: state.admitted };
        state.ranked.insert(rank, evicted.clone());
        Some(ConnectionSlot {
            state: self.state.clone(),
            _permit: permit,
            rank: Mutex::new(rank),
            evicted,
        })
    }

    fn make_room(&self) -> bool {
        let ranked = &mut self.state.lock().ranked;
        if ranked.len() < MAX_CONNECTIONS {
            return true;
        }
        let victim = ranked.keys().copied().find(|rank| rank.since.elapsed() >= GRACE);
        victim.and_then(|rank| ranked.remove(&rank)).map(|evicted| evicted.cancel()).is_some()
    }
}

impl ConnectionSlot {
    pub(super) fn note_request(&self) {
        let (mut rank, mut state) = (self.rank.lock(), self.state.lock());
        if let Some(evicted) = state.ranked.remove(&rank) {
            *rank = Rank { has_sent_request: true, since: Instant::now(), ..*rank };
            state.ranked.insert(*rank, evicted);
        }
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.state.lock().ranked.remove(self.rank.get_mut());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn fill(
        limit: &ConnectionLimit,
        address: Option<IpAddr>,
        count: usize,
    ) -> Vec<ConnectionSlot> {
        let mut slots = Vec::new();
        for _ in 0..count {
            slots.push(limit.admit(address).await.unwrap());
        }
        slots
    }

    #[tokio::test]
    async fn an_address_at_its_bound_is_refused_until_a_connection_ends() {
        let (limit, address) = (ConnectionLimit::new(true), "2001:db8::1".parse().ok());
        let mut slots = fill(&limit, address, MAX_PER_ADDRESS).await;
        assert!(limit.admit("2001:db8::2".parse().ok()).await.is_none());
        assert!(limit.admit("192.0.2.1".parse().ok()).await.is_some());
        slots.pop();
        assert!(limit.admit(address).await.is_some());
        drop(slots);
        assert!(limit.state.lock().ranked.is_empty() && limit.by_address.used() == 0);
    }

    #[tokio::test(start_paused = true)]
    async fn a_newcomer_takes_the_place_of_the_oldest_silent_connection_after_its_grace() {
        let (limit, start) = (ConnectionLimit::new(true), Instant::now());
        let slots = fill(&limit, None, MAX_CONNECTIONS).await;
        slots[0].note_request();
        let _newcomer = limit.admit(None).await.unwrap();
        assert!(start.elapsed() >= GRACE);
        let evicted: Vec<_> =
            (0..slots.len()).filter(|&i| slots[i].evicted.is_cancelled()).collect();
        assert_eq!(evicted, [1]);
    }
}
