//! Tells the operator's backend of verdicts and no-shows, until it has accepted each.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tickseal_https::Endpoint;
use tickseal_store::StoreError;
use tokio::time::{sleep, timeout};
use tracing::debug_span;

use super::Replays;
use super::limits::{
    DELIVERY_LEASE, FIRST_RETRY, LONGEST_RETRY, MAINTENANCE_INTERVAL, MAX_DELIVERIES_AT_ONCE,
    WEBHOOK_TIMEOUT,
};

impl Replays {
    pub(super) async fn deliver_forever(self: Arc<Self>) {
        let Some(webhook) = &self.webhook else { return };
        let mut reported = self.verifier.reported.subscribe();
        // A restart is how an operator fixes a wrong URL.
        if let Err(error) = self.store.make_deliveries_due().await {
            error.log("retry the webhook at once");
        }
        loop {
            match self.deliver_due(webhook).await {
                Ok(true) => {}
                Ok(false) => _ = timeout(FIRST_RETRY, reported.changed()).await,
                Err(error) => {
                    error.log("deliver verdicts");
                    sleep(MAINTENANCE_INTERVAL).await;
                }
            }
        }
    }

    /// False if none was due.
    async fn deliver_due(&self, webhook: &Endpoint) -> Result<bool, StoreError> {
        let due = self.store.take_due_deliveries(MAX_DELIVERIES_AT_ONCE, DELIVERY_LEASE).await?;
        let deliveries = due.iter().map(|(id, failures)| self.deliver(webhook, id, *failures));
        join_all(deliveries).await.into_iter().collect::<Result<(), _>>()?;
        Ok(!due.is_empty())
    }

    async fn deliver(&self, webhook: &Endpoint, id: &str, failures: i64) -> Result<(), StoreError> {
        let (what, match_id, description) = match self.store.replay(id).await? {
            Some(entry) => ("replay", entry.match_id.clone(), Some(self.describe(entry))),
            None => ("no-show", id.to_owned(), self.no_show(id).await?),
        };
        let Some(description) = description else {
            return self.store.finish_delivery(id, failures).await;
        };
        let span = debug_span!("match", %match_id, attempt = failures + 1);
        // The body has only the signed part, so that no backend reads what is not signed.
        let body = json!({ "signed": description["signed"] });
        let cause = match timeout(WEBHOOK_TIMEOUT, webhook.post(&body, None)).await {
            Ok(Ok(answer)) if answer.status().is_success() => {
                tracing::debug!(parent: &span, "the webhook took {what} {id}");
                return self.store.finish_delivery(id, failures).await;
            }
            Ok(Ok(answer)) => format!("it answered {}", answer.status()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it did not answer within {WEBHOOK_TIMEOUT:?}"),
        };
        let wait = wait_after(failures);
        tracing::warn!(
            parent: &span,
            "the webhook did not take {what} {id}: {cause}; trying again in {wait:?}"
        );
        self.store.postpone_delivery(id, wait).await
    }
}

fn wait_after(earlier_failures: i64) -> Duration {
    (FIRST_RETRY * (1 << earlier_failures.clamp(0, 20))).min(LONGEST_RETRY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_quarter_of_an_hour() {
        let waits = [0, 1, 9, 10, i64::MAX].map(|failures| wait_after(failures).as_secs());
        assert_eq!(waits, [1, 2, 512, 900, 900]);
    }
}
