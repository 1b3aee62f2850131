//! One ladder in the database: its definition, its bookings, and the one way to append to it.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tickseal_sim::Hex;
use tickseal_sim::format::{MatchId, sha256};
use tickseal_store::{
    HistoryFilter, LadderEntry, NewLadderEntry, StandingChange, StandingRow, Store, StoreError,
    unix_millis,
};
use tokio::sync::Mutex;

use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Change, Entrant, Entry, Event, Standing};
use crate::limits::MAX_USER_BYTES;
use crate::points::Points;
use crate::rating::NEWCOMER;
use crate::rules::{self, Effects, PlayerRecord, Prior};

/// Why a ladder did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum LadderError {
    /// The request is wrong, or not allowed.
    #[error("{0}")]
    Refused(String),
    /// The ladder has no such match or player.
    #[error("{0}")]
    NotFound(&'static str),
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A ladder that this server runs. Any number of nodes may run the same one.
pub struct Ladder {
    pub(crate) store: Store,
    definition: Definition,
    /// The entry that has this definition. During an upgrade, another node may have a later one.
    definition_entry: i64,
    seed_secret: String,
    /// Keeps this node's own appends from getting in each other's way.
    appending: Mutex<()>,
}

/// What is noted of a match when it is booked.
#[derive(Serialize, Deserialize)]
pub(crate) struct Booking {
    pub(crate) definition: i64,
    pub(crate) day: Day,
    pub(crate) players: Vec<Entrant>,
}

impl Ladder {
    pub(crate) async fn open(store: Store, definition: Definition) -> Result<Self, LadderError> {
        let secret = Hex::<32>(rand::random()).to_string();
        let seed_secret = store.add_ladder(&definition.name, &secret).await?;
        let appending = Mutex::default();
        let mut ladder = Self { store, definition, definition_entry: 0, seed_secret, appending };
        while ladder.definition_entry == 0 {
            let latest = ladder.store.ladder_head(ladder.name()).await?.definition;
            if latest > 0 {
                let earlier = ladder.definition_at(latest).await?;
                if earlier == ladder.definition {
                    ladder.definition_entry = latest;
                    break;
                }
                if !ladder.definition.can_follow(&earlier) {
                    return Err(LadderError::Refused(format!(
                        "the ladder {} cannot change between ratings, high scores and low \
                         scores: give the new one another name",
                        ladder.name()
                    )));
                }
            }
            let event = Event::Definition { ladder: ladder.definition.clone() };
            // Without an entry, another node has just added the same definition.
            ladder.definition_entry = ladder.append(event).await?.map_or(0, |entry| entry.number);
        }
        Ok(ladder)
    }

    /// What the file says of it.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition.name
    }

    /// The day to book a match for.
    pub fn today(&self) -> Day {
        Day::at(unix_millis())
    }

    /// The seed of every match of a day, on a score ladder. Nobody can work it out beforehand.
    pub fn seed(&self, day: Day) -> Option<Hex<32>> {
        let text = format!("tickseal/1/ladder-seed\n{}\n{day}", self.seed_secret);
        self.definition.is_score_ladder().then(|| sha256(text.as_bytes()))
    }

    /// For each of `users`, the rating to match them by, or `None` if they have been struck out.
    pub async fn ratings_for_queue(&self, users: &[&str]) -> Result<Vec<Option<f64>>, StoreError> {
        let known = self.store.ladder_ratings_of(self.name(), board_number(None), users).await?;
        let rating = |user: &&str| known.get(*user).copied().unwrap_or(Some(NEWCOMER.rating.0));
        Ok(users.iter().map(|user| rating(user).map(|rating| Points(rating).value())).collect())
    }

    /// Makes booked matches this ladder's, each with its players by seat. Call it before they learn
    /// of their rooms.
    pub async fn expect_all(
        &self,
        day: Day,
        matches: &[(MatchId, Vec<Entrant>)],
    ) -> Result<(), LadderError> {
        let mut rows = Vec::new();
        for (match_id, players) in matches {
            players.iter().try_for_each(|player| check_user(&player.user))?;
            let players = players.clone();
            let booking = Booking { definition: self.definition_entry, day, players };
            rows.push((match_id.to_string(), json!(booking).to_string()));
        }
        Ok(self.store.add_ladder_bookings(self.name(), &rows).await?)
    }

    pub(crate) async fn row_of(
        &self,
        user: &str,
        board: Option<Day>,
    ) -> Result<Option<StandingRow>, StoreError> {
        let board = Some(board_number(board));
        Ok(self.store.ladder_standings_of(self.name(), user, board).await?.pop())
    }

    pub(crate) async fn entries(
        &self,
        filter: &HistoryFilter,
        limit: u32,
    ) -> Result<Vec<Entry>, StoreError> {
        let entry = |LadderEntry { number, struck_by, body }| -> Result<_, StoreError> {
            Ok(Entry { number, struck_by, ..stored(&body)? })
        };
        let rows = self.store.ladder_history(self.name(), filter, limit).await?;
        rows.into_iter().map(entry).collect()
    }

    pub(crate) async fn entry_of(&self, match_id: MatchId) -> Result<Option<Entry>, StoreError> {
        let filter = HistoryFilter { match_id: Some(match_id.to_string()), ..Default::default() };
        Ok(self.entries(&filter, 1).await?.pop())
    }

    pub(crate) async fn definition_at(&self, number: i64) -> Result<Definition, StoreError> {
        if number == self.definition_entry {
            return Ok(self.definition.clone());
        }
        let filter = HistoryFilter { after: Some(number - 1), ..Default::default() };
        match self.entries(&filter, 1).await?.pop().map(|entry| entry.event) {
            Some(Event::Definition { ladder }) => Ok(ladder),
            _ => Err(StoreError::Damaged(format!("{} has lost a definition", self.name()))),
        }
    }

    /// Adds an event to the history and applies it. `None` if that has been done before.
    pub(crate) async fn append(&self, event: Event) -> Result<Option<Entry>, StoreError> {
        let _appending = self.appending.lock().await;
        loop {
            // The head is read first, so whatever changes after it makes the append fail.
            let head = self.store.ladder_head(self.name()).await?;
            let mut struck = None;
            let is_done = match &event {
                Event::Definition { ladder } => {
                    head.definition > 0 && self.definition_at(head.definition).await? == *ladder
                }
                Event::Match(played) => self.entry_of(played.match_id).await?.is_some(),
                Event::NoShow(no_show) => self.entry_of(no_show.match_id).await?.is_some(),
                Event::StrikeMatch { match_id, .. } => {
                    struck = self.entry_of(*match_id).await?;
                    struck.as_ref().is_none_or(|entry| entry.struck_by.is_some())
                }
                Event::StrikePlayer { user, .. } => {
                    self.store.is_struck_from_ladder(self.name(), user).await?
                }
            };
            if is_done {
                return Ok(None);
            }
            let Effects { changes, note } = self.effects(&event, struck.as_ref()).await?;
            let (number, time_ms, event) = (head.last + 1, unix_millis(), event.clone());
            let entry = Entry { number, time_ms, event, changes, note, struck_by: None };
            if self.store.append_ladder_entry(self.name(), &self.to_rows(&entry)).await? {
                return Ok(Some(entry));
            }
        }
    }

    async fn effects(&self, event: &Event, struck: Option<&Entry>) -> Result<Effects, StoreError> {
        let number = event.booking().map_or(self.definition_entry, |(_, number, _)| number);
        let definition = &self.definition_at(number).await?;
        let (users, day) = rules::subjects(event, struck);
        let board = day.map(|day| board_number(definition.board(day)));
        let mut players = BTreeMap::new();
        for user in users {
            let mut record = PlayerRecord::default();
            for row in self.store.ladder_standings_of(self.name(), user, board).await? {
                let board = (row.board >= 0).then(|| Day::from_number(row.board));
                let standing = standing_in(&row);
                record.standings.insert(board, (row.name, standing));
            }
            if let Some(day) = day {
                record.matches =
                    self.store.ladder_matches_on(self.name(), user, day.number()).await?;
            }
            record.is_struck = self.store.is_struck_from_ladder(self.name(), user).await?;
            players.insert(user.to_owned(), record);
        }
        Ok(rules::effects(event, &Prior { definition, struck, players }))
    }

    fn to_rows(&self, entry: &Entry) -> NewLadderEntry {
        let booking = entry.event.booking();
        let change = |change: &Change| {
            let (user, board) = (change.user.clone(), board_number(change.board));
            let after = change.after.map(|standing| StandingRow {
                user: user.clone(),
                board,
                name: change.name.clone(),
                rating: standing.rating.0,
                deviation: standing.deviation.0,
                matches: standing.matches,
                sort_key: self.definition.sort_key(standing.rating),
            });
            let played = booking.map(|(_, _, day)| day.number()).zip(change.side);
            StandingChange { user, board, after, played, score: change.score.map(|score| score.0) }
        };
        let mut rows = NewLadderEntry {
            number: entry.number,
            body: json!(entry).to_string(),
            match_id: booking.map(|(match_id, _, _)| match_id.to_string()),
            changes: entry.changes.iter().map(change).collect(),
            ..NewLadderEntry::default()
        };
        match &entry.event {
            Event::Definition { .. } => rows.is_definition = true,
            Event::Match(played) => rows.replay_id = Some(played.replay.to_string()),
            Event::NoShow(_) => {}
            Event::StrikeMatch { entry, .. } => rows.struck_entry = Some(*entry),
            Event::StrikePlayer { user, .. } => rows.struck_user = Some(user.clone()),
        }
        rows
    }
}

/// How the database names a board.
pub(crate) fn board_number(board: Option<Day>) -> i64 {
    board.map_or(-1, Day::number)
}

pub(crate) fn standing_in(row: &StandingRow) -> Standing {
    Standing { rating: Points(row.rating), deviation: Points(row.deviation), matches: row.matches }
}

/// Reads JSON from the database.
pub(crate) fn stored<T: DeserializeOwned>(json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json)
        .map_err(|error| StoreError::Damaged(format!("a ladder's row cannot be read: {error}")))
}

/// Refuses an id that a ladder cannot store.
pub fn check_user(user: &str) -> Result<(), LadderError> {
    if (1..=MAX_USER_BYTES).contains(&user.len()) && !user.contains('\0') {
        return Ok(());
    }
    let message = format!("on a ladder, a user's id has 1 to {MAX_USER_BYTES} bytes, and no NUL");
    Err(LadderError::Refused(message))
}
