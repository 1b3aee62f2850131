//! From a header to a match on its thread.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tickseal_games::Games;
use tickseal_netcode::LoadGame;
use tickseal_sim::Fault;
use tickseal_sim::replay::{Hash, Header, Line, MatchId, Mode, SecretKey, Signed};
use tickseal_store::StartedMatch;
use tokio::sync::mpsc::{self, Sender};
use tokio::task::spawn_blocking;

use super::limits::MAX_ARRIVALS;
use super::overview::Attendance;
use super::placement::{Hold, Placement};
use super::quota::{Exceeded, Place};
use super::table::{Arrival, Setting, Table};
use super::{Busy, Doors, Live};

/// A match that may start. If this is dropped, nothing has happened.
pub struct Prepared {
    /// The signed header.
    pub header: Signed<Header>,
    /// Absent in `mesh`, and if another node is to take it.
    seating: Option<Seating>,
}

/// What this node needs to serve a match.
pub(super) struct Seating {
    pub(super) key: SecretKey,
    pub(super) place: Place,
    /// Absent outside a cluster.
    pub(super) hold: Option<Hold>,
}

/// Takes a match's door away however the match ends.
struct Hinge(Arc<Mutex<Doors>>, MatchId);

impl Live {
    /// Signs a new header, and starts its match if the server is to seal it. Only a room's change
    /// starts such a match, so the server never signs two logs for one header.
    pub fn start(
        &self,
        header: Header,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Signed<Header>, Busy> {
        self.launch(self.prepare(header, players)?)
    }

    /// The first half of [`Self::start`], for a room that has to be stored in between.
    pub fn prepare(
        &self,
        mut header: Header,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Prepared, Busy> {
        // The key may have been rotated since the header was drawn up.
        let key = self.keys.current();
        header.issuer = key.public();
        let is_draining = self.is_draining();
        if is_draining && !self.placement.as_deref().is_some_and(Placement::has_relief) {
            return Err(Busy::Stopping);
        }
        let is_sealed = header.rules.mode != Mode::Mesh;
        if is_sealed && !self.journal.has_room() {
            return Err(Busy::NoStorage);
        }
        // A lease that may have been revoked would lose the match at once.
        if !is_sealed || is_draining || !self.has_lease() {
            return Ok(Prepared { header: header.sign(&key), seating: None });
        }
        let place = self.matches.take(players).map_err(|exceeded| match exceeded {
            Exceeded::Total => Busy::Full,
            Exceeded::PerAddress => Busy::Greedy,
        })?;
        let hold = self.placement.as_ref().map(|placement| Hold::new(placement.lease.tenure()));
        Ok(Prepared { header: header.sign(&key), seating: Some(Seating { key, place, hold }) })
    }

    /// The second half.
    pub fn launch(&self, prepared: Prepared) -> Result<Signed<Header>, Busy> {
        let Prepared { header, seating } = prepared;
        if let Some(seating) = seating {
            self.open(header.clone(), seating).ok_or(Busy::Stopping)?;
        }
        self.started.fetch_add(1, Relaxed);
        Ok(header)
    }

    /// Runs a match, and returns its door, unless the server is stopping.
    pub(super) fn open(&self, header: Signed<Header>, seating: Seating) -> Option<Sender<Arrival>> {
        let rules = &header.body.rules;
        let module = rules.module.hash().filter(|_| rules.mode != Mode::Mesh);
        self.spawn(header, seating, load(self.games.clone(), module))
    }

    /// On the worker that has the fewest. A match that is running already is left as it is.
    pub(super) fn spawn(
        &self,
        header: Signed<Header>,
        Seating { key, place, hold }: Seating,
        game: impl Future<Output = LoadGame> + Send + 'static,
    ) -> Option<Sender<Arrival>> {
        let id = header.body.match_id;
        let mut doors = self.doors.lock();
        let doors = doors.as_mut()?;
        if let Some(door) = doors.get(&id) {
            return Some(door.clone());
        }
        let lease = hold.as_ref().map(|hold| hold.tenure.token);
        let recorder = (header.body.rules.mode != Mode::Mesh).then(|| self.journal.open(id, lease));
        let (door, arrivals) = mpsc::channel(MAX_ARRIVALS);
        let (clock, folder, tasks) = (self.clock.clone(), self.folder.clone(), self.tasks.clone());
        let attendance = recorder.is_none().then(|| Attendance::new(self.attended_meshes.clone()));
        let setting = Setting {
            header,
            key,
            clock,
            folder,
            arrivals,
            recorder,
            attendance,
            place,
            hold,
            tasks,
        };
        let held = (Hinge(self.doors.clone(), id), self.tasks.token());
        self.workers.spawn_pinned(move || async move {
            let _held = held;
            Table::new(setting, game.await).run().await;
        });
        doors.insert(id, door.clone());
        Some(door)
    }
}

impl Prepared {
    /// What a shared database must have before the match is launched.
    pub fn record(&self) -> Option<StartedMatch> {
        let hold = self.seating.as_ref().and_then(|seating| seating.hold.as_ref());
        (self.header.body.rules.mode != Mode::Mesh).then(|| StartedMatch {
            match_id: self.header.body.match_id.to_string(),
            lease: hold.map(|hold| hold.tenure.token),
            header: format!("{}\n", Line::Header(Box::new(self.header.clone()))),
        })
    }
}

/// Off the match's thread: a module's first use takes a second, which other matches must not wait.
async fn load(games: Arc<Games>, module: Option<Hash>) -> LoadGame {
    let game = match module {
        Some(module) => (spawn_blocking(move || games.load(module)).await)
            .unwrap_or_else(|error| Err(Fault(error.to_string()))),
        None => Err(Fault("the server does not play this match".into())),
    };
    Box::new(move || game?.engine())
}

impl Drop for Hinge {
    fn drop(&mut self) {
        if let Some(doors) = self.0.lock().as_mut() {
            doors.remove(&self.1);
        }
    }
}
