//! A player whose browser simulates: its part in a `mesh` or `refereed` match.

mod ending;
mod gathering;
mod playing;
mod receive;
mod succession;
mod transmit;

use tickseal_sim::replay::{Header, SecretKey, Signed};
use tickseal_sim::{Command, Engine, Fault, Presence, Seat, Tick};

use self::gathering::Gathering;
use crate::authority::Authority;
use crate::budget::Budget;
use crate::commands::Commands;
use crate::ledger::Ledger;
use crate::limits::{BLOCK_BUDGET, FROZEN_AFTER, QUIET_AFTER, WAKING_TIME};
use crate::link::Link;
use crate::log::Log;
use crate::pending::Pending;
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::timeline::Timeline;
use crate::wire::Head;
use crate::{Client, MatchTime, Notice, Outcome, Picture, Refusal, Settings, Statistics, Via};

/// What this seat does in the newest term.
enum Role {
    Following,
    /// The term is this seat's, and it is looking for the chain to extend.
    Gathering(Box<Gathering>),
    Sealing(Sealer),
}

/// Another seat, or the server.
struct Peer {
    link: Link,
    /// What it is sent. A peer that takes nothing would otherwise get whole windows without end.
    budget: Budget,
    /// The chain that it offers to a new sealer.
    offer: Option<Signed<Head>>,
    /// Whether it has yet to be sent this sealer's newest head.
    lacks_head: bool,
    is_reported_as_desynced: bool,
}

pub(crate) struct Session {
    seat: Seat,
    key: SecretKey,
    schedule: Schedule,
    ledger: Ledger,
    authority: Authority,
    role: Role,
    /// The newest term that this page has taken up. It takes none up twice.
    last_own_term: u32,
    /// The newest head that a sealer has signed, and if that was this one, when.
    head: (Option<Signed<Head>>, MatchTime),
    commands: Commands,
    pending: Pending,
    timeline: Timeline,
    /// The server, and then the seats. This seat's own is unused.
    peers: Vec<Peer>,
    /// The server's question to the sealer, until it is answered.
    query: Option<u32>,
    notices: Vec<Notice>,
    is_hidden: bool,
    /// How far the log may have gone that a reloaded page has lost. Until it has that again, or
    /// all that the sealer has, it must not seal.
    forgotten: Option<Tick>,
    /// A log that was thrown away because its last sealer had signed another. That sealer is still
    /// held to its own seals in it.
    discarded: Option<Log>,
    /// How many of each signer's checkpoints have been compared with this seat's.
    compared: Vec<usize>,
    last_update: MatchTime,
    /// Before this, the others' silence may be due to this peer's own sleep.
    awake_at: MatchTime,
    /// When a sealer was last known to be at work.
    last_led: MatchTime,
    /// When the log last grew.
    last_progress: MatchTime,
    leaving_since: Option<MatchTime>,
    /// When this seat signed its ending or departure.
    signed_off_at: Option<MatchTime>,
    /// Whether this sealer has stopped waiting for endings.
    wants_to_close: bool,
    outcome: Option<Outcome>,
}

impl Session {
    /// `signed` must have passed its checks.
    pub(crate) fn new(
        signed: Signed<Header>,
        seat: Seat,
        key: SecretKey,
        engine: Box<dyn Engine>,
        settings: Settings,
    ) -> Result<Self, Fault> {
        let header = &signed.body;
        let (schedule, seats) = (Schedule::new(&header.rules), header.seats.len());
        let born_at = settings.resumed_at.unwrap_or_default();
        // Nobody counts as silent during the countdown.
        let start = born_at.max(MatchTime::default());
        let peer = |_| Peer {
            link: Link::new(header.match_id, born_at),
            budget: Budget::per_second(BLOCK_BUDGET),
            offer: None,
            lacks_head: false,
            is_reported_as_desynced: false,
        };
        let forgotten = settings.resumed_at.map(|time| schedule.tick_at(time));
        let seals = header.sealer == Some(seat) && forgotten.is_none();
        Ok(Self {
            seat,
            key,
            schedule,
            authority: Authority::new(header),
            role: if seals { Role::Sealing(Sealer::new(schedule, seats)) } else { Role::Following },
            last_own_term: 0,
            head: (None, start),
            commands: Commands::new(schedule, &settings),
            pending: Pending::default(),
            timeline: Timeline::new(engine, header, &settings)?,
            peers: (0..=seats).map(peer).collect(),
            query: None,
            notices: Vec::new(),
            is_hidden: false,
            forgotten,
            discarded: None,
            compared: vec![0; seats + 1],
            last_update: start,
            awake_at: born_at,
            last_led: start,
            last_progress: start,
            leaving_since: None,
            signed_off_at: None,
            wants_to_close: false,
            outcome: None,
            ledger: Ledger::new(signed),
        })
    }

