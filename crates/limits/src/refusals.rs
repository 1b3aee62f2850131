//! Counts what the server refuses, by part and reason, for `/metrics`.
//!
//! The counts belong to the process, as those of Prometheus's default registry do. Labels are
//! `&'static str`, so nothing that a client sends can become one.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// What was refused, such as `rooms`, and why, such as `room_full`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// The part of the server that refused.
    pub part: &'static str,
    /// The reason, in `snake_case`.
    pub reason: &'static str,
}

static COUNTS: Mutex<BTreeMap<Kind, u64>> = Mutex::new(BTreeMap::new());

/// Counts one refusal, and logs it at debug level within the caller's spans.
pub fn record(part: &'static str, reason: &'static str) {
    tracing::debug!(part, reason, "refused");
    *COUNTS.lock().entry(Kind { part, reason }).or_default() += 1;
}

/// Every kind of refusal since the process started, with its count.
pub fn counts() -> BTreeMap<Kind, u64> {
    COUNTS.lock().clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_is_counted_on_its_own() {
        for reason in ["full", "closed", "full"] {
            record("test", reason);
        }
        let count = |reason| counts()[&Kind { part: "test", reason }];
        assert_eq!([count("full"), count("closed")], [2, 1]);
    }
}
