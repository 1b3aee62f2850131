//! The server's part in matches while they are played. `docs/internals/live-matches.md`
//! describes it.
//!
//! A socket says `hello` on the network's threads, and then moves to the worker thread of its
//! match. There the match is one task, a `table`, which owns its netcode and its sockets. So no
//! frame is queued between threads, and a panic unwinds that match alone. What the server seals
//! goes to the `journal`, and leaves memory for the `archive`. Every bound is in `limits`.
//!
//! In a cluster, `placement` says which node has a match, under its `lease`, and the
//! `bridge` carries the frames of players who have reached another.

mod archive;
mod bridge;
mod clock;
mod connection;
mod goodbye;
mod hello;
mod journal;
mod lease;
mod limits;
mod overview;
mod placement;
mod quota;
mod socket;
mod start;
mod table;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::available_parallelism;

use parking_lot::Mutex;
use rand::random;
use tickseal_cluster::{Cluster, NodeId};
use tickseal_games::Games;
use tickseal_limits::RateLimit;
use tickseal_replays::{Keys, Replays};
use tickseal_sim::Hex;
use tickseal_sim::replay::{Header, MatchId, Mode, PublicKey, Signed};
use tickseal_store::{Store, StoreError};
use tickseal_stream::Stream;
use tokio::sync::mpsc::Sender;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{LocalPoolHandle, TaskTracker};

use self::bridge::Guest;
pub use self::clock::Clock;
use self::connection::Connection;
use self::goodbye::Goodbye;
use self::hello::Hello;
pub use self::hello::proves_key;
use self::journal::Journal;
pub use self::limits::LiveLimits;
use self::limits::{
    CONNECTS_PER_MINUTE, Count, HELLO_TIMEOUT, MAX_WORKERS, MESH_MATCHES, STOP_TIMEOUT, STRANGERS,
};
pub use self::overview::LiveCounts;
use self::placement::{Placement, Way};
use self::quota::{Exceeded, Place, Quota};
use self::socket::Socket;
pub use self::start::Prepared;
use self::start::Seating;
use self::table::Arrival;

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
    /// Where matches keep their archives.
    folder: Arc<Path>,
    /// Absent outside a cluster.
    placement: Option<Arc<Placement>>,
    stopping: CancellationToken,
    writer: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
    matches: Quota,
    mesh_matches: Quota,
    connections: Quota,
    strangers: Quota,
    connects: RateLimit,
    started: AtomicU64,
    attended_meshes: Arc<AtomicUsize>,
    is_draining: AtomicBool,
}

/// Why a match cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Busy {
    /// All addresses together have too many matches.
    #[error("the server has all the live matches that it allows: try again soon")]
    Full,
    /// A player's address has too many.
    #[error(
        "a player's address is in all the live matches that one address may be: try again soon"
    )]
    Greedy,
    /// Its replay could not be stored.
    #[error("the server has no room for this match's replay: tell its operator")]
    NoStorage,
    /// The server is draining or stopping.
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

impl Live {
    /// Starts the threads, after making replays of any logs that a crash left. `keys` sign headers
    /// and endings, and `folder` takes temporary files. Without `limits`, nothing is counted.
    pub async fn new(
        store: Store,
        cluster: Option<&Cluster>,
        folder: &Path,
        replays: Arc<Replays>,
        games: Arc<Games>,
        keys: Arc<Keys>,
        limits: Option<LiveLimits>,
    ) -> Result<Arc<Self>, StoreError> {
        let (clock, placement, events, journal) = match cluster.zip(store.cluster()) {
            Some((cluster, shared)) => {
                let clock = Clock::following();
                let (placement, events) =
                    Placement::join(shared.clone(), cluster, clock.clone()).await?;
                (clock, Some(placement), Some(events), Journal::new(store, Some(shared), replays))
            }
            None => (Clock::new(), None, None, Journal::recover(store, replays).await?),
        };
        let journal = Arc::new(journal);
        let stop = CancellationToken::new();
        let writer = tokio::spawn(journal.clone().keep_writing(stop.clone()));
        let cores = available_parallelism().map_or(1, usize::from);
        let quota = |count: fn(LiveLimits) -> Count| Quota::new(limits.map(count));
        let live = Arc::new(Self {
            keys,
            clock,
            folder: folder.into(),
            placement,
            stopping: CancellationToken::new(),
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
            attended_meshes: Arc::default(),
            is_draining: AtomicBool::new(false),
        });
        if let Some((placement, events)) = live.placement.clone().zip(events) {
            live.take_part(placement, events);
        }
        Ok(live)
    }

