//! The server's part in matches while they are played. `docs/live.md` describes it for clients.
//!
//! A socket says `hello` on the network's threads, and then moves to the worker thread of its
//! match. There the match is one task, a `table`, which owns its netcode and its sockets. So no
//! frame is queued between threads, and a panic unwinds that match alone. What the server seals
//! goes to the `journal`. Every bound is in `limits`.

mod goodbye;
mod hello;
mod journal;
mod limits;
mod overview;
mod quota;
mod socket;
mod table;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::available_parallelism;

use parking_lot::Mutex;
use tickseal_sim::replay::{Hash, Header, MatchId, Mode, PublicKey, SecretKey, Signed};
use tickseal_sim::{Fault, Hex};
use tickseal_store::{Store, StoreError};
use tickseal_stream::Stream;
use tokio::sync::mpsc::{self, Sender};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{LocalPoolHandle, TaskTracker};

use self::goodbye::Goodbye;
use self::hello::Hello;
use self::journal::Journal;
pub use self::limits::LiveLimits;
use self::limits::{
    CONNECTS_PER_MINUTE, Count, HELLO_TIMEOUT, MAX_ARRIVALS, MAX_WORKERS, MESH_MATCHES,
    STOP_TIMEOUT, STRANGERS,
};
pub use self::overview::LiveCounts;
use self::quota::{Exceeded, Place, Quota};
use self::socket::Socket;
use self::table::{Arrival, Setting, Table};
use crate::clock::Clock;
use crate::games::Loaded;
use crate::{Games, Keys, RateLimit, Replays, random};

/// The way into each running match. There is none once the server is stopping.
type Doors = Option<HashMap<MatchId, Sender<Arrival>>>;

/// A server's live matches.
pub struct Live {
    keys: Arc<Keys>,
    clock: Clock,
    games: Arc<Games>,
    workers: LocalPoolHandle,
    /// Matches, and sockets that are closing.
    tasks: TaskTracker,
    doors: Arc<Mutex<Doors>>,
    journal: Arc<Journal>,
    writer: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
    matches: Quota,
    mesh_matches: Quota,
    connections: Quota,
    strangers: Quota,
    connects: RateLimit,
    started: AtomicU64,
    is_draining: AtomicBool,
}

/// Why a match cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Busy {
    #[error("the server has all the live matches that it allows: try again soon")]
    Full,
    #[error(
        "a player's address is in all the live matches that one address may be: try again soon"
    )]
    Greedy,
    #[error("the server has no room for this match's replay: tell its operator")]
    NoStorage,
    #[error("the server is stopping: try again in a minute")]
    Stopping,
}

/// Why a connection is not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unadmitted {
    /// All addresses together have too many.
    #[error("the server has all the connections to matches that it allows: try again soon")]
    Full,
    /// This address has too many, or makes them too often.
    #[error("this address has too many connections to matches: close some, and wait a minute")]
    Greedy,
}

/// Leave for one connection to say its hello.
pub struct Admission {
    address: IpAddr,
    connection: Place,
    stranger: Place,
}

/// Takes a match's door away however the match ends.
struct Hinge(Arc<Mutex<Doors>>, MatchId);

impl Live {
    /// Starts the threads, after making replays of any logs that a crash left. `keys` sign headers
    /// and endings. Without `limits`, nothing is counted.
    pub async fn new(
        store: Store,
        replays: Arc<Replays>,
        games: Arc<Games>,
        keys: Arc<Keys>,
        limits: Option<LiveLimits>,
    ) -> Result<Arc<Self>, StoreError> {
        let journal = Arc::new(Journal::recover(store, replays).await?);
        let stop = CancellationToken::new();
        let writer = tokio::spawn(journal.clone().keep_writing(stop.clone()));
        let cores = available_parallelism().map_or(1, usize::from);
        let quota = |count: fn(LiveLimits) -> Count| Quota::new(limits.map(count));
        Ok(Arc::new(Self {
            keys,
            clock: Clock::new(),
            games,
            workers: LocalPoolHandle::new(cores.min(MAX_WORKERS)),
            tasks: TaskTracker::new(),
            doors: Arc::new(Mutex::new(Some(HashMap::new()))),
            journal,
            writer: Mutex::new(Some((stop, writer))),
            matches: quota(|set| Count {
                total: set.matches,
                per_address: set.matches_per_address,
            }),
            mesh_matches: quota(|_| MESH_MATCHES),
            connections: quota(|set| Count {
                total: set.connections,
                per_address: set.connections_per_address,
            }),
            strangers: quota(|_| STRANGERS),
            connects: RateLimit::per_minute(limits.map(|_| CONNECTS_PER_MINUTE)),
            started: AtomicU64::new(0),
            is_draining: AtomicBool::new(false),
        }))
    }

    pub(crate) fn clock(&self) -> Clock {
        self.clock
    }

    pub(crate) fn issuer(&self) -> PublicKey {
        self.keys.current().public()
    }

    /// Whether the server is sealing this match, or has yet to store its replay.
    pub fn is_live(&self, id: MatchId) -> bool {
        self.journal.contains(id)
    }

