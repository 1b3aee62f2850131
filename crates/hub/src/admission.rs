//! Counts open connections, in all and for each address.

use std::net::IpAddr;

use axum::http::StatusCode;
use tickseal_limits::{Exceeded, Limit, Permit, Quota};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::limits::Limits;
use crate::refusal;

/// An HTTP request that is refused: the status, and a sentence.
pub(crate) type Rejection = (StatusCode, &'static str);

pub(crate) struct Admission {
    quota: Quota,
    open: TaskTracker,
}

/// Counts one connection as open, until this is dropped.
pub(crate) struct ConnectionPermit {
    _quota: Permit,
    _open: TaskTrackerToken,
}

impl Admission {
    pub(crate) fn new(limits: Limits) -> Self {
        let limit =
            Limit { total: limits.connections, per_address: limits.connections_per_address };
        Self { quota: Quota::new(limit), open: TaskTracker::new() }
    }

    pub(crate) fn admit(&self, address: IpAddr) -> Result<ConnectionPermit, Rejection> {
        let (reason, status, text) = match self.quota.acquire([address]) {
            _ if self.open.is_closed() => {
                ("shutting_down", StatusCode::SERVICE_UNAVAILABLE, "The server is shutting down.\n")
            }
            Ok(permit) => return Ok(ConnectionPermit { _quota: permit, _open: self.open.token() }),
            Err(Exceeded::Total) => (
                "connections",
                StatusCode::SERVICE_UNAVAILABLE,
                "The server is at its limit of connections. Try again later.\n",
            ),
            Err(Exceeded::PerAddress) => (
                "connections_per_address",
                StatusCode::TOO_MANY_REQUESTS,
                "Your address is at its limit of connections. Close one first.\n",
            ),
        };
        refusal::count(reason);
        Err((status, text))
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
