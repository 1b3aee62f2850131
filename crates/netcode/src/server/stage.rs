//! The server in `hosted`: it plays the one true game, and sends snapshots of it.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::replay::{Header, Input, MAX_TICKS, Seal};
use tickseal_sim::{Fault, Seat, Tick};

use super::closing::Closing;
use super::game::Game;
use super::{Job, LoadGame, Table, next_beat};
use crate::events::events_in;
use crate::ledger::Ledger;
use crate::limits::{
    AWAY_AFTER, EVENTS_KEPT_FOR, HEARTBEAT_INTERVAL, LEFT_AFTER, MAX_COMMAND_TICKS,
    MAX_QUEUED_COMMANDS, MAX_SNAPSHOT_BACKLOG, MAX_STEPS_PER_UPDATE, SERVER_BEAT,
    SNAPSHOT_INTERVAL,
};
use crate::log::Cursor;
use crate::time::Schedule;
use crate::wire::{Flag, Part, Snapshot, Status};
use crate::{MatchTime, Refusal};

/// What a seat is doing. Nobody predicts, so nothing waits for a command: each counts from the
/// first tick after it comes.
#[derive(Clone)]
struct Hand {
    /// The input in force, and then the changes that wait. Each gets a tick, so that a tap counts.
    inputs: VecDeque<Input>,
    /// The newest tick that the seat has reported for, and when.
    reported: (Tick, MatchTime),
    last_command_at: MatchTime,
    has_left: bool,
    pace: Duration,
    /// The tick of the last snapshot that it was sent.
    shown: Option<Tick>,
}

pub(super) struct Stage {
    schedule: Schedule,
    /// `None` once it has failed.
    game: Option<Game>,
    hands: Vec<Hand>,
    view: Vec<u8>,
    events: VecDeque<(Tick, Vec<u8>)>,
}

impl Hand {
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

impl Stage {
    pub(super) fn new(header: &Header, load: LoadGame) -> Self {
        let hand = Hand {
            inputs: [Input::Missing].into(),
            reported: Default::default(),
            last_command_at: MatchTime::default(),
            has_left: false,
            pace: SNAPSHOT_INTERVAL,
            shown: None,
        };
        let started = Game::start(load, header).and_then(|mut game| Ok((game.view()?, game)));
        let (view, game) = started.ok().unzip();
        Self {
            schedule: Schedule::new(&header.rules),
            game,
            hands: vec![hand; header.seats.len()],
            view: view.unwrap_or_default(),
            events: VecDeque::new(),
        }
    }

    /// Plays what is due, and says whether the match goes on.
    fn play(&mut self, table: &mut Table, now: MatchTime) -> Result<bool, Fault> {
        let (Table { ledger, key, .. }, Some(game)) = (table, &mut self.game) else {
            return Ok(false);
        };
        let last = self.schedule.tick_at(now).min(game.tick + MAX_STEPS_PER_UPDATE);
        for tick in game.tick + 1..=last {
            let time = self.schedule.time_of(tick);
            let inputs = self.hands.iter_mut().map(|hand| hand.next_input(self.schedule, time));
            let seal = Seal { inputs: inputs.collect(), tick };
            ledger.log.append(&seal).expect("a seat that has left stays so");
            let is_over = game.step(&seal.inputs)?;
            self.view = game.view()?;
            let mut events = Vec::new();
            events_in(&self.view).for_each(|event| event.encode(&mut events));
            self.events.extend((!events.is_empty()).then_some((tick, events)));
            if is_over || tick.is_multiple_of(ledger.header().rules.checkpoint_interval()) {
                ledger.sign(game.milestone()?, None, key);
            }
            if is_over || tick == MAX_TICKS || self.hands.iter().all(|hand| hand.has_left) {
                return Ok(false);
            }
        }
        let forgotten = last.saturating_sub(self.schedule.ticks_in(EVENTS_KEPT_FOR));
        while self.events.pop_front_if(|events| events.0 <= forgotten).is_some() {}
        Ok(true)
    }

    fn snapshot(&self, ledger: &Ledger, after: Tick) -> Snapshot {
        let ending = ledger.attestations.ending(None).map(crate::ledger::Milestone::from);
        Snapshot {
            tick: ledger.log.sealed(),
            view: self.view.clone(),
            presence: ledger.log.presence().into_iter().map(|presence| presence as u8).collect(),
            events: self.events.iter().filter(|events| events.0 > after).cloned().collect(),
            result: ending.and_then(|ending| Some((ending.result?, ending.hash))),
        }
    }

    /// The ticks from one of a seat's snapshots to the next.
    fn stride(&self, hand: &Hand) -> Tick {
        self.schedule.ticks_in(hand.pace.saturating_sub(self.schedule.tick_length() / 2)).max(1)
    }
}

impl Job for Stage {
    fn receive(
        &mut self,
        table: &mut Table,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let hand = &mut self.hands[from.index()];
        hand.has_left |= table.links[from.index()].status.has(Flag::Leaves);
        for part in parts {
            match part {
                Part::Pace(milliseconds) => hand.pace = Duration::from_millis(milliseconds.into()),
                Part::Commands(window) => {
                    for (tick, input) in window.reports(MAX_COMMAND_TICKS)? {
                        if self.schedule.is_too_early(tick, now) {
                            return Err(Refusal::TooEarly);
                        }
                        hand.report(tick, input, now);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn update(&mut self, table: &mut Table, now: MatchTime) {
        if table.ledger.closed_at().is_none() && self.play(table, now) != Ok(true) {
            self.game = None;
            table.closing = Some(Closing::at(table.ledger.log.sealed()));
        }
    }

    fn next_update(&self, _: &Table, now: MatchTime) -> MatchTime {
        match &self.game {
            Some(game) if now >= MatchTime::default() => self.schedule.time_of(game.tick + 1),
            _ => next_beat(now, SERVER_BEAT),
        }
    }

    fn interval(&self, table: &Table, to: Seat) -> Option<Duration> {
        let (link, hand) = (&table.links[to.index()], &self.hands[to.index()]);
        let (sealed, taken) = (table.ledger.log.sealed(), link.status.cursor.sealed);
        let backlog = MAX_SNAPSHOT_BACKLOG + link.round_trip + hand.pace;
        let is_slow =
            hand.shown.unwrap_or(0) > taken.saturating_add(self.schedule.ticks_in(backlog));
        Some(match hand.shown {
            _ if link.status.has(Flag::HasClose) => return None,
            None => Duration::ZERO,
            Some(_) if table.ledger.closed_at().is_some() => SNAPSHOT_INTERVAL,
            Some(shown) if !is_slow && sealed >= shown + self.stride(hand) => Duration::ZERO,
            Some(_) => HEARTBEAT_INTERVAL,
        })
    }

    fn packet_for(&mut self, table: &mut Table, to: Seat, _: MatchTime) -> (Status, Vec<Part>) {
        let snapshot = self.snapshot(&table.ledger, table.links[to.index()].status.cursor.sealed);
        let hand = &mut self.hands[to.index()];
        hand.shown = Some(snapshot.tick);
        let status = Status::new(0, Cursor { term: 0, sealed: hand.reported.0 });
        let is_closed = table.ledger.closed_at().is_some();
        (status.with(Flag::HasClose, is_closed), vec![Part::Snapshot(snapshot)])
    }
}
