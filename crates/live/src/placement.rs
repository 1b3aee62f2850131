//! Which node of a cluster has which match.

use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_cluster::{Cluster, Event, Events, NodeId};
use tickseal_sim::replay::{Header, MatchId, Mode, Signed};
use tickseal_store::{ClusterStore, Holder, MeshClaim, StoreError};
use tickseal_tasks::KeyedMutex;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Live;
use super::bridge::{Bridge, End, Guest};
use super::connection::Connection;
use super::goodbye::Goodbye;
use super::lease::{Lease, Tenure};
use super::limits::{FORGET_INTERVAL, OFFER_LASTS, PULSE_INTERVAL, RENEW_INTERVAL};
use super::start::Seating;
use super::table::Arrival;
use crate::clock::Clock;

/// The key of a node's status that says whether it would take an offered match.
const TAKES_MATCHES: &str = "takesMatches";

pub(super) struct Placement {
    pub(super) store: ClusterStore,
    pub(super) lease: Lease,
    bridge: Arc<Bridge>,
    clock: Clock,
    /// By match, so that two hellos make one claim.
    claims: KeyedMutex,
    /// `mesh` matches that this node has let go of, and when.
    released: Mutex<Vec<(MatchId, MeshClaim, i64)>>,
    stop: CancellationToken,
}

/// Where a hello leads.
pub(super) enum Way {
    Door(Sender<Arrival>),
    Node(NodeId),
}

/// A running match's right to be on this node.
pub(super) struct Hold {
    pub(super) tenure: Arc<Tenure>,
    mesh: Option<(Arc<Placement>, MatchId, MeshClaim)>,
}

impl Hold {
    pub(super) fn new(tenure: Arc<Tenure>) -> Self {
        Self { tenure, mesh: None }
    }

    /// In `mesh`, the Unix milliseconds between which terms may be granted.
    pub(super) fn grants(&self) -> Option<(i64, i64)> {
        let (.., claim) = self.mesh.as_ref()?;
        Some((claim.granted_until_ms, self.tenure.grants_until_ms()))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some((placement, id, claim)) = &self.mesh {
            // A lease that is lost frees its matches by itself, and the clock may have jumped since.
            let now = placement.clock.millis();
            if !self.tenure.is_lost() {
                placement.released.lock().push((*id, *claim, now));
            }
        }
    }
}

impl Placement {
    /// Sets `clock` to the database's. The events are for [`Live::take_part`].
    pub(super) async fn join(
        store: ClusterStore,
        cluster: &Cluster,
        clock: Clock,
    ) -> Result<(Arc<Self>, Events), StoreError> {
        let lease = Lease::take(store.clone(), cluster.id(), clock.clone()).await?;
        store.lease_stray_logs(lease.tenure().token).await?;
        let (port, events) = cluster.port("live");
        let placement = Self {
            store,
            lease,
            bridge: Bridge::new(port),
            clock,
            claims: KeyedMutex::default(),
            released: Mutex::default(),
            stop: CancellationToken::new(),
        };
        Ok((Arc::new(placement), events))
    }

    /// Whether another node would take a match that this one offers.
    pub(super) fn has_relief(&self) -> bool {
        let nodes = self.bridge.port.cluster().nodes().into_iter();
        nodes
            .filter(|node| node.id != self.lease.node)
            .any(|node| node.status[TAKES_MATCHES] == true)
    }

    pub(super) fn bridge_to(&self, node: NodeId, guest: &Guest) -> Result<End, Goodbye> {
        let is_up = self.bridge.port.cluster().is_up();
        is_up.then(|| self.bridge.open(node, guest)).ok_or(Goodbye::ELSEWHERE)
    }

    /// For when every match has ended, and the journal has stored what it could.
    pub(super) async fn leave(&self) {
        self.stop.cancel();
        self.lease.give_up().await;
    }

    async fn release(&self) -> Result<(), StoreError> {
        loop {
            let Some((id, claim, at)) = self.released.lock().pop() else { return Ok(()) };
            let released = self.store.release_mesh(&id.to_string(), claim, at).await;
            released.inspect_err(|_| self.released.lock().push((id, claim, at)))?;
        }
    }
}

