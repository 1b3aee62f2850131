//! What the bots send in a match with `--action`.

use std::time::Duration;

use tickseal_netcode::MatchTime;
use tickseal_netcode::simulation::Simulation;
use tickseal_sandbox::check::RandomActions;
use tickseal_sim::Rng;
use tickseal_sim::format::sha256;

/// The time from one action to the next, of all bots together.
const INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Actors {
    /// `None` without the flag.
    actions: Option<RandomActions>,
    rng: Rng,
    due: MatchTime,
}

impl Actors {
    pub(super) fn new(examples: &[String], seed: u64) -> Self {
        Self {
            actions: (!examples.is_empty()).then(|| RandomActions::new(examples)),
            rng: Rng::new(&sha256(format!("{seed} actions").as_bytes()).0),
            due: MatchTime(0),
        }
    }

    /// Makes a random bot act, if it is time.
    pub(super) fn advance(&mut self, simulation: &mut Simulation) {
        let Some(actions) = self.actions.as_ref().filter(|_| simulation.now() >= self.due) else {
            return;
        };
        self.due = self.due + INTERVAL;
        let peer = self.rng.below(simulation.peers.len() as u32) as usize;
        // A bot that has left, or has used up its total, is refused as a page would be.
        simulation.act(peer, actions.draw(&mut self.rng)).ok();
    }
}
