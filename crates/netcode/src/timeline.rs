//! Runs the game ahead of the seals, and rolls it back when a guess was wrong.

use std::collections::VecDeque;

use tickseal_sim::replay::{Input, Rules};
use tickseal_sim::{Body, Command, Engine, Fault, Presence, Seat, Tick};

use crate::limits::MAX_STEPS_PER_UPDATE;
use crate::log::Log;
use crate::pending::Pending;

/// What the game gets for one tick.
#[derive(Clone, PartialEq)]
struct Moves {
    commands: Vec<Command>,
    presence: Vec<Presence>,
}

/// One tick as it was last played.
pub(crate) struct Frame {
    pub(crate) tick: Tick,
    /// Taken only where a checkpoint needs it.
    pub(crate) hash: Option<u64>,
    pub(crate) result: Option<String>,
    pub(crate) view: Vec<u8>,
    moves: Moves,
}

/// A tick that is played as sealed, and that calls for a checkpoint.
pub(crate) struct Milestone {
    pub(crate) tick: Tick,
    pub(crate) hash: u64,
    pub(crate) result: Option<String>,
}

/// What to draw, as [encoded bodies](Body::encode).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// The last tick that it shows something of.
    pub tick: Tick,
    /// The bodies.
    pub view: Vec<u8>,
}

pub(crate) struct Timeline {
    engine: Box<dyn Engine>,
    /// How many ticks the game may run ahead of the seals.
    history: u16,
    /// The last tick that was played with its sealed inputs, like all before it.
    confirmed: Frame,
    /// The view one tick before that.
    earlier_view: Vec<u8>,
    /// The ticks after `confirmed`. The engine is at the last of them.
    predicted: VecDeque<Frame>,
    pub(crate) rollbacks: u32,
    pub(crate) deepest_rollback: Tick,
}

impl Timeline {
    /// `engine` must be at tick 0.
    pub(crate) fn new(
        mut engine: Box<dyn Engine>,
        seats: usize,
        history: u16,
    ) -> Result<Self, Fault> {
        engine.save(0)?;
        let view = engine.view()?;
        let moves = Moves {
            commands: vec![Command::NEUTRAL; seats],
            presence: vec![Presence::Present; seats],
        };
        Ok(Self {
            engine,
            history,
            earlier_view: view.clone(),
            confirmed: Frame { tick: 0, hash: None, result: None, view, moves },
            predicted: VecDeque::new(),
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

    /// Corrects wrong guesses, then plays on towards `target`.
    pub(crate) fn advance(
        &mut self,
        target: Tick,
        rules: &Rules,
        log: &Log,
        pending: &Pending,
    ) -> Result<Vec<Milestone>, Fault> {
        // Whatever is rolled back is played again at once, and so comes on top of the budget.
        let budget_end = self.head().tick + MAX_STEPS_PER_UPDATE;
        let target = target.min(budget_end).min(log.sealed() + Tick::from(self.history));
        self.roll_back(log, pending)?;

        let mut milestones = Vec::new();
        loop {
            while let Some(frame) = self.predicted.pop_front_if(|frame| frame.tick <= log.sealed())
            {
                if let Some(hash) = frame.hash {
                    milestones.push(Milestone {
                        tick: frame.tick,
                        hash,
                        result: frame.result.clone(),
                    });
                }
                self.earlier_view = std::mem::replace(&mut self.confirmed, frame).view;
            }
            if self.head().tick >= target || self.head().result.is_some() {
                return Ok(milestones);
            }
            self.step(rules, log, pending)?;
        }
    }

    fn roll_back(&mut self, log: &Log, pending: &Pending) -> Result<(), Fault> {
        let before = std::iter::once(&self.confirmed).chain(&self.predicted);
        let is_wrong =
            |(before, frame): (&Frame, &Frame)| frame.moves != guess(before, log, pending);
        let Some(kept) = before.zip(&self.predicted).position(is_wrong) else { return Ok(()) };
        self.rollbacks += 1;
        self.deepest_rollback = self.deepest_rollback.max((self.predicted.len() - kept) as Tick);
        self.predicted.truncate(kept);
        self.engine.load(self.slot(self.head().tick))
    }

    fn step(&mut self, rules: &Rules, log: &Log, pending: &Pending) -> Result<(), Fault> {
        let tick = self.head().tick + 1;
        let moves = guess(self.head(), log, pending);
        self.engine.step(&moves.commands, &moves.presence)?;
        // A rollback never goes behind the last seal.
        if tick >= log.sealed() {
            self.engine.save(self.slot(tick))?;
        }
        let result = self.engine.result()?;
        let is_signed = result.is_some() || rules.is_checkpoint(tick);
        let hash = is_signed.then(|| self.engine.hash()).transpose()?;
        self.predicted.push_back(Frame { tick, hash, result, view: self.engine.view()?, moves });
        Ok(())
    }

    fn slot(&self, tick: Tick) -> u16 {
        (tick % (Tick::from(self.history) + 1)) as u16
    }

    /// The newest tick, with its bodies `progress` of the way there from the tick before.
    pub(crate) fn picture(&self, progress: f32) -> Picture {
        let mut views = (self.predicted.iter().rev().map(|frame| &frame.view))
            .chain([&self.confirmed.view, &self.earlier_view]);
        let before: Vec<_> =
            views.nth(1).into_iter().flat_map(|view| Body::decode_all(view)).collect();
        let mut view = Vec::new();
        for (index, body) in Body::decode_all(&self.head().view).enumerate() {
            // Most bodies keep their place in the list.
            let mut candidates = before.get(index).into_iter().chain(&before);
            let from = candidates.find(|earlier| earlier.id == body.id);
            from.map_or(body, |from| blend(from, body, progress)).encode(&mut view);
        }
        Picture { tick: self.head().tick, view }
    }
}

/// The best knowledge of the tick after `before`. A seat whose command has not come is taken to go
/// on as it did.
fn guess(before: &Frame, log: &Log, pending: &Pending) -> Moves {
    let tick = before.tick + 1;
    if let Some(inputs) = log.inputs(tick) {
        let split = |input: &Input| (input.command(), input.presence());
        let (commands, presence) = inputs.iter().map(split).unzip();
        return Moves { commands, presence };
    }
    let mut moves = before.moves.clone();
    for seat in Seat::all(moves.commands.len()) {
        let is_present = moves.presence[seat.index()] == Presence::Present;
        if let Some(command) = pending.get(seat, tick).filter(|_| is_present) {
            moves.commands[seat.index()] = command;
        }
    }
    moves
}

fn blend(from: &Body, to: Body, progress: f32) -> Body {
    use std::f32::consts::{PI, TAU};
    let position = [0, 1]
        .map(|axis| from.position[axis] + (to.position[axis] - from.position[axis]) * progress);
    let turn = (to.angle - from.angle + PI).rem_euclid(TAU) - PI;
    Body { position, angle: from.angle + turn * progress, ..to }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Shape;

    use super::*;

    #[test]
    fn a_body_glides_and_turns_the_short_way_round() {
        let from = Body {
            id: 1,
            kind: 0,
            shape: Shape::Box,
            seat: None,
            position: [0.0, 4.0],
            angle: 3.0,
            half_extents: [1.0; 2],
            value: 0,
        };
        let between =
            blend(&from, Body { position: [2.0, 0.0], angle: -3.0, value: 7, ..from }, 0.5);
        assert_eq!((between.position, between.value), ([1.0, 2.0], 7));
        assert!((between.angle - std::f32::consts::PI).abs() < 1e-5);
    }
}
