//! The entries of a ladder's history, as they are stored and published.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{Hash, MatchId};
use tickseal_sim::verify::Unrankable;

use crate::day::Day;
use crate::definition::Definition;
use crate::points::Points;

/// Something that happened on a ladder, and what it changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub(crate) number: i64,
    pub(crate) time_ms: i64,
    #[serde(flatten)]
    pub(crate) event: Event,
    pub(crate) changes: Vec<Change>,
    /// Why it moved nothing, or less than usual.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) struck_by: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum Event {
    Definition {
        ladder: Definition,
    },
    Match(Match),
    NoShow(NoShow),
    StrikeMatch {
        #[serde(rename = "match")]
        match_id: MatchId,
        /// The match's own entry.
        entry: i64,
        reason: String,
    },
    StrikePlayer {
        user: String,
        reason: String,
    },
}

/// A match that was played. All but `definition` and `day` is from its replay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Match {
    #[serde(rename = "match")]
    pub(crate) match_id: MatchId,
    pub(crate) replay: Hash,
    /// The entry with the definition that it was booked under.
    pub(crate) definition: i64,
    /// When it was booked.
    pub(crate) day: Day,
    pub(crate) result: String,
    /// By seat.
    pub(crate) players: Vec<Player>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unrankable: Option<Unrankable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Player {
    pub(crate) user: String,
    pub(crate) name: String,
    /// The ticks for which it had a command.
    pub(crate) commands: Tick,
    /// 0 for a player who never played.
    pub(crate) left_at: Option<Tick>,
    /// Whether it was gone at the end, though not for long enough to have left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) silent: bool,
}

/// A booked match that did not start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NoShow {
    #[serde(rename = "match")]
    pub(crate) match_id: MatchId,
    pub(crate) definition: i64,
    pub(crate) day: Day,
    /// Those whose fault it was.
    pub(crate) forfeits: Vec<Entrant>,
}

/// A player for whom a match is booked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entrant {
    /// The id from the login.
    pub user: String,
    /// What the player asked to be called.
    pub name: String,
}

/// What an entry did to one player's standing. `None` stands for not being listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) user: String,
    pub(crate) name: String,
    /// Which day's standings, on a score ladder.
    #[serde(default, rename = "day", skip_serializing_if = "Option::is_none")]
    pub(crate) board: Option<Day>,
    pub(crate) before: Option<Standing>,
    pub(crate) after: Option<Standing>,
    /// The player's team, if the entry is a match that counted for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) side: Option<i64>,
    /// The score of that match, on a score ladder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) score: Option<Points>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Standing {
    /// On a score ladder, the best score.
    pub(crate) rating: Points,
    /// How uncertain the rating is. On a score ladder, 0.
    pub(crate) deviation: Points,
    pub(crate) matches: i64,
}

impl Event {
    /// The id, the definition and the day of a match or a no-show.
    pub(crate) fn booking(&self) -> Option<(MatchId, i64, Day)> {
        match self {
            Self::Match(Match { match_id, definition, day, .. })
            | Self::NoShow(NoShow { match_id, definition, day, .. }) => {
                Some((*match_id, *definition, *day))
            }
            _ => None,
        }
    }
}

/// A name as it is kept. PostgreSQL takes no NUL.
pub(crate) fn storable(name: &str) -> String {
    name.replace('\0', "\u{fffd}")
}
