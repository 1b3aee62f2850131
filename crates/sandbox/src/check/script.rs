//! The setup and the random commands of one match.

use tickseal_sim::replay::sha256;
use tickseal_sim::{Command, Presence, Rng, Setup, Tick};

use super::Plan;

/// A command is held for about this many ticks, as a key is.
const HOLD_TICKS: u32 = 6;
/// About how long a seat is present, and then away.
const PRESENT_TICKS: u32 = 300;
const AWAY_TICKS: u32 = 20;

pub(super) struct Script {
    seed: [u8; 32],
    players: usize,
    tick_micros: u32,
    options: String,
    /// When the last seat leaves, if it does.
    departure: Option<Tick>,
}

/// What every seat does in one tick.
#[derive(Clone)]
pub(super) struct Moves {
    pub(super) commands: Vec<Command>,
    pub(super) presence: Vec<Presence>,
}

impl Script {
    /// The match `number` of a plan. In every other one a seat leaves, late in `expected_length`.
    pub(super) fn new(plan: &Plan, number: u32, expected_length: Tick) -> Self {
        Self {
            seed: sha256([plan.seed, number].map(u32::to_le_bytes).as_flattened()).0,
            players: plan.players,
            tick_micros: plan.tick_micros,
            options: plan.options.clone().unwrap_or_default(),
            departure: number.is_multiple_of(2).then_some(expected_length - expected_length / 10),
        }
    }

    pub(super) fn setup(&self) -> Setup<'_> {
        let Self { seed, players, tick_micros, ref options, .. } = *self;
        Setup { seed, seats: players, tick_micros, options }
    }

    /// The moves from tick 1 on, the same at each call.
    pub(super) fn moves(&self) -> impl Iterator<Item = Moves> {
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
                if *presence != Presence::Present {
                    *command = Command::NEUTRAL;
                } else if rng.below(HOLD_TICKS) == 0 {
                    *command = random_command(&mut rng);
                }
            }
            moves.clone()
        })
    }

    /// Random numbers that are neither the game's nor those for another `purpose`.
    pub(super) fn rng(&self, purpose: &[u8]) -> Rng {
        Rng::new(&sha256(&[&self.seed, purpose].concat()).0)
    }
}

impl Moves {
    /// What a page might have guessed instead.
    pub(super) fn guess(&self, rng: &mut Rng) -> Self {
        let guess = |presence: &Presence| match presence {
            Presence::Present => random_command(rng),
            Presence::Away | Presence::Left => Command::NEUTRAL,
        };
        Self { commands: self.presence.iter().map(guess).collect(), ..self.clone() }
    }
}

/// Mostly short, and of small bytes, since those are what games give a meaning to.
fn random_command(rng: &mut Rng) -> Command {
    let len = match rng.below(10) {
        0 => 0,
        1..=5 => 1,
        6..=8 => 2 + rng.below(3),
        _ => 1 + rng.below(Command::MAX_LEN as u32),
    };
    let bound = [5, 16, 32, 256][rng.below(4) as usize];
    let bytes: Vec<u8> = (0..len).map(|_| rng.below(bound) as u8).collect();
    Command::new(&bytes).expect("it is not too long")
}
