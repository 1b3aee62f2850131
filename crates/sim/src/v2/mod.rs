//! Games of ABI 2, which know their players. A seat may start empty, and be taken during the match.
//! They get actions, and may keep secrets.
//!
//! The types here may gain fields and variants. Their `new` functions are for a game's own tests.

mod seated;

#[doc(hidden)]
pub use seated::Seated;

#[doc(inline)]
pub use crate::export_game_v2 as export_game;
pub use crate::record::Player;
use crate::{Body, Command, Rng, Seat};

/// A deterministic game: the same setup and steps give the same state on every machine.
///
/// A clone is a saved state, so it must hold everything that a later step reads.
pub trait Game: Clone {
    /// The state before the first tick, or a sentence on what is wrong with `setup`.
    fn init(setup: &Setup<'_>) -> Result<Self, String>;

    /// Plays one tick.
    fn step(&mut self, step: &Step<'_>);

    /// A hash of the state, by which peers notice that they differ.
    fn hash(&self) -> u64;

    /// The outcome once the game is over: text that is not empty, and JSON by convention.
    fn result(&self) -> Option<String>;

    /// Appends what there is to draw. Everybody sees it, unless [`view_for`](Self::view_for) says
    /// otherwise.
    fn view(&self, bodies: &mut Vec<Body>);

    /// What a seat, or with `None` a watcher, may know: JSON of at most 64 KiB. By default nothing.
    fn player_view(&self, _seat: Option<Seat>) -> Option<String> {
        None
    }

    /// The bodies that a seat, or with `None` a watcher, may see. The events of a match are those
    /// that a watcher sees. Returning `None`, the default, shows the whole [`view`](Self::view), so
    /// return an empty list for one who may see nothing.
    fn view_for(&self, _seat: Option<Seat>) -> Option<Vec<Body>> {
        None
    }
}

/// A [`Game`] that is compiled into its host, as an [`Engine`](crate::Engine).
pub type Native<G> = crate::Native<Seated<G>>;

/// All that a game may base its first state on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setup<'a> {
    /// Fresh for every match. [`rng`](Self::rng) makes a generator of it.
    pub seed: [u8; 32],
    /// The number of seats, empty ones included.
    pub seats: usize,
    /// The length of a tick, in microseconds.
    pub tick_micros: u32,
    /// The room's options for the game, in a format of the game's choice.
    pub options: &'a str,
    /// By seat. At least one is taken.
    pub players: &'a [Option<Player>],
    /// Whether the seed and the state are kept from the players until the match has ended.
    pub secret: bool,
}

impl<'a> Setup<'a> {
    /// A match with a seat for each entry of `players`.
    pub fn new(
        seed: [u8; 32],
        tick_micros: u32,
        options: &'a str,
        players: &'a [Option<Player>],
    ) -> Self {
        Self { seed, seats: players.len(), tick_micros, options, players, secret: false }
    }

    /// The match's random numbers: ChaCha20 if it is secret, and else MT19937.
    pub fn rng(&self) -> Rng {
        if self.secret { Rng::unpredictable(&self.seed) } else { Rng::new(&self.seed) }
    }
}

/// All that a step may read, besides the state.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// By seat. A command can be any bytes at all.
    pub commands: &'a [Command],
    /// By seat.
    pub presence: &'a [Presence],
    /// By seat. A player who has left stays here until the seat is taken again.
    pub players: &'a [Option<Player>],
    /// The seats that a newcomer takes at this tick.
    pub joined: &'a [Seat],
    /// The actions that count at this tick. Each comes once, and a seat's come in their order.
    pub actions: &'a [Action<'a>],
}

impl<'a> Step<'a> {
    /// A step with these fields, and no actions.
    pub fn new(
        commands: &'a [Command],
        presence: &'a [Presence],
        players: &'a [Option<Player>],
        joined: &'a [Seat],
    ) -> Self {
        Self { commands, presence, players, joined, actions: &[] }
    }
}

/// A move, a chat line or a purchase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action<'a> {
    /// Who sent it.
    pub seat: Seat,
    /// JSON of at most 4 KiB. It can be any value, also one that a strict parser refuses, such as
    /// `1e999`, and it can come out of turn.
    pub value: &'a str,
}

impl<'a> Action<'a> {
    /// An action with these fields.
    pub fn new(seat: Seat, value: &'a str) -> Self {
        Self { seat, value }
    }
}

/// Whether anybody is in a seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// Playing.
    Present,
    /// Hidden or silent for a while, and may come back.
    Away,
    /// Its player has gone. A newcomer may take it.
    Left,
    /// Nobody has had it yet.
    Empty,
}
