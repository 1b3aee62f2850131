//! The arena as its first module plays it, so that the matches which name that keep native speed.
//!
//! With every seat taken from the start, the rules are the same, and only the view differs. A change
//! to those rules ends this file: the first module then runs in the sandbox.

use tickseal_sim::{Body, Command, Game, Presence, Setup, v2};

use crate::Arena;

impl Game for Arena {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        Self::new(setup)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        self.play(commands, presence.iter().map(|&presence| presence != Presence::Left), &[]);
    }

    fn hash(&self) -> u64 {
        v2::Game::hash(self)
    }

    fn result(&self) -> Option<String> {
        v2::Game::result(self)
    }

    /// It goes on showing the goal of a seat that has left.
    fn view(&self, bodies: &mut Vec<Body>) {
        self.draw(bodies, |_| true);
    }
}