impl Live {
    /// Starts the chores of a node, which run until [`Placement::leave`].
    pub(super) fn take_part(self: &Arc<Self>, placement: Arc<Placement>, events: Events) {
        let (live, stop) = (self.clone(), placement.stop.clone());
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            tokio::join!(
                placement.lease.keep(),
                live.keep_tidy(&placement),
                live.keep_bridging(&placement.bridge, events),
                live.keep_pulsing(&placement.bridge),
            );
        }));
    }

    async fn keep_tidy(&self, placement: &Placement) {
        let mut forget_at = Instant::now();
        loop {
            if let Err(error) = self.tidy(placement, &mut forget_at).await {
                error.log("look for matches that have lost their node");
            }
            sleep(RENEW_INTERVAL).await;
        }
    }

    async fn tidy(&self, placement: &Placement, forget_at: &mut Instant) -> Result<(), StoreError> {
        let (lease, running) = (placement.lease.tenure().token, self.journal.matches());
        let adopted = placement.store.adopt_matches(lease, &running, OFFER_LASTS).await?;
        for id in adopted.iter().filter_map(|id| id.parse().ok()) {
            self.journal.adopt(id, Some(lease));
        }
        placement.release().await?;
        if Instant::now() >= *forget_at {
            placement.store.forget_old_leases().await?;
            *forget_at = Instant::now() + FORGET_INTERVAL;
        }
        Ok(())
    }

    async fn keep_pulsing(&self, bridge: &Bridge) {
        loop {
            let takes_matches = !self.is_draining() && self.has_lease();
            bridge.port.cluster().set_status(TAKES_MATCHES, takes_matches.into());
            bridge.pulse();
            sleep(PULSE_INTERVAL).await;
        }
    }

    async fn keep_bridging(self: &Arc<Self>, bridge: &Arc<Bridge>, mut events: Events) {
        loop {
            if let Event::Sent { from, payload } = events.next().await
                && let Some((guest, end)) = bridge.hear(from, &payload)
            {
                tokio::spawn(self.clone().welcome(guest, end));
            }
        }
    }

    async fn welcome(self: Arc<Self>, Guest { header, seat, address }: Guest, end: End) {
        let seated = async {
            let place = self.connections.take([address]).map_err(|_| Goodbye::BUSY)?;
            let is_seat = seat.index() < header.body.seats.len();
            match self.way(&header, address).await? {
                Way::Door(door) if is_seat => {
                    Ok((door.try_reserve_owned().map_err(|_| Goodbye::BUSY)?, place))
                }
                _ => Err(Goodbye::ELSEWHERE),
            }
        };
        match seated.await {
            Ok((entry, _place)) => _ = entry.send((seat, Connection::Bridged { end, _place })),
            Err(goodbye) => end.close(goodbye),
        }
    }

    /// Finds a match that is not running here, or takes it if it is free.
    pub(super) async fn locate(
        &self,
        placement: &Arc<Placement>,
        header: &Signed<Header>,
        address: IpAddr,
    ) -> Result<Way, Goodbye> {
        let id = header.body.match_id;
        let _guard = placement.claims.lock(id).await;
        if let Some(door) = self.running(id)? {
            return Ok(Way::Door(door));
        }
        let (store, name, tenure) = (&placement.store, id.to_string(), placement.lease.tenure());
        let is_mesh = header.body.rules.mode == Mode::Mesh;
        let key = self.keys.secret(header.body.issuer).ok_or(Goodbye::FOREIGN)?;
        let (place, mesh) = match store.holder_of(&name).await? {
            Holder::Node(node) | Holder::Ended(node) if node != placement.lease.node.0 => {
                return Ok(Way::Node(NodeId(node)));
            }
            _ if is_mesh => {
                let place = self.mesh_matches.take([address]).map_err(|_| Goodbye::BUSY)?;
                let Some(claim) = store.claim_mesh(&name, tenure.token).await? else {
                    return beaten_by(store.holder_of(&name).await?);
                };
                (place, Some((placement.clone(), id, claim)))
            }
            Holder::Offered if self.is_draining() => return Err(Goodbye::STOPPING),
            Holder::Offered if !self.has_lease() => return Err(Goodbye::BUSY),
            Holder::Offered => {
                let place = self.matches.take([address]).map_err(|_| Goodbye::BUSY)?;
                if !store.claim_offered(&name, tenure.token).await? {
                    return beaten_by(store.holder_of(&name).await?);
                }
                (place, None)
            }
            // It is about to start here, or its replay to be stored.
            Holder::Node(_) => return Err(Goodbye::BUSY),
            Holder::Ended(_) | Holder::Nobody => return Err(Goodbye::OVER),
        };
        let seating = Seating { key, place, hold: Some(Hold { tenure, mesh }) };
        self.open(header.clone(), seating).map(Way::Door).ok_or(Goodbye::STOPPING)
    }
}

/// Another node has claimed the match in the same moment.
fn beaten_by(holder: Holder) -> Result<Way, Goodbye> {
    match holder {
        Holder::Node(node) => Ok(Way::Node(NodeId(node))),
        _ => Err(Goodbye::BUSY),
    }
}

impl From<StoreError> for Goodbye {
    fn from(error: StoreError) -> Self {
        error.log("find a match's node");
        Self::ELSEWHERE
    }
}
