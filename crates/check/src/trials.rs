//! One match, played in each of the ways that hosts play it.

use tickseal_sim::abi::MAX_SLOT;
use tickseal_sim::format::{Action, Entry, Hash};
use tickseal_sim::{Engine, Fault, Tick};

use crate::drawing::{Drawing, FailedCall};
use crate::finding::{Finding, Kind};
use crate::script::{Moves, Script};
use crate::subject::Subject;

/// The states that are kept for rollback.
const HISTORY: Tick = 16;
/// The most ticks that a wrong guess lasts.
const MAX_GUESS: u32 = 3;
/// A hash is suspect once the view has changed without it in this many ticks.
const SUSPECT_TICKS: u32 = 20;
/// How much of an action's value a finding quotes.
const QUOTED_CHARS: usize = 100;

const NOTHING_HIDDEN: &str = "The game has no view for each seat, so in a secret match everybody \
    sees its whole view. Give it `playerView` or `viewFor`: in Rust, `player_view` or `view_for`.";

/// What players sign of a tick.
#[derive(PartialEq, Eq)]
struct State {
    hash: u64,
    result: Option<String>,
}

/// The match as a verifier plays it: straight through, saving and drawing nothing.
pub(crate) struct Baseline<'a> {
    script: &'a Script,
    /// From tick 1.
    moves: Vec<Moves>,
    /// From tick 0.
    states: Vec<State>,
    pub(crate) slowest_step: u64,
}

/// What the match looks like.
pub(crate) struct Views {
    /// From tick 0.
    digests: Vec<Hash>,
    pub(crate) warning: Option<String>,
}

/// A game that knows its tick, to name it in a fault.
struct Run<E> {
    game: E,
    tick: Tick,
}

impl<'a> Baseline<'a> {
    pub(crate) fn play<S: Subject>(
        subject: &S,
        script: &'a Script,
        max_ticks: Tick,
        step_limit: u64,
    ) -> Result<Self, Finding> {
        let mut run = Run::start(subject.engine(true), script)?;
        let states = vec![run.state()?];
        let mut baseline = Self { script, moves: Vec::new(), states, slowest_step: 0 };
        for moves in script.moves().take(max_ticks as usize) {
            run.step(&moves)?;
            let fuel = S::last_step_fuel(&run.game);
            if fuel > step_limit {
                let message = format!(
                    "`step` took {fuel} instructions. Over {step_limit}, a browser has no time left \
                     in the tick to roll back. Do less in one tick, or make ticks longer."
                );
                return Err(run.finding(Kind::SlowStep, message));
            }
            baseline.slowest_step = baseline.slowest_step.max(fuel);
            baseline.moves.push(moves);
            baseline.states.push(run.state()?);
            if baseline.has_ended() {
                break;
            }
        }
        Ok(baseline)
    }

    pub(crate) fn ticks(&self) -> Tick {
        self.moves.len() as Tick
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.states.last().is_some_and(|state| state.result.is_some())
    }

    /// Plays as a page does when it guesses right: it also saves and draws each tick.
    pub(crate) fn play_with_views(&self, subject: &impl Subject) -> Result<Views, Finding> {
        let mut run = Run::start(subject.engine(false), self.script)?;
        let mut views = Views { digests: Vec::new(), warning: None };
        let (mut unhashed, mut has_seat_views) = (Vec::new(), false);
        for (tick, state) in self.states.iter().enumerate() {
            if let Some(before) = tick.checked_sub(1) {
                run.step(&self.moves[before])?;
            }
            run.state()?;
            run.save(0)?;
            let drawing = run.draw(self.script)?;
            self.compare(&mut run, Kind::SideEffect, |what| {
                format!(
                    "The {what} differs between two runs, of which one also calls `save` and `view`, \
                     and `hash` and `result` twice. None of those may change the state, and the \
                     game must not depend on addresses, as the order of a HashMap does."
                )
            })?;
            let digest = drawing.digest();
            has_seat_views |= drawing.has_seat_views();
            if tick > 0 && views.digests[tick - 1] != digest && self.states[tick - 1] == *state {
                unhashed.push(tick);
            }
            views.digests.push(digest);
            views.warning = views.warning.or_else(|| {
                let flaw = drawing.flaw(self.script.start().setup.seats)?;
                Some(format!("The view of tick {tick} has {flaw}."))
            });
        }
        if unhashed.len() >= SUSPECT_TICKS as usize {
            views.warning = Some(format!(
                "The view changes while the hash stays, first at tick {}. What `hash` leaves out, \
                 players can disagree on unnoticed.",
                unhashed[0]
            ));
        }
        if self.script.start().is_secret && !has_seat_views {
            views.warning = Some(NOTHING_HIDDEN.into());
        }
        Ok(views)
    }

