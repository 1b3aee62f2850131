//! What a game must do.

use crate::record::Record;
use crate::{Body, Command, Presence, Seat};

/// Every seat is taken from the start, and the game is not told by whom.
pub(crate) const ABI_1: u32 = 1;
/// The game gets a [`Record`] of each player and each action, and may show each seat its own view.
pub(crate) const ABI_2: u32 = 2;

/// All that a game may base its first state on.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// Fresh for every match. Give it to [`Rng::new`](crate::Rng::new).
    pub seed: [u8; 32],
    /// The number of players.
    pub seats: usize,
    /// The length of a tick, in microseconds.
    pub tick_micros: u32,
    /// The room's options for the game, in a format of the game's choice.
    pub options: &'a str,
}

/// A deterministic game: the same setup and commands give the same state on every machine.
///
/// A clone is a saved state, so it must hold everything that a later step reads.
///
/// This is a game of ABI 1, in which every seat is taken from the start. For empty seats, newcomers,
/// names, actions and secrets, implement [`v2::Game`](crate::v2::Game) instead.
pub trait Game: Clone {
    /// The state before the first tick, or a sentence on what is wrong with `setup`.
    fn init(setup: &Setup<'_>) -> Result<Self, String>;

    /// Plays one tick. Both slices have one entry a seat, and a command can be any bytes at all.
    fn step(&mut self, commands: &[Command], presence: &[Presence]);

    /// A hash of the state, by which peers notice that they differ.
    fn hash(&self) -> u64;

    /// The outcome once the game is over: text that is not empty, and JSON by convention.
    fn result(&self) -> Option<String>;

    /// Appends what there is to draw.
    fn view(&self, bodies: &mut Vec<Body>);

    // Only `v2::Seated` overrides the rest, so that one engine and one guest serve both ABIs.

    #[doc(hidden)]
    const ABI_VERSION: u32 = ABI_1;

    #[doc(hidden)]
    fn init_with(setup: &Setup<'_>, _: &[Record]) -> Result<Self, String> {
        Self::init(setup)
    }

    #[doc(hidden)]
    fn step_with(&mut self, commands: &[Command], presence: &[Presence], _: &[Record]) {
        self.step(commands, presence);
    }

    #[doc(hidden)]
    fn json_seen_by(&self, _: Option<Seat>) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn bodies_seen_by(&self, _: Option<Seat>) -> Option<Vec<Body>> {
        None
    }
}
