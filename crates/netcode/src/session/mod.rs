//! One peer's part in a `mesh` match.

mod ending;
mod receive;
mod transmit;

use tickseal_sim::replay::{Checkpoint, Close, Header, Input, Seal, SecretKey, Signed};
use tickseal_sim::{Command, Engine, Fault, Hex, Presence, Seat, Tick};

pub use self::ending::Outcome;
use crate::attestations::Attestations;
use crate::limits::{
    FROZEN_AFTER, HISTORY_MARGIN, MAX_HISTORY, MAX_LEAD, MAX_WINDOW_TICKS, WAKING_TIME,
};
use crate::link::Link;
use crate::log::Log;
use crate::pending::Pending;
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::timeline::{Milestone, Timeline};
use crate::{MatchTime, Picture, Refusal};

/// What each peer may choose for itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Ticks between pressing a key and its effect. Each one hides that much of the others' lag.
    pub input_delay: u8,
    /// How many states are kept for rollback, and so how far the game runs ahead of the seals. By
    /// default, the deadline and 1.5 seconds.
    pub history: Option<u16>,
}

/// Why a peer cannot play a match.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The header is outside the format's limits, or not signed by its issuer.
    #[error("the match's header is not valid: {0}")]
    Header(String),
    /// No seat has this peer's key.
    #[error("this player's key has no seat in the match")]
    NoSeat,
    /// The game refused the match's options, or failed.
    #[error("the game cannot start: {0}")]
    Game(#[from] Fault),
}

/// How a match is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// The newest tick that was played.
    pub tick: Tick,
    /// The newest tick that was played as sealed.
    pub confirmed: Tick,
    /// How often a guess was wrong.
    pub rollbacks: u32,
    /// The most ticks that one rollback undid.
    pub deepest_rollback: Tick,
}

/// One peer's part in a match.
///
/// Call [`update`](Self::update) at least once a tick, and send what
/// [`transmit`](Self::transmit) then returns. Packets may be lost, repeated or reordered.
pub struct Session {
    header: Signed<Header>,
    seat: Seat,
    key: SecretKey,
    schedule: Schedule,
    input_delay: Tick,
    log: Log,
    pending: Pending,
    timeline: Timeline,
    /// By seat. This peer's own is unused.
    links: Vec<Link>,
    /// Present in the sealer's seat.
    sealer: Option<Sealer>,
    /// This peer's newest command, and its tick.
    commanded: (Tick, Command),
    /// This peer's checkpoints.
    signed: Vec<Signed<Checkpoint>>,
    /// Everybody's checkpoints, as far as the sealer has passed them on.
    attestations: Attestations,
    wants_to_leave: bool,
    last_update: MatchTime,
    /// Before this, the others' silence may be due to this peer's own sleep.
    awake_at: MatchTime,
    /// When the log last grew.
    last_progress: MatchTime,
    /// Set when this peer has signed its ending or departure.
    signed_off_at: Option<MatchTime>,
    close: Option<Signed<Close>>,
    outcome: Option<Outcome>,
}

impl Session {
    /// Takes the seat that has `key`, and starts the game in `engine`.
    pub fn new(
        signed: Signed<Header>,
        key: SecretKey,
        mut engine: Box<dyn Engine>,
        settings: Settings,
    ) -> Result<Self, StartError> {
        let header = &signed.body;
        header.check().map_err(StartError::Header)?;
        if !signed.is_by_issuer() {
            return Err(StartError::Header("its signature does not hold".into()));
        }
        let seats = header.seats.len();
        let seat = Seat::all(seats).find(|seat| header.seats[seat.index()].key == key.public());
        let seat = seat.ok_or(StartError::NoSeat)?;
        let schedule = Schedule::new(&header.rules);
        let enough = schedule.ticks_in(schedule.deadline + HISTORY_MARGIN);
        let history = settings.history.map_or(enough, Tick::from).clamp(1, MAX_HISTORY.into());
        engine.init(&header.setup())?;
        Ok(Self {
            seat,
            key,
            schedule,
            input_delay: Tick::from(settings.input_delay).min(schedule.ticks_in(MAX_LEAD / 2)),
            log: Log::new(header),
            pending: Pending::default(),
            timeline: Timeline::new(engine, seats, history as u16)?,
            links: std::iter::repeat_with(Link::default).take(seats).collect(),
            sealer: (seat == header.sealer).then(|| Sealer::new(schedule, seats)),
            commanded: (0, Command::NEUTRAL),
            signed: Vec::new(),
            attestations: Attestations::new(seats),
            wants_to_leave: false,
            last_update: MatchTime::default(),
            awake_at: MatchTime::default(),
            last_progress: MatchTime::default(),
            signed_off_at: None,
            close: None,
            outcome: None,
            header: signed,
        })
    }

    /// Brings the match up to `now`. `command` is what the player is doing; it counts if a new
    /// tick has begun.
    pub fn update(&mut self, now: MatchTime, command: Command) {
        if now > std::mem::replace(&mut self.last_update, now) + FROZEN_AFTER {
            self.awake_at = now + WAKING_TIME;
        }
        if self.outcome.is_none() && self.signed_off_at.is_none() {
            self.play(now, command);
        }
        if self.outcome.is_none() && now >= self.awake_at {
            self.check_for_end(now);
        }
    }

