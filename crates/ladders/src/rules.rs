//! What an event does to the standings: the one pure function that the server and an audit share.

use std::collections::BTreeMap;

use tickseal_store::PlayedMatch;

use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Change, Entrant, Entry, Event, Match, NoShow, Player, Standing};
use crate::places::GameResult;
use crate::points::Points;
use crate::rating::{self, NEWCOMER};

/// All that an event's effects depend on.
pub(crate) struct Prior<'a> {
    /// The one that the match was booked under, or else the latest.
    pub(crate) definition: &'a Definition,
    /// The entry that the event strikes out.
    pub(crate) struck: Option<&'a Entry>,
    /// For each user that [`subjects`] names.
    pub(crate) players: BTreeMap<String, PlayerRecord>,
}

#[derive(Clone, Default)]
pub(crate) struct PlayerRecord {
    /// The name and the standing, by board. With a day, only that day's board is needed.
    pub(crate) standings: BTreeMap<Option<Day>, (String, Standing)>,
    /// The matches that count for the player on that day.
    pub(crate) matches: Vec<PlayedMatch>,
    pub(crate) is_struck: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) changes: Vec<Change>,
    pub(crate) note: Option<String>,
}

/// The users whose records an event needs, and the day that it is about.
pub(crate) fn subjects<'a>(
    event: &'a Event,
    struck: Option<&'a Entry>,
) -> (Vec<&'a str>, Option<Day>) {
    let event = struck.map_or(event, |entry| &entry.event);
    let users = match event {
        Event::Match(played) => played.players.iter().map(|each| each.user.as_str()).collect(),
        Event::NoShow(no_show) => no_show.forfeits.iter().map(|each| each.user.as_str()).collect(),
        Event::StrikePlayer { user, .. } => vec![user.as_str()],
        Event::Definition { .. } | Event::StrikeMatch { .. } => Vec::new(),
    };
    (users, event.booking().map(|(_, _, day)| day))
}

pub(crate) fn effects(event: &Event, prior: &Prior<'_>) -> Effects {
    let changes = match event {
        Event::Definition { .. } => Vec::new(),
        Event::Match(played) => {
            return prior.play(played).unwrap_or_else(|cause| Effects {
                changes: Vec::new(),
                note: Some(format!("it moves nothing, since {cause}")),
            });
        }
        Event::NoShow(no_show) => prior.forfeit(no_show),
        Event::StrikeMatch { .. } => {
            prior.struck.map(|entry| prior.undo(entry)).unwrap_or_default()
        }
        Event::StrikePlayer { user, .. } => (prior.players[user].standings.iter())
            .map(|(&board, (name, _))| prior.change(user, name, board, None))
            .collect(),
    };
    Effects { changes, note: None }
}

