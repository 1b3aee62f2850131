//! Commands as a player might send them, for a game that is not known.

use tickseal_sim::{Command, Rng};

/// A command is held for about this many ticks, as a key is.
const HOLD_TICKS: u32 = 6;

/// Draws random commands.
#[derive(Clone, Copy, Debug)]
pub struct RandomCommands {
    command_bytes: Option<usize>,
}

impl RandomCommands {
    /// `command_bytes` is the length of the input that the game declares, if it does.
    pub fn new(command_bytes: Option<usize>) -> Self {
        Self { command_bytes }
    }

    /// Any value of a declared input. Without one: mostly short, and of small bytes, since those
    /// are what games give a meaning to.
    pub fn draw(&self, rng: &mut Rng) -> Command {
        let (len, bound) = match self.command_bytes {
            Some(len) => (len.min(Command::MAX_LEN) as u32, 256),
            None => (random_length(rng), [5, 16, 32, 256][rng.below(4) as usize]),
        };
        let bytes: Vec<u8> = (0..len).map(|_| rng.below(bound) as u8).collect();
        Command::new(&bytes).expect("it is not too long")
    }

    /// The command for the tick after that of `last`.
    pub fn hold_or_draw(&self, last: Command, rng: &mut Rng) -> Command {
        if rng.below(HOLD_TICKS) == 0 { self.draw(rng) } else { last }
    }
}

fn random_length(rng: &mut Rng) -> u32 {
    match rng.below(10) {
        0 => 0,
        1..=5 => 1,
        6..=8 => 2 + rng.below(3),
        _ => 1 + rng.below(Command::MAX_LEN as u32),
    }
}
