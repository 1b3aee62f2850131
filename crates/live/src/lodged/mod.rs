//! Stores the checkpoints that the players of `mesh` matches lodge, and says what they show.
//!
//! A match only adds to memory, through its [`Lodger`]. One task writes for all of them.

mod summary;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tickseal_limits::{RateLimit, refusals};
use tickseal_netcode::{Lodged, LodgedStatus, MatchTime, Server};
use tickseal_sim::Tick;
use tickseal_sim::format::{MatchId, OccupantId};
use tickseal_store::{LodgedRow, Store};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::summary::lodged_summary;
use crate::limits::{
    LODGE_INTERVAL, LODGED_LIFETIME, LODGERS_PER_DAY, MAX_LODGED_BYTES, MAX_UNSTORED_LODGED,
    PRUNE_LODGED_INTERVAL, STORE_INTERVAL,
};

/// The rows that wait for the database.
pub(crate) struct Lodgings {
    unstored: Mutex<BTreeMap<(MatchId, OccupantId), LodgedRow>>,
    lodgers: RateLimit,
}

/// One match's handle on them.
pub(crate) struct Lodger {
    lodgings: Arc<Lodgings>,
    id: MatchId,
    /// For each player that has connected: whether its address may have one more row stored.
    is_allowed: BTreeMap<OccupantId, bool>,
    /// What was last queued of each player, and when.
    queued: BTreeMap<OccupantId, (LodgedStatus, Option<Tick>, MatchTime)>,
    next_look: Option<MatchTime>,
}

impl Lodgings {
    pub(crate) fn new(is_limited: bool) -> Arc<Self> {
        let lodgers = RateLimit::per_day(is_limited.then_some(LODGERS_PER_DAY));
        Arc::new(Self { unstored: Mutex::default(), lodgers })
    }

    pub(crate) fn open(self: &Arc<Self>, id: MatchId) -> Lodger {
        let (is_allowed, queued) = Default::default();
        Lodger { lodgings: self.clone(), id, is_allowed, queued, next_look: None }
    }

    /// False if too many wait.
    fn queue(&self, id: MatchId, lodged: &Lodged) -> bool {
        let Lodged { occupant, status, heard_at, latest, agreed } = lodged;
        let row = LodgedRow {
            match_id: id.to_string(),
            occupant: occupant.id.0.into(),
            seat: occupant.seat.0.into(),
            status: <&str>::from(status).into(),
            heard_tick: heard_at.map(i64::from),
            player: json!(occupant.player).to_string(),
            latest: latest.as_ref().map(|signed| json!(signed).to_string()),
            agreed: agreed.as_ref().map(|signed| json!(signed).to_string()),
        };
        let mut unstored = self.unstored.lock();
        let has_room = unstored.len() < MAX_UNSTORED_LODGED;
        if has_room {
            unstored.insert((id, occupant.id), row);
        }
        has_room
    }

    /// Writes until `stop`, and then whatever is left.
    pub(crate) async fn write_until(self: Arc<Self>, store: Store, stop: CancellationToken) {
        let mut prune_at = Instant::now() + PRUNE_LODGED_INTERVAL;
        while stop.run_until_cancelled(sleep(STORE_INTERVAL)).await.is_some() {
            self.write(&store).await;
            if Instant::now() >= prune_at {
                prune_at = Instant::now() + PRUNE_LODGED_INTERVAL;
                if let Err(error) = store.prune_lodged(LODGED_LIFETIME, MAX_LODGED_BYTES).await {
                    error.log("delete old lodged checkpoints");
                }
            }
        }
        self.write(&store).await;
    }

    async fn write(&self, store: &Store) {
        let unstored = std::mem::take(&mut *self.unstored.lock());
        let (keys, rows): (Vec<_>, Vec<_>) = unstored.into_iter().unzip();
        if !rows.is_empty()
            && let Err(error) = store.save_lodged(&rows).await
        {
            error.log("store lodged checkpoints");
            let mut unstored = self.unstored.lock();
            let newer = std::mem::replace(&mut *unstored, keys.into_iter().zip(rows).collect());
            for (key, row) in newer {
                if unstored.len() < MAX_UNSTORED_LODGED || unstored.contains_key(&key) {
                    unstored.insert(key, row);
                }
            }
        }
    }
}

impl Lodger {
    /// Counts a player against its own address, so that nobody can use up another's share.
    pub(crate) fn connect(&mut self, occupant: OccupantId, address: IpAddr) {
        let is_allowed = self.is_allowed.entry(occupant).or_insert(false);
        *is_allowed =
            *is_allowed || self.lodgings.lodgers.allows(address, Instant::now().into_std());
        if !*is_allowed {
            refusals::record("live", "too_many_lodged_checkpoints");
        }
    }

    /// Queues a player's row as soon as its status changes, and otherwise now and then.
    pub(crate) fn update(&mut self, server: &Server, now: MatchTime) {
        if self.next_look.is_some_and(|next| now < next) {
            return;
        }
        self.next_look = Some(now + STORE_INTERVAL / 2);
        let all = server.lodged(now);
        let is_anybody_allowed = self.is_allowed.values().any(|&is_allowed| is_allowed);
        let queued = |lodged: &Lodged| self.queued.get(&lodged.occupant.id);
        let is_due = |lodged: &Lodged| {
            queued(lodged).is_none_or(|&(status, heard_at, at)| {
                status != lodged.status || heard_at != lodged.heard_at && now >= at + LODGE_INTERVAL
            })
        };
        let may_store = |lodged: &&Lodged| {
            self.is_allowed.get(&lodged.occupant.id).copied().unwrap_or(is_anybody_allowed)
        };
        // Those who play go with any other, so that the rows agree on what all had signed.
        let is_any_due = all.iter().filter(may_store).any(is_due);
        let is_wanted = |lodged: &&Lodged| {
            is_due(lodged) || is_any_due && lodged.status == LodgedStatus::Playing
        };
        let due: Vec<_> = all.iter().filter(may_store).filter(is_wanted).collect();
        for lodged in due {
            if self.lodgings.queue(self.id, lodged) {
                self.queued.insert(lodged.occupant.id, (lodged.status, lodged.heard_at, now));
            }
        }
    }
}
