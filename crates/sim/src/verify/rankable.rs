//! Whether a leaderboard may count a result.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Attestation, Participation};

/// Why a result should not be ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unrankable {
    /// The verdict has no result. No other reason is given beside this one.
    NoResult,
    /// The result is only the players' word.
    NotPlayedAgain,
    /// No trusted server sealed and closed the log.
    NotWitnessed,
    /// Somebody who had a seat had not logged in.
    NotLoggedIn,
    /// One logged-in user or one device had two seats at the same time.
    SameUser,
    /// Nobody took an action, or sent commands for more than a moment.
    NobodyPlayed,
}

impl fmt::Display for Unrankable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoResult => "it has no result",
            Self::NotPlayedAgain => "it was not played again",
            Self::NotWitnessed => "no trusted server witnessed it",
            Self::NotLoggedIn => "a player had not logged in",
            Self::SameUser => "one user had two seats",
            Self::NobodyPlayed => "nobody played",
        })
    }
}

/// A match that has a result.
pub(super) struct Finished<'a> {
    pub(super) was_played_again: bool,
    pub(super) attestation: Attestation,
    pub(super) participation: &'a [Participation],
    pub(super) was_played: bool,
}

impl Finished<'_> {
    /// Every reason against ranking it.
    pub(super) fn unrankable(&self) -> Vec<Unrankable> {
        let has_guest = self.participation.iter().any(|each| !each.player.authenticated);
        let reasons = [
            (Unrankable::NotPlayedAgain, !self.was_played_again),
            (Unrankable::NotWitnessed, self.attestation != Attestation::Witnessed),
            (Unrankable::NotLoggedIn, has_guest),
            (Unrankable::SameUser, self.has_user_in_two_seats()),
            (Unrankable::NobodyPlayed, !self.was_played),
        ];
        reasons.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)).collect()
    }

    /// A player who leaves may come back to another seat, so only stays that overlap count. A
    /// guest's id proves nothing, and most guests have the same one.
    fn has_user_in_two_seats(&self) -> bool {
        let begins_before_end = |one: &Participation, other: &Participation| {
            other.left_at.is_none_or(|left_at| one.joined_at < left_at)
        };
        let is_proven = |each: &&Participation| each.player.authenticated || each.device;
        let proven: Vec<_> = self.participation.iter().filter(is_proven).collect();
        proven.iter().enumerate().any(|(index, one)| {
            proven[..index].iter().any(|other| {
                one.player.user == other.player.user
                    && begins_before_end(one, other)
                    && begins_before_end(other, one)
            })
        })
    }
}
