//! What nodes share in PostgreSQL in place of the files in a data folder, and the leases of jobs
//! that one node does for all, such as renewing a certificate.

use std::time::Duration;

use crate::database::millis;
use crate::{Store, StoreError};

impl Store {
    /// The names and values of the secrets whose names start with `prefix`, by name.
    pub async fn secrets(&self, prefix: &str) -> Result<Vec<(String, String)>, StoreError> {
        on_postgres!(self, |db| {
            let query = "SELECT name, value FROM secrets WHERE starts_with(name, $1) ORDER BY name";
            Ok(sqlx::query_as(query).bind(prefix).fetch_all(db).await?)
        })
    }

    /// A secret's value, which becomes `first` if it has none. Nodes that race get the same.
    pub async fn secret_or(&self, name: &str, first: &str) -> Result<String, StoreError> {
        on_postgres!(self, |db| {
            let insert = "INSERT INTO secrets (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";
            sqlx::query(insert).bind(name).bind(first).execute(&mut *db).await?;
            let query = sqlx::query_scalar("SELECT value FROM secrets WHERE name = $1");
            Ok(query.bind(name).fetch_one(db).await?)
        })
    }

    /// Gives a secret a value, whether or not it has one.
    pub async fn replace_secret(&self, name: &str, value: &str) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "INSERT INTO secrets (name, value) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            );
            query.bind(name).bind(value).execute(db).await?;
            Ok(())
        })
    }

    /// Takes or renews the lease on the job `name`. False while another holder has it.
    pub async fn take_job_lease(
        &self,
        name: &str,
        holder: &str,
        lease: Duration,
    ) -> Result<bool, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(concat!(
                "INSERT INTO chores (name, holder, leased_until) VALUES ($1, $2, $3 + ",
                now!(),
                ")
                 ON CONFLICT (name) DO UPDATE
                 SET holder = excluded.holder, leased_until = excluded.leased_until
                 WHERE chores.holder = excluded.holder OR chores.leased_until < ",
                now!()
            ));
            let query = query.bind(name).bind(holder).bind(millis(lease));
            Ok(query.execute(db).await?.rows_affected() > 0)
        })
    }
}