    /// Plays as a page does when it guesses wrong at every tick. Now and then it goes back further,
    /// and at the end to the start, as the viewer does.
    pub(crate) fn roll_back(&self, subject: &impl Subject, views: &Views) -> Result<(), Finding> {
        let slot = |tick: Tick| (tick % HISTORY) as u16;
        let mut run = Run::start(subject.engine(false), self.script)?;
        let mut rng = self.script.rng(b"guesses");
        run.save(MAX_SLOT)?;
        for (now, moves) in (0..).zip(&self.moves) {
            run.save(slot(now))?;
            for _ in 0..=rng.below(MAX_GUESS) {
                run.step(&self.script.guess(moves, &mut rng))?;
                if run.state()?.result.is_some() {
                    break;
                }
            }
            self.load_and_compare(&mut run, slot(now), now, views)?;
            if now > 0 && !self.moves[now as usize - 1].entries.is_empty() {
                // A change of sealer can take a join or an action back.
                self.load_and_compare(&mut run, slot(now - 1), now - 1, views)?;
            } else if now > 0 && rng.below(HISTORY) == 0 {
                let earlier = now - rng.below(HISTORY).min(now);
                self.load_and_compare(&mut run, slot(earlier), earlier, views)?;
            }
            while run.tick <= now {
                run.step(&self.moves[run.tick as usize])?;
                self.compare_with_view(&mut run, views, |what| {
                    format!(
                        "The {what} differs when this tick is played again after a rollback. `step` \
                         reads state that `save` misses, such as a static or a random generator."
                    )
                })?;
            }
        }
        self.load_and_compare(&mut run, MAX_SLOT, 0, views)
    }

    /// Plays in an instance that has played before.
    pub(crate) fn restart(&self, subject: &impl Subject) -> Result<(), Finding> {
        let mut run = Run::start(subject.engine(false), self.script)?;
        self.moves.iter().try_for_each(|moves| run.step(moves))?;
        run.init(self.script)?;
        self.repeat(run, |what| {
            format!(
                "The {what} differs between two runs in one instance. The game reads state that \
                 `init` does not set, or depends on addresses."
            )
        })
    }

    /// Plays as another processor would.
    pub(crate) fn play_with_other_nans(
        &self,
        with_other_nans: &impl Subject,
    ) -> Result<(), Finding> {
        self.repeat(Run::start(with_other_nans.engine(false), self.script)?, |what| {
            format!(
                "The {what} differs between two runs whose NaNs have other bits, as they do on \
                 other processors. Avoid the NaN, or hash all NaNs alike."
            )
        })
    }

    fn repeat(
        &self,
        mut run: Run<impl Engine>,
        explain: fn(&str) -> String,
    ) -> Result<(), Finding> {
        self.compare(&mut run, Kind::Rerun, explain)?;
        self.moves.iter().try_for_each(|moves| {
            run.step(moves)?;
            self.compare(&mut run, Kind::Rerun, explain)
        })
    }

