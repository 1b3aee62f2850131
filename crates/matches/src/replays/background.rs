//! Work that may use only the time that relay, hub and matches leave.

use std::io;

use tokio::sync::oneshot;

/// Runs `work` on a thread of its own, since one that has given up its priority cannot take it back.
pub(super) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, outcome) = oneshot::channel();
    std::thread::Builder::new().name("verifier".into()).spawn(move || {
        if let Err(error) = stand_back() {
            tracing::debug!("cannot lower the verifier's priority: {error}");
        }
        _ = sender.send(work());
    })?;
    outcome.await.map_err(|_| io::Error::other("the verifier panicked"))
}

/// Any thread that wakes preempts one under `SCHED_IDLE` at once, which niceness does not ensure.
#[cfg(target_os = "linux")]
fn stand_back() -> Result<(), thread_priority::Error> {
    use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};
    let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
    let thread = thread_priority::thread_native_id();
    thread_priority::set_thread_priority_and_policy(thread, ThreadPriority::Min, idle)
}

#[cfg(not(target_os = "linux"))]
fn stand_back() -> Result<(), thread_priority::Error> {
    thread_priority::set_current_thread_priority(thread_priority::ThreadPriority::Min)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_work_runs_under_the_idle_policy() {
        let stat = in_background(|| std::fs::read_to_string("/proc/thread-self/stat")).await;
        // proc_pid_stat(5) has the policy in field 41, and SCHED_IDLE is 5.
        assert_eq!(stat.unwrap().unwrap().split(' ').nth(40), Some("5"));
    }
}
