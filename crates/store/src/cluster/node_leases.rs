//! The leases of nodes, which run out by the database's clock.

use std::time::Duration;

use async_trait::async_trait;

use super::ClusterStore;
use crate::StoreError;

/// Names one lease, and fences what is written under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(pub i64);

/// The leases of nodes. It is a trait so that tests can keep them in memory, in virtual time.
#[async_trait]
pub trait NodeLeases: Send + Sync {
    /// The database's clock, as Unix time.
    async fn now(&self) -> Result<Duration, StoreError>;

    /// A new lease for `node`, under which it may grant nothing until it is renewed.
    async fn take_lease(&self, node: u64, lasts: Duration) -> Result<Token, StoreError>;

    /// False if it has been revoked. One that has only run out is renewed.
    async fn renew_lease(
        &self,
        lease: Token,
        lasts: Duration,
        grants_until_ms: i64,
    ) -> Result<bool, StoreError>;

    /// Revokes a node's own lease. It has granted no term after `now_ms`, and will grant none.
    async fn give_up_lease(&self, lease: Token, now_ms: i64) -> Result<(), StoreError>;

    /// Revokes the leases that have run out, and returns their nodes.
    async fn revoke_expired_leases(&self) -> Result<Vec<u64>, StoreError>;

    /// Deletes the leases that ended over an hour ago. No two nodes' clocks are an hour apart,
    /// since they follow the database's.
    async fn delete_old_leases(&self) -> Result<(), StoreError>;
}

#[async_trait]
impl NodeLeases for ClusterStore {
    async fn now(&self) -> Result<Duration, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar::<_, i64>(
                "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT",
            );
            Ok(Duration::from_micros(query.fetch_one(db).await?.unsigned_abs()))
        })
    }

    async fn take_lease(&self, node: u64, lasts: Duration) -> Result<Token, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar(
                "INSERT INTO node_leases (node, expires_at, grants_until)
                 VALUES ($1, now() + $2, 0) RETURNING token",
            );
            Ok(Token(query.bind(node.cast_signed()).bind(lasts).fetch_one(db).await?))
        })
    }

    async fn renew_lease(
        &self,
        lease: Token,
        lasts: Duration,
        grants_until_ms: i64,
    ) -> Result<bool, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "UPDATE node_leases
                 SET expires_at = now() + $2, grants_until = GREATEST(grants_until, $3)
                 WHERE token = $1 AND NOT is_revoked",
            );
            let query = query.bind(lease.0).bind(lasts).bind(grants_until_ms);
            Ok(query.execute(db).await?.rows_affected() > 0)
        })
    }

    async fn give_up_lease(&self, lease: Token, now_ms: i64) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "UPDATE node_leases SET is_revoked = TRUE, grants_until = LEAST(grants_until, $2)
                 WHERE token = $1 AND NOT is_revoked",
            );
            Ok(query.bind(lease.0).bind(now_ms).execute(db).await.map(drop)?)
        })
    }

    async fn revoke_expired_leases(&self) -> Result<Vec<u64>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar::<_, i64>(
                "UPDATE node_leases SET is_revoked = TRUE
                 WHERE NOT is_revoked AND expires_at < now() RETURNING node",
            );
            Ok(query.fetch_all(db).await?.into_iter().map(i64::cast_unsigned).collect())
        })
    }

    async fn delete_old_leases(&self) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "WITH nodes AS (
                     DELETE FROM node_leases
                     WHERE is_revoked AND expires_at < now() - INTERVAL '1 hour'
                 )
                 DELETE FROM match_leases m
                 WHERE kind <> 'sealed' AND since < now() - INTERVAL '1 hour'
                   AND (kind = 'ended'
                        OR NOT EXISTS (SELECT FROM node_leases WHERE token = m.lease))",
            );
            Ok(query.execute(db).await.map(drop)?)
        })
    }
}
