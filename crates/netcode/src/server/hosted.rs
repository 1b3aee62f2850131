//! The server in `hosted`: it plays the one true game, and sends snapshots of it.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{Header, Input, MAX_TICKS, Occupant, OccupantId, Seal, Signed};
use tickseal_sim::{Fault, Seat, Tick, body_data};

use super::closing::Closing;
use super::game::Game;
use super::{LoadGame, MatchState, ModeHandler};
use crate::arrivals::{Answer, Arrivals};
use crate::data_delta::DataHistory;
use crate::events::events_in;
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    AWAY_AFTER, EVENTS_KEPT_FOR, HEARTBEAT_INTERVAL, MAX_COMMAND_TICKS, MAX_QUEUED_COMMANDS,
    MAX_SNAPSHOT_BACKLOG, QUIET_AFTER, SERVER_INTERVAL, SNAPSHOT_INTERVAL,
};
use crate::link::Link;
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, Snapshot, Status};
use crate::{MatchTime, Refusal};

/// The inputs of a seat's occupant. Clients do not predict, so the game waits for no command: each
/// applies from the first tick after it arrives.
struct Player {
    occupant: OccupantId,
    /// The current input, and then the changes that wait. Each gets a tick, so that a tap counts.
    inputs: VecDeque<Input>,
    /// The newest tick that the seat has reported for, and when.
    reported: (Tick, MatchTime),
    last_command_at: MatchTime,
}

/// The snapshots for a seat's connection, which a newcomer has before it has the seat.
#[derive(Clone, Copy)]
struct Recipient {
    snapshot_interval: Duration,
    /// The tick of the last snapshot that was sent to the seat.
    last_sent: Option<Tick>,
}

/// The game's newest view. Drawing can cost more than a step, so it waits until a view is needed.
#[derive(Default)]
struct LazyView {
    tick: Option<Tick>,
    bytes: Vec<u8>,
}

pub(super) struct HostedGame {
    schedule: Schedule,
    /// `None` once the game has ended or failed.
    game: Option<Game>,
    /// By seat, and `None` where nobody is in it.
    players: Vec<Option<Player>>,
    recipients: Vec<Recipient>,
    arrivals: Arrivals,
    /// Until then the match goes on even without a player, since a newcomer is about to sit down.
    expects_until: MatchTime,
    view: LazyView,
    data: DataHistory,
    events: VecDeque<(Tick, Vec<u8>)>,
}

impl Player {
    /// One whose first tick is that after `tick`, which is at `time`.
    fn new(occupant: OccupantId, tick: Tick, time: MatchTime) -> Self {
        let inputs = [Input::Missing].into();
        Self { occupant, inputs, reported: (tick, time), last_command_at: time }
    }

    fn report(&mut self, tick: Tick, input: Input, now: MatchTime) {
        if tick <= self.reported.0 {
            return;
        }
        self.reported = (tick, now);
        if input != Input::Away {
            self.last_command_at = now;
        }
        if self.inputs.back() != Some(&input) {
            self.inputs.push_back(input);
            self.inputs.drain(..self.inputs.len().saturating_sub(MAX_QUEUED_COMMANDS));
        }
    }

    fn next_input(&mut self, schedule: Schedule, time: MatchTime) -> Input {
        if self.inputs.len() > 1 {
            self.inputs.pop_front();
        }
        let overdue_at = self.reported.1 + schedule.tick_length() + schedule.deadline;
        match self.inputs.front() {
            _ if time > self.last_command_at + schedule.leave_after => Input::Left,
            Some(&input) if time <= overdue_at || input == Input::Away => input,
            _ if time > overdue_at + AWAY_AFTER => Input::Away,
            _ => Input::Missing,
        }
    }
}

impl LazyView {
    fn draw(&mut self, game: &mut Game) -> Result<&[u8], Fault> {
        if self.tick != Some(game.tick) {
            *self = Self { bytes: game.view()?, tick: Some(game.tick) };
        }
        Ok(&self.bytes)
    }
}

