//! Who did better than whom, by a match's result.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::Value;
use tickseal_sim::Tick;

use crate::definition::Definition;
use crate::entry::Match;
use crate::points::Points;

/// The lower is the better, and equal places draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Won,
    /// With the score, negated where a higher one is better.
    Finished(i64),
    /// Whoever gives up after an opponent has gone is still ahead of that one.
    Left(Reverse<Tick>),
}

/// What a ladder can use of a result.
pub(crate) struct GameResult {
    winners: Option<Vec<usize>>,
    /// By seat.
    pub(crate) scores: Option<Vec<Points>>,
}

impl GameResult {
    /// `None` if it has neither seats as `winners` nor a number for each seat as `scores`.
    pub(crate) fn parse(text: &str, size: usize) -> Option<Self> {
        let result: Value = serde_json::from_str(text).ok()?;
        let winners = Vec::<usize>::deserialize(&result["winners"]).ok();
        let winners = winners.filter(|seats| seats.iter().all(|&seat| seat < size));
        let scores = Vec::<Points>::deserialize(&result["scores"]).ok();
        let scores = scores.filter(|scores| scores.len() == size);
        (winners.is_some() || scores.is_some()).then_some(Self { winners, scores })
    }

    /// The place of the side with these seats. It has left once all of them have.
    pub(crate) fn place(&self, seats: &[usize], played: &Match, definition: &Definition) -> Place {
        let left: Option<Vec<_>> = seats.iter().map(|&seat| played.players[seat].left_at).collect();
        if let Some(last) = left.and_then(|ticks| ticks.into_iter().max()) {
            return Place::Left(Reverse(last));
        }
        if let Some(winners) = &self.winners
            && (winners.is_empty() || seats.iter().any(|seat| winners.contains(seat)))
        {
            return Place::Won;
        }
        let score_of = |scores: &Vec<Points>| seats.iter().map(|&seat| scores[seat].0).sum();
        let score: i64 = self.scores.as_ref().map_or(0, score_of);
        Place::Finished(if definition.lowest_wins { score } else { -score })
    }
}
