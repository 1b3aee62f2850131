//! Notices when a task that the server cannot do without has ended.

use std::sync::{Arc, OnceLock};

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// A long-lived task returned or panicked while the server was still running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task `{name}` ended unexpectedly")]
pub struct TaskFailure {
    /// The name that the task was started under.
    pub name: &'static str,
}

/// Owns the long-lived tasks of one server. Clones share them.
///
/// It restarts nothing: a task that panicked may have left shared state half changed. The server
/// waits on [`Supervisor::failed`] and exits, and its service manager starts a new one.
#[derive(Clone, Debug, Default)]
pub struct Supervisor {
    failure: Arc<OnceLock<TaskFailure>>,
    failed: CancellationToken,
    stopped: CancellationToken,
}

impl Supervisor {
    /// Runs a task that should never end. It is dropped at [`Supervisor::stop`].
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let never = CancellationToken::new();
        self.spawn_until(name, &never, task);
    }

    /// Runs a task that finishes its work and returns once `stop` is cancelled, and not before.
    /// The handle lets its owner wait for that.
    pub fn spawn_until(
        &self,
        name: &'static str,
        stop: &CancellationToken,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> JoinHandle<()> {
        let guard = self.guard(name, stop);
        let stopped = self.stopped.clone();
        tokio::spawn(async move {
            let _guard = guard;
            stopped.run_until_cancelled(task).await;
        })
    }

    /// For a thread to hold while it runs. Dropping it before `stop` is cancelled is a failure.
    pub fn guard(&self, name: &'static str, stop: &CancellationToken) -> TaskGuard {
        TaskGuard { name, stop: stop.clone(), supervisor: self.clone() }
    }

    /// The first task that failed, if one has.
    pub fn failure(&self) -> Option<TaskFailure> {
        self.failure.get().copied()
    }

    /// Waits until a task fails.
    pub async fn failed(&self) -> TaskFailure {
        self.failed.cancelled().await;
        self.failure().expect("it is set before the token is cancelled")
    }

    /// Drops every task at its next `await`. From here on, none counts as failed.
    pub fn stop(&self) {
        self.stopped.cancel();
    }
}

/// See [`Supervisor::guard`].
#[derive(Debug)]
#[must_use = "dropping it reports a failure"]
pub struct TaskGuard {
    name: &'static str,
    stop: CancellationToken,
    supervisor: Supervisor,
}

impl Drop for TaskGuard {
    fn drop(&mut self) {
        if !self.stop.is_cancelled() && !self.supervisor.stopped.is_cancelled() {
            self.supervisor.failure.get_or_init(|| TaskFailure { name: self.name });
            self.supervisor.failed.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_is_named() {
        let supervisor = Supervisor::default();
        supervisor.spawn("steady", std::future::pending());
        supervisor.spawn("verifier", async { panic!("a bug") });
        assert_eq!(supervisor.failed().await.to_string(), "the task `verifier` ended unexpectedly");
    }

    #[tokio::test]
    async fn a_task_may_return_only_after_it_was_told_to_stop() {
        let (supervisor, stop) = (Supervisor::default(), CancellationToken::new());
        let writer = supervisor.spawn_until("writer", &stop, stop.clone().cancelled_owned());
        stop.cancel();
        writer.await.unwrap();
        assert_eq!(supervisor.failure(), None);

        supervisor.spawn_until("early", &CancellationToken::new(), async {}).await.unwrap();
        assert_eq!(supervisor.failure(), Some(TaskFailure { name: "early" }));
    }

    #[tokio::test]
    async fn stopping_drops_the_tasks_without_a_failure() {
        let supervisor = Supervisor::default();
        let task =
            supervisor.spawn_until("steady", &CancellationToken::new(), std::future::pending());
        supervisor.stop();
        task.await.unwrap();
        assert_eq!(supervisor.failure(), None);
    }

    #[test]
    fn a_thread_that_panics_drops_its_guard() {
        let supervisor = Supervisor::default();
        let guard = supervisor.guard("relay", &CancellationToken::new());
        let thread = std::thread::spawn(move || {
            let _guard = guard;
            panic!("a bug")
        });
        assert!(thread.join().is_err());
        assert_eq!(supervisor.failure(), Some(TaskFailure { name: "relay" }));
    }
}
