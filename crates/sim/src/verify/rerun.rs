//! The half of verifying that plays the game again.

use super::report::{Finding, Verdict, name_signers};
use crate::replay::{Checkpoint, Header, Line, Seal};
use crate::{Engine, Fault, Seat, Tick};

const SURPLUS: &str = "closed the replay with a tick after the game was over";

/// The first place where the replay and the game disagree.
struct Divergence {
    tick: Tick,
    lines: [u64; 2],
    signers: Vec<Option<Seat>>,
    what: &'static str,
}

pub(super) struct Rerun {
    engine: Result<Box<dyn Engine>, Fault>,
    sealer: Option<Seat>,
    /// The last tick that was played.
    tick: Tick,
    result: Option<String>,
    divergence: Option<Divergence>,
}

impl Rerun {
    pub(super) fn new(header: &Header, engine: Result<Box<dyn Engine>, Fault>) -> Self {
        let engine = engine.and_then(|mut engine| engine.init(&header.setup()).map(|()| engine));
        Self { engine, sealer: header.sealer, tick: 0, result: None, divergence: None }
    }

    pub(super) fn follow(&mut self, line: &Line, number: u64) {
        let followed = match line {
            Line::Seal(seal) => self.play(seal, number),
            Line::Checkpoint(checkpoint) => self.compare(&checkpoint.body, number),
            Line::Term(term) => {
                self.sealer = Some(term.body.sealer);
                // Seals are not signed. Who vouches for one too many is whoever closes the replay.
                if let Some(surplus) =
                    self.divergence.as_mut().filter(|first| first.what == SURPLUS)
                {
                    surplus.signers = vec![self.sealer];
                }
                Ok(())
            }
            Line::Header(_) | Line::Close(_) => Ok(()),
        };
        if let Err(fault) = followed {
            self.engine = Err(fault);
        }
    }

    fn play(&mut self, seal: &Seal, line: u64) -> Result<(), Fault> {
        let Ok(engine) = &mut self.engine else { return Ok(()) };
        if self.result.is_some() {
            self.diverge(seal.tick, line, self.sealer, SURPLUS);
            return Ok(());
        }
        let (commands, presence): (Vec<_>, Vec<_>) =
            seal.inputs.iter().map(|input| (input.command(), input.presence())).unzip();
        self.tick = seal.tick;
        engine.step(&commands, &presence)?;
        self.result = engine.result()?;
        Ok(())
    }

    fn compare(&mut self, checkpoint: &Checkpoint, line: u64) -> Result<(), Fault> {
        let Ok(engine) = &mut self.engine else { return Ok(()) };
        if checkpoint.state.0 != engine.hash()?.to_be_bytes() || checkpoint.result != self.result {
            let what = "signed a state or result that the commands do not lead to";
            self.diverge(checkpoint.tick, line, checkpoint.seat, what);
        }
        Ok(())
    }

    fn diverge(&mut self, tick: Tick, line: u64, signer: Option<Seat>, what: &'static str) {
        let first = Divergence { tick, lines: [line; 2], signers: Vec::new(), what };
        let first = self.divergence.get_or_insert(first);
        if (first.tick, first.what) == (tick, what) {
            first.lines[1] = line;
            first.signers.push(signer);
        }
    }

    pub(super) fn fault(&self) -> Option<Finding> {
        // The text may be a stranger's module's, so it is quoted.
        let Fault(why) = self.engine.as_ref().err()?;
        let message = match self.tick {
            0 => format!("The game could not be started: {why:?}."),
            tick => format!("The game failed at tick {tick}: {why:?}."),
        };
        Some(Finding { tick: Some(self.tick), ..Finding::new(Verdict::Inconclusive, message) })
    }

    pub(super) fn divergence(&self) -> Option<Finding> {
        let Divergence { tick, lines, signers, what } = self.divergence.as_ref()?;
        let message = format!("At tick {tick}, {} {what}.", name_signers(signers));
        Some(Finding {
            lines: Some(*lines),
            tick: Some(*tick),
            seats: signers.iter().flatten().copied().collect(),
            ..Finding::new(Verdict::Diverged, message)
        })
    }

    pub(super) fn into_result(self) -> Option<String> {
        self.result
    }
}
