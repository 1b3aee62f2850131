//! Plays whole matches through real [`Client`]s and a real [`Server`], in virtual time.

mod database;
mod network;
mod plan;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::format::{Header, Occupant, OccupantId, Signed};
use tickseal_sim::{Command, Engine, Fault, Rng, Seat};

pub use self::database::Database;
use self::network::Datagram;
pub use self::network::{Conditions, Network};
pub use self::plan::{Bot, Lobby, Plan};
use crate::archive::MemoryArchive;
use crate::{
    ActError, Archive, Client, LoadGame, MatchTime, Notice, SavedActions, Server, Settings,
    StartError, Via, View, join,
};

/// How often each peer gets to act.
const STEP: Duration = Duration::from_millis(8);
const COUNTDOWN: Duration = Duration::from_millis(1000);

/// Makes the game for a seat, or for the server.
type Engines = Rc<dyn Fn(Option<Seat>) -> Box<dyn Engine>>;

/// One simulated player.
pub struct Peer {
    /// Its seat.
    pub seat: Seat,
    /// Which of the match's players it is.
    pub id: OccupantId,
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
    /// What its page has saved of its actions, for after a reload.
    pub saved_actions: SavedActions,
    admission: Option<Signed<Occupant>>,
    /// The tick at which its bot last decided, and what.
    decision: (Option<u32>, Command),
}

impl Peer {
    fn save_actions(&mut self) {
        if let Some(saved) = self.client.take_saved_actions() {
            self.saved_actions = saved;
        }
    }
}

/// A match in progress.
pub struct Simulation {
    /// In the order in which they came, so by seat if every seat is taken from the start.
    pub peers: Vec<Peer>,
    /// `None` while it is down.
    pub server: Option<Server>,
    /// The network between the peers and the server.
    pub network: Network,
    /// Where the server stores its log.
    pub database: Database,
    plan: Plan,
    header: Signed<Header>,
    engines: Engines,
    /// The id of the next newcomer.
    next_id: OccupantId,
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
            database: Database::new(),
            plan: plan.clone(),
            header: plan.header(),
            engines: Rc::new(engines),
            next_id: OccupantId(plan.players as u16),
            now,
            server_due: now,
        };
        simulation.header.body.check().map_err(StartError::Header)?;
        for Occupant { id, seat, .. } in simulation.header.body.starters.clone() {
            simulation.add_peer(id, seat, None, plan.settings)?;
        }
        simulation.start_server();
        Ok(simulation)
    }

    /// Brings a newcomer to `seat`, by default a numbered bot, and returns its index in `peers`.
    ///
    /// It takes over the seat's links and socket. The seat's earlier peer is frozen, and if it is
    /// woken, it receives nothing and reaches only the other seats.
    pub fn admit(&mut self, seat: Seat, bot: Option<Bot>) -> Result<usize, StartError> {
        let (id, earlier) = (self.next_id, self.peer_in(seat));
        let admission = self.plan.admission(id, seat, bot);
        let settings = Settings { resumed_at: Some(self.now), ..self.plan.settings };
        self.add_peer(id, seat, Some(admission), settings)?;
        self.next_id.0 += 1;
        if let Some(earlier) = earlier {
            self.peers[earlier].is_frozen = true;
        }
        self.connect(seat);
        Ok(self.peers.len() - 1)
    }

    /// The index in `peers` of the last to have come to `seat`.
    pub fn peer_in(&self, seat: Seat) -> Option<usize> {
        self.peers.iter().rposition(|peer| peer.seat == seat)
    }

    /// Whether `seat` has a peer for which the match has not ended.
    pub fn is_taken(&self, seat: Seat) -> bool {
        self.peer_in(seat).is_some_and(|index| self.peers[index].client.outcome().is_none())
    }

    fn add_peer(
        &mut self,
        id: OccupantId,
        seat: Seat,
        admission: Option<Signed<Occupant>>,
        settings: Settings,
    ) -> Result<(), StartError> {
        self.peers.push(Peer {
            seat,
            id,
            client: self.join(id, seat, admission.clone(), settings)?,
            is_frozen: false,
            is_hidden: false,
            clock_error: 0,
            sent: vec![0; self.plan.players],
            notices: Vec::new(),
            saved_actions: SavedActions::default(),
            admission,
            decision: (None, Command::NEUTRAL),
        });
        Ok(())
    }

    fn join(
        &self,
        id: OccupantId,
        seat: Seat,
        admission: Option<Signed<Occupant>>,
        settings: Settings,
    ) -> Result<Box<dyn Client>, StartError> {
        let engine = Some((self.engines)(Some(seat)));
        join(self.header.clone(), admission, self.plan.occupant_key(id), engine, settings)
    }

    fn connect(&mut self, seat: Seat) {
        if let (Some(index), Some(server)) = (self.peer_in(seat), &mut self.server) {
            let connected = server.connect(seat, self.peers[index].admission.clone());
            connected.expect("the plan's admissions hold, and their ids rise");
        }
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
        self.server = Some(Server::new(header, self.plan.reveal(), key, load, &archive, self.now));
        self.server_due = self.now;
        Seat::all(self.plan.players).for_each(|seat| self.connect(seat));
    }

    /// Replaces a seat's page with one that remembers nothing but its key, its admission and its
    /// saved actions.
    pub fn reload(&mut self, seat: Seat) -> Result<(), StartError> {
        let index = self.peer_in(seat).ok_or(StartError::NoSeat)?;
        let peer = &self.peers[index];
        let resumed_at = Some(MatchTime(self.now.0 + peer.clock_error));
        let settings = Settings { resumed_at, ..self.plan.settings };
        let mut client = self.join(peer.id, seat, peer.admission.clone(), settings)?;
        client.restore_actions(peer.saved_actions.clone());
        self.peers[index].client = client;
        Ok(())
    }

    /// Has the peer with this index make an action. What becomes of it is among its notices.
    pub fn act(&mut self, peer: usize, value: String) -> Result<u32, ActError> {
        let peer = &mut self.peers[peer];
        let id = peer.client.act(value, MatchTime(self.now.0 + peer.clock_error))?;
        peer.save_actions();
        Ok(id)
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
        for index in 0..self.peers.len() {
            if self.peers[index].is_frozen {
                continue;
            }
            let has_socket = self.peer_in(self.peers[index].seat) == Some(index);
            let peer = &mut self.peers[index];
            let (now, seat) = (MatchTime(self.now.0 + peer.clock_error), peer.seat);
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
                if to.is_some() || has_socket {
                    self.network.send(Datagram { from: Some(seat), to, bytes }, self.now);
                }
            }
            peer.save_actions();
        }
        self.run_server();
        if self.server.as_mut().is_some_and(|server| self.database.poll(server, self.now)) {
            self.run_server();
        }
    }

    fn run_server(&mut self) {
        let Some(server) = &mut self.server else { return };
        let is_due = self.now >= self.server_due.min(server.next_update(self.now));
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
        let receiver = to.and_then(|to| self.peer_in(to)).map(|index| &mut self.peers[index]);
        match (*from, receiver, &mut self.server) {
            (Some(from), _, Some(server)) if to.is_none() => {
                server.receive(from, bytes, self.now).unwrap_or_default()
            }
            (from, Some(peer), _) if !peer.is_frozen => {
                let now = MatchTime(self.now.0 + peer.clock_error);
                peer.client.receive(from.map_or(Via::Socket, Via::Link), bytes, now).ok();
            }
            _ => {}
        }
    }
}
