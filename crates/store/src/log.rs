//! Logs storage errors that the caller cannot return, without flooding the log.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::StoreError;

/// Between two lines about one action, if the cause is the same.
const SAME_CAUSE_INTERVAL: Duration = Duration::from_secs(60);
/// And if it is another.
const NEW_CAUSE_INTERVAL: Duration = Duration::from_secs(1);

/// For each action, the cause that was last logged, and when.
static LOGGED: Mutex<BTreeMap<&str, (String, Instant)>> = Mutex::new(BTreeMap::new());

impl StoreError {
    /// Logs `cannot {action}: {self}`, and repeats that at most once a minute.
    pub fn log(&self, action: &'static str) {
        // The store has logged this one, once for all callers.
        if !matches!(self, Self::Unreachable) {
            log_failure(action, self.to_string());
        }
    }
}

pub(crate) fn log_failure(action: &'static str, cause: String) {
    let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
    let is_recent = logged.get(action).is_some_and(|(last, at)| {
        at.elapsed() < if *last == cause { SAME_CAUSE_INTERVAL } else { NEW_CAUSE_INTERVAL }
    });
    if !is_recent {
        logged.insert(action, (cause.clone(), Instant::now()));
        drop(logged);
        tracing::error!("cannot {action}: {cause}");
    }
}
