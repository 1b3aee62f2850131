//! A thread for one match.
//!
//! A bundle is interpreted, so one tick of it may take longer than other matches can wait, and a
//! call into it cannot be interrupted. On a thread of its own, the kernel shares the cores out.

use std::panic::resume_unwind;

use tokio_util::task::{LocalPoolHandle, TaskTracker};
use tracing::{Instrument, Span};

/// Runs `work` on a new thread, and passes its panic on. The thread lasts until the tasks that
/// `work` has put into the tracker are done too.
pub(crate) async fn on_own_thread<F: Future<Output = ()> + 'static>(
    work: impl FnOnce(TaskTracker) -> F + Send + 'static,
) {
    let (thread, tasks, span) = (LocalPoolHandle::new(1), TaskTracker::new(), Span::current());
    let its_tasks = tasks.clone();
    let outcome = thread.spawn_pinned(move || work(its_tasks).instrument(span)).await;
    tasks.close();
    tasks.wait().await;
    if let Some(panic) = outcome.err().and_then(|error| error.try_into_panic().ok()) {
        resume_unwind(panic);
    }
}
