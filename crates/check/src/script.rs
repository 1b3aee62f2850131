//! The setup and the random commands of one match.

use tickseal_sim::format::{Entry, Occupant, sha256};
use tickseal_sim::{Command, Presence, Rng, Setup, Tick};

use crate::commands::RandomCommands;
use crate::plan::Plan;
use crate::seating::Seating;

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
    seating: Seating,
}

/// What every seat does in one tick.
#[derive(Clone)]
pub struct Moves {
    /// By seat.
    pub commands: Vec<Command>,
    /// By seat.
    pub presence: Vec<Presence>,
    /// The newcomers.
    pub entries: Vec<Entry>,
}

impl Script {
    /// The match `number` of a plan. Seats are left, and with `has_open_seats` also taken, at
    /// ticks that are spread over `expected_length`.
    pub fn new(
        plan: &Plan,
        command_bytes: Option<usize>,
        number: u32,
        expected_length: Tick,
        has_open_seats: bool,
    ) -> Self {
        let Setup { seed, seats, tick_micros, options } = plan.setup(number);
        let mut rng = rng_for(&seed, b"seating");
        let mut seating = Seating::fixed(seats, number, expected_length, &mut rng);
        if has_open_seats {
            seating = seating.open(number, expected_length, &mut rng);
        }
        Self {
            seed,
            players: seats,
            tick_micros,
            options: options.to_owned(),
            commands: RandomCommands::new(command_bytes),
            seating,
        }
    }

    /// How the match starts.
    pub fn setup(&self) -> Setup<'_> {
        let Self { seed, players, tick_micros, ref options, .. } = *self;
        Setup { seed, seats: players, tick_micros, options }
    }

    /// Who is there at the start.
    pub fn starters(&self) -> &[Occupant] {
        &self.seating.starters
    }

    /// The moves from tick 1 on, the same at each call.
    pub fn moves(&self) -> impl Iterator<Item = Moves> {
        let mut rng = self.rng(b"moves");
        let mut moves = Moves {
            commands: vec![Command::NEUTRAL; self.players],
            presence: vec![Presence::Left; self.players],
            entries: Vec::new(),
        };
        for starter in self.starters() {
            moves.presence[starter.seat.index()] = Presence::Present;
        }
        (1..).map(move |tick| {
            for seat in self.seating.departures_at(tick) {
                moves.presence[seat.index()] = Presence::Left;
            }
            moves.entries = self.seating.entries_at(tick);
            for Entry::Admission(newcomer) in &moves.entries {
                moves.presence[newcomer.body.seat.index()] = Presence::Present;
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
        rng_for(&self.seed, purpose)
    }

    /// What a page might have guessed instead of `moves`. It foresees no newcomer.
    pub(crate) fn guess(&self, moves: &Moves, rng: &mut Rng) -> Moves {
        let mut presence = moves.presence.clone();
        for Entry::Admission(newcomer) in &moves.entries {
            presence[newcomer.body.seat.index()] = Presence::Left;
        }
        let guess = |presence: &Presence| match presence {
            Presence::Present => self.commands.draw(rng),
            Presence::Away | Presence::Left => Command::NEUTRAL,
        };
        Moves { commands: presence.iter().map(guess).collect(), presence, entries: Vec::new() }
    }
}

fn rng_for(seed: &[u8; 32], purpose: &[u8]) -> Rng {
    Rng::new(&sha256(&[seed, purpose].concat()).0)
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Seat;

    use super::*;

    #[test]
    fn however_short_a_match_is_only_a_newcomer_ends_a_seats_absence() {
        for (players, number, length) in (2..=4).flat_map(|players| {
            (0..8).flat_map(move |number| (1..40).map(move |length| (players, number, length)))
        }) {
            let script =
                Script::new(&Plan { players, ..Plan::default() }, None, number, length, true);
            let is_starter = |seat| script.starters().iter().any(|starter| starter.seat == seat);
            let mut was_free: Vec<_> = Seat::all(players).map(|seat| !is_starter(seat)).collect();
            for Moves { presence, entries, .. } in script.moves().take(50) {
                for (seat, was_free) in Seat::all(players).zip(&mut was_free) {
                    let is_free = presence[seat.index()] == Presence::Left;
                    let has_come =
                        entries.iter().any(|Entry::Admission(new)| new.body.seat == seat);
                    assert_eq!(has_come, *was_free && !is_free, "{players} {number} {length}");
                    *was_free = is_free;
                }
            }
        }
    }
}
