//! What a ladder fixes.

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{Rules, is_device_id};

use crate::day::Day;
use crate::points::Points;

/// A game, its rules and its size, and how its players are matched and ranked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// Names the ladder in URLs.
    pub name: String,
    /// What pages state as their game.
    pub game: String,
    /// What pages state as their version.
    pub version: String,
    /// The rules of every match, in `refereed` or `hosted`.
    pub rules: Rules,
    /// The number of seats. With 1, it is a score ladder.
    pub size: usize,
    /// The seats of each team. If there are none, each seat plays for itself.
    pub teams: Vec<Vec<usize>>,
    /// Whether players with a device login may enter.
    pub devices: bool,
    /// Whether a lower score is the better one.
    pub lowest_wins: bool,
    /// How many matches against one opponent count in a day.
    pub max_repeats: u32,
    /// How far apart ratings may be for players who have just entered the queue.
    pub window: u32,
    /// What each second of waiting adds to that.
    pub window_growth: u32,
    /// How long matched players have to take their seats.
    pub show_up_seconds: u32,
    /// Whether its matches can be watched.
    pub allow_watchers: bool,
}

impl Definition {
    /// Whether a player may enter. The caller must know that a device's id was proven.
    pub fn admits(&self, user: &str, authenticated: bool) -> bool {
        authenticated || (self.devices && is_device_id(user))
    }

    /// Whether it ranks each day's scores, and not ratings.
    pub fn is_score_ladder(&self) -> bool {
        self.size == 1
    }

    /// The seats of each side: a team, or a player who has none.
    pub fn sides(&self) -> Vec<Vec<usize>> {
        match self.teams.is_empty() {
            true => (0..self.size).map(|seat| vec![seat]).collect(),
            false => self.teams.clone(),
        }
    }

    /// Whether there are two sides or more, with each seat on one of them.
    pub(crate) fn has_valid_teams(&self) -> bool {
        if !(1..=Seat::MAX_COUNT).contains(&self.size) {
            return false;
        }
        let mut seats = self.teams.concat();
        seats.sort_unstable();
        self.teams.is_empty()
            || (self.teams.len() >= 2
                && self.teams.iter().all(|team| !team.is_empty())
                && seats.into_iter().eq(0..self.size))
    }

    /// Whether standings that were made under `earlier` keep their meaning and their order.
    pub(crate) fn can_follow(&self, earlier: &Self) -> bool {
        let kind = |each: &Self| each.is_score_ladder().then_some(each.lowest_wins);
        kind(self) == kind(earlier)
    }

    /// The standings that a match on `day` counts for. Only a score ladder has more than one.
    pub(crate) fn board(&self, day: Day) -> Option<Day> {
        self.is_score_ladder().then_some(day)
    }

    /// Is lowest for the best rating.
    pub(crate) fn sort_key(&self, rating: Points) -> i64 {
        if self.is_score_ladder() && self.lowest_wins { rating.0 } else { -rating.0 }
    }
}
