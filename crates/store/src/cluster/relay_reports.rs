//! The traffic of relays that have no database.

use sqlx::Connection;

use super::ClusterStore;
use crate::StoreError;

impl ClusterStore {
    /// Takes the bytes that a relay has sent in its whole run, and adds what is new of them to a
    /// day of the month. So a report may be repeated, to any node.
    pub async fn record_relay_report(
        &self,
        node: u64,
        sent: u64,
        month: &str,
        day: u8,
    ) -> Result<(), StoreError> {
        let (node, sent) = (node.cast_signed(), i64::try_from(sent).unwrap_or(i64::MAX));
        on_postgres!(self, |db| {
            let lock = sqlx::query_scalar::<_, i64>(
                "INSERT INTO relay_reports (node, bytes) VALUES ($1, 0)
                 ON CONFLICT (node) DO UPDATE SET reported_at = now() RETURNING bytes",
            );
            let add = sqlx::query(
                "WITH report AS (
                     UPDATE relay_reports SET bytes = bytes + $2 WHERE node = $1
                 ), month AS (
                     INSERT INTO relay_traffic AS t (month, bytes) VALUES ($3, $2)
                     ON CONFLICT (month) DO UPDATE SET bytes = t.bytes + $2 RETURNING month
                 )
                 INSERT INTO relay_traffic_days AS t (day, bytes) SELECT $4, $2 FROM month
                 ON CONFLICT (day) DO UPDATE SET bytes = t.bytes + $2",
            );
            let mut transaction = db.begin().await?;
            let new = sent - lock.bind(node).fetch_one(&mut *transaction).await?;
            if new > 0 {
                let add = add.bind(node).bind(new).bind(month).bind(format!("{month}-{day:02}"));
                add.execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
    }
}
