//! Who did better than whom, by a match's result.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::Value;
use tickseal_sim::Tick;

use crate::definition::Definition;
use crate::entry::{Match, Player};
use crate::points::Points;

/// The lower is the better, and equal places draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    finish: Finish,
    /// Whoever was gone at the end loses a draw.
    is_silent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Finish {
    Won,
    /// With the score, negated where a higher one is better.
    Scored(i64),
    /// With the ticks that it played. The tick at which it left would put one who closes the tab
    /// ahead of an opponent who sees that and gives up, since silence takes long to count.
    Left(Reverse<Tick>),
}

impl Place {
    /// The place of one player of the side that has this one.
    pub(crate) fn of_player(self, player: &Player) -> Self {
        let finish = player.left_at.map_or(self.finish, |_| Finish::Left(Reverse(player.commands)));
        Self { finish, is_silent: player.silent }
    }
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
        let players = seats.iter().map(|&seat| &played.players[seat]);
        let mut stayed = players.clone().filter(|player| player.left_at.is_none()).peekable();
        if stayed.peek().is_none() {
            let longest = players.map(|player| player.commands).max().unwrap_or(0);
            return Place { finish: Finish::Left(Reverse(longest)), is_silent: false };
        }
        let is_silent = stayed.all(|player| player.silent);
        Place { finish: self.finish(seats, definition), is_silent }
    }

    fn finish(&self, seats: &[usize], definition: &Definition) -> Finish {
        if let Some(winners) = &self.winners
            && (winners.is_empty() || seats.iter().any(|seat| winners.contains(seat)))
        {
            return Finish::Won;
        }
        let score_of = |scores: &Vec<Points>| seats.iter().map(|&seat| scores[seat].0).sum();
        let score: i64 = self.scores.as_ref().map_or(0, score_of);
        Finish::Scored(if definition.lowest_wins { score } else { -score })
    }
}
