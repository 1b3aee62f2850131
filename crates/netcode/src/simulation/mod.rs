//! Plays whole matches through real [`Session`]s, in virtual time.

mod network;

use std::time::Duration;

use tickseal_sim::replay::{FORMAT, Header, Player, Rules, SecretKey, Signed, sha256};
use tickseal_sim::{Command, Engine, Hex, Rng, Seat};

pub use self::network::Conditions;
use self::network::Network;
use crate::{MatchTime, Picture, Session, Settings, StartError};

/// How often each peer gets to act.
const STEP: Duration = Duration::from_millis(4);
const COUNTDOWN: Duration = Duration::from_millis(500);

/// A match to simulate. The same plan gives the same replay, byte for byte.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What is played.
    pub rules: Rules,
    /// By how many.
    pub players: usize,
    /// Everything random comes from this, the keys too. So they are no secret.
    pub seed: u64,
    /// The network between them.
    pub conditions: Conditions,
    /// The same for every peer.
    pub settings: Settings,
}

impl Plan {
    /// The key of a seat.
    pub fn seat_key(&self, seat: Seat) -> SecretKey {
        SecretKey::from_seed(&self.derive(&seat.to_string()))
    }

    /// The key that signs the header.
    pub fn issuer_key(&self) -> SecretKey {
        SecretKey::from_seed(&self.derive("issuer"))
    }

    /// The match's header.
    pub fn header(&self) -> Signed<Header> {
        let player = |seat: Seat| Player {
            authenticated: false,
            key: self.seat_key(seat).public(),
            name: format!("Bot {}", seat.0 + 1),
            user: format!("bot-{}", seat.0 + 1),
        };
        let issuer = self.issuer_key();
        let purpose = format!("match {} {}", self.players, self.rules.options);
        let header = Header {
            format: FORMAT,
            issuer: issuer.public(),
            match_id: Hex(self.derive(&purpose).as_chunks().0[0]),
            rules: self.rules.clone(),
            sealer: Seat(0),
            seats: Seat::all(self.players).map(player).collect(),
            seed: Hex(self.derive("game")),
            start_ms: 0,
        };
        header.sign(&issuer)
    }

    /// 32 bytes that depend on the seed and on `purpose` alone.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        sha256(format!("{} {purpose}", self.seed).as_bytes()).0
    }
}

/// One simulated player.
pub struct Peer {
    /// Its netcode.
    pub session: Session,
    /// While set, it does nothing, and packets for it are lost.
    pub is_frozen: bool,
    /// How far its clock is ahead of true time, in microseconds.
    pub clock_error: i64,
    /// The bytes that it has sent to each seat.
    pub sent: Vec<usize>,
    /// The tick at which its bot last decided, and what.
    decision: (Option<u32>, Command),
}

/// A match in progress.
pub struct Simulation {
    /// By seat.
    pub peers: Vec<Peer>,
    network: Network,
    now: MatchTime,
}

impl Simulation {
    /// Seats the players, each with the engine that `engine` makes for it.
    pub fn new(
        plan: &Plan,
        mut engine: impl FnMut(Seat) -> Box<dyn Engine>,
    ) -> Result<Self, StartError> {
        let header = plan.header();
        let peer = |seat| {
            Ok(Peer {
                session: Session::new(
                    header.clone(),
                    plan.seat_key(seat),
                    engine(seat),
                    plan.settings,
                )?,
                is_frozen: false,
                clock_error: 0,
                sent: vec![0; plan.players],
                decision: (None, Command::NEUTRAL),
            })
        };
        Ok(Self {
            peers: Seat::all(plan.players).map(peer).collect::<Result<_, StartError>>()?,
            network: Network::new(plan.conditions, Rng::new(&plan.derive("network"))),
            now: MatchTime::default() - COUNTDOWN,
        })
    }

    /// The true time.
    pub fn now(&self) -> MatchTime {
        self.now
    }

    /// Plays until `end`, or until the match is over for every peer that is not frozen. `bot`
    /// decides once a tick what a seat does, from what that seat sees.
    pub fn run_until(&mut self, end: MatchTime, mut bot: impl FnMut(Seat, &Picture) -> Command) {
        let is_playing = |peer: &Peer| !peer.is_frozen && peer.session.outcome().is_none();
        while self.now < end && self.peers.iter().any(is_playing) {
            self.now = self.now + STEP;
            while let Some(datagram) = self.network.poll(self.now) {
                let peer = &mut self.peers[datagram.to.index()];
                if !peer.is_frozen {
                    let now = MatchTime(self.now.0 + peer.clock_error);
                    // A refusal changes nothing, as in a browser.
                    peer.session.receive(datagram.from, &datagram.bytes, now).ok();
                }
            }
            for peer in self.peers.iter_mut().filter(|peer| !peer.is_frozen) {
                let now = MatchTime(self.now.0 + peer.clock_error);
                let (seat, tick) = (peer.session.seat(), peer.session.statistics().tick);
                if peer.decision.0 != Some(tick) {
                    peer.decision = (Some(tick), bot(seat, &peer.session.picture(now)));
                }
                peer.session.update(now, peer.decision.1);
                for (to, bytes) in peer.session.transmit(now) {
                    peer.sent[to.index()] += bytes.len();
                    self.network.send(seat, to, &bytes, self.now);
                }
            }
        }
    }

    /// Plays to the end. The game must have one.
    pub fn run(&mut self, bot: impl FnMut(Seat, &Picture) -> Command) {
        self.run_until(MatchTime(i64::MAX), bot);
    }
}
