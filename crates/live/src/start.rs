//! From a header to a match on its thread.

use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use tickseal_games::{Games, Loaded};
use tickseal_limits::{Exceeded, refusals};
use tickseal_sim::Fault;
use tickseal_sim::format::{GameId, Header, Line, Mode, Occupant, Reveal, SecretKey, Signed};
use tickseal_store::StartedMatch;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tracing::Instrument;

use crate::limits::MAX_ARRIVALS;
use crate::live::Live;
use crate::own_thread::on_own_thread;
use crate::runner::{ActiveMesh, Hosting, Inbox, Runner, Setup};
use crate::span::match_span;

/// Why a match cannot start, or take another player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Busy {
    /// All addresses together have too many matches.
    #[error("the server has all the live matches that it allows: try again soon")]
    #[strum(serialize = "too_many_matches")]
    Full,
    /// A player's address has too many.
    #[error(
        "a player's address is in all the live matches that one address may be: try again soon"
    )]
    #[strum(serialize = "too_many_matches_from_address")]
    AddressFull,
    /// Its replay could not be stored.
    #[error("the server has no room for this match's replay: tell its operator")]
    NoStorage,
    /// The server is draining or stopping.
    #[error("the server is stopping: try again in a minute")]
    Stopping,
    /// The key that signed the match's header has been revoked since.
    #[error("the server no longer has the key that signed this match: wait for the next round")]
    KeyGone,
}

/// A match that may start. If this is dropped, nothing has happened.
pub struct Prepared {
    /// The signed header.
    pub header: Signed<Header>,
    /// The server's share of a secret match's seed.
    reveal: Option<Reveal>,
    /// Absent if the match is to run wherever its first player connects: in `mesh`, and if it is
    /// offered to other nodes.
    hosting: Option<Hosting>,
}

