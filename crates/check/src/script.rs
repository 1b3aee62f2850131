//! The setup and the random commands of one match.

use tickseal_sim::format::sha256;
use tickseal_sim::{Command, Presence, Rng, Setup, Tick};

use crate::commands::RandomCommands;
use crate::plan::Plan;

/// About how long a seat is present, and then away.
const PRESENT_TICKS: u32 = 300;
const AWAY_TICKS: u32 = 20;

/// One match of a plan.
pub struct Script {
    seed: [u8; 32],
    players: usize,
    tick_micros: u32,
    options: String,
    commands: RandomCommands,
    /// When the last seat leaves, if it does.
    departure: Option<Tick>,
}

/// What every seat does in one tick.
#[derive(Clone)]
pub struct Moves {
    /// By seat.
    pub commands: Vec<Command>,
    /// By seat.
    pub presence: Vec<Presence>,
}

impl Script {
    /// The match `number` of a plan. In every other one a seat leaves, late in `expected_length`.
    pub fn new(
        plan: &Plan,
        command_bytes: Option<usize>,
        number: u32,
        expected_length: Tick,
    ) -> Self {
        let Setup { seed, seats, tick_micros, options } = plan.setup(number);
        Self {
            seed,
            players: seats,
            tick_micros,
            options: options.to_owned(),
            commands: RandomCommands::new(command_bytes),
            departure: number.is_multiple_of(2).then_some(expected_length - expected_length / 10),
        }
    }

    /// How the match starts.
    pub fn setup(&self) -> Setup<'_> {
        let Self { seed, players, tick_micros, ref options, .. } = *self;
        Setup { seed, seats: players, tick_micros, options }
    }

    /// The moves from tick 1 on, the same at each call.
    pub fn moves(&self) -> impl Iterator<Item = Moves> {
        let mut rng = self.rng(b"moves");
        let mut moves = Moves {
            commands: vec![Command::NEUTRAL; self.players],
            presence: vec![Presence::Present; self.players],
        };
        (1..).map(move |tick| {
            if self.departure == Some(tick) {
                moves.presence[self.players - 1] = Presence::Left;
            }
            for (command, presence) in moves.commands.iter_mut().zip(&mut moves.presence) {
                *presence = match *presence {
                    Presence::Present if rng.below(PRESENT_TICKS) == 0 => Presence::Away,
                    Presence::Away if rng.below(AWAY_TICKS) == 0 => Presence::Present,
                    unchanged => unchanged,
                };
                *command = match presence {
                    Presence::Present => self.commands.hold_or_draw(*command, &mut rng),
                    Presence::Away | Presence::Left => Command::NEUTRAL,
                };
            }
            moves.clone()
        })
    }

    /// Random numbers that are neither the game's nor those for another `purpose`.
    pub(crate) fn rng(&self, purpose: &[u8]) -> Rng {
        Rng::new(&sha256(&[&self.seed, purpose].concat()).0)
    }

    /// What a page might have guessed instead of `moves`.
    pub(crate) fn guess(&self, moves: &Moves, rng: &mut Rng) -> Moves {
        let guess = |presence: &Presence| match presence {
            Presence::Present => self.commands.draw(rng),
            Presence::Away | Presence::Left => Command::NEUTRAL,
        };
        Moves { commands: moves.presence.iter().map(guess).collect(), ..moves.clone() }
    }
}
