//! Whether a node is alive, and whether it should get new clients.

use tickseal_tasks::{Supervisor, TaskFailure};

/// A state in which a node is not ready.
pub(crate) struct Condition {
    /// Completes the sentence "this node is …".
    description: &'static str,
    holds: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Condition {
    /// `holds` must read only what the parts know already, so that a probe costs no query.
    pub(crate) fn new(
        description: &'static str,
        holds: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { description, holds: Box::new(holds) }
    }
}

pub(crate) struct Readiness {
    pub(crate) supervisor: Supervisor,
    /// The first one that holds is reported.
    pub(crate) conditions: Vec<Condition>,
}

impl Readiness {
    pub(crate) fn failed_task(&self) -> Option<TaskFailure> {
        self.supervisor.failure()
    }

    /// Why the node is not ready, if it is not.
    pub(crate) fn problem(&self) -> Option<String> {
        if let Some(failure) = self.failed_task() {
            return Some(format!("stopping, since {failure}"));
        }
        let condition = self.conditions.iter().find(|condition| (condition.holds)())?;
        Some(condition.description.to_owned())
    }
}
