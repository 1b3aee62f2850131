//! The monthly traffic budget, kept in the database so that a restart does not renew it.

use bytesize::ByteSize;
use tickseal_store::{Store, StoreError};
use time::{Date, UtcDateTime};

pub(super) fn today() -> Date {
    UtcDateTime::now().date()
}

pub(super) fn month_of(day: Date) -> String {
    format!("{}-{:02}", day.year(), u8::from(day.month()))
}

pub(super) struct Budget {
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
    pub(super) async fn open(store: Store, monthly: u64, today: Date) -> Result<Self, StoreError> {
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
        budget.report(0);
        Ok(budget)
    }

    /// The count of this run's bytes at which the budget is spent.
    pub(super) fn limit(&self) -> u64 {
        self.recorded.saturating_add(self.monthly.saturating_sub(self.used))
    }

    /// Records that this run has sent `sent` bytes so far. While the database fails, the limit
    /// stands and the bytes are kept for later.
    pub(super) async fn settle(&mut self, sent: u64, today: Date) {
        let month = month_of(today);
        if sent > self.recorded || month != self.month {
            let bytes = sent - self.recorded;
            let outcome = self.store.add_relay_traffic(&month, today.day(), bytes).await;
            match &outcome {
                Ok(used) => (self.month, self.used, self.recorded) = (month, *used, sent),
                Err(_) if self.database_failing => {}
                Err(error) => tracing::warn!("cannot record the relay's traffic for now: {error}"),
            }
            self.database_failing = outcome.is_err();
        } else if self.store.is_postgres() {
            // Other nodes spend from the same budget.
            match self.store.relay_traffic(&month).await {
                Ok(used) => self.used = used,
                Err(error) => error.log("read the relay's traffic"),
            }
        }
        self.report(sent);
    }

    fn report(&mut self, sent: u64) {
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
        budget.settle(300, day(1)).await;
        budget.settle(700, day(31)).await;
        assert_eq!(budget.limit(), 1000);

        let mut budget = open().await;
        assert_eq!(budget.limit(), 300);
        budget.settle(450, day(1)).await;
        assert_eq!(budget.limit(), 450);
        budget.settle(450, day(32)).await;
        assert_eq!(budget.limit(), 1450);

        let days = store.relay_traffic_by_day("2030-01").await.unwrap();
        assert_eq!(days, [("2030-01-01".into(), 750), ("2030-01-31".into(), 400)]);

        store.close().await;
        budget.settle(2000, day(32)).await;
        assert_eq!(budget.limit(), 1450);
    }
}
