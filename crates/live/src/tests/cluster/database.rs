//! Stands in for the tables of PostgreSQL that a node's matches use, with the faults that the way
//! to them can have. It reads only tokio's clock. `contract` holds it to what PostgreSQL does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tickseal_replays::PackedLog;
use tickseal_sim::format::MatchId;
use tickseal_store::{
    Holder, LogPart, MatchLeases, MeshClaim, NodeLeases, StartedMatch, StoreError, Token,
};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::log_store::LogStore;

/// The database's clock at the start, which is years from the system's.
const EPOCH: Duration = Duration::from_secs(1_000_000_000);

/// One node's connection. [`Self::connect`] gives another to the same tables.
#[derive(Clone)]
pub(super) struct MemoryDatabase {
    tables: Arc<Mutex<Tables>>,
    started: Instant,
    pub(super) link: watch::Sender<Link>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Up,
    /// Every statement fails.
    Down,
    /// Every statement waits, as on a node that is paused.
    Stalled,
    /// Only taking a lease fails.
    RefusingLeases,
}

#[derive(Default)]
pub(super) struct Tables {
    /// A lease's token is its index. None is ever deleted.
    pub(super) nodes: Vec<NodeRow>,
    pub(super) matches: BTreeMap<String, MatchRow>,
    pub(super) logs: BTreeMap<String, BTreeMap<u32, String>>,
    pub(super) replays: Vec<(MatchId, PackedLog)>,
    /// How many transactions have added to logs.
    pub(super) appends: usize,
}

pub(super) struct NodeRow {
    pub(super) node: u64,
    expires_at: Duration,
    pub(super) is_revoked: bool,
    pub(super) grants_until: i64,
}

#[derive(Default)]
pub(super) struct MatchRow {
    kind: Kind,
    pub(super) lease: Option<Token>,
    pub(super) since: Duration,
    turn: i64,
    pub(super) granted_until: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Sealed,
    Mesh,
    Ended,
}

impl MemoryDatabase {
    pub(super) fn new() -> Self {
        Self { tables: Arc::default(), started: Instant::now(), link: watch::Sender::new(Link::Up) }
    }

    pub(super) fn connect(&self) -> Self {
        Self { link: watch::Sender::new(Link::Up), ..self.clone() }
    }

    pub(super) fn time(&self) -> Duration {
        EPOCH + self.started.elapsed()
    }

    pub(super) fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock()
    }

    /// What a room stores together with its change.
    pub(super) fn start_match(&self, StartedMatch { match_id, lease, header }: StartedMatch) {
        let mut tables = self.tables();
        let row = MatchRow { lease, since: self.time(), ..MatchRow::default() };
        tables.matches.insert(match_id.clone(), row);
        tables.logs.insert(match_id, [(0, header)].into());
    }

    async fn query(&self) -> Result<MutexGuard<'_, Tables>, StoreError> {
        tokio::task::yield_now().await;
        let link = *self.link.subscribe().wait_for(|&link| link != Link::Stalled).await.unwrap();
        if link == Link::Down { Err(StoreError::Unreachable) } else { Ok(self.tables()) }
    }
}

fn lease_row(nodes: &[NodeRow], lease: Option<Token>) -> Option<&NodeRow> {
    nodes.get(usize::try_from(lease?.0).ok()?)
}

#[async_trait]
impl NodeLeases for MemoryDatabase {
    async fn now(&self) -> Result<Duration, StoreError> {
        self.query().await.map(|_| self.time())
    }

    async fn take_lease(&self, node: u64, lasts: Duration) -> Result<Token, StoreError> {
        let nodes = &mut self.query().await?.nodes;
        if *self.link.borrow() == Link::RefusingLeases {
            return Err(StoreError::Unreachable);
        }
        let expires_at = self.time() + lasts;
        nodes.push(NodeRow { node, expires_at, is_revoked: false, grants_until: 0 });
        Ok(Token(nodes.len() as i64 - 1))
    }

    async fn renew_lease(
        &self,
        lease: Token,
        lasts: Duration,
        until: i64,
    ) -> Result<bool, StoreError> {
        let row = &mut self.query().await?.nodes[lease.0 as usize];
        if !row.is_revoked {
            (row.expires_at, row.grants_until) = (self.time() + lasts, row.grants_until.max(until));
        }
        Ok(!row.is_revoked)
    }

    async fn give_up_lease(&self, lease: Token, now_ms: i64) -> Result<(), StoreError> {
        let row = &mut self.query().await?.nodes[lease.0 as usize];
        if !row.is_revoked {
            (row.is_revoked, row.grants_until) = (true, row.grants_until.min(now_ms));
        }
        Ok(())
    }

    async fn revoke_expired_leases(&self) -> Result<Vec<u64>, StoreError> {
        let mut revoked = Vec::new();
        for row in &mut self.query().await?.nodes {
            if !row.is_revoked && row.expires_at < self.time() {
                row.is_revoked = true;
                revoked.push(row.node);
            }
        }
        Ok(revoked)
    }

    /// PostgreSQL deletes only what is an hour old, which nothing in a test is.
    async fn delete_old_leases(&self) -> Result<(), StoreError> {
        self.query().await.map(drop)
    }
}