    fn load_and_compare(
        &self,
        run: &mut Run<impl Engine>,
        slot: u16,
        tick: Tick,
        views: &Views,
    ) -> Result<(), Finding> {
        // The fault is in the tick that changed what is not brought back.
        let played = run.tick.min(tick + 1);
        run.tick = tick;
        run.call("load", |game| game.load(slot))?;
        let compared = self.compare_with_view(run, views, |what| {
            format!(
                "The {what} differs after this tick is rolled back. The tick changes state that \
                 `save` misses, or that `load` does not bring back from the right slot."
            )
        });
        compared.map_err(|finding| Finding { tick: played, ..finding })
    }

    fn compare(
        &self,
        run: &mut Run<impl Engine>,
        kind: Kind,
        explain: fn(&str) -> String,
    ) -> Result<(), Finding> {
        let (state, expected) = (run.state()?, &self.states[run.tick as usize]);
        if state == *expected {
            return Ok(());
        }
        Err(run.finding(kind, explain(if state.hash == expected.hash { "result" } else { "hash" })))
    }

    fn compare_with_view(
        &self,
        run: &mut Run<impl Engine>,
        views: &Views,
        explain: fn(&str) -> String,
    ) -> Result<(), Finding> {
        self.compare(run, Kind::Rollback, explain)?;
        if run.draw(self.script)?.digest() == views.digests[run.tick as usize] {
            return Ok(());
        }
        Err(run.finding(Kind::Rollback, explain("view")))
    }
}

impl<E: Engine> Run<E> {
    fn start(game: Result<E, Fault>, script: &Script) -> Result<Self, Finding> {
        let game = game.map_err(|fault| trap("start", 0, &fault))?;
        let mut run = Self { game, tick: 0 };
        run.init(script)?;
        Ok(run)
    }

    fn init(&mut self, script: &Script) -> Result<(), Finding> {
        self.tick = 0;
        self.call("init", |game| game.init_with(&script.start()))
    }

    fn step(&mut self, moves: &Moves) -> Result<(), Finding> {
        self.tick += 1;
        let Moves { commands, presence, entries } = moves;
        self.call("step", |game| game.step_with(commands, presence, entries)).map_err(|finding| {
            let mut message =
                format!("{} It was given {commands:?} and {presence:?}.", finding.message);
            message.extend(entries.iter().filter_map(Entry::action).map(quote));
            Finding { message, ..finding }
        })
    }

    fn save(&mut self, slot: u16) -> Result<(), Finding> {
        self.call(&format!("save({slot})"), |game| game.save(slot))
    }

    fn draw(&mut self, script: &Script) -> Result<Drawing, Finding> {
        Drawing::of(&mut self.game, script.taken_seats(self.tick))
            .map_err(|FailedCall(export, fault)| trap(&export, self.tick, &fault))
    }

    fn state(&mut self) -> Result<State, Finding> {
        Ok(State { result: self.call("result", E::result)?, hash: self.call("hash", E::hash)? })
    }

    fn call<T>(
        &mut self,
        export: &str,
        call: impl FnOnce(&mut E) -> Result<T, Fault>,
    ) -> Result<T, Finding> {
        call(&mut self.game).map_err(|fault| trap(export, self.tick, &fault))
    }

    fn finding(&self, kind: Kind, message: String) -> Finding {
        Finding { kind, tick: self.tick, message }
    }
}

fn trap(export: &str, tick: Tick, Fault(why): &Fault) -> Finding {
    // The text may be the module's own, so it is quoted.
    Finding { kind: Kind::Trap, tick, message: format!("`{export}` failed: {why:?}.") }
}

fn quote(Action { seat, value, .. }: &Action) -> String {
    let start: String = value.chars().take(QUOTED_CHARS).collect();
    let ellipsis = if start.len() < value.len() { "…" } else { "" };
    format!(" Seat {} sent the action `{}{ellipsis}`.", seat.0, start.replace('\n', " "))
}
