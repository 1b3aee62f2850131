//! Does what the SQL of `RoomTable` does, with the faults that a database and the way to it have.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tickseal_cluster::NodeId;
use tickseal_store::{RoomRow, RoomTable, StartedMatch, StoreError};
use tokio::time::sleep;

use super::fake_bookings::FakeBookings;

/// Each way. It lets the statements of several nodes interleave.
const LATENCY: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
pub(super) struct MemoryTable(Arc<Mutex<Database>>);

#[derive(Default)]
pub(super) struct Database {
    pub(super) rows: BTreeMap<String, Stored>,
    last_version: i64,
    pub(super) bookings: FakeBookings,
    /// The ids of the matches that were stored with a room.
    pub(super) matches: Vec<String>,
    /// Every statement fails.
    pub(super) is_down: bool,
    /// The next write is done, but its node never gets the answer.
    pub(super) loses_next_answer: bool,
    /// The statements of these nodes wait.
    pub(super) paused: HashSet<NodeId>,
    pub(super) without_lease: HashSet<NodeId>,
}

pub(super) struct Stored {
    pub(super) version: i64,
    pub(super) row: RoomRow,
    leads_queue: bool,
}

/// One node's way to the table.
pub(super) struct TableConnection(MemoryTable, NodeId);

impl MemoryTable {
    pub(super) fn connect(&self, node: NodeId) -> TableConnection {
        TableConnection(self.clone(), node)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Database> {
        self.0.lock()
    }
}

impl Database {
    fn put(&mut self, code: &str, row: &RoomRow, leads_queue: bool) -> i64 {
        self.last_version += 1;
        let (version, leads_queue) = (self.last_version, leads_queue && row.waiting > 0);
        self.rows.insert(code.into(), Stored { version, row: row.clone(), leads_queue });
        version
    }

    fn at_version(&self, code: &str, version: i64) -> Option<&Stored> {
        self.rows.get(code).filter(|stored| stored.version == version)
    }
}

impl TableConnection {
    async fn run<T>(&self, statement: impl FnOnce(&mut Database) -> T) -> Result<T, StoreError> {
        sleep(LATENCY).await;
        while self.0.lock().paused.contains(&self.1) {
            sleep(100 * LATENCY).await;
        }
        let (result, is_lost) = {
            let database = &mut *self.0.lock();
            if database.is_down {
                return Err(StoreError::Unreachable);
            }
            let before = database.last_version;
            let result = statement(database);
            let has_written = database.last_version > before;
            (result, has_written && std::mem::take(&mut database.loses_next_answer))
        };
        if is_lost {
            std::future::pending::<()>().await;
        }
        sleep(LATENCY).await;
        Ok(result)
    }
}

#[async_trait]
impl RoomTable for TableConnection {
    async fn room(&self, code: &str) -> Result<Option<(i64, String)>, StoreError> {
        self.run(|db| db.rows.get(code).map(|room| (room.version, room.row.state.clone()))).await
    }

    async fn add_room(
        &self,
        code: &str,
        row: &RoomRow,
        leads_queue: bool,
    ) -> Result<Option<i64>, StoreError> {
        self.run(|db| {
            let is_led =
                db.rows.values().any(|room| room.leads_queue && room.row.queue == row.queue);
            let conflicts =
                db.rows.contains_key(code) || (leads_queue && row.waiting > 0 && is_led);
            (!conflicts).then(|| db.put(code, row, leads_queue))
        })
        .await
    }

    async fn replace_room(
        &self,
        code: &str,
        version: i64,
        row: &RoomRow,
        started: Option<&StartedMatch>,
    ) -> Result<Option<i64>, StoreError> {
        self.run(|db| {
            let Some(before) = db.at_version(code, version) else { return Ok(None) };
            if let Some(progress) = &row.booking {
                db.bookings.lock().advance(progress)?;
            }
            let leads_queue = before.leads_queue && before.row.queue == row.queue;
            db.matches.extend(started.map(|started| started.match_id.clone()));
            Ok(Some(db.put(code, row, leads_queue)))
        })
        .await?
    }

    async fn delete_room(&self, code: &str, version: i64) -> Result<bool, StoreError> {
        self.run(|db| db.at_version(code, version).is_some() && db.rows.remove(code).is_some())
            .await
    }

    async fn list_rooms(
        &self,
        game: &str,
        version: Option<&str>,
        live: bool,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.run(|db| {
            let mut rows: Vec<_> = db.rows.values().map(|room| &room.row).collect();
            rows.retain(|row| row.game == game && version.is_none_or(|v| row.game_version == v));
            rows.sort_by_key(|row| row.free_seats);
            let listings =
                rows.iter().map(|row| if live { &row.live_listing } else { &row.listing });
            listings.flatten().take(limit).cloned().collect()
        })
        .await
    }

    async fn quick_rooms(
        &self,
        queue: &str,
        identity: Option<&str>,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let has_seat = |row: &RoomRow| row.identities.iter().any(|its| Some(&**its) == identity);
        self.run(|db| {
            let mut rows: Vec<_> = db.rows.iter().map(|(code, room)| (code, &room.row)).collect();
            rows.retain(|(_, row)| row.queue.as_deref() == Some(queue));
            rows.retain(|(_, row)| row.waiting > 0 || has_seat(row));
            rows.sort_by_key(|(_, row)| Reverse((has_seat(row), row.waiting)));
            rows.into_iter().map(|(code, _)| code.clone()).take(limit).collect()
        })
        .await
    }

    async fn rooms_on(&self, node: u64) -> Result<Vec<(String, i64)>, StoreError> {
        self.run(|db| {
            let rooms = db.rows.iter().filter(|(_, room)| room.row.nodes.contains(&node));
            rooms.map(|(code, room)| (code.clone(), room.version)).collect()
        })
        .await
    }

    async fn stale_rooms(
        &self,
        now_ms: i64,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u64>)>, StoreError> {
        self.run(|db| {
            let stale = db.rows.iter().filter_map(|(code, Stored { row, .. })| {
                let mut dead = row.nodes.clone();
                dead.retain(|&node| db.without_lease.contains(&NodeId(node)));
                let is_due = row.due_ms.is_some_and(|due| due <= now_ms);
                (is_due || !dead.is_empty()).then(|| (code.clone(), dead))
            });
            stale.take(limit).collect()
        })
        .await
    }

    async fn count_rooms(&self) -> Result<usize, StoreError> {
        self.run(|db| db.rows.len()).await
    }
}
