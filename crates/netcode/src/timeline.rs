//! Runs the game ahead of the seals, and rolls it back when a prediction was wrong.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{Entry, Header, Input, Occupant, OccupantId};
use tickseal_sim::{Body, Command, Engine, Fault, Presence, Seat, Tick};

use crate::events::{Events, events_in};
use crate::ledger::TickSummary;
use crate::limits::{
    EVENT_GRACE, HISTORY_MARGIN, KEYFRAME_INTERVAL, KEYFRAMES, MAX_DRAW_DELAY, MAX_HISTORY,
    MAX_STEPS_PER_UPDATE,
};
use crate::log::Log;
use crate::pending::Pending;
use crate::time::Schedule;
use crate::{MatchTime, Notice, Settings, View};

/// The engine's slots hold tick 0, then the keyframes, then the history.
const FIRST_HISTORY_SLOT: u16 = 1 + KEYFRAMES;

/// What the game gets for one tick.
#[derive(Clone, PartialEq)]
pub(crate) struct TickInputs {
    pub(crate) commands: Vec<Command>,
    pub(crate) presence: Vec<Presence>,
    pub(crate) entries: Vec<Entry>,
}

impl TickInputs {
    pub(crate) fn new(inputs: &[Input], entries: Vec<Entry>) -> Self {
        let split = |input: &Input| (input.command(), input.presence());
        let (commands, presence) = inputs.iter().map(split).unzip();
        Self { commands, presence, entries }
    }

    pub(crate) fn play(&self, engine: &mut dyn Engine) -> Result<(), Fault> {
        engine.step_with(&self.commands, &self.presence, &self.entries)
    }
}

/// One tick as it was last played.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(crate) tick: Tick,
    /// Computed only for ticks that may get a checkpoint.
    pub(crate) hash: Option<u64>,
    pub(crate) result: Option<String>,
    pub(crate) view: Vec<u8>,
    events: Vec<Body>,
    inputs: TickInputs,
}

pub(crate) struct Timeline {
    engine: Box<dyn Engine>,
    /// Whose game it is, unless a watcher's.
    own: Option<(OccupantId, Seat)>,
    /// The game's JSON for the newest tick.
    player_view: Option<String>,
    /// Whether the engine has another state than the one that it is of.
    is_player_view_stale: bool,
    /// Until the first update.
    is_player_view_new: bool,
    schedule: Schedule,
    checkpoint_interval: Tick,
    /// How many ticks the game may run ahead of the seals.
    history: Tick,
    draw_delay: Duration,
    /// The last tick that was played with its sealed inputs, like all before it.
    confirmed: Frame,
    /// The views of the ticks before that, as far as they may still be drawn.
    past: VecDeque<Vec<u8>>,
    /// The ticks after `confirmed`. The engine is at the last of them.
    predicted: VecDeque<Frame>,
    /// The frames whose states are in the keyframe slots.
    keyframes: Vec<Frame>,
    events: Events,
    /// The last tick whose events the game has been told are confirmed.
    reported: Tick,
    pub(crate) rollbacks: u32,
    pub(crate) deepest_rollback: Tick,
}

impl Timeline {
    /// Starts the game.
    pub(crate) fn new(
        mut engine: Box<dyn Engine>,
        header: &Header,
        own: Option<&Occupant>,
        settings: &Settings,
    ) -> Result<Self, Fault> {
        engine.init_with(&header.start(None)?)?;
        engine.save(0)?;
        engine.save(FIRST_HISTORY_SLOT)?;
        let input = |seat| header.starter(seat).map_or(Input::Left, |_| Input::Missing);
        let inputs: Vec<_> = Seat::all(header.size).map(input).collect();
        let inputs = TickInputs::new(&inputs, Vec::new());
        let seat = own.filter(|&own| header.starters.contains(own)).map(|own| own.seat);
        let (view, events) = (draw(engine.as_mut(), seat)?.0, Vec::new());
        let start = Frame { tick: 0, hash: None, result: None, view, events, inputs };
        let schedule = Schedule::new(&header.rules);
        let enough = schedule.ticks_in(schedule.deadline + HISTORY_MARGIN);
        Ok(Self {
            own: own.map(|own| (own.id, own.seat)),
            player_view: engine.player_view(seat)?,
            is_player_view_stale: true,
            is_player_view_new: true,
            engine,
            schedule,
            checkpoint_interval: header.rules.checkpoint_interval(),
            history: settings.history.map_or(enough, Tick::from).clamp(1, MAX_HISTORY.into()),
            draw_delay: settings.draw_delay.unwrap_or_default().min(MAX_DRAW_DELAY),
            keyframes: vec![start.clone(); FIRST_HISTORY_SLOT.into()],
            confirmed: start,
            past: VecDeque::new(),
            predicted: VecDeque::new(),
            events: Events::default(),
            reported: 0,
            rollbacks: 0,
            deepest_rollback: 0,
        })
    }