impl HostedGame {
    /// A game that cannot start leaves its `fault`.
    pub(super) fn new(header: &Header, load: LoadGame, fault: &mut Option<Fault>) -> Self {
        let starter = |seat| Some(Player::new(header.starter(seat)?.id, 0, MatchTime::default()));
        let recipient = Recipient { snapshot_interval: SNAPSHOT_INTERVAL, last_sent: None };
        let game = load().and_then(|engine| Game::start(engine, header));
        Self {
            schedule: Schedule::new(&header.rules),
            game: game.map_err(|cause| *fault = Some(cause)).ok(),
            players: Seat::all(header.size).map(starter).collect(),
            recipients: vec![recipient; header.size],
            arrivals: Arrivals::default(),
            expects_until: MatchTime::NEVER,
            view: LazyView::default(),
            data: DataHistory::default(),
            events: VecDeque::new(),
        }
    }

    /// Plays what is due, and says whether the match goes on.
    fn play(&mut self, state: &mut MatchState, now: MatchTime) -> Result<bool, Fault> {
        let (MatchState { ledger, key, .. }, Some(game)) = (state, &mut self.game) else {
            return Ok(false);
        };
        let last = game.reach(self.schedule.tick_at(now));
        for tick in game.tick + 1..=last {
            let time = self.schedule.time_of(tick);
            let inputs = self.players.iter_mut().map(|seat| {
                let input =
                    seat.as_mut().map_or(Input::Left, |it| it.next_input(self.schedule, time));
                seat.take_if(|_| input == Input::Left);
                input
            });
            let seal = Seal { inputs: inputs.collect(), tick };
            let next = SealedTick { entries: self.arrivals.take(), seal };
            ledger.log.append(&next).expect("only an arrival fills a seat");
            let is_over = game.step(next)?;
            let only_events = game.events()?;
            let view = only_events.as_deref().map_or_else(|| self.view.draw(game), Ok)?;
            let mut events = Vec::new();
            events_in(view).for_each(|event| event.encode(&mut events));
            self.events.extend((!events.is_empty()).then_some((tick, events)));
            if is_over || tick.is_multiple_of(ledger.header().rules.checkpoint_interval()) {
                ledger.sign(game.summary()?, None, key);
            }
            let is_deserted = self.players.iter().all(Option::is_none) && now > self.expects_until;
            if is_over || tick == MAX_TICKS || is_deserted {
                return Ok(false);
            }
        }
        let forgotten = last.saturating_sub(self.schedule.ticks_in(EVENTS_KEPT_FOR));
        while self.events.pop_front_if(|events| events.0 <= forgotten).is_some() {}
        Ok(true)
    }

    /// Takes a newcomer's request for its seat.
    fn admit(
        &mut self,
        admission: &Signed<Occupant>,
        log: &mut Log,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let Occupant { id, seat, .. } = admission.body;
        match self.arrivals.request(admission, log)? {
            Answer::Accepted => {
                self.players[seat.index()] = Some(Player::new(id, log.sealed(), now))
            }
            Answer::SeatTaken => self.players[seat.index()] = None,
            Answer::Later => {}
            Answer::Outdated => return Ok(()),
        }
        self.expects_until = now + QUIET_AFTER;
        Ok(())
    }

    /// The player on `link`, unless it has no seat yet, or has left it.
    fn player_on(&mut self, link: &Link) -> Option<&mut Player> {
        self.players.iter_mut().flatten().find(|player| Some(player.occupant) == link.occupant())
    }

    fn draw(&mut self) -> Result<(), Fault> {
        self.game.as_mut().map_or(Ok(()), |game| self.view.draw(game).map(drop))
    }

    fn end(&mut self, state: &mut MatchState, fault: Option<Fault>) {
        self.game = None;
        state.fault = fault.or(state.fault.take());
        state.closing = Some(Closing::at(state.ledger.log.sealed()));
    }

    /// A game that has failed draws no more, so its last snapshots have an older view.
    fn snapshot(&self, ledger: &Ledger, after: Tick) -> Snapshot {
        let presence = ledger.log.presence(ledger.log.sealed());
        let ending = ledger.attestations.ending(None).map(TickSummary::from);
        Snapshot {
            tick: ledger.log.sealed(),
            view: body_data::split(&self.view.bytes).0.to_vec(),
            presence: presence.into_iter().map(|presence| presence as u8).collect(),
            events: self.events.iter().filter(|events| events.0 > after).cloned().collect(),
            result: ending.and_then(|ending| Some((ending.result?, ending.hash))),
        }
    }

