//! Who starts a match, who leaves it, and who comes.

use tickseal_sim::format::{Entry, Occupant, OccupantId, Player, Signed};
use tickseal_sim::{Hex, Rng, Seat, Tick};

/// Players choose both, so a game must take any: also JSON that a strict parser refuses.
const NAMES: [&str; 4] = ["Ada", "", "Zoë 蛇 🎲", "<b>\"Bob\"</b>"];
const METADATA: [&str; 7] = [
    "null",
    "{}",
    r#"{"team":1}"#,
    r#"{"team":-7.5,"character":[null]}"#,
    r#""red""#,
    "7",
    r#"{"team":1e999,"character":"\ud800"}"#,
];

/// The comings and goings of one match.
pub(crate) struct Seating {
    pub(crate) starters: Vec<Occupant>,
    /// Each with the first tick at which the seat has left.
    departures: Vec<(Tick, Seat)>,
    /// Each with the first tick at which the newcomer plays.
    arrivals: Vec<(Tick, Occupant)>,
}

impl Seating {
    /// Every seat starts taken. In every other match the last leaves, late in `length`.
    pub(crate) fn fixed(seats: usize, number: u32, length: Tick, rng: &mut Rng) -> Self {
        let departure = (length - length / 10, Seat(seats as u8 - 1));
        Self {
            starters: Seat::all(seats).map(|seat| occupant(seat.0.into(), seat, rng)).collect(),
            departures: number.is_multiple_of(2).then_some(departure).into_iter().collect(),
            arrivals: Vec::new(),
        }
    }

    /// Also has one seat change hands. Another starts empty in three matches of four, and in two
    /// of those it is soon taken. The first match has it all, since there may be no second.
    pub(crate) fn open(mut self, number: u32, length: Tick, rng: &mut Rng) -> Self {
        let seats = self.starters.len() as u32;
        let empty = Seat(rng.below(seats) as u8);
        let retaken = Seat(((u32::from(empty.0) + 1) % seats) as u8);
        let tenths = |count: Tick| 1 + length * count / 10;
        if number % 4 != 1 {
            self.starters.remove(empty.index());
        }
        if number.is_multiple_of(2) {
            self.arrivals.push((tenths(1), occupant(seats as u16, empty, rng)));
        }
        // A match ends when its last player has left.
        if number % 4 != 3 {
            self.departures.push((tenths(4), retaken));
            self.arrivals.push((tenths(5) + 1, occupant(seats as u16 + 1, retaken, rng)));
        }
        self
    }

    /// Who had last taken `seat` by `tick`.
    pub(crate) fn occupant_at(&self, seat: Seat, tick: Tick) -> Option<OccupantId> {
        let newcomers = self.arrivals.iter().filter(|(at, _)| *at <= tick).map(|(_, each)| each);
        self.starters.iter().chain(newcomers).rfind(|each| each.seat == seat).map(|each| each.id)
    }

    pub(crate) fn departures_at(&self, tick: Tick) -> impl Iterator<Item = Seat> {
        self.departures.iter().filter(move |(at, _)| *at == tick).map(|&(_, seat)| seat)
    }

    pub(crate) fn entries_at(&self, tick: Tick) -> Vec<Entry> {
        let arrivals = self.arrivals.iter().filter(|(at, _)| *at == tick);
        // Signatures are the netcode's to check, and never reach a game.
        let admit = |body| Entry::Admission(Signed { body, signature: Hex([0; 64]) });
        arrivals.map(|(_, occupant)| admit(occupant.clone())).collect()
    }
}

fn occupant(id: u16, seat: Seat, rng: &mut Rng) -> Occupant {
    let mut pick = |texts: &[&str]| texts[rng.below(texts.len() as u32) as usize].to_owned();
    let (name, user) = (pick(&NAMES), format!("user-{id}"));
    let player = Player { name, user, ..Player::nobody() };
    Occupant { id: OccupantId(id), seat, player, metadata: pick(&METADATA) }
}
