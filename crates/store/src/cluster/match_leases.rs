//! Which node has which match.
//!
//! A `mesh` match passes from holder to holder, and each may grant terms only after the time up to
//! which the last one could. A `sealed` match is played by one holder, and then `ended` by that
//! one or by the node that has adopted it.

use std::time::Duration;

use async_trait::async_trait;

use super::{ClusterStore, NodeLeases, Token};
use crate::StoreError;

/// Changes a row if the lease `$2` may store the replay `$3` as that of the match `$1`. It may do
/// so again, since it may not have heard that the first time worked.
pub(crate) const END_MATCH: &str = "UPDATE match_leases SET kind = 'ended', since = now()
    WHERE match_id = $1 AND lease = $2
      AND (kind = 'sealed' OR EXISTS (SELECT FROM replays WHERE id = $3))";

/// Where a match is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// On this node, as far as anybody knows.
    Node(u64),
    /// It ended on this node, which may still be handing out the ending.
    Ended(u64),
    /// It waits for a node to take it.
    Offered,
    /// There is no such match, or its node is gone.
    Nobody,
}

/// One node's turn with a `mesh` match.
#[derive(Clone, Copy, Debug)]
pub struct MeshClaim {
    /// How often the match had been claimed before.
    pub turn: i64,
    /// Earlier holders may have granted terms up to this Unix time.
    pub granted_until_ms: i64,
}

/// The leases of matches. It is a trait so that tests can keep them in memory, in virtual time.
#[async_trait]
pub trait MatchLeases: NodeLeases {
    /// Which node has a match.
    async fn holder_of(&self, match_id: &str) -> Result<Holder, StoreError>;

    /// Whether a node is to seal this match, and its replay is not yet stored.
    async fn is_sealing(&self, match_id: &str) -> Result<bool, StoreError>;

    /// Takes a `mesh` match, unless another lease has it that is not revoked.
    async fn claim_mesh(
        &self,
        match_id: &str,
        lease: Token,
    ) -> Result<Option<MeshClaim>, StoreError>;

    /// Ends a turn in which no term was granted after `now_ms`.
    async fn release_mesh(
        &self,
        match_id: &str,
        claim: MeshClaim,
        now_ms: i64,
    ) -> Result<(), StoreError>;

    /// Takes a match that is [`Holder::Offered`]. This is true for one caller, ever.
    async fn claim_offered(&self, match_id: &str, lease: Token) -> Result<bool, StoreError>;

    /// Takes the logs that nobody will add to: of leases that are revoked, and of matches that were
    /// offered, or given to `lease`, more than `max_wait` ago and are not among `running`.
    async fn adopt_matches(
        &self,
        lease: Token,
        running: &[String],
        max_wait: Duration,
    ) -> Result<Vec<String>, StoreError>;

    /// Gives `lease` the logs that have none: those that a single server left.
    async fn lease_unleased_logs(&self, lease: Token) -> Result<(), StoreError>;
}

#[async_trait]
impl MatchLeases for ClusterStore {
    async fn holder_of(&self, match_id: &str) -> Result<Holder, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_as::<_, (String, bool, Option<i64>)>(
                "SELECT kind, lease IS NULL, node FROM match_leases
                 LEFT JOIN node_leases ON token = lease AND NOT is_revoked WHERE match_id = $1",
            );
            Ok(match query.bind(match_id).fetch_optional(db).await? {
                Some((kind, _, Some(node))) if kind == "ended" => {
                    Holder::Ended(node.cast_unsigned())
                }
                Some((_, _, Some(node))) => Holder::Node(node.cast_unsigned()),
                Some((kind, true, None)) if kind == "sealed" => Holder::Offered,
                _ => Holder::Nobody,
            })
        })
    }

    async fn is_sealing(&self, match_id: &str) -> Result<bool, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT EXISTS (SELECT FROM match_leases WHERE match_id = $1 AND kind = 'sealed')",
            );
            Ok(query.bind(match_id).fetch_one(db).await?)
        })
    }

    async fn claim_mesh(
        &self,
        match_id: &str,
        lease: Token,
    ) -> Result<Option<MeshClaim>, StoreError> {
        on_postgres!(self, |db| {
            // A lease that is newer than this statement's snapshot is not seen, and must not pass
            // for revoked.
            let query = sqlx::query_as::<_, (i64, i64)>(
                "INSERT INTO match_leases AS m (match_id, kind, lease) VALUES ($1, 'mesh', $2)
                 ON CONFLICT (match_id) DO UPDATE SET lease = $2, since = now(), turn = m.turn + 1,
                     granted_until = GREATEST(
                         m.granted_until,
                         (SELECT grants_until FROM node_leases WHERE token = m.lease))
                 WHERE m.kind = 'mesh' AND (m.lease IS NULL OR m.lease = $2
                     OR EXISTS (SELECT FROM node_leases WHERE token = m.lease AND is_revoked))
                 RETURNING turn, granted_until",
            );
            let claim = query.bind(match_id).bind(lease.0).fetch_optional(db).await?;
            Ok(claim.map(|(turn, granted_until_ms)| MeshClaim { turn, granted_until_ms }))
        })
    }

    async fn release_mesh(
        &self,
        match_id: &str,
        claim: MeshClaim,
        now_ms: i64,
    ) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "UPDATE match_leases
                 SET lease = NULL, since = now(), granted_until = GREATEST(granted_until, $3)
                 WHERE match_id = $1 AND turn = $2",
            );
            Ok(query.bind(match_id).bind(claim.turn).bind(now_ms).execute(db).await.map(drop)?)
        })
    }

    async fn claim_offered(&self, match_id: &str, lease: Token) -> Result<bool, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "UPDATE match_leases SET lease = $2, since = now()
                 WHERE match_id = $1 AND kind = 'sealed' AND lease IS NULL",
            );
            Ok(query.bind(match_id).bind(lease.0).execute(db).await?.rows_affected() > 0)
        })
    }

    async fn adopt_matches(
        &self,
        lease: Token,
        running: &[String],
        max_wait: Duration,
    ) -> Result<Vec<String>, StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query_scalar(
                "UPDATE match_leases SET lease = $1, since = now() WHERE match_id IN (
                     SELECT match_id FROM match_leases m
                     WHERE kind = 'sealed' AND match_id <> ALL ($2) AND (
                         EXISTS (SELECT FROM node_leases WHERE token = m.lease AND is_revoked)
                         OR since < now() - $3 AND (lease = $1
                             OR NOT EXISTS (SELECT FROM node_leases WHERE token = m.lease)))
                     FOR UPDATE SKIP LOCKED)
                 RETURNING match_id",
            );
            Ok(query.bind(lease.0).bind(running).bind(max_wait).fetch_all(db).await?)
        })
    }

    async fn lease_unleased_logs(&self, lease: Token) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query(
                "INSERT INTO match_leases (match_id, kind, lease, since)
                 SELECT match_id, 'sealed', $1, 'epoch' FROM live_logs WHERE part = 0
                 ON CONFLICT DO NOTHING",
            );
            Ok(query.bind(lease.0).execute(db).await.map(drop)?)
        })
    }
}

impl ClusterStore {
    /// For a single server that takes over from a cluster, and ends all of its matches.
    pub async fn delete_sealed_leases(&self) -> Result<(), StoreError> {
        on_postgres!(self, |db| {
            let query = sqlx::query("DELETE FROM match_leases WHERE kind = 'sealed'");
            Ok(query.execute(db).await.map(drop)?)
        })
    }
}
