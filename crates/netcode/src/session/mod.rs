//! A player whose browser simulates: its part in a `mesh` or `refereed` match.
//!
//! [`Phase`], [`Succession`] and [`Recovery`] each own their state. The session connects them:
//! `receive` takes packets in, `playing` and `ending` make up an update, and `transmit` sends.
//! `joining` gets a newcomer its seat, and `acting` a player's actions into the log.

mod acting;
mod desyncs;
mod ending;
mod joining;
mod lodging;
mod log_sync;
mod peers;
mod phase;
mod playing;
mod receive;
mod recovery;
mod succession;
mod transmit;

use tickseal_sim::format::{Header, Occupant, SecretKey, Signed};
use tickseal_sim::{Command, Engine, Fault, Presence, Seat, Tick};

use self::desyncs::Desyncs;
use self::joining::Joining;
use self::lodging::LastLodged;
use self::peers::Peers;
use self::phase::Phase;
use self::recovery::Recovery;
use self::succession::Succession;
use crate::actions::Outbox;
use crate::commands::Commands;
use crate::feed::CopyRequest;
use crate::ledger::Ledger;
use crate::limits::{FROZEN_AFTER, MAX_SILENCE_AT_WAKING, QUIET_AFTER, WAKING_TIME};
use crate::link::Link;
use crate::pending::Pending;
use crate::time::Schedule;
use crate::timeline::Timeline;
use crate::{
    ActError, Client, MatchTime, Notice, Outcome, Refusal, SavedActions, Settings, Statistics, Via,
    View,
};

pub(crate) struct Session {
    own: Occupant,
    key: SecretKey,
    schedule: Schedule,
    phase: Phase,
    succession: Succession,
    recovery: Recovery,
    joining: Joining,
    desyncs: Desyncs,
    ledger: Ledger,
    commands: Commands,
    /// The last tick whose command has gone to the sealer.
    reported: Tick,
    outbox: Outbox,
    /// Whether a packet has brought work for an action since the last update.
    wants_update: bool,
    pending: Pending,
    timeline: Timeline,
    peers: Peers,
    notices: Vec<Notice>,
    /// The number of the server's probe, until it is answered.
    probe: Option<u32>,
    copy_request: CopyRequest,
    last_lodged: LastLodged,
    is_hidden: bool,
    /// When the player began to leave, which can happen in any phase.
    leaving_since: Option<MatchTime>,
    last_update: MatchTime,
    /// Before this time, a peer may seem silent only because this page was frozen.
    awake_at: MatchTime,
    /// When the log last grew.
    last_progress: MatchTime,
}

impl Session {
    /// `signed` must have passed its checks, and so must the `admission`, which is that of `own`.
    pub(crate) fn new(
        signed: Signed<Header>,
        own: Occupant,
        admission: Option<Signed<Occupant>>,
        key: SecretKey,
        mut engine: Box<dyn Engine>,
        settings: Settings,
    ) -> Result<Self, Fault> {
        let header = &signed.body;
        let schedule = Schedule::new(&header.rules);
        let is_resumed = settings.resumed_at.is_some();
        let started_at = settings.resumed_at.unwrap_or_default();
        // Nobody counts as silent during the countdown.
        let start = started_at.max(MatchTime::default());
        Ok(Self {
            schedule,
            phase: Phase::Playing,
            succession: Succession::new(header, &own, key.clone(), is_resumed, start),
            recovery: Recovery::new(settings.resumed_at.map(|time| schedule.tick_at(time))),
            joining: Joining::new(start),
            desyncs: Desyncs::default(),
            commands: Commands::new(schedule, &settings),
            reported: 0,
            outbox: Outbox::new(header, &own, engine.abi_version()? > 1, &settings),
            wants_update: false,
            pending: Pending::default(),
            timeline: Timeline::new(engine, header, Some(&own), &settings)?,
            peers: Peers::new(header, admission.as_ref(), started_at),
            notices: Vec::new(),
            probe: None,
            copy_request: CopyRequest::default(),
            last_lodged: None,
            is_hidden: false,
            leaving_since: None,
            last_update: start,
            awake_at: started_at,
            last_progress: start,
            own,
            key,
            ledger: Ledger::new(signed),
        })
    }

    /// The link to a seat of this match, or to the server.
    fn link(&self, peer: Option<Seat>) -> &Link {
        &self.peers[peer].link
    }

    fn other_seats(&self) -> impl Iterator<Item = Seat> + use<> {
        let own = self.own.seat;
        self.ledger.seats().filter(move |&seat| seat != own)
    }

    fn is_mesh(&self) -> bool {
        self.ledger.header().sealer.is_some()
    }

    /// The number of the newest known term.
    fn term(&self) -> u32 {
        self.succession.terms().number()
    }

    /// The sealer of that term, or `None` for the server.
    fn sealer(&self) -> Option<Seat> {
        self.succession.terms().sealer()
    }

