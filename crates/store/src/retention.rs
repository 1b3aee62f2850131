//! The clock by which replays and records expire.
//!
//! A system clock that jumps ahead would make everything look old at once. So this one notes the
//! time as it passes, and a gap of more than a day between two readings does not count towards
//! anything's age. A server that was stopped for that long looks the same, and deletes later.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use crate::database::{Database, millis};
use crate::{Store, StoreError, private_file};

/// The name of its file beside SQLite's, or of its row among PostgreSQL's secrets.
const NAME: &str = "retention-clock";
const HOUR_MS: i64 = 3_600_000;
const MIN_GAP_MS: i64 = 24 * HOUR_MS;
const SAVE_INTERVAL_MS: i64 = HOUR_MS;
/// Past this many, the two oldest become one.
const MAX_GAPS: usize = 64;

/// Says from when on things are old enough to delete. Several may run on one database.
pub struct RetentionClock {
    store: Store,
    /// Loaded at the first tick.
    timeline: Option<Timeline>,
    saved_at: i64,
}

/// In Unix milliseconds, by the database's clock.
#[derive(Debug, PartialEq)]
struct Timeline {
    now: i64,
    /// The start and end of each, oldest first.
    gaps: Vec<(i64, i64)>,
}

impl RetentionClock {
    /// It must [tick](Self::tick) at least once a day.
    pub fn new(store: Store) -> Self {
        Self { store, timeline: None, saved_at: 0 }
    }

    /// Reads the database's clock.
    pub async fn tick(&mut self) -> Result<(), StoreError> {
        let now = self.store.now_ms().await?;
        let mut timeline = match self.timeline.take() {
            Some(timeline) => timeline,
            None => self.load(now).await?,
        };
        if let Some(gap) = timeline.advance(now) {
            tracing::info!(
                "the clock has jumped ahead by {} hours, or the server was stopped for as long: \
                 that time does not count towards the age of replays and records",
                gap / HOUR_MS
            );
        }
        let text = timeline.to_text();
        self.timeline = Some(timeline);
        if (now - self.saved_at).abs() >= SAVE_INTERVAL_MS {
            self.saved_at = now;
            // Deleting must go on, since that is what makes room on a full disk.
            if let Err(error) = self.save(text).await {
                error.log("save the retention clock");
            }
        }
        Ok(())
    }

    /// Whatever was stored before this Unix time in milliseconds has outlived `lifetime`.
    pub fn cutoff(&self, lifetime: Duration) -> i64 {
        self.timeline.as_ref().map_or(i64::MIN, |timeline| timeline.cutoff(millis(lifetime)))
    }

    /// If none was saved, the last write shows when the server last ran.
    async fn load(&self, now: i64) -> Result<Timeline, StoreError> {
        let text = match self.folder() {
            Some(folder) => match tokio::fs::read(folder.join(NAME)).await {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                read => Some(String::from_utf8_lossy(&read.map_err(sqlx::Error::Io)?).into_owned()),
            },
            None => self.store.secrets(NAME).await?.pop().map(|(_, text)| text),
        };
        match text.as_deref().map(Timeline::parse) {
            Some(Some(timeline)) => return Ok(timeline),
            Some(None) => tracing::warn!("the {NAME} is damaged, and starts afresh"),
            None => {}
        }
        let last_write: Option<i64> = on_database!(self.store, |db| {
            let query = sqlx::query_scalar(
                "SELECT MAX(written) FROM (SELECT MAX(uploaded_at) AS written FROM replays
                 UNION ALL SELECT MAX(written_at) FROM records) AS newest",
            );
            Ok(query.fetch_one(db).await?)
        })?;
        Ok(Timeline { now: last_write.unwrap_or(now), gaps: Vec::new() })
    }

    async fn save(&self, text: String) -> Result<(), StoreError> {
        let Some(folder) = self.folder() else {
            return self.store.replace_secret(NAME, &text).await;
        };
        let saved =
            tokio::task::spawn_blocking(move || private_file::replace(&folder, NAME, &text)).await;
        Ok(saved.unwrap_or_else(|error| Err(error.into())).map_err(sqlx::Error::Io)?)
    }

    /// The folder of SQLite's file.
    fn folder(&self) -> Option<PathBuf> {
        let Database::Sqlite(pool) = &self.store.database else { return None };
        pool.connect_options().get_filename().parent().map(PathBuf::from)
    }
}

impl Timeline {
    /// Returns the length of the gap, if this step is one.
    fn advance(&mut self, now: i64) -> Option<i64> {
        let before = std::mem::replace(&mut self.now, now);
        // A clock that is set back takes back what it has skipped.
        self.gaps.retain_mut(|(start, end)| {
            *end = now.min(*end);
            start < end
        });
        if now - before <= MIN_GAP_MS {
            return None;
        }
        self.gaps.push((before, now));
        if self.gaps.len() > MAX_GAPS {
            let (start, _) = self.gaps.remove(0);
            self.gaps[0].0 = start;
        }
        Some(now - before)
    }

    fn cutoff(&self, lifetime: i64) -> i64 {
        let mut cutoff = self.now - lifetime;
        for &(start, end) in self.gaps.iter().rev() {
            if cutoff < end {
                cutoff = cutoff.saturating_sub(end - start);
            }
        }
        cutoff
    }

    /// The time on the first line, and then a line for each gap.
    fn to_text(&self) -> String {
        let gaps: String =
            self.gaps.iter().map(|(start, end)| format!("{start} {end}\n")).collect();
        format!("{}\n{gaps}", self.now)
    }

    fn parse(text: &str) -> Option<Self> {
        let time = |text: &str| text.parse().ok().filter(|&time: &i64| time >= 0);
        let gap = |line: &str| line.split_once(' ').and_then(|(a, b)| time(a).zip(time(b)));
        let mut lines = text.lines();
        Some(Self { now: time(lines.next()?)?, gaps: lines.map(gap).collect::<Option<_>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 24 * HOUR_MS;

    fn after(days: impl IntoIterator<Item = i64>) -> Timeline {
        let mut timeline = Timeline { now: 100 * DAY, gaps: Vec::new() };
        for day in days {
            timeline.advance(day * DAY);
        }
        timeline
    }

    #[test]
    fn a_gap_does_not_count_towards_an_age() {
        assert_eq!(after([101, 102]).cutoff(30 * DAY), 72 * DAY);
        let jumped = after([465, 466, 467]);
        assert_eq!([30 * DAY, DAY].map(|lifetime| jumped.cutoff(lifetime)), [72 * DAY, 466 * DAY]);
        assert_eq!(after([465, 466, 900, 901]).cutoff(30 * DAY), 72 * DAY);
        assert_eq!(Timeline::parse(&jumped.to_text()), Some(jumped));
    }

    #[test]
    fn a_clock_that_is_set_back_closes_the_gap_only_as_far_as_it_goes() {
        assert_eq!(after([465, 464]).cutoff(30 * DAY), 70 * DAY);
        assert!(after([465, 100]).gaps.is_empty());
    }

    #[test]
    fn many_gaps_are_merged_so_that_nothing_expires_early() {
        let timeline = after((1..=200).map(|count| 100 + 2 * count));
        assert_eq!((timeline.gaps.len(), timeline.cutoff(DAY)), (MAX_GAPS, 99 * DAY));
    }
}