    /// The link to a seat of this match, or to the server.
    fn link(&self, peer: Option<Seat>) -> &Link {
        &self.peers[crate::attestations::place(peer)].link
    }

    fn other_seats(&self) -> impl Iterator<Item = Seat> + use<> {
        let own = self.seat;
        self.ledger.seats().filter(move |&seat| seat != own)
    }

    fn is_mesh(&self) -> bool {
        self.ledger.header().sealer.is_some()
    }

    fn is_sealing(&self) -> bool {
        matches!(self.role, Role::Sealing(_))
    }
}

impl Client for Session {
    fn receive(&mut self, via: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        self.take_packet(via, bytes, now)
    }

    fn update(&mut self, now: MatchTime, command: Option<Command>) -> Vec<Notice> {
        if now > std::mem::replace(&mut self.last_update, now) + FROZEN_AFTER {
            self.awake_at = now + WAKING_TIME;
            if let Role::Sealing(sealer) = &mut self.role {
                sealer.wake(now);
            }
        }
        if self.outcome.is_none() {
            self.tend_term(now);
            self.play(now, command);
        }
        if self.outcome.is_none() && now >= self.awake_at {
            self.check_for_end(now);
        }
        std::mem::take(&mut self.notices)
    }

    fn is_behind(&self) -> bool {
        let is_playing = self.outcome.is_none() && self.signed_off_at.is_none();
        is_playing && self.timeline.confirmed().tick < self.ledger.log.sealed()
    }

    fn transmit(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        self.packets(now)
    }

    fn set_hidden(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
    }

    fn leave(&mut self, now: MatchTime) {
        self.leaving_since.get_or_insert(now);
    }

    fn seat(&self) -> Seat {
        self.seat
    }

    fn picture(&self, now: MatchTime) -> Picture {
        self.timeline.picture(now)
    }

    fn confirmed_picture(&self) -> Picture {
        let frame = self.timeline.confirmed();
        Picture::of(frame.tick, &frame.view)
    }

    fn presence(&self) -> Vec<Presence> {
        self.ledger.log.presence()
    }

    fn result(&self) -> Option<(&str, u64)> {
        let frame = self.timeline.confirmed();
        frame.result.as_deref().zip(frame.hash)
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let (head, sealer) = (self.timeline.head(), self.authority.sealer());
        let (own, theirs) = (self.ledger.log.sealed(), self.link(sealer).status.cursor.sealed);
        let is_on = self.outcome.is_none() && head.result.is_none();
        let lacks_seals = theirs > own + self.schedule.ticks_in(QUIET_AFTER)
            && self.link(sealer).was_heard(QUIET_AFTER, now);
        let is_catching_up = is_on && (self.is_behind() || lacks_seals);
        let is_late = self.schedule.time_of(head.tick + 1) + QUIET_AFTER < now;
        let peers = self.other_seats().map(Some).chain([None]);
        Statistics {
            tick: head.tick,
            confirmed: self.timeline.confirmed().tick,
            confirmed_in: self.ledger.log.term_of(self.timeline.confirmed().tick),
            rollbacks: self.timeline.rollbacks,
            deepest_rollback: self.timeline.deepest_rollback,
            term: self.authority.number(),
            sealer,
            is_catching_up,
            is_stalled: is_on && is_late && !is_catching_up,
            links: peers.map(|peer| self.link(peer).statistics(peer, now)).collect(),
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    fn replay(&self) -> Option<String> {
        Some(self.ledger.replay(self.timeline.confirmed().tick))
    }
}
