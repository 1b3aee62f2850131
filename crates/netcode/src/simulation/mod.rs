//! Plays whole matches through real [`Client`]s and a real [`Server`], in virtual time.

mod network;
mod plan;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::format::{Header, Signed};
use tickseal_sim::{Command, Engine, Fault, Rng, Seat};

use self::network::Datagram;
pub use self::network::{Conditions, Network};
pub use self::plan::Plan;
use crate::archive::MemoryArchive;
use crate::{
    Archive, Client, LoadGame, MatchTime, Notice, Server, Settings, StartError, Via, View, join,
};

/// How often each peer gets to act.
const STEP: Duration = Duration::from_millis(8);
const COUNTDOWN: Duration = Duration::from_millis(1000);

/// Makes the game for a seat, or for the server.
type Engines = Rc<dyn Fn(Option<Seat>) -> Box<dyn Engine>>;

/// One simulated player.
pub struct Peer {
    /// Its netcode.
    pub client: Box<dyn Client>,
    /// While set, it does nothing, and packets for it are lost.
    pub is_frozen: bool,
    /// While set, its page is hidden and its player away.
    pub is_hidden: bool,
    /// How far its clock is ahead of true time, in microseconds.
    pub clock_error: i64,
    /// The bytes that it has sent over its link to each seat.
    pub sent: Vec<usize>,
    /// Every notice that its client has returned.
    pub notices: Vec<Notice>,
    /// The tick at which its bot last decided, and what.
    decision: (Option<u32>, Command),
}

/// A match in progress.
pub struct Simulation {
    /// By seat.
    pub peers: Vec<Peer>,
    /// `None` while it is down.
    pub server: Option<Server>,
    /// The network between the peers and the server.
    pub network: Network,
    plan: Plan,
    header: Signed<Header>,
    engines: Engines,
    now: MatchTime,
    server_due: MatchTime,
}

impl Simulation {
    /// Seats the players. `engines` makes the game for a seat, or for the server.
    pub fn new(
        plan: &Plan,
        engines: impl Fn(Option<Seat>) -> Box<dyn Engine> + 'static,
    ) -> Result<Self, StartError> {
        let now = MatchTime::default() - COUNTDOWN;
        let mut simulation = Self {
            peers: Vec::new(),
            server: None,
            network: Network::new(plan.conditions, Rng::new(&plan.derive("network"))),
            plan: plan.clone(),
            header: plan.header(),
            engines: Rc::new(engines),
            now,
            server_due: now,
        };
        for seat in Seat::all(plan.players) {
            simulation.peers.push(Peer {
                client: simulation.join(seat, plan.settings)?,
                is_frozen: false,
                is_hidden: false,
                clock_error: 0,
                sent: vec![0; plan.players],
                notices: Vec::new(),
                decision: (None, Command::NEUTRAL),
            });
        }
        simulation.start_server();
        Ok(simulation)
    }

    fn join(&self, seat: Seat, settings: Settings) -> Result<Box<dyn Client>, StartError> {
        let engine = Some((self.engines)(Some(seat)));
        join(self.header.clone(), self.plan.seat_key(seat), engine, settings)
    }

    /// Replaces the server with one that remembers nothing.
    pub fn start_server(&mut self) {
        let engines = self.engines.clone();
        self.start_server_with(Box::new(move || Ok(engines(None))));
    }

    /// Before the match begins, replaces the server with one that lacks the game.
    pub fn without_server_game(mut self) -> Self {
        self.start_server_with(Box::new(|| Err(Fault("the server lacks the game".into()))));
        self
    }

    fn start_server_with(&mut self, load: LoadGame) {
        let archive: Arc<dyn Archive> = Arc::new(MemoryArchive::default());
        let (header, key) = (self.header.clone(), self.plan.issuer_key());
        self.server = Some(Server::new(header, key, load, &archive, self.now));
        self.server_due = self.now;
    }

    /// Replaces a seat's page with one that remembers nothing but its key.
    pub fn reload(&mut self, seat: Seat) -> Result<(), StartError> {
        let resumed_at = Some(MatchTime(self.now.0 + self.peers[seat.index()].clock_error));
        let client = self.join(seat, Settings { resumed_at, ..self.plan.settings })?;
        self.peers[seat.index()].client = client;
        Ok(())
    }

    /// The true time.
    pub fn now(&self) -> MatchTime {
        self.now
    }

    /// Whether the match is over for every peer that is not frozen.
    pub fn is_over(&self) -> bool {
        self.peers.iter().all(|peer| peer.is_frozen || peer.client.outcome().is_some())
    }

    /// Plays until `end`, or until the match is over. `bot` decides once a tick what a seat does,
    /// from what that seat sees.
    pub fn run_until(&mut self, end: MatchTime, mut bot: impl FnMut(Seat, &View) -> Command) {
        while self.now < end && !self.is_over() {
            self.step(&mut bot);
        }
    }

    /// Plays to the end. The game must have one.
    pub fn run(&mut self, bot: impl FnMut(Seat, &View) -> Command) {
        self.run_until(MatchTime(i64::MAX), bot);
    }

    /// Lets a few milliseconds pass.
    pub fn step(&mut self, mut bot: impl FnMut(Seat, &View) -> Command) {
        self.now = self.now + STEP;
        while let Some(datagram) = self.network.poll(self.now) {
            self.deliver(&datagram);
        }
        for peer in self.peers.iter_mut().filter(|peer| !peer.is_frozen) {
            let (now, seat) = (MatchTime(self.now.0 + peer.clock_error), peer.client.seat());
            let view = peer.client.view(now);
            if peer.decision.0 != Some(view.tick) {
                peer.decision = (Some(view.tick), bot(seat, &view));
            }
            peer.client.set_hidden(peer.is_hidden);
            let command = (!peer.is_hidden).then_some(peer.decision.1);
            peer.notices.extend(peer.client.update(now, command));
            for (via, bytes) in peer.client.transmit(now) {
                let to = if let Via::Link(to) = via { Some(to) } else { None };
                to.into_iter().for_each(|to| peer.sent[to.index()] += bytes.len());
                self.network.send(Datagram { from: Some(seat), to, bytes }, self.now);
            }
        }
        let Some(server) = &mut self.server else { return };
        let is_due = self.now >= self.server_due;
        if is_due {
            server.update(self.now);
        }
        if is_due || server.has_frames_to_forward() {
            for (to, bytes) in server.transmit(self.now) {
                self.network.send(Datagram { from: None, to: Some(to), bytes }, self.now);
            }
        }
        self.server_due = server.next_update(self.now);
    }

    /// A refusal changes nothing, as in a browser.
    fn deliver(&mut self, Datagram { from, to, bytes }: &Datagram) {
        match (*from, *to, &mut self.server) {
            (Some(from), None, Some(server)) => {
                server.receive(from, bytes, self.now).unwrap_or_default()
            }
            (from, Some(to), _) if !self.peers[to.index()].is_frozen => {
                let peer = &mut self.peers[to.index()];
                let now = MatchTime(self.now.0 + peer.clock_error);
                peer.client.receive(from.map_or(Via::Socket, Via::Link), bytes, now).ok();
            }
            _ => {}
        }
    }
}