    pub(crate) fn confirmed(&self) -> &Frame {
        &self.confirmed
    }

    pub(crate) fn head(&self) -> &Frame {
        self.predicted.back().unwrap_or(&self.confirmed)
    }

    pub(crate) fn player_view(&self) -> Option<&str> {
        self.player_view.as_deref()
    }

    /// The seat whose view this page shows at `tick`, unless it is the watchers'.
    fn viewpoint(&self, tick: Tick, log: &Log) -> Option<Seat> {
        let (id, seat) = self.own?;
        (log.was_seated_by(id, tick) && !log.has_left(id, tick)).then_some(seat)
    }

    /// Corrects wrong guesses, then plays on towards `target`.
    pub(crate) fn advance(
        &mut self,
        target: Tick,
        log: &Log,
        pending: &Pending,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<TickSummary>, Fault> {
        // Ticks that are rolled back are played again at once, and do not count against the limit.
        let budget_end = self.head().tick + MAX_STEPS_PER_UPDATE;
        let target = target.min(budget_end).min(log.sealed() + self.history);
        self.roll_back(log, pending)?;

        let (mut summaries, mut confirmed_events) = (Vec::new(), Vec::new());
        loop {
            while let Some(frame) = self.predicted.pop_front_if(|frame| frame.tick <= log.sealed())
            {
                let (tick, result) = (frame.tick, frame.result.clone());
                let hash =
                    frame.hash.filter(|_| result.is_some() || log.checkpoints().is_due(tick));
                summaries.extend(hash.map(|hash| TickSummary { tick, hash, result }));
                if tick > self.reported {
                    notices.extend(joins(&frame));
                    confirmed_events.extend(events_with_tick(&frame));
                }
                self.confirm(frame);
            }
            if self.head().tick >= target || self.head().result.is_some() {
                break;
            }
            self.step(log, pending)?;
        }

        if std::mem::take(&mut self.is_player_view_stale) {
            let json = self.engine.player_view(self.viewpoint(self.head().tick, log))?;
            // The first is news too, though it could be read before.
            let is_first = std::mem::take(&mut self.is_player_view_new) && json.is_some();
            notices.extend((is_first || json != self.player_view).then_some(Notice::PlayerView));
            self.player_view = json;
        }

        let overdue = match self.confirmed.result {
            Some(_) => Tick::MAX,
            None => self.head().tick.saturating_sub(self.schedule.ticks_in(EVENT_GRACE)),
        };
        let predicted = self.predicted.iter().flat_map(events_with_tick);
        self.events.update(confirmed_events.into_iter(), predicted, overdue, notices);
        Ok(summaries)
    }

    fn confirm(&mut self, frame: Frame) {
        self.reported = self.reported.max(frame.tick);
        self.past.push_back(std::mem::replace(&mut self.confirmed, frame).view);
        // Seals may be ahead of a slow clock.
        if self.past.len() as Tick > self.schedule.ticks_in(2 * self.draw_delay) + 1 {
            self.past.pop_front();
        }
    }

    fn roll_back(&mut self, log: &Log, pending: &Pending) -> Result<(), Fault> {
        let before = std::iter::once(&self.confirmed).chain(&self.predicted);
        let is_wrong =
            |(before, frame): (&Frame, &Frame)| frame.inputs != predict(before, log, pending);
        let Some(kept) = before.zip(&self.predicted).position(is_wrong) else { return Ok(()) };
        self.rollbacks += 1;
        self.deepest_rollback = self.deepest_rollback.max((self.predicted.len() - kept) as Tick);
        self.predicted.truncate(kept);
        self.is_player_view_stale = true;
        self.engine.load(self.slot(self.head().tick))
    }

    /// Goes back until no tick after `tick` is confirmed, because a new term has dropped their
    /// seals.
    pub(crate) fn rewind(&mut self, tick: Tick) -> Result<(), Fault> {
        self.reported = self.reported.min(tick);
        if self.confirmed.tick > tick {
            let usable = (0..).zip(&self.keyframes).filter(|(_, keyframe)| keyframe.tick <= tick);
            // Keyframes that were never saved stand for tick 0, which is in the first slot.
            let nearest = usable.max_by_key(|&(slot, keyframe)| (keyframe.tick, slot == 0));
            let (slot, keyframe) = nearest.expect("the first keyframe is at tick 0");
            self.engine.load(slot)?;
            self.confirmed = keyframe.clone();
            self.is_player_view_stale = true;
            self.past.clear();
            self.predicted.clear();
        }
        // `step` does not save states behind the last seal, so this one may not be saved yet.
        self.engine.save(self.slot(self.head().tick))
    }

    fn step(&mut self, log: &Log, pending: &Pending) -> Result<(), Fault> {
        let tick = self.head().tick + 1;
        let inputs = predict(self.head(), log, pending);
        inputs.play(self.engine.as_mut())?;
        // A rollback never goes behind the last seal.
        if tick >= log.sealed() {
            self.engine.save(self.slot(tick))?;
        }
        let result = self.engine.result()?;
        let is_signed = result.is_some() || tick.is_multiple_of(self.checkpoint_interval);
        let hash = is_signed.then(|| self.engine.hash()).transpose()?;
        let seat = self.viewpoint(tick, log);
        let (view, events) = draw(self.engine.as_mut(), seat)?;
        let frame = Frame { tick, hash, result, events, view, inputs };
        self.is_player_view_stale = true;

        let keyframe_interval = self.schedule.ticks_in(KEYFRAME_INTERVAL);
        if tick.is_multiple_of(keyframe_interval) {
            let slot = 1 + (tick / keyframe_interval % Tick::from(KEYFRAMES)) as u16;
            self.engine.save(slot)?;
            self.keyframes[usize::from(slot)] = frame.clone();
        }
        self.predicted.push_back(frame);
        Ok(())
    }

    fn slot(&self, tick: Tick) -> u16 {
        FIRST_HISTORY_SLOT + (tick % (self.history + 1)) as u16
    }

    /// The tick that is drawn at `now`, with its bodies on their way there from the tick before.
    pub(crate) fn view(&self, now: MatchTime) -> View {
        let (time, newest) = (now - self.draw_delay, self.head().tick);
        let oldest = self.confirmed.tick - self.past.len().saturating_sub(1) as Tick;
        let tick = self.schedule.tick_at(time).clamp(oldest, newest);
        let mut views = (self.predicted.iter().rev().map(|frame| &frame.view))
            .chain([&self.confirmed.view])
            .chain(self.past.iter().rev());
        let to = views.nth((newest - tick) as usize).expect("the tick is among the views");
        View::between(tick, views.next().unwrap_or(to), to, self.schedule.progress(tick, time))
    }
}

/// The view for `seat`, and the events. Those are the same for all: the ones in the watchers' view.
fn draw(engine: &mut dyn Engine, seat: Option<Seat>) -> Result<(Vec<u8>, Vec<Body>), Fault> {
    let public = engine.view_for(None)?;
    let own = if seat.is_some() { engine.view_for(seat)? } else { public.clone() };
    let whole = if public.is_none() || own.is_none() { engine.view()? } else { Vec::new() };
    let events = events_in(public.as_ref().unwrap_or(&whole)).collect();
    Ok((own.unwrap_or(whole), events))
}

fn events_with_tick(frame: &Frame) -> impl Iterator<Item = (Tick, Body)> {
    frame.events.iter().map(|&event| (frame.tick, event))
}

fn joins(frame: &Frame) -> impl Iterator<Item = Notice> {
    let admissions = frame.inputs.entries.iter().filter_map(Entry::admission);
    admissions.map(|admission| Notice::Join { seat: admission.body.seat, tick: frame.tick })
}

/// The inputs of the tick after `before`: sealed, received or predicted. A seat whose command has
/// not arrived is predicted to repeat its last, and nobody is predicted to come.
fn predict(before: &Frame, log: &Log, pending: &Pending) -> TickInputs {
    let tick = before.tick + 1;
    if let Some(inputs) = log.inputs(tick) {
        return TickInputs::new(&inputs, log.entries(tick));
    }
    let mut inputs = before.inputs.clone();
    inputs.entries.clear();
    for seat in Seat::all(inputs.commands.len()) {
        let is_present = inputs.presence[seat.index()] == Presence::Present;
        let occupant = log.occupant_in(seat).filter(|_| is_present);
        if let Some(input) = occupant.and_then(|occupant| pending.get(occupant, tick)) {
            inputs.commands[seat.index()] = input.command();
            inputs.presence[seat.index()] = input.presence();
        }
    }
    inputs
}
