//! The server in `hosted`: it plays the one true game, and sends snapshots of it.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::replay::{Header, Input, MAX_TICKS, Seal};
use tickseal_sim::{Fault, Seat, Tick, body_data};

use super::closing::Closing;
use super::game::Game;
use super::{LoadGame, MatchState, ModeHandler, next_multiple};
use crate::data_delta::DataHistory;
use crate::events::events_in;
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    AWAY_AFTER, EVENTS_KEPT_FOR, HEARTBEAT_INTERVAL, LEFT_AFTER, MAX_COMMAND_TICKS,
    MAX_QUEUED_COMMANDS, MAX_SNAPSHOT_BACKLOG, SERVER_INTERVAL, SNAPSHOT_INTERVAL,
};
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, Snapshot, Status};
use crate::{MatchTime, Refusal};

/// One seat's inputs and snapshots. Clients do not predict, so the game waits for no command: each
/// applies from the first tick after it arrives.
#[derive(Clone)]
struct Player {
    /// The current input, and then the changes that wait. Each gets a tick, so that a tap counts.
    inputs: VecDeque<Input>,
    /// The newest tick that the seat has reported for, and when.
    reported: (Tick, MatchTime),
    last_command_at: MatchTime,
    has_left: bool,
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
    players: Vec<Player>,
    view: LazyView,
    data: DataHistory,
    events: VecDeque<(Tick, Vec<u8>)>,
}

impl Player {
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
        self.has_left |= time > self.last_command_at + LEFT_AFTER;
        let overdue_at = self.reported.1 + schedule.tick_length() + schedule.deadline;
        match self.inputs.front() {
            _ if self.has_left => Input::Left,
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
        let player = Player {
            inputs: [Input::Missing].into(),
            reported: Default::default(),
            last_command_at: MatchTime::default(),
            has_left: false,
            snapshot_interval: SNAPSHOT_INTERVAL,
            last_sent: None,
        };
        let game = load().and_then(|engine| Game::start(engine, header));
        Self {
            schedule: Schedule::new(&header.rules),
            game: game.map_err(|cause| *fault = Some(cause)).ok(),
            players: vec![player; header.seats.len()],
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
            let inputs =
                self.players.iter_mut().map(|player| player.next_input(self.schedule, time));
            let seal = Seal { inputs: inputs.collect(), tick };
            ledger.log.append(&seal).expect("a seat that has left stays so");
            let is_over = game.step(&seal.inputs)?;
            let only_events = game.events()?;
            let view = only_events.as_deref().map_or_else(|| self.view.draw(game), Ok)?;
            let mut events = Vec::new();
            events_in(view).for_each(|event| event.encode(&mut events));
            self.events.extend((!events.is_empty()).then_some((tick, events)));
            if is_over || tick.is_multiple_of(ledger.header().rules.checkpoint_interval()) {
                ledger.sign(game.summary()?, None, key);
            }
            if is_over || tick == MAX_TICKS || self.players.iter().all(|player| player.has_left) {
                return Ok(false);
            }
        }
        let forgotten = last.saturating_sub(self.schedule.ticks_in(EVENTS_KEPT_FOR));
        while self.events.pop_front_if(|events| events.0 <= forgotten).is_some() {}
        Ok(true)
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
        let ending = ledger.attestations.ending(None).map(TickSummary::from);
        Snapshot {
            tick: ledger.log.sealed(),
            view: body_data::split(&self.view.bytes).0.to_vec(),
            presence: ledger.log.presence().into_iter().map(|presence| presence as u8).collect(),
            events: self.events.iter().filter(|events| events.0 > after).cloned().collect(),
            result: ending.and_then(|ending| Some((ending.result?, ending.hash))),
        }
    }

    /// The ticks from one of a seat's snapshots to the next.
    fn stride(&self, player: &Player) -> Tick {
        let interval = player.snapshot_interval.min(HEARTBEAT_INTERVAL);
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
        let player = &mut self.players[from.index()];
        player.has_left |= state.links[from.index()].status.has(Flag::Leaves);
        for part in parts {
            match part {
                Part::SnapshotInterval(milliseconds) => {
                    player.snapshot_interval = Duration::from_millis(milliseconds.into())
                }
                Part::Commands(window) => {
                    for (tick, input) in window.reports(MAX_COMMAND_TICKS)? {
                        if self.schedule.is_too_early(tick, now) {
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
            _ => next_multiple(now, SERVER_INTERVAL),
        }
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        let (link, player) = (&state.links[to.index()], &self.players[to.index()]);
        let (sealed, taken) = (state.ledger.log.sealed(), link.status.cursor.sealed);
        let backlog = MAX_SNAPSHOT_BACKLOG + link.round_trip + player.snapshot_interval;
        let is_slow =
            player.last_sent.unwrap_or(0) > taken.saturating_add(self.schedule.ticks_in(backlog));
        let stride = self.stride(player);
        Some(match player.last_sent {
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
        let taken = state.links[to.index()].status.cursor.sealed;
        let snapshot = self.snapshot(&state.ledger, taken);
        self.data.record(snapshot.tick, &self.view.bytes);
        let player = &mut self.players[to.index()];
        player.last_sent = Some(snapshot.tick);
        let status = Status::new(0, Cursor { term: 0, sealed: player.reported.0 });
        let is_closed = state.ledger.closed_at().is_some();
        let part = match self.data.delta(taken) {
            Some(data) => Part::SnapshotWithData(snapshot, data),
            None => Part::Snapshot(snapshot),
        };
        (status.with(Flag::HasClose, is_closed), vec![part])
    }
}