    /// The clock that players sync to.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The key that new headers name.
    pub fn issuer(&self) -> PublicKey {
        self.keys.current().public()
    }

    /// Whether any node is sealing this match, or has yet to store its replay.
    pub async fn is_live(&self, id: MatchId) -> Result<bool, StoreError> {
        match &self.placement {
            Some(placement) => placement.store.is_sealing(&id.to_string()).await,
            None => Ok(self.journal.contains(id)),
        }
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
        let Admission { address, connection, stranger } = admission;
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let Ok(Some((stream, early))) = timeout_at(deadline, upgraded).await else { return };
        let Ok(mut socket) = Socket::new(stream, early, connection).await else { return };
        let challenge = Hex(random());
        let greeted = async {
            let json = timeout_at(deadline, socket.ask(challenge.to_string())).await;
            let json = json.map_err(|_| Goodbye::LATE)??;
            let Hello { header, seat, .. } =
                Hello::check(&json, id, &self.keys.trusted(), challenge)?;
            Ok::<_, Goodbye>((self.way(&header, address).await?, Guest { header, seat, address }))
        };
        let greeted = greeted.await;
        drop(stranger);
        let goodbye = match greeted {
            Ok((Way::Door(door), Guest { seat, .. })) => match door.try_reserve_owned() {
                Ok(entry) => {
                    entry.send((seat, Connection::Here(Box::new(socket))));
                    return;
                }
                Err(_) => Goodbye::BUSY,
            },
            Ok((Way::Node(node), guest)) => self.forward(node, &guest, &mut socket).await,
            Err(goodbye) => goodbye,
        };
        self.tasks.track_future(socket.close(goodbye)).await;
    }

    /// Serves a socket whose match is on another node, until it must close.
    async fn forward(&self, node: NodeId, guest: &Guest, socket: &mut Socket) -> Goodbye {
        let Some(placement) = &self.placement else { return Goodbye::OVER };
        let carried = async {
            match placement.bridge_to(node, guest) {
                Ok(end) => end.carry(socket).await,
                Err(goodbye) => goodbye,
            }
        };
        let carried = self.tasks.track_future(self.stopping.run_until_cancelled(carried));
        carried.await.unwrap_or(Goodbye::STOPPING)
    }

    fn running(&self, id: MatchId) -> Result<Option<Sender<Arrival>>, Goodbye> {
        Ok(self.doors.lock().as_ref().ok_or(Goodbye::STOPPING)?.get(&id).cloned())
    }

    /// A `mesh` match holds nothing that must last, so its header is enough to set it up anew.
    async fn way(&self, header: &Signed<Header>, address: IpAddr) -> Result<Way, Goodbye> {
        if let Some(door) = self.running(header.body.match_id)? {
            return Ok(Way::Door(door));
        }
        if let Some(placement) = &self.placement {
            return self.locate(placement, header, address).await;
        }
        if header.body.rules.mode != Mode::Mesh {
            return Err(Goodbye::OVER);
        }
        let place = self.mesh_matches.take([address]).map_err(|_| Goodbye::BUSY)?;
        let key = self.keys.secret(header.body.issuer).ok_or(Goodbye::FOREIGN)?;
        let door = self.open(header.clone(), Seating { key, place, hold: None });
        door.map(Way::Door).ok_or(Goodbye::STOPPING)
    }

    /// Ends every match, and stores the logs of those that the server was sealing.
    pub async fn stop(&self) {
        drop(self.doors.lock().take());
        self.stopping.cancel();
        self.tasks.close();
        // The log of a match that is still busy becomes a replay at the next start.
        _ = timeout(STOP_TIMEOUT, self.tasks.wait()).await;
        let writer = self.writer.lock().take();
        if let Some((stop, writer)) = writer {
            stop.cancel();
            _ = writer.await;
        }
        if let Some(placement) = &self.placement {
            placement.leave().await;
        }
    }
}