impl Prior<'_> {
    fn standing(&self, user: &str, board: Option<Day>) -> Option<Standing> {
        self.players[user].standings.get(&board).map(|&(_, standing)| standing)
    }

    fn change(
        &self,
        user: &str,
        name: &str,
        board: Option<Day>,
        after: Option<Standing>,
    ) -> Change {
        let before = self.standing(user, board);
        Change {
            user: user.into(),
            name: name.into(),
            board,
            before,
            after,
            side: None,
            score: None,
        }
    }

    fn play(&self, played: &Match) -> Result<Effects, String> {
        let size = self.definition.size;
        if let Some(reason) = played.unrankable {
            return Err(reason.to_string());
        }
        if played.players.len() != size || self.players.len() != size {
            return Err(format!("it did not have {size} different players"));
        }
        if self.players.values().any(|player| player.is_struck) {
            return Err("one of its players has been struck out".into());
        }
        let result = GameResult::parse(&played.result, size)
            .ok_or("its result has neither `winners` nor `scores` by seat")?;
        match self.definition.is_score_ladder() {
            true => Ok(Effects { changes: vec![self.score(played, &result)?], note: None }),
            false => Ok(self.rate(played, &result)),
        }
    }

    fn score(&self, played: &Match, result: &GameResult) -> Result<Change, &'static str> {
        let (Player { user, name, left_at, .. }, board) = (&played.players[0], Some(played.day));
        if left_at.is_some() {
            return Err("its player left");
        }
        let score = result.scores.as_ref().ok_or("its result has no `scores` by seat")?[0];
        let before = self.standing(user, board);
        let after = Standing {
            rating: self
                .best(before.map(|it| it.rating).into_iter().chain([score]))
                .unwrap_or(score),
            deviation: Points(0),
            matches: before.map_or(0, |standing| standing.matches) + 1,
        };
        let change = self.change(user, name, board, Some(after));
        Ok(Change { side: Some(0), score: Some(score), ..change })
    }

    fn best(&self, scores: impl Iterator<Item = Points>) -> Option<Points> {
        scores.min_by_key(|&score| self.definition.sort_key(score))
    }

    /// Rates each player by itself, since a leaver does not share its team's place, and a player
    /// may have met only some of its opponents too often.
    fn rate(&self, played: &Match, result: &GameResult) -> Effects {
        let standing = |&seat: &usize| self.standing(&played.players[seat].user, None);
        let team = |seats: &[usize]| -> Vec<Standing> {
            seats.iter().map(|seat| standing(seat).unwrap_or(NEWCOMER)).collect()
        };
        let place = |seats: &[usize]| result.place(seats, played, self.definition);
        let (sides, mut effects) = (self.definition.sides(), Effects::default());
        for (side, seats) in sides.iter().enumerate() {
            for (index, seat) in seats.iter().enumerate() {
                let player @ Player { user, name, .. } = &played.players[*seat];
                let mut rated = vec![(team(seats), place(seats).of_player(player))];
                for others in sides.iter().filter(|others| *others != seats) {
                    let mut opponents = others.iter().map(|&seat| &played.players[seat].user);
                    if opponents.any(|opponent| self.is_capped(user, opponent)) {
                        let note = "some of its players have met too often today to gain or lose";
                        effects.note = Some(note.into());
                    } else {
                        rated.push((team(others), place(others)));
                    }
                }
                effects.changes.push(if rated.len() > 1 {
                    let after = rating::rate(&rated)[0][index];
                    Change { side: Some(side as i64), ..self.change(user, name, None, Some(after)) }
                } else {
                    self.change(user, name, None, standing(seat))
                });
            }
        }
        effects
    }

    /// Whether two players have been opponents as often as counts in a day.
    fn is_capped(&self, user: &str, opponent: &str) -> bool {
        let theirs = self.players[opponent].matches.iter();
        let sides: BTreeMap<_, _> = theirs.map(|each| (each.entry, each.side)).collect();
        let meetings = (self.players[user].matches.iter())
            .filter(|each| sides.get(&each.entry).is_some_and(|&side| side != each.side));
        meetings.count() >= self.definition.max_repeats as usize
    }

    fn forfeit(&self, no_show: &NoShow) -> Vec<Change> {
        let pays = |each: &&Entrant| {
            !self.definition.is_score_ladder() && !self.players[&each.user].is_struck
        };
        let change = |Entrant { user, name }: &Entrant| {
            let after = rating::forfeit(self.standing(user, None).unwrap_or(NEWCOMER));
            self.change(user, name, None, Some(after))
        };
        no_show.forfeits.iter().filter(pays).map(change).collect()
    }

    /// Takes back what an entry gave and took. Later matches stay as they were rated.
    fn undo(&self, entry: &Entry) -> Vec<Change> {
        let undo = |Change { user, board, before, after, .. }: &Change| {
            let player = self.players.get(user).filter(|player| !player.is_struck)?;
            let listed = player.standings.get(board);
            let now = listed.map_or(NEWCOMER, |&(_, standing)| standing);
            let standing = if board.is_some() {
                let others = player.matches.iter().filter(|each| each.entry != entry.number);
                let best = self.best(others.filter_map(|each| each.score).map(Points));
                best.map(|rating| Standing { rating, matches: now.matches - 1, ..now })
            } else {
                let (before, after) = (before.unwrap_or(NEWCOMER), after.unwrap_or(NEWCOMER));
                let deviation = now.deviation.0 + before.deviation.0 - after.deviation.0;
                let standing = Standing {
                    rating: Points(now.rating.0 + before.rating.0 - after.rating.0),
                    deviation: Points(deviation.max(0)),
                    matches: now.matches + before.matches - after.matches,
                };
                Some(standing).filter(|standing| *standing != NEWCOMER)
            };
            Some(self.change(user, &listed?.0, *board, standing))
        };
        entry.changes.iter().filter_map(undo).collect()
    }
}