impl Live {
    /// Signs a new header as its issuer, and reserves what its match needs. The caller stores the
    /// change to the room, and then launches the match. Only a room's change starts a match that
    /// the server seals, so the server never signs two logs for one header.
    ///
    /// A secret match needs the server's share of its seed, `reveal`.
    pub fn prepare(
        &self,
        mut header: Header,
        reveal: Option<Reveal>,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Prepared, Busy> {
        let key = self.parts.keys.current();
        header.issuer = key.public();
        let hosting = self.reserve(header.rules.mode, key.clone(), reveal, players);
        let hosting = hosting.inspect_err(|busy| refusals::record("live", busy.into()))?;
        Ok(Prepared { header: header.sign(&key), reveal, hosting })
    }

    /// Signs a player's admission to a running match, with the key that signed its header. Which
    /// seat and number the player gets is the room's business.
    pub fn admit(&self, header: &Header, occupant: Occupant) -> Result<Signed<Occupant>, Busy> {
        let key = self.parts.keys.secret(header.issuer).ok_or(Busy::KeyGone);
        let key = key.inspect_err(|busy| refusals::record("live", busy.into()))?;
        Ok(Signed::new(occupant, header.match_id, &key))
    }

    fn reserve(
        &self,
        mode: Mode,
        key: SecretKey,
        reveal: Option<Reveal>,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Option<Hosting>, Busy> {
        let is_draining = self.is_draining();
        if is_draining && !self.placement.has_other_host() {
            return Err(Busy::Stopping);
        }
        if mode == Mode::Mesh {
            return Ok(None);
        }
        if !self.parts.journal.has_room() {
            return Err(Busy::NoStorage);
        }
        let Some(lease) = self.placement.lease().filter(|_| !is_draining) else { return Ok(None) };
        let permit = self.matches.acquire(players).map_err(|exceeded| match exceeded {
            Exceeded::Total => Busy::Full,
            Exceeded::PerAddress => Busy::AddressFull,
        })?;
        Ok(Some(Hosting { key, reveal, permit, lease }))
    }

    /// Starts a prepared match, and returns its header.
    pub fn launch(
        &self,
        Prepared { header, hosting, .. }: Prepared,
    ) -> Result<Signed<Header>, Busy> {
        let Header { match_id, rules, size: seats, start_ms, .. } = &header.body;
        let (mode, game) = (rules.mode, rules.module.to_string());
        // Within the caller's span, so that the line also names the room.
        tracing::debug!(%match_id, ?mode, ?game, seats, start_ms, "match started");
        if let Some(hosting) = hosting {
            self.run(header.clone(), hosting).ok_or(Busy::Stopping)?;
        }
        self.started.fetch_add(1, Relaxed);
        Ok(header)
    }

    /// Runs a match here, and returns its inbox, unless the server is stopping.
    pub(crate) fn run(&self, header: Signed<Header>, hosting: Hosting) -> Option<Inbox> {
        let rules = &header.body.rules;
        let game = (rules.mode != Mode::Mesh).then(|| rules.module.clone());
        self.run_with(header, hosting, load(self.parts.games.clone(), game))
    }

    /// A match that is running already is left as it is.
    pub(crate) fn run_with(
        &self,
        header: Signed<Header>,
        hosting: Hosting,
        game: impl Future<Output = Result<Loaded, Fault>> + Send + 'static,
    ) -> Option<Inbox> {
        let (id, is_mesh) = (header.body.match_id, header.body.rules.mode == Mode::Mesh);
        let mut running = self.running.lock();
        let running = running.as_mut()?;
        if let Some(inbox) = running.get(&id) {
            return Some(inbox.clone());
        }
        let (inbox, arrivals) = mpsc::channel(MAX_ARRIVALS);
        running.insert(id, inbox.clone());
        let setup = Setup {
            clock: self.clock().clone(),
            arrivals,
            recorder: (!is_mesh).then(|| self.parts.journal.open(id, hosting.lease.token())),
            active_mesh: is_mesh.then(|| ActiveMesh::new(self.active_meshes.clone())),
            lodger: is_mesh.then(|| self.lodgings.open(id)),
            tasks: self.tasks.clone(),
        };
        let (folder, running, token) =
            (self.parts.folder.clone(), self.running.clone(), self.tasks.token());
        (self.parts.workers)(Box::new(move || {
            let run = async move {
                let game = game.await;
                let has_bundle = game.is_ok() && header.body.rules.module.hash().is_none();
                let run = move |setup| {
                    let load = Box::new(move || game?.engine());
                    Runner::new(header, hosting, load, folder, setup).run()
                };
                match has_bundle {
                    true => on_own_thread(|tasks| run(Setup { tasks, ..setup })).await,
                    false => run(setup).await,
                }
            };
            let task = async move {
                if AssertUnwindSafe(run).catch_unwind().await.is_err() {
                    tracing::error!("match {id} has ended in a panic");
                }
                if let Some(running) = running.lock().as_mut() {
                    running.remove(&id);
                }
                drop(token);
            };
            task.instrument(match_span(id)).boxed_local()
        }));
        Some(inbox)
    }
}

impl Prepared {
    /// What a cluster's database must have before the match is launched. With the server's share in
    /// its log, any node can run a secret match, or make a replay of it.
    pub fn record(&self) -> Option<StartedMatch> {
        let lines =
            [Some(Line::Header(Box::new(self.header.clone()))), self.reveal.map(Line::Reveal)];
        (self.header.body.rules.mode != Mode::Mesh).then(|| StartedMatch {
            match_id: self.header.body.match_id.to_string(),
            lease: self.hosting.as_ref().and_then(|hosting| hosting.lease.token()),
            header: lines.iter().flatten().map(|line| format!("{line}\n")).collect(),
        })
    }
}

/// Off the match's thread: a game's first use takes a second, which would stall other matches.
async fn load(games: Arc<Games>, game: Option<GameId>) -> Result<Loaded, Fault> {
    let game = game.ok_or_else(|| Fault("the server does not play this match".into()))?;
    // A script without a bundle must not wait for the compiler.
    if game.hash().is_none() && matches!(games.has(&game).await, Ok(false)) {
        return Err(Fault(format!("the server has no bundle of {game}")));
    }
    let loaded = spawn_blocking(move || games.load(&game)).await;
    loaded.unwrap_or_else(|error| Err(Fault(error.to_string())))
}