    /// The ticks from one of a seat's snapshots to the next.
    fn stride(&self, recipient: Recipient) -> Tick {
        let interval = recipient.snapshot_interval.min(HEARTBEAT_INTERVAL);
        self.schedule.ticks_in(interval.saturating_sub(self.schedule.tick_length() / 2)).max(1)
    }
}

impl ModeHandler for HostedGame {
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let link = &state.links[from.index()];
        if link.status.has(Flag::Leaves) && self.player_on(link).is_some() {
            self.players[from.index()] = None;
        }
        for part in parts {
            match part {
                Part::SnapshotInterval(milliseconds) => {
                    let interval = Duration::from_millis(milliseconds.into());
                    self.recipients[from.index()].snapshot_interval = interval;
                }
                Part::Join if self.game.is_some() => {
                    let admission = link.admission().ok_or(Refusal::BadAdmission)?;
                    self.admit(admission, &mut state.ledger.log, now)?;
                }
                Part::Commands(window) => {
                    let schedule = self.schedule;
                    let Some(player) = self.player_on(link) else { continue };
                    for (tick, input) in window.reports(MAX_COMMAND_TICKS)? {
                        if schedule.is_too_early(tick, now) {
                            return Err(Refusal::TooEarly);
                        }
                        player.report(tick, input, now);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn update(&mut self, state: &mut MatchState, now: MatchTime) {
        if state.ledger.closed_at().is_some() {
            return;
        }
        let goes_on = self.play(state, now);
        if goes_on != Ok(true) {
            let fault = goes_on.and_then(|_| self.draw()).err();
            self.end(state, fault);
        }
    }

    fn next_update(&self, _: &MatchState, now: MatchTime) -> MatchTime {
        match &self.game {
            Some(game) if now >= MatchTime::default() => self.schedule.time_of(game.tick + 1),
            _ => now.next_multiple(SERVER_INTERVAL),
        }
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        let (link, recipient) = (&state.links[to.index()], self.recipients[to.index()]);
        let (sealed, taken) = (state.ledger.log.sealed(), link.status.cursor.sealed);
        let backlog = MAX_SNAPSHOT_BACKLOG + link.round_trip + recipient.snapshot_interval;
        let is_slow = recipient.last_sent.unwrap_or(0)
            > taken.saturating_add(self.schedule.ticks_in(backlog));
        let stride = self.stride(recipient);
        Some(match recipient.last_sent {
            _ if link.status.has(Flag::HasClose) => return None,
            None => Duration::ZERO,
            Some(_) if state.ledger.closed_at().is_some() => SNAPSHOT_INTERVAL,
            // At multiples of the stride, so that one view serves all seats.
            Some(last_sent) if !is_slow && sealed / stride > last_sent / stride => Duration::ZERO,
            Some(_) => HEARTBEAT_INTERVAL,
        })
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        _: MatchTime,
    ) -> (Status, Vec<Part>) {
        if let Err(fault) = self.draw() {
            self.end(state, Some(fault));
        }
        let link = &state.links[to.index()];
        let taken = link.status.cursor.sealed;
        let snapshot = self.snapshot(&state.ledger, taken);
        self.data.record(snapshot.tick, &self.view.bytes);
        self.recipients[to.index()].last_sent = Some(snapshot.tick);
        let reported = self.player_on(link).map_or(snapshot.tick, |player| player.reported.0);
        let status = Status::new(0, Cursor { term: 0, sealed: reported });
        let is_closed = state.ledger.closed_at().is_some();
        let part = match self.data.delta(taken) {
            Some(data) => Part::SnapshotWithData(snapshot, data),
            None => Part::Snapshot(snapshot),
        };
        let can_be_joined = state.ledger.header().join_in_progress;
        let newcomers = can_be_joined.then(|| newcomers(&state.ledger.log, taken));
        (status.with(Flag::HasClose, is_closed), newcomers.into_iter().chain([part]).collect())
    }
}

/// The seats' last occupants, as far as they came after the snapshot `since`.
fn newcomers(log: &Log, since: Tick) -> Part {
    let with_tick = |occupant: &Occupant| {
        let tick = log.joined_at(occupant.id).filter(|&tick| tick > since)?;
        Some((tick, occupant.clone()))
    };
    let occupants = log.occupants(log.sealed()).into_iter().flatten();
    Part::Newcomers { since, newcomers: occupants.filter_map(with_tick).collect() }
}
