//! From the verifier's report to a match of the history. The server reads its stored report with
//! this, and an audit the one that it has made itself.

use serde::Deserialize;
use tickseal_sim::Tick;
use tickseal_sim::format::{Hash, MatchId, Rules};
use tickseal_sim::verify::Unrankable;

use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Match, Player, storable};
use crate::limits::CRASHED_PAGE_PLAYS_MS;

/// The parts of a report with a result that a ladder goes by.
#[derive(Debug, Deserialize)]
pub(crate) struct Report {
    id: Hash,
    #[serde(rename = "match")]
    match_id: MatchId,
    result: String,
    ticks: Tick,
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
    away: Tick,
    left_at: Option<Tick>,
    signed: bool,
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
        let player = |stay: &Stay| stay.to_player(self.least_commands(&definition.rules));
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

    /// How many commands show that a page did not crash at the start.
    fn least_commands(&self, rules: &Rules) -> u64 {
        let micros = (CRASHED_PAGE_PLAYS_MS + u64::from(rules.deadline_ms)) * 1000;
        // An audit has the rules from a server that it does not trust.
        (micros / u64::from(rules.tick_micros.max(1))).min(u64::from(self.ticks / 2))
    }
}

impl Stay {
    fn to_player(&self, least_commands: u64) -> Player {
        // A page that is open signs the ending, so `away` alone may be a tab that was hidden.
        let is_gone = !self.signed && self.away > 0;
        let has_crashed = is_gone && u64::from(self.commands) < least_commands;
        let left_at = if self.commands == 0 || has_crashed { Some(0) } else { self.left_at };
        Player {
            user: self.player.user.clone(),
            name: storable(&self.player.name),
            commands: self.commands,
            left_at,
            silent: is_gone && left_at.is_none(),
        }
    }
}