#[async_trait]
impl MatchLeases for MemoryDatabase {
    async fn holder_of(&self, id: &str) -> Result<Holder, StoreError> {
        let tables = self.query().await?;
        let Some(row) = tables.matches.get(id) else { return Ok(Holder::Nobody) };
        Ok(match lease_row(&tables.nodes, row.lease).filter(|lease| !lease.is_revoked) {
            Some(lease) if row.kind == Kind::Ended => Holder::Ended(lease.node),
            Some(lease) => Holder::Node(lease.node),
            None if row.kind == Kind::Sealed && row.lease.is_none() => Holder::Offered,
            None => Holder::Nobody,
        })
    }

    async fn is_sealing(&self, id: &str) -> Result<bool, StoreError> {
        Ok(self.query().await?.matches.get(id).is_some_and(|row| row.kind == Kind::Sealed))
    }

    async fn claim_mesh(&self, id: &str, lease: Token) -> Result<Option<MeshClaim>, StoreError> {
        let Tables { nodes, matches, .. } = &mut *self.query().await?;
        let new = MatchRow { kind: Kind::Mesh, turn: -1, ..MatchRow::default() };
        let row = matches.entry(id.into()).or_insert(new);
        let holder = lease_row(nodes, row.lease);
        let is_free = row.lease.is_none_or(|held| held == lease)
            || holder.is_some_and(|holder| holder.is_revoked);
        if row.kind != Kind::Mesh || !is_free {
            return Ok(None);
        }
        row.granted_until = row.granted_until.max(holder.map_or(0, |holder| holder.grants_until));
        (row.lease, row.since, row.turn) = (Some(lease), self.time(), row.turn + 1);
        Ok(Some(MeshClaim { turn: row.turn, granted_until_ms: row.granted_until }))
    }

    async fn release_mesh(
        &self,
        id: &str,
        claim: MeshClaim,
        now_ms: i64,
    ) -> Result<(), StoreError> {
        let matches = &mut self.query().await?.matches;
        if let Some(row) = matches.get_mut(id).filter(|row| row.turn == claim.turn) {
            (row.lease, row.granted_until) = (None, row.granted_until.max(now_ms));
        }
        Ok(())
    }

    async fn claim_offered(&self, id: &str, lease: Token) -> Result<bool, StoreError> {
        let matches = &mut self.query().await?.matches;
        let offered = |row: &&mut MatchRow| row.kind == Kind::Sealed && row.lease.is_none();
        let Some(row) = matches.get_mut(id).filter(offered) else { return Ok(false) };
        (row.lease, row.since) = (Some(lease), self.time());
        Ok(true)
    }

    async fn adopt_matches(
        &self,
        lease: Token,
        running: &[String],
        max_wait: Duration,
    ) -> Result<Vec<String>, StoreError> {
        let Tables { nodes, matches, .. } = &mut *self.query().await?;
        let mut adopted = Vec::new();
        for (id, row) in matches {
            let holder = lease_row(nodes, row.lease);
            let is_unused = row.since + max_wait < self.time()
                && (row.lease == Some(lease) || holder.is_none());
            let is_lost = holder.is_some_and(|holder| holder.is_revoked);
            if row.kind == Kind::Sealed && !running.contains(id) && (is_lost || is_unused) {
                (row.lease, row.since) = (Some(lease), self.time());
                adopted.push(id.clone());
            }
        }
        Ok(adopted)
    }

    async fn lease_unleased_logs(&self, lease: Token) -> Result<(), StoreError> {
        let Tables { matches, logs, .. } = &mut *self.query().await?;
        for id in logs.keys() {
            let row = MatchRow { lease: Some(lease), ..MatchRow::default() };
            matches.entry(id.clone()).or_insert(row);
        }
        Ok(())
    }
}

#[async_trait]
impl LogStore for MemoryDatabase {
    fn has_room(&self) -> bool {
        *self.link.borrow() != Link::Down
    }

    async fn append(&self, parts: &[LogPart]) -> Result<Vec<String>, StoreError> {
        let Tables { matches, logs, appends, .. } = &mut *self.query().await?;
        *appends += 1;
        let mut fenced = Vec::new();
        for LogPart { match_id, lease, number, lines } in parts {
            let holds = |row: &MatchRow| row.kind == Kind::Sealed && row.lease == *lease;
            if lease.is_none() || matches.get(match_id).is_some_and(holds) {
                logs.entry(match_id.clone()).or_default().insert(*number, lines.clone());
            } else {
                fenced.push(match_id.clone());
            }
        }
        Ok(fenced)
    }

    async fn read(&self, id: MatchId) -> Result<Vec<u8>, StoreError> {
        let tables = self.query().await?;
        let parts = tables.logs.get(&id.to_string()).into_iter().flat_map(BTreeMap::values);
        Ok(parts.flat_map(|lines| lines.bytes()).collect())
    }

    async fn replace(
        &self,
        id: MatchId,
        lease: Option<Token>,
        replay: PackedLog,
    ) -> Result<(), StoreError> {
        let Tables { matches, logs, replays, .. } = &mut *self.query().await?;
        let is_stored = replays.iter().any(|(_, stored)| stored.id == replay.id);
        let holds =
            |row: &&mut MatchRow| row.lease == lease && (row.kind == Kind::Sealed || is_stored);
        matches.get_mut(&id.to_string()).filter(holds).ok_or(StoreError::Fenced)?.kind =
            Kind::Ended;
        logs.remove(&id.to_string());
        if !is_stored {
            replays.push((id, replay));
        }
        Ok(())
    }
}
