//! Bounds the HTTP connections. One that becomes a WebSocket or goes to the relay counts there.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tickseal_limits::subscriber;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// One more closes another. Refusing the newest would let idlers lock everyone out.
const MAX_CONNECTIONS: usize = 2048;
/// One more is refused. A browser opens six.
const MAX_PER_ADDRESS: usize = 512;
/// No connection is closed for another sooner. Meanwhile newcomers wait in the kernel, so that a
/// crowd which reconnects at once does not undo its own handshakes.
const GRACE: Duration = Duration::from_secs(2);
const FULL_RETRY_DELAY: Duration = Duration::from_millis(10);

/// The order in which connections give way: those without a request first, then the longest idle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_asked: bool,
    since: Instant,
    id: u64,
}

#[derive(Default)]
struct State {
    ranked: BTreeMap<Rank, CancellationToken>,
    by_address: HashMap<IpAddr, usize>,
    admitted: u64,
}

pub(super) struct Visitors {
    is_limited: bool,
    state: Arc<Mutex<State>>,
}

/// One connection's place, which is given back when this is dropped.
pub(super) struct Visit {
    state: Arc<Mutex<State>>,
    address: Option<IpAddr>,
    rank: Mutex<Rank>,
    /// Cancelled when the connection must make room.
    pub(super) evicted: CancellationToken,
}

impl Visitors {
    pub(super) fn new(is_limited: bool) -> Self {
        Self { is_limited, state: Arc::default() }
    }

    /// A trusted proxy has no `address` of its own to be counted under.
    pub(super) async fn admit(&self, address: Option<IpAddr>) -> Option<Visit> {
        let address = address.filter(|_| self.is_limited).map(subscriber);
        let count = |address| self.state.lock().by_address.get(&address).copied();
        if address.and_then(count).is_some_and(|count| count >= MAX_PER_ADDRESS) {
            return None;
        }
        while self.is_limited && !self.make_room() {
            sleep(FULL_RETRY_DELAY).await;
        }
        let (mut state, evicted) = (self.state.lock(), CancellationToken::new());
        state.admitted += 1;
        let rank = Rank { has_asked: false, since: Instant::now(), id: state.admitted };
        state.ranked.insert(rank, evicted.clone());
        if let Some(address) = address {
            *state.by_address.entry(address).or_default() += 1;
        }
        Some(Visit { state: self.state.clone(), address, rank: Mutex::new(rank), evicted })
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

impl Visit {
    pub(super) fn note_request(&self) {
        let (mut rank, mut state) = (self.rank.lock(), self.state.lock());
        if let Some(evicted) = state.ranked.remove(&rank) {
            *rank = Rank { has_asked: true, since: Instant::now(), ..*rank };
            state.ranked.insert(*rank, evicted);
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        state.ranked.remove(self.rank.get_mut());
        if let Some(address) = &self.address {
            match state.by_address.get_mut(address) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = state.by_address.remove(address),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn fill(visitors: &Visitors, address: Option<IpAddr>, count: usize) -> Vec<Visit> {
        let mut visits = Vec::new();
        for _ in 0..count {
            visits.push(visitors.admit(address).await.unwrap());
        }
        visits
    }

    #[tokio::test]
    async fn an_address_at_its_bound_is_refused_until_a_connection_ends() {
        let (visitors, address) = (Visitors::new(true), "2001:db8::1".parse().ok());
        let mut visits = fill(&visitors, address, MAX_PER_ADDRESS).await;
        assert!(visitors.admit("2001:db8::2".parse().ok()).await.is_none());
        assert!(visitors.admit("192.0.2.1".parse().ok()).await.is_some());
        visits.pop();
        assert!(visitors.admit(address).await.is_some());
        drop(visits);
        let state = visitors.state.lock();
        assert!(state.ranked.is_empty() && state.by_address.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_newcomer_takes_the_place_of_the_oldest_silent_connection_after_its_grace() {
        let (visitors, start) = (Visitors::new(true), Instant::now());
        let visits = fill(&visitors, None, MAX_CONNECTIONS).await;
        visits[0].note_request();
        let _newcomer = visitors.admit(None).await.unwrap();
        assert!(start.elapsed() >= GRACE);
        let evicted: Vec<_> =
            (0..visits.len()).filter(|&i| visits[i].evicted.is_cancelled()).collect();
        assert_eq!(evicted, [1]);
    }
}
