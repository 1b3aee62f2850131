//! From the verifier's report to a match of the history. The server reads its stored report with
//! this, and an audit the one that it has made itself.

use serde::Deserialize;
use tickseal_sim::Tick;
use tickseal_sim::format::{Hash, MatchId};
use tickseal_sim::verify::Unrankable;

use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Match, Player, storable};

/// The parts of a report with a result that a ladder goes by.
#[derive(Debug, Deserialize)]
pub(crate) struct Report {
    id: Hash,
    #[serde(rename = "match")]
    match_id: MatchId,
    result: String,
    #[serde(default)]
    unrankable: Vec<Unrankable>,
    /// In a booked room there is one for each seat, in their order.
    participation: Vec<Stay>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stay {
    player: Identity,
    commands: Tick,
    left_at: Option<Tick>,
}

#[derive(Debug, Deserialize)]
struct Identity {
    authenticated: bool,
    name: String,
    user: String,
}

impl Report {
    /// The match, if it was booked on `day` under the definition that entry `number` has.
    pub(crate) fn to_match(&self, number: i64, definition: &Definition, day: Day) -> Match {
        let mut players = self.participation.iter().map(|stay| &stay.player);
        let are_admitted = players.all(|each| definition.admits(&each.user, each.authenticated));
        let is_waived = |reason: &Unrankable| *reason == Unrankable::NotLoggedIn && are_admitted;
        let player = |stay: &Stay| Player {
            user: stay.player.user.clone(),
            name: storable(&stay.player.name),
            left_at: if stay.commands == 0 { Some(0) } else { stay.left_at },
        };
        Match {
            match_id: self.match_id,
            replay: self.id,
            definition: number,
            day,
            result: self.result.clone(),
            players: self.participation.iter().map(player).collect(),
            unrankable: self.unrankable.iter().copied().find(|reason| !is_waived(reason)),
        }
    }
}