    /// Whether the confirmed game is as near to the present as seals can be expected to be.
    fn is_up_to_date(&self, now: MatchTime) -> bool {
        let confirmed_at = self.schedule.time_of(self.timeline.confirmed().tick);
        now < confirmed_at + self.schedule.deadline + 2 * QUIET_AFTER
    }

    fn has_ticks_to_play(&self) -> bool {
        self.phase.is_playing() && self.timeline.confirmed().tick < self.newest_tick()
    }

    /// Whether there are sealed ticks yet to fetch or to play.
    fn is_catching_up(&self, now: MatchTime) -> bool {
        let sealer = self.link(self.sealer());
        let reach = self.ledger.log.sealed() + self.schedule.ticks_in(QUIET_AFTER);
        self.has_ticks_to_play()
            || sealer.status.cursor.sealed > reach && sealer.was_heard(QUIET_AFTER, now)
    }

    /// The game's newest sealed tick. A sealer that does not know of the ending seals on past it.
    fn newest_tick(&self) -> Tick {
        let confirmed = self.timeline.confirmed();
        if confirmed.result.is_some() { confirmed.tick } else { self.ledger.log.sealed() }
    }
}

impl Client for Session {
    fn receive(&mut self, via: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let taken = self.take_packet(via, bytes, now);
        self.wants_update = taken.is_ok() && self.has_action_work(now);
        taken
    }

    fn update(&mut self, now: MatchTime, command: Option<Command>) -> Vec<Notice> {
        if now > std::mem::replace(&mut self.last_update, now) + FROZEN_AFTER {
            self.awake_at = now + WAKING_TIME;
            self.last_progress = self.last_progress.max(now - MAX_SILENCE_AT_WAKING);
            if let Some(sealer) = self.succession.own_sealer() {
                sealer.wake(now);
            }
        }
        if !self.phase.has_ended() {
            self.take_over_sealing(now);
            self.update_actions(now);
            self.maintain_sealing(now);
            self.offer_own_actions(now);
            self.play(now, command);
            self.update_actions(now);
            self.notices.extend(self.desyncs.find(self.own.id, &self.ledger));
        }
        if !self.phase.has_ended() && now >= self.awake_at {
            self.check_for_end(now);
        }
        self.wants_update = false;
        std::mem::take(&mut self.notices)
    }

    fn is_behind(&self) -> bool {
        self.has_ticks_to_play()
    }

    fn wants_update(&self) -> bool {
        self.wants_update
    }

    fn act(&mut self, value: String, now: MatchTime) -> Result<u32, ActError> {
        self.outbox.push(value, !self.phase.is_playing(), now)
    }

    fn take_saved_actions(&mut self) -> Option<SavedActions> {
        self.outbox.take_saved()
    }

    fn restore_actions(&mut self, saved: SavedActions) {
        self.outbox.restore(saved);
    }

    fn transmit(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        self.packets(now)
    }

    fn set_hidden(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
    }

    fn leave(&mut self, now: MatchTime) {
        self.outbox.close(now);
        self.update_actions(now);
    }

    fn view(&self, now: MatchTime) -> View {
        self.timeline.view(now)
    }

    fn confirmed_view(&self) -> View {
        let frame = self.timeline.confirmed();
        View::of(frame.tick, &frame.view)
    }

    fn player_view(&self) -> Option<&str> {
        self.timeline.player_view()
    }

    fn presence(&self) -> Vec<Presence> {
        self.ledger.log.presence(self.newest_tick())
    }

    fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.ledger.log.occupants(self.newest_tick())
    }

    fn result(&self) -> Option<(&str, u64)> {
        let frame = self.timeline.confirmed();
        frame.result.as_deref().zip(frame.hash)
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let (head, sealer) = (self.timeline.head(), self.sealer());
        let is_running = !self.phase.has_ended() && head.result.is_none();
        let is_catching_up = is_running && (self.is_catching_up(now) || !self.is_seated());
        let is_late = self.schedule.time_of(head.tick + 1) + QUIET_AFTER < now;
        let has_player = |&seat: &Seat| {
            self.link(Some(seat)).occupant().or(self.ledger.log.occupant_in(seat)).is_some()
        };
        let peers = self.other_seats().filter(has_player).map(Some).chain([None]);
        Statistics {
            tick: head.tick,
            confirmed: self.timeline.confirmed().tick,
            confirmed_in: self.ledger.log.term_of(self.timeline.confirmed().tick),
            rollbacks: self.timeline.rollbacks,
            deepest_rollback: self.timeline.deepest_rollback,
            term: self.term(),
            sealer,
            is_catching_up,
            is_stalled: is_running && is_late && !is_catching_up,
            links: peers.map(|peer| self.link(peer).statistics(now)).collect(),
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        if let Phase::Ended(outcome) = &self.phase { Some(outcome) } else { None }
    }

    fn replay(&self) -> Option<String> {
        Some(self.ledger.replay(self.timeline.confirmed().tick))
    }
}
