//! Ladders: ratings and daily scores that anybody can recompute. It knows nothing of rooms, queues
//! or sockets.
//!
//! A ladder is a numbered history of entries (`entry`), and its standings follow from them by one
//! pure function (`rules`). The server (`rater`, `strikes`) appends each entry together with its
//! effects, and [`audit`] works them all out again from the replays.

pub mod audit;
mod day;
mod definition;
mod entry;
mod file;
mod ladder;
mod limits;
mod pages;
mod places;
mod points;
mod rater;
mod rating;
mod report;
mod rules;
mod strikes;
#[cfg(test)]
mod tests;
mod trial;

use std::sync::Arc;

use tickseal_store::Store;
use tickseal_tasks::Supervisor;

pub use self::day::Day;
pub use self::definition::Definition;
pub use self::entry::{Entrant, Entry};
pub use self::file::{FileError, LadderFile};
pub use self::ladder::{Ladder, LadderError, check_user};
pub use self::pages::{HistoryPage, HistoryQuery, Rank, StandingsPage, StandingsQuery};
pub use self::strikes::Strike;

/// A server's ladders.
pub struct Ladders(Vec<Arc<Ladder>>);

impl Ladders {
    /// Notes each definition that is new in its ladder's history, and starts to rate matches.
    pub async fn start(
        store: &Store,
        definitions: Vec<Definition>,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, LadderError> {
        let mut ladders = Vec::new();
        for definition in definitions {
            let ladder = Arc::new(Ladder::open(store.clone(), definition).await?);
            supervisor.spawn("ladder", ladder.clone().rate_forever());
            ladders.push(ladder);
        }
        Ok(Arc::new(Self(ladders)))
    }

    /// The ladder with this name.
    pub fn get(&self, name: &str) -> Option<&Ladder> {
        self.iter().find(|ladder| ladder.definition().name == name)
    }

    /// All of them, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Ladder> {
        self.0.iter().map(Arc::as_ref)
    }
}
