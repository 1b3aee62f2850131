//! Takes the replays that are uploaded and those of live matches, and verifies them in the background.
//!
//! The database is the queue: a replay without a report is waiting. So a restart loses nothing.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tickseal_sim::replay::{Hash, Line, MatchId, PublicKey, ReadError, Reader, Writer, sha256};
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_store::{NewReplay, ReplayEntry, Store, StoreError};
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;

use crate::Games;
use crate::clock::unix_time;

/// Replays of other servers' matches are taken only while less than one part in this many of the
/// storage is used.
const STRANGERS_SHARE: u64 = 4;
const RETRY_DELAY: Duration = Duration::from_secs(5);
/// The most replays that are listed for a match. Whoever has its header can upload any number.
const MAX_LISTED: u32 = 32;

/// How good an account of its match a replay is, the best first.
#[derive(Clone, Copy)]
enum Standing {
    Verified = 0,
    Diverged = 1,
    Pending = 2,
    WithoutResult = 3,
}

/// Why a replay was not taken.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    /// It is no replay.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// The storage for replays is used up.
    #[error("this server has no room for more replays")]
    Full,
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A server's replays.
pub struct Replays {
    store: Store,
    games: Arc<Games>,
    own_key: PublicKey,
    max_bytes: u64,
    used_bytes: AtomicU64,
    uploaded: Notify,
    reported: watch::Sender<()>,
}

/// An upload in canonical form.
struct Upload {
    id: Hash,
    match_id: MatchId,
    is_own: bool,
    log: String,
}

impl Replays {
    /// Nothing is verified until [`Replays::keep_verifying`] runs.
    pub async fn new(
        store: Store,
        games: Arc<Games>,
        own_key: PublicKey,
        max_bytes: u64,
    ) -> Result<Self, StoreError> {
        let used_bytes = AtomicU64::new(store.replay_bytes().await?);
        let (uploaded, reported) = (Notify::new(), watch::Sender::new(()));
        Ok(Self { store, games, own_key, max_bytes, used_bytes, uploaded, reported })
    }

    /// Stores a replay, unless it is there already, and returns its id.
    pub async fn upload(&self, file: Vec<u8>) -> Result<Hash, UploadError> {
        let own_key = self.own_key;
        let parsed = spawn_blocking(move || parse(&file, own_key)).await;
        let upload = parsed.expect("parsing does not panic")?;
        if self.store.replay(&upload.id.to_string()).await?.is_some() {
            return Ok(upload.id);
        }
        let room = if upload.is_own { self.max_bytes } else { self.max_bytes / STRANGERS_SHARE };
        if self.used_bytes.load(Ordering::Relaxed) + upload.log.len() as u64 > room {
            return Err(UploadError::Full);
        }
        let replay = new_replay(upload.id, upload.match_id, upload.is_own, upload.log.as_bytes());
        if self.store.insert_replay(&replay).await? {
            self.count(&replay);
        }
        Ok(upload.id)
    }

    /// Whether a match may start whose replay the server will have to keep.
    pub(crate) fn has_room(&self) -> bool {
        self.used_bytes.load(Ordering::Relaxed) < self.max_bytes
    }

    /// Stores the server's own `log` of a match, in canonical form, in place of the parts that were
    /// stored while it ran. The quota does not apply: it was asked when the match started.
    pub(crate) async fn keep(&self, match_id: MatchId, log: &[u8]) -> Result<(), StoreError> {
        let replay = new_replay(sha256(log), match_id, true, log);
        if self.store.replace_live_log(&replay).await? {
            self.count(&replay);
        }
        Ok(())
    }

    fn count(&self, stored: &NewReplay<'_>) {
        self.used_bytes.fetch_add(stored.log.len() as u64, Ordering::Relaxed);
        self.uploaded.notify_one();
    }

    /// The replays of a match that this server issued: verified, diverged, pending and then the
    /// rest, and among equals the longest first.
    pub async fn of_match(&self, match_id: MatchId) -> Result<Vec<ReplayEntry>, StoreError> {
        self.store.own_replays_of(&match_id.to_string(), MAX_LISTED).await
    }

    /// A replay's entry, as soon as it has its report or when `patience` runs out.
    pub async fn await_report(
        &self,
        id: Hash,
        patience: Duration,
    ) -> Result<Option<ReplayEntry>, StoreError> {
        let deadline = tokio::time::Instant::now() + patience;
        let mut reported = self.reported.subscribe();
        loop {
            let entry = self.store.replay(&id.to_string()).await?;
            let is_waiting = entry.as_ref().is_some_and(|entry| entry.report.is_none());
            if !is_waiting || tokio::time::timeout_at(deadline, reported.changed()).await.is_err() {
                return Ok(entry);
            }
        }
    }

    /// Verifies whatever is waiting, one replay at a time, until it is dropped.
    pub async fn keep_verifying(self: Arc<Self>) {
        loop {
            match self.verify_next().await {
                Ok(true) => self.reported.send_replace(()),
                Ok(false) => self.uploaded.notified().await,
                Err(error) => {
                    tracing::error!("cannot verify replays: {error}");
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    async fn verify_next(&self) -> Result<bool, StoreError> {
        let Some((id, log)) = self.store.next_unverified_replay().await? else { return Ok(false) };
        let (games, keys) = (self.games.clone(), [self.own_key]);
        let audit =
            move || crate::audit(Cursor::new(log), &games, Trust { keys: &keys, required: false });
        let (standing, report) = match spawn_blocking(audit).await {
            Ok(Ok(report)) => (Standing::of(report.finding.verdict), json!(report)),
            // It gets a report all the same, or it would stay at the head of the queue.
            failure => {
                tracing::error!("cannot verify replay {id}: {failure:?}");
                let (verdict, message) = (Verdict::Inconclusive, "The verifier failed.");
                (Standing::of(verdict), json!({ "verdict": verdict, "message": message }))
            }
        };
        self.store.set_replay_report(&id, &report.to_string(), standing as i16).await?;
        tracing::info!("replay {id} is {}", report["verdict"].as_str().unwrap_or_default());
        Ok(true)
    }
}

impl Standing {
    fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Verified => Self::Verified,
            Verdict::Diverged => Self::Diverged,
            _ => Self::WithoutResult,
        }
    }
}

fn new_replay(id: Hash, match_id: MatchId, is_own: bool, log: &[u8]) -> NewReplay<'_> {
    NewReplay {
        id: id.to_string(),
        match_id: match_id.to_string(),
        uploaded_at: unix_time().as_millis() as i64,
        is_own,
        standing: Standing::Pending as i16,
        log,
    }
}

fn parse(file: &[u8], own_key: PublicKey) -> Result<Upload, ReadError> {
    let (mut reader, tickseal_sim::replay::Opening::Signed(header)) = Reader::open(file)? else {
        return Err(ReadError::Malformed { line: 1, cause: "this log is not signed".into() });
    };
    let is_own = header.body.issuer == own_key && header.is_by_issuer();
    let match_id = header.body.match_id;
    let mut writer = Writer::default();
    writer.push(&Line::Header(header));
    while let Some(line) = reader.next_line()? {
        writer.push(&line);
    }
    Ok(Upload { id: reader.digest(), match_id, is_own, log: writer.into_text() })
}