    /// Signs a new header, and starts its match if the server is to seal it. Nothing else starts
    /// such a match, so the server never signs two logs for one header.
    pub(crate) fn start(
        &self,
        mut header: Header,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Signed<Header>, Busy> {
        // The key may have been rotated since the header was drawn up.
        let key = self.keys.current();
        header.issuer = key.public();
        if self.is_draining() {
            return Err(Busy::Stopping);
        }
        if header.rules.mode == Mode::Mesh {
            self.started.fetch_add(1, Relaxed);
            return Ok(header.sign(&key));
        }
        if !self.journal.has_room() {
            return Err(Busy::NoStorage);
        }
        let place = self.matches.take(players).map_err(|exceeded| match exceeded {
            Exceeded::Total => Busy::Full,
            Exceeded::PerAddress => Busy::Greedy,
        })?;
        let header = header.sign(&key);
        let mut doors = self.doors.lock();
        let doors = doors.as_mut().ok_or(Busy::Stopping)?;
        doors.insert(header.body.match_id, self.spawn(header.clone(), key, place));
        self.started.fetch_add(1, Relaxed);
        Ok(header)
    }

    /// Runs a match on the worker that has the fewest, and returns its door.
    fn spawn(&self, header: Signed<Header>, key: SecretKey, place: Place) -> Sender<Arrival> {
        let (id, module) = (header.body.match_id, header.body.rules.module.hash());
        let recorder = (header.body.rules.mode != Mode::Mesh).then(|| self.journal.open(id));
        let game = load(self.games.clone(), module.filter(|_| recorder.is_some()));
        let (door, arrivals) = mpsc::channel(MAX_ARRIVALS);
        let (clock, tasks) = (self.clock, self.tasks.clone());
        let setting = Setting { header, key, clock, arrivals, recorder, place, tasks };
        let held = (Hinge(self.doors.clone(), id), self.tasks.token());
        self.workers.spawn_pinned(move || async move {
            let _held = held;
            let game = game.await;
            Table::new(setting, Box::new(move || game?.engine())).run().await;
        });
        door
    }

    /// Counts a new connection, or refuses it.
    pub fn admit(&self, address: IpAddr) -> Result<Admission, Unadmitted> {
        if !self.connects.allows(address) {
            return Err(Unadmitted::Greedy);
        }
        let take = |quota: &Quota| {
            quota.take([address]).map_err(|exceeded| match exceeded {
                Exceeded::Total => Unadmitted::Full,
                Exceeded::PerAddress => Unadmitted::Greedy,
            })
        };
        Ok(Admission {
            address,
            connection: take(&self.connections)?,
            stranger: take(&self.strangers)?,
        })
    }

    /// Takes a connection's hello, and hands it to the match `id`. `upgraded` gives the connection
    /// once it speaks WebSocket, with any bytes that were already read from it.
    pub async fn connect(
        self: Arc<Self>,
        id: MatchId,
        admission: Admission,
        upgraded: impl Future<Output = Option<(Stream, Vec<u8>)>>,
    ) {
        let Admission { address, connection, stranger: _stranger } = admission;
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let Ok(Some((stream, early))) = timeout_at(deadline, upgraded).await else { return };
        let Ok(mut socket) = Socket::new(stream, early, connection).await else { return };
        let challenge = Hex(random());
        let greeted = async {
            let json = timeout_at(deadline, socket.ask(challenge.to_string())).await;
            let json = json.map_err(|_| Goodbye::LATE)??;
            let Hello { header, seat, .. } =
                Hello::check(&json, id, &self.keys.trusted(), challenge)?;
            let entry = self.door(header, address)?.try_reserve_owned();
            Ok((seat, entry.map_err(|_| Goodbye::BUSY)?))
        };
        match greeted.await {
            Ok((seat, entry)) => _ = entry.send((seat, Box::new(socket))),
            Err(goodbye) => socket.close(goodbye).await,
        }
    }

    /// A `mesh` match holds nothing that must last, so its header is enough to set it up anew.
    fn door(&self, header: Signed<Header>, address: IpAddr) -> Result<Sender<Arrival>, Goodbye> {
        let mut doors = self.doors.lock();
        let doors = doors.as_mut().ok_or(Goodbye::STOPPING)?;
        let id = header.body.match_id;
        if let Some(door) = doors.get(&id) {
            return Ok(door.clone());
        }
        if header.body.rules.mode != Mode::Mesh {
            return Err(Goodbye::OVER);
        }
        let place = self.mesh_matches.take([address]).map_err(|_| Goodbye::BUSY)?;
        let key = self.keys.secret(header.body.issuer).ok_or(Goodbye::FOREIGN)?;
        let door = self.spawn(header, key, place);
        doors.insert(id, door.clone());
        Ok(door)
    }

    /// Ends every match, and stores the logs of those that the server was sealing.
    pub async fn stop(&self) {
        drop(self.doors.lock().take());
        self.tasks.close();
        // The log of a match that is still busy becomes a replay at the next start.
        _ = timeout(STOP_TIMEOUT, self.tasks.wait()).await;
        let writer = self.writer.lock().take();
        if let Some((stop, writer)) = writer {
            stop.cancel();
            _ = writer.await;
        }
    }
}

/// Off the match's thread: a module's first use takes a second, which other matches must not wait.
async fn load(games: Arc<Games>, module: Option<Hash>) -> Result<Loaded, Fault> {
    let module = module.ok_or_else(|| Fault("the server does not play this match".into()))?;
    let loaded = spawn_blocking(move || games.load(module)).await;
    loaded.unwrap_or_else(|error| Err(Fault(error.to_string())))
}

impl Drop for Hinge {
    fn drop(&mut self) {
        if let Some(doors) = self.0.lock().as_mut() {
            doors.remove(&self.1);
        }
    }
}
