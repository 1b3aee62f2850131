//! Recomputes a ladder from outside, with nothing but its public routes.
//!
//! Each entry is checked against its replay or signed no-show (`evidence`), and applied to standings
//! in memory (`book`). At the end those are compared with what the server shows (`standings`).

pub(crate) mod book;
mod error;
mod evidence;
mod site;
mod standings;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tickseal_games::Games;
use tickseal_sim::Hex;
use tickseal_sim::format::PublicKey;

use self::book::Book;
pub use self::error::AuditError;
use self::evidence::{Evidence, Examiner};
use self::site::{Site, escape};
use self::standings::Published;
use crate::day::Day;
use crate::entry::{Entry, Event};
use crate::limits::MAX_DOWNLOADS;
use crate::pages::HistoryPage;

/// What an audit that agrees has checked.
#[derive(Debug, Default)]
pub struct Agreement {
    /// Entries of the history.
    pub entries: i64,
    /// Matches that were played again.
    pub matches: u64,
    /// No-shows, each signed by the server.
    pub no_shows: u64,
    /// Matches whose key the server has since revoked.
    pub revoked: u64,
    /// Rows of standings that were compared.
    pub standings: usize,
    /// Players who were not compared, since they moved while the standings were read.
    pub moved: usize,
    /// What the operator did: each strike, deleted replay and change of the definition, in words.
    pub interventions: Vec<String>,
}

struct Audit<P> {
    site: Arc<Site>,
    /// The ladder's route.
    path: String,
    examiner: Examiner,
    book: Book,
    seeds: BTreeMap<Day, Hex<32>>,
    agreement: Agreement,
    progress: P,
}

/// Audits the ladder `name` of the server at `url`. Games that `games` lacks are downloaded. If
/// `trust` is empty, the keys that the server lists are trusted. `progress` gets the number of each
/// entry that holds.
pub async fn run(
    url: &str,
    name: &str,
    games: Games,
    trust: &[PublicKey],
    progress: impl FnMut(i64),
) -> Result<Agreement, AuditError> {
    let site = Arc::new(Site::new(url)?);
    let mut audit = Audit {
        examiner: Examiner::new(site.clone(), name, games, trust).await?,
        site,
        path: format!("ladders/{}", escape(name)),
        book: Book::default(),
        seeds: BTreeMap::new(),
        agreement: Agreement::default(),
        progress,
    };
    audit.catch_up().await?;
    let read_at = audit.book.last();
    let published = Published::read(&audit.site, &audit.path, &audit.book).await?;
    // The ladder goes on meanwhile, and only its history says who has moved.
    audit.catch_up().await?;
    let (standings, moved) = published.compare(&audit.book, read_at)?;
    audit.book.check_strike_marks().map_err(AuditError::Disagreement)?;
    Ok(Agreement { entries: audit.book.last(), standings, moved, ..audit.agreement })
}

impl<P: FnMut(i64)> Audit<P> {
    async fn catch_up(&mut self) -> Result<(), AuditError> {
        loop {
            let path = format!("{}/history?after={}", self.path, self.book.last());
            let absent = || AuditError::Unreadable("the server has no such ladder".into());
            let page = self.site.json_if_there(&path).await?;
            let HistoryPage { entries, next } = page.ok_or_else(absent)?;
            let is_last = next.is_none() || entries.is_empty();
            for entry in &entries {
                if let Event::Definition { ladder } = &entry.event {
                    self.examiner.fetch_game(&ladder.rules.module).await?;
                }
            }
            let gathered = entries.iter().map(|entry| self.examiner.gather(entry));
            let gathered: Vec<_> = stream::iter(gathered).buffered(MAX_DOWNLOADS).collect().await;
            for (entry, evidence) in entries.into_iter().zip(gathered) {
                let number = entry.number;
                let checked = match evidence {
                    Ok(evidence) => self.add(entry, evidence),
                    Err(AuditError::Disagreement(cause)) => Err(cause),
                    Err(error) => return Err(error),
                };
                checked
                    .map_err(|why| AuditError::Disagreement(format!("entry {number}: {why}")))?;
                (self.progress)(number);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn add(&mut self, entry: Entry, evidence: Option<Evidence>) -> Result<(), String> {
        let (number, agreement) = (entry.number, &mut self.agreement);
        if let (Event::Match(played), Some(evidence)) = (&entry.event, &evidence) {
            evidence.check(played, self.book.definition(played.definition)?, &mut self.seeds)?;
            agreement.revoked += u64::from(evidence.is_revoked);
        }
        // The server's text is quoted, so that it cannot steer a terminal.
        let mut note =
            |what: String| agreement.interventions.push(format!("entry {number} {what}"));
        match &entry.event {
            Event::Match(_) if evidence.is_none() => {
                note("is struck out, and its replay has been deleted".into());
            }
            Event::Match(_) => agreement.matches += 1,
            Event::NoShow(_) => agreement.no_shows += 1,
            Event::Definition { .. } if number == 1 => {}
            Event::Definition { .. } => note("changes the definition".into()),
            Event::StrikeMatch { match_id, reason, .. } => {
                note(format!("strikes out the match {match_id}: {reason:?}"));
            }
            Event::StrikePlayer { user, reason } => {
                note(format!("strikes out the player {user:?}: {reason:?}"));
            }
        }
        self.book.add(entry)
    }
}
