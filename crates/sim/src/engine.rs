//! A game as its host sees it.

use crate::{Command, Game, Presence, Setup};

/// A game refused its setup, trapped, hit a limit or broke the ABI. The text says which.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// A running game, whether native or a module. The methods are the [ABI](crate::abi)'s, and mean
/// what [`Game`]'s do. Any can fail, since a module is foreign code.
pub trait Engine {
    /// Starts a game. Comes before all other calls.
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault>;
    /// Plays one tick.
    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault>;
    /// Copies the state into a slot. Slots are numbered from 0, and hosts use few.
    fn save(&mut self, slot: u16) -> Result<(), Fault>;
    /// Replaces the state with a copy of the one in a slot.
    fn load(&mut self, slot: u16) -> Result<(), Fault>;
    /// The hash of the state.
    fn hash(&mut self) -> Result<u64, Fault>;
    /// The outcome, once the game is over.
    fn result(&mut self) -> Result<Option<String>, Fault>;
    /// The [bodies](crate::Body) to draw, encoded.
    fn view(&mut self) -> Result<Vec<u8>, Fault>;
    /// A view that may leave out all but the tick's events, if the game has a way to make one for
    /// less than the whole. Only the server's bundles do.
    #[doc(hidden)]
    fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        Ok(None)
    }
}

/// A [`Game`] that is compiled into its host.
#[derive(Debug)]
pub struct Native<G> {
    game: Option<G>,
    slots: Vec<Option<G>>,
}

impl<G> Default for Native<G> {
    fn default() -> Self {
        Self { game: None, slots: Vec::new() }
    }
}

impl<G: Game + 'static> Native<G> {
    /// A game that is not yet started, as hosts take it.
    pub fn boxed() -> Box<dyn Engine> {
        Box::new(Self::default())
    }
}

impl<G> Native<G> {
    fn game(&mut self) -> Result<&mut G, Fault> {
        self.game.as_mut().ok_or_else(|| Fault("the game has not been started".into()))
    }
}

impl<G: Game> Engine for Native<G> {
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault> {
        *self = Self { game: Some(G::init(setup).map_err(Fault)?), slots: Vec::new() };
        Ok(())
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault> {
        self.game()?.step(commands, presence);
        Ok(())
    }

    fn save(&mut self, slot: u16) -> Result<(), Fault> {
        let slot = usize::from(slot);
        if self.slots.len() <= slot {
            self.slots.resize(slot + 1, None);
        }
        self.slots[slot] = Some(self.game()?.clone());
        Ok(())
    }

    fn load(&mut self, slot: u16) -> Result<(), Fault> {
        let saved = self.slots.get(usize::from(slot)).cloned().flatten();
        self.game = Some(saved.ok_or_else(|| Fault(format!("nothing is saved in slot {slot}")))?);
        Ok(())
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        Ok(self.game()?.hash())
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        // The ABI cannot tell an empty result from none.
        Ok(self.game()?.result().filter(|result| !result.is_empty()))
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        let mut bodies = Vec::new();
        self.game()?.view(&mut bodies);
        let mut view = Vec::with_capacity(bodies.len() * crate::Body::ENCODED_LEN);
        bodies.iter().for_each(|body| body.encode(&mut view));
        Ok(view)
    }
}
