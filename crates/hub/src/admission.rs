//! Counts open connections, in all and for each address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::limits::Limits;
use crate::rate::network;

/// An HTTP request that is turned away: the status, and a sentence.
pub(crate) type Rejection = (StatusCode, &'static str);

pub(crate) struct Admission {
    limits: Limits,
    by_address: Mutex<HashMap<IpAddr, usize>>,
    open: TaskTracker,
}

/// One connection's place, which is given back when this is dropped.
pub(crate) struct Ticket {
    admission: Arc<Admission>,
    network: IpAddr,
    _open: TaskTrackerToken,
}

impl Admission {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, by_address: Mutex::default(), open: TaskTracker::new() })
    }

    pub(crate) fn admit(self: &Arc<Self>, address: IpAddr) -> Result<Ticket, Rejection> {
        let (network, mut by_address) = (network(address), self.by_address.lock());
        if self.open.is_closed() {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "The server is shutting down.\n"));
        }
        if self.open.len() >= self.limits.connections {
            let text = "The server is at its limit of connections. Try again later.\n";
            return Err((StatusCode::SERVICE_UNAVAILABLE, text));
        }
        if by_address.get(&network).is_some_and(|&n| n >= self.limits.connections_per_address) {
            let text = "Your address is at its limit of connections. Close one first.\n";
            return Err((StatusCode::TOO_MANY_REQUESTS, text));
        }
        *by_address.entry(network).or_default() += 1;
        Ok(Ticket { admission: self.clone(), network, _open: self.open.token() })
    }

    pub(crate) fn open(&self) -> usize {
        self.open.len()
    }

    /// Admits no more, and waits for those that are open.
    pub(crate) async fn close(&self) {
        self.open.close();
        self.open.wait().await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut by_address = self.admission.by_address.lock();
        match by_address.get_mut(&self.network) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = by_address.remove(&self.network),
        }
    }
}
