//! The setup and the random commands and actions of one match.

use std::collections::BTreeMap;

use tickseal_sim::format::{Action, Entry, OccupantId, Start, sha256};
use tickseal_sim::{Command, Presence, Rng, Seat, Setup, Tick};

use crate::actions::RandomActions;
use crate::commands::RandomCommands;
use crate::plan::Plan;
use crate::seating::Seating;

/// About how long a seat is present, and then away.
const PRESENT_TICKS: u32 = 300;
const AWAY_TICKS: u32 = 20;
/// About one tick in this many has actions.
const ACTION_TICKS: u32 = 8;
/// The most actions in such a tick. Two of the longest just fit one.
const MAX_ACTIONS: u32 = 2;

/// One match of a plan.
pub struct Script {
    seed: [u8; 32],
    players: usize,
    tick_micros: u32,
    options: String,
    is_secret: bool,
    commands: RandomCommands,
    actions: Option<RandomActions>,
    seating: Seating,
}

/// What every seat does in one tick.
#[derive(Clone)]
pub struct Moves {
    /// By seat.
    pub commands: Vec<Command>,
    /// By seat.
    pub presence: Vec<Presence>,
    /// The newcomers, and then the actions.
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
            is_secret: plan.secret,
            commands: RandomCommands::new(command_bytes),
            actions: None,
            seating,
        }
    }

    /// Makes the seats act too: with `examples`, and with odd values.
    pub fn with_actions(self, examples: &[String]) -> Self {
        Self { actions: Some(RandomActions::new(examples)), ..self }
    }

    /// How the match starts.
    pub fn start(&self) -> Start<'_> {
        let Self { seed, players, tick_micros, ref options, is_secret, .. } = *self;
        let setup = Setup { seed, seats: players, tick_micros, options };
        Start { setup, starters: &self.seating.starters, is_secret }
    }

    /// The seats that have or had a player at `tick`. Hosts draw for no others.
    pub fn taken_seats(&self, tick: Tick) -> impl Iterator<Item = Seat> {
        Seat::all(self.players).filter(move |&seat| self.seating.occupant_at(seat, tick).is_some())
    }

    /// The moves from tick 1 on, the same at each call.
    pub fn moves(&self) -> impl Iterator<Item = Moves> {
        let mut rng = self.rng(b"moves");
        let (mut action_rng, mut action_counts) = (self.rng(b"actions"), BTreeMap::new());
        let mut moves = Moves {
            commands: vec![Command::NEUTRAL; self.players],
            presence: vec![Presence::Left; self.players],
            entries: Vec::new(),
        };
        for starter in &self.seating.starters {
            moves.presence[starter.seat.index()] = Presence::Present;
        }
        (1..).map(move |tick| {
            for seat in self.seating.departures_at(tick) {
                moves.presence[seat.index()] = Presence::Left;
            }
            moves.entries = self.seating.entries_at(tick);
            for newcomer in moves.entries.iter().filter_map(Entry::admission) {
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
            self.act(&mut moves, tick, &mut action_counts, &mut action_rng);
            moves.clone()
        })
    }

    /// Now and then adds actions, by any seats that have not left.
    fn act(
        &self,
        moves: &mut Moves,
        tick: Tick,
        counts: &mut BTreeMap<OccupantId, u32>,
        rng: &mut Rng,
    ) {
        let Some(actions) = self.actions.as_ref().filter(|_| rng.below(ACTION_TICKS) == 0) else {
            return;
        };
        for _ in 0..=rng.below(MAX_ACTIONS) {
            let seat = Seat(rng.below(self.players as u32) as u8);
            if let Some(occupant) = self.seating.occupant_at(seat, tick)
                && moves.presence[seat.index()] != Presence::Left
            {
                let number = *counts.entry(occupant).and_modify(|count| *count += 1).or_insert(1);
                let value = actions.draw(rng);
                moves.entries.push(Entry::Action(Action { number, occupant, seat, value }));
            }
        }
    }

    /// Random numbers that are neither the game's nor those for another `purpose`.
    pub(crate) fn rng(&self, purpose: &[u8]) -> Rng {
        rng_for(&self.seed, purpose)
    }

    /// What a page might have guessed instead of `moves`. It foresees no newcomer and no action.
    pub(crate) fn guess(&self, moves: &Moves, rng: &mut Rng) -> Moves {
        let mut presence = moves.presence.clone();
        for newcomer in moves.entries.iter().filter_map(Entry::admission) {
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
    use super::*;

    #[test]
    fn however_short_a_match_is_only_a_newcomer_ends_a_seats_absence() {
        for (players, number, length) in (2..=4).flat_map(|players| {
            (0..8).flat_map(move |number| (1..40).map(move |length| (players, number, length)))
        }) {
            let script =
                Script::new(&Plan { players, ..Plan::default() }, None, number, length, true);
            let is_starter =
                |seat| script.start().starters.iter().any(|starter| starter.seat == seat);
            let mut was_free: Vec<_> = Seat::all(players).map(|seat| !is_starter(seat)).collect();
            for Moves { presence, entries, .. } in script.moves().take(50) {
                for (seat, was_free) in Seat::all(players).zip(&mut was_free) {
                    let is_free = presence[seat.index()] == Presence::Left;
                    let has_come = entries
                        .iter()
                        .filter_map(Entry::admission)
                        .any(|new| new.body.seat == seat);
                    assert_eq!(has_come, *was_free && !is_free, "{players} {number} {length}");
                    *was_free = is_free;
                }
            }
        }
    }
}
