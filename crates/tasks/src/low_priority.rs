//! Long computations, such as verifying and compiling, which must not delay packets.

use std::io;

use tokio::sync::oneshot;

/// Runs `work` on a thread of its own, since one that has given up its priority cannot take it back.
pub async fn at_low_priority<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, outcome) = oneshot::channel();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        if let Err(error) = lower_priority() {
            tracing::debug!("cannot lower a background thread's priority: {error}");
        }
        _ = sender.send(work());
    })?;
    outcome.await.map_err(|_| io::Error::other(format!("the {name} panicked")))
}

/// At a niceness of 4, Linux gives the thread 29% of a core that it shares with a busy program, so
/// it is slowed 3.4 times. Under `SCHED_IDLE` it would get 0.3%. `SCHED_BATCH` keeps it from
/// preempting others when it wakes.
#[cfg(target_os = "linux")]
fn lower_priority() -> Result<(), thread_priority::Error> {
    use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};
    // The crate maps its scale of 0 to 99 onto a niceness of 19 to -20.
    const NICENESS_4: u8 = 37;
    let priority = NICENESS_4.try_into().map(ThreadPriority::Crossplatform);
    let batch = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Batch);
    let thread = thread_priority::thread_native_id();
    thread_priority::set_thread_priority_and_policy(
        thread,
        priority.expect("it is in range"),
        batch,
    )
}

#[cfg(not(target_os = "linux"))]
fn lower_priority() -> Result<(), thread_priority::Error> {
    thread_priority::set_current_thread_priority(thread_priority::ThreadPriority::Min)
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    /// proc_pid_stat(5) has them in fields 19 and 41.
    fn niceness_and_policy() -> [i32; 2] {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        [18, 40].map(|index| stat.split(' ').nth(index).unwrap().parse().unwrap())
    }

    #[tokio::test]
    async fn the_work_gives_way_but_keeps_a_share_of_a_busy_core() {
        const SCHED_BATCH: i32 = 3;
        let [own, _] = niceness_and_policy();
        let found = at_low_priority("test", niceness_and_policy).await.unwrap();
        assert_eq!(found, [own.max(4), SCHED_BATCH]);
    }
}