    fn play(&mut self, now: MatchTime, command: Command) {
        self.issue_command(now, command);
        while now >= self.awake_at
            && let Some(seal) = self.sealer.as_mut().and_then(|sealer| sealer.poll_seal(now))
        {
            self.append(&seal, now).expect("the sealer extends the log");
        }
        // The seals may be ahead of a slow clock.
        let target = self.schedule.tick_at(now).max(self.log.sealed());
        match self.timeline.advance(target, &self.header.body.rules, &self.log, &self.pending) {
            Ok(milestones) => milestones.into_iter().for_each(|reached| self.sign(reached, now)),
            Err(fault) => self.outcome = Some(Outcome::GameFailed(fault)),
        }
    }

    fn issue_command(&mut self, now: MatchTime, command: Command) {
        let (last, held) = self.commanded;
        let newest = self.schedule.tick_at(now + (self.schedule.tick_length() * self.input_delay));
        if newest <= last {
            return;
        }
        // Ticks that a slow frame skipped get the command that was held, which is what the others
        // guessed. Those past their deadline get none.
        let expired = self.schedule.tick_at(now - self.schedule.deadline);
        let done = last.max(expired).max(newest.saturating_sub(MAX_WINDOW_TICKS));
        for tick in done + 1..=newest {
            let command = if tick == newest { command } else { held };
            self.take_command(self.seat, tick, command, now).expect("it is new, and in time");
        }
        self.commanded = (newest, command);
    }

    fn take_command(
        &mut self,
        seat: Seat,
        tick: Tick,
        command: Command,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if self.schedule.time_of(tick) > now + MAX_LEAD {
            return Err(Refusal::TooEarly);
        }
        if let Some(sealer) = &mut self.sealer {
            sealer.submit(seat, tick, command, now)?;
        }
        if tick > self.log.sealed() {
            self.pending.insert(seat, tick, command)?;
        }
        Ok(())
    }

    fn append(&mut self, seal: &Seal, now: MatchTime) -> Result<(), Refusal> {
        if let Some(&Input::Command(sealed)) = seal.inputs.get(self.seat.index())
            && self.pending.get(self.seat, seal.tick) != Some(sealed)
        {
            self.outcome = Some(Outcome::Forged);
            return Err(Refusal::BadSeal);
        }
        self.log.append(seal)?;
        self.pending.forget_through(seal.tick);
        self.last_progress = now;
        Ok(())
    }

    fn sign(&mut self, Milestone { tick, hash, result }: Milestone, now: MatchTime) {
        let has_left = self.log.has_left(self.seat, tick);
        // Signing would make it a departure, and this player did not choose to go.
        if has_left && !self.wants_to_leave {
            self.outcome = Some(Outcome::Dropped);
        }
        if self.outcome.is_some() || self.signed_off_at.is_some() {
            return;
        }
        self.signed_off_at = (has_left || result.is_some()).then_some(now);
        let header = &self.header.body;
        let chain = self.log.chain(tick).expect("a confirmed tick is sealed");
        let state = Hex(hash.to_be_bytes());
        let checkpoint = Checkpoint { chain, result, seat: self.seat, state, term: 0, tick };
        let signed = Signed::new(checkpoint, header.match_id, &self.key);
        if self.sealer.is_some()
            && self.attestations.admit(signed.clone(), header, &self.log).is_err()
        {
            self.outcome = Some(Outcome::GameFailed(Fault("its result is too long".into())));
        }
        self.signed.push(signed);
    }

    /// This peer's seat.
    pub fn seat(&self) -> Seat {
        self.seat
    }

    /// What to draw at `now`: between the two newest ticks, so that motion is smooth at any frame
    /// rate. A rollback may change it.
    pub fn picture(&self, now: MatchTime) -> Picture {
        self.timeline.picture(self.schedule.progress(self.timeline.head().tick, now))
    }

    /// The newest tick that no rollback can change. Take scores from here.
    pub fn confirmed_picture(&self) -> Picture {
        let frame = self.timeline.confirmed();
        Picture { tick: frame.tick, view: frame.view.clone() }
    }

    /// Who is in each seat, by the newest seal.
    pub fn presence(&self) -> Vec<Presence> {
        let sealed = |seat| self.log.input(self.log.sealed(), seat);
        let presence = |seat| sealed(seat).map_or(Presence::Present, Input::presence);
        Seat::all(self.links.len()).map(presence).collect()
    }

    /// The game's result and last hash, once its last tick is sealed.
    pub fn result(&self) -> Option<(&str, u64)> {
        let frame = self.timeline.confirmed();
        frame.result.as_deref().zip(frame.hash)
    }

    /// How the match is going.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            tick: self.timeline.head().tick,
            confirmed: self.timeline.confirmed().tick,
            rollbacks: self.timeline.rollbacks,
            deepest_rollback: self.timeline.deepest_rollback,
        }
    }
}
