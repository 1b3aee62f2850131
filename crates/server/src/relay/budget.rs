//! The monthly traffic budget, kept in the database so that a restart does not renew it.

use bytesize::ByteSize;
use tickseal_store::{Store, StoreError};
use time::{Date, UtcDateTime};

pub(crate) fn today() -> Date {
    UtcDateTime::now().date()
}

pub(super) fn month_of(day: Date) -> String {
    format!("{}-{:02}", day.year(), u8::from(day.month()))
}

pub(crate) struct Budget {
    store: Store,
    monthly: u64,
    month: String,
    /// The month's bytes, as the database last gave them.
    used: u64,
    /// How much of this run's traffic the database has.
    recorded: u64,
    database_failing: bool,
    /// The month for which the log says that the budget is spent.
    reported: Option<String>,
}

impl Budget {
    pub(crate) async fn open(store: Store, monthly: u64, today: Date) -> Result<Self, StoreError> {
        let month = month_of(today);
        let used = store.relay_traffic(&month).await?;
        let mut budget = Self {
            store,
            monthly,
            month,
            used,
            recorded: 0,
            database_failing: false,
            reported: None,
        };
        budget.warn_if_spent(0);
        Ok(budget)
    }

    /// The count of this run's bytes at which the budget is spent.
    pub(super) fn limit(&self) -> u64 {
        self.recorded.saturating_add(self.monthly.saturating_sub(self.used))
    }

    /// Records that this run has sent `sent` bytes so far. While the database fails, the limit
    /// stands and the bytes are kept for later.
    pub(super) async fn record(&mut self, sent: u64, today: Date) {
        if !self.is_recorded(sent, today) {
            let (month, bytes) = (month_of(today), sent - self.recorded);
            let outcome = self.store.add_relay_traffic(&month, today.day(), bytes).await;
            match &outcome {
                Ok(used) => (self.month, self.used, self.recorded) = (month, *used, sent),
                Err(_) if self.database_failing => {}
                Err(error) => tracing::warn!("cannot record the relay's traffic for now: {error}"),
            }
            self.database_failing = outcome.is_err();
        }
        self.warn_if_spent(sent);
    }

    pub(super) fn is_recorded(&self, sent: u64, today: Date) -> bool {
        sent <= self.recorded && month_of(today) == self.month
    }

    /// Reads what other nodes have spent meanwhile.
    pub(super) async fn refresh(&mut self) {
        match self.store.relay_traffic(&self.month).await {
            Ok(used) => self.used = used,
            Err(error) => error.log("read the relay's traffic"),
        }
        self.warn_if_spent(self.recorded);
    }

    pub(super) fn history(&self, is_limited: bool) -> TrafficHistory {
        TrafficHistory { store: self.store.clone(), budget: is_limited.then_some(self.monthly) }
    }

    fn warn_if_spent(&mut self, sent: u64) {
        if sent >= self.limit() && self.reported.as_ref() != Some(&self.month) {
            self.reported = Some(self.month.clone());
            tracing::warn!(
                "the relay's traffic budget of {} for {} is spent: new allocations are refused \
                 until next month, or until --monthly-traffic is raised",
                ByteSize(self.monthly).display().si(),
                self.month,
            );
        }
    }
}

/// Reads the recorded traffic, for the operator.
pub(super) struct TrafficHistory {
    store: Store,
    /// Absent under `--no-rate-limits`.
    budget: Option<u64>,
}

/// A month's traffic.
#[derive(serde::Serialize)]
pub(crate) struct Month {
    month: String,
    pub(crate) bytes: u64,
    pub(crate) budget: Option<u64>,
    days: Vec<(String, u64)>,
}

impl TrafficHistory {
    pub(super) async fn this_month(&self) -> Option<Month> {
        let month = month_of(today());
        let log = |error: &StoreError| error.log("read the relay's traffic");
        let days = self.store.relay_traffic_by_day(&month).await.inspect_err(log).ok()?;
        let bytes = self.store.relay_traffic(&month).await.inspect_err(log).ok()?;
        Some(Month { month, bytes, budget: self.budget, days })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_budget_outlasts_a_restart_and_a_failing_database_but_not_the_month() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let day = |ordinal| Date::from_ordinal_date(2030, ordinal).unwrap();
        let open = async || Budget::open(store.clone(), 1000, day(1)).await.unwrap();
        let mut budget = open().await;
        budget.record(300, day(1)).await;
        budget.record(700, day(31)).await;
        assert_eq!(budget.limit(), 1000);

        let mut budget = open().await;
        assert_eq!(budget.limit(), 300);
        budget.record(450, day(1)).await;
        assert_eq!(budget.limit(), 450);
        budget.record(450, day(32)).await;
        assert_eq!(budget.limit(), 1450);

        let days = store.relay_traffic_by_day("2030-01").await.unwrap();
        assert_eq!(days, [("2030-01-01".into(), 750), ("2030-01-31".into(), 400)]);

        store.close().await;
        budget.record(2000, day(32)).await;
        assert_eq!(budget.limit(), 1450);
    }
}
