//! A ladder in memory, built from its history alone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::json;
use tickseal_sim::format::MatchId;
use tickseal_store::PlayedMatch;

use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Entry, Event};
use crate::pages::Rank;
use crate::rules::{self, PlayerRecord, Prior};

#[derive(Default)]
pub(crate) struct Book {
    entries: Vec<Entry>,
    latest_definition: i64,
    match_ids: HashSet<MatchId>,
    /// For each entry that is struck out, the one that did so.
    strikes: HashMap<i64, i64>,
    /// Their `matches` are empty, and are kept by day in `played`.
    players: HashMap<String, PlayerRecord>,
    played: HashMap<(String, i64), Vec<PlayedMatch>>,
}

impl Book {
    /// The number of the last entry, or 0.
    pub(crate) fn last(&self) -> i64 {
        self.entries.len() as i64
    }

    fn entry(&self, number: i64) -> Option<&Entry> {
        self.entries.get(usize::try_from(number).ok()?.checked_sub(1)?)
    }

    pub(crate) fn definition(&self, number: i64) -> Result<&Definition, String> {
        match self.entry(number).map(|entry| &entry.event) {
            Some(Event::Definition { ladder }) => Ok(ladder),
            _ => Err("the history lacks the ladder's definition".into()),
        }
    }

    pub(crate) fn latest_definition(&self) -> Result<&Definition, String> {
        self.definition(self.latest_definition)
    }

    /// Adds the next entry, if its changes are those that follow from its event.
    pub(crate) fn add(&mut self, entry: Entry) -> Result<(), String> {
        if entry.number != self.last() + 1 {
            return Err(format!("entry {} is missing before it", self.last() + 1));
        }
        let struck = self.check_event(&entry.event)?;
        let definition = match (&entry.event, entry.event.booking()) {
            (Event::Definition { ladder }, _) => ladder,
            (_, Some((_, number, _))) => self.definition(number)?,
            (_, None) => self.latest_definition()?,
        };
        let (users, day) = rules::subjects(&entry.event, struck);
        let players = users.into_iter().map(|user| (user.to_owned(), self.record(user, day)));
        let prior = Prior { definition, struck, players: players.collect() };
        let changes = rules::effects(&entry.event, &prior).changes;
        let count = changes.len().max(entry.changes.len());
        let mut pairs = (0..count).map(|index| (entry.changes.get(index), changes.get(index)));
        if let Some((shown, due)) = pairs.find(|(shown, due)| shown != due) {
            return Err(format!(
                "it has the change {}, and should have {}",
                json!(shown),
                json!(due)
            ));
        }
        self.apply(entry);
        Ok(())
    }

    /// Whether the event can come next. Gives the entry that it strikes out.
    fn check_event(&self, event: &Event) -> Result<Option<&Entry>, String> {
        match event {
            Event::Definition { ladder } => {
                let earlier = self.latest_definition().ok();
                if !ladder.has_valid_teams() || earlier.is_some_and(|it| !ladder.can_follow(it)) {
                    return Err("it is not a definition that this ladder can have".into());
                }
            }
            Event::StrikeMatch { match_id, entry, .. } => {
                let struck = self.entry(*entry).filter(|struck| {
                    struck.event.booking().is_some_and(|(id, _, _)| id == *match_id)
                        && !self.strikes.contains_key(entry)
                });
                return struck
                    .map(Some)
                    .ok_or_else(|| "it strikes out no match that stands".into());
            }
            _ if event.booking().is_some_and(|(id, _, _)| self.match_ids.contains(&id)) => {
                return Err("its match has been counted before".into());
            }
            _ => {}
        }
        Ok(None)
    }

    fn record(&self, user: &str, day: Option<Day>) -> PlayerRecord {
        let mut record = self.players.get(user).cloned().unwrap_or_default();
        let played = day.and_then(|day| self.played.get(&(user.to_owned(), day.number())));
        let stands = |each: &&PlayedMatch| !self.strikes.contains_key(&each.entry);
        record.matches = played.into_iter().flatten().filter(stands).copied().collect();
        record
    }

    fn apply(&mut self, entry: Entry) {
        let (number, booking) = (entry.number, entry.event.booking());
        for change in &entry.changes {
            let standings = &mut self.players.entry(change.user.clone()).or_default().standings;
            match change.after {
                Some(standing) => standings.insert(change.board, (change.name.clone(), standing)),
                None => standings.remove(&change.board),
            };
            if let Some(((_, _, day), side)) = booking.zip(change.side) {
                let played =
                    PlayedMatch { entry: number, side, score: change.score.map(|it| it.0) };
                self.played.entry((change.user.clone(), day.number())).or_default().push(played);
            }
        }
        self.match_ids.extend(booking.map(|(match_id, _, _)| match_id));
        match &entry.event {
            Event::Definition { .. } => self.latest_definition = number,
            Event::StrikeMatch { entry, .. } => _ = self.strikes.insert(*entry, number),
            Event::StrikePlayer { user, .. } => {
                self.players.entry(user.clone()).or_default().is_struck = true;
            }
            Event::Match(_) | Event::NoShow(_) => {}
        }
        self.entries.push(entry);
    }

    /// Whether each entry that was shown as struck out has been.
    pub(crate) fn check_strike_marks(&self) -> Result<(), String> {
        let is_false = |entry: &&Entry| {
            entry.struck_by.is_some_and(|by| self.strikes.get(&entry.number) != Some(&by))
        };
        match self.entries.iter().find(is_false) {
            Some(entry) => Err(format!("entry {} is falsely shown as struck out", entry.number)),
            None => Ok(()),
        }
    }

    /// The users whose standing an entry after `number` is about.
    pub(crate) fn moved_since(&self, number: i64) -> BTreeSet<&str> {
        let later = self.entries.iter().skip(number as usize);
        later.flat_map(|entry| &entry.changes).map(|change| change.user.as_str()).collect()
    }

    /// Every board that has ever had a player, with those that it has now, best first.
    pub(crate) fn boards(&self) -> Result<BTreeMap<Option<Day>, Vec<Rank>>, String> {
        let definition = self.latest_definition()?;
        let mut boards = BTreeMap::<_, Vec<Rank>>::new();
        for change in self.entries.iter().flat_map(|entry| &entry.changes) {
            boards.entry(change.board).or_default();
        }
        for (user, record) in &self.players {
            for (board, (name, standing)) in &record.standings {
                let (user, name, standing) = (user.clone(), name.clone(), *standing);
                let rank = Rank { user, name, standing, rank: 0, players: 0 };
                boards.entry(*board).or_default().push(rank);
            }
        }
        let key = |each: &Rank| definition.sort_key(each.standing.rating);
        for ranks in boards.values_mut() {
            ranks.sort_by(|a, b| (key(a), &a.user).cmp(&(key(b), &b.user)));
            let (players, mut ahead) = (ranks.len() as i64, 0);
            for equals in ranks.chunk_by_mut(|a, b| key(a) == key(b)) {
                for each in equals.iter_mut() {
                    (each.rank, each.players) = (ahead + 1, players);
                }
                ahead += equals.len() as i64;
            }
        }
        Ok(boards)
    }
}
