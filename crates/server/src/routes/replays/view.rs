//! How much of a replay's report a client gets to see, by `--replay-access`.

use std::sync::Arc;

use serde_json::Value;
use tickseal_replays::Replays;
use tickseal_store::ReplayEntry;
use tokio::task::spawn_blocking;

use crate::config::matches::ReplayAccess;
use crate::routes::operator::Operator;

/// The fields that a match's pages wait for, which everybody may therefore see.
const PUBLIC_FIELDS: [&str; 7] =
    ["id", "verdict", "attestation", "settles", "result", "conflict", "revoked"];

#[derive(Clone)]
pub(in crate::routes) struct ReplayView {
    pub(in crate::routes) replays: Arc<Replays>,
    pub(in crate::routes) access: ReplayAccess,
}

impl ReplayView {
    pub(in crate::routes) fn shows_all(&self, operator: &Option<Operator>) -> bool {
        self.access == ReplayAccess::Link || operator.is_some()
    }

    pub(super) fn describe(&self, entry: ReplayEntry, operator: &Option<Operator>) -> Value {
        let mut description = self.replays.describe(entry);
        if let Some(fields) = description.as_object_mut().filter(|_| !self.shows_all(operator)) {
            fields.retain(|name, _| PUBLIC_FIELDS.contains(&name.as_str()));
        }
        description
    }

    /// Runs on a blocking thread, since each description is signed.
    pub(in crate::routes) async fn describe_all(
        &self,
        entries: Vec<ReplayEntry>,
        operator: Option<Operator>,
    ) -> Vec<Value> {
        let view = self.clone();
        let describe = move |entry| view.describe(entry, &operator);
        let described = spawn_blocking(|| entries.into_iter().map(describe).collect());
        described.await.expect("describing does not panic")
    }
}
