//! Takes uploaded replays, and verifies them in the background.
//!
//! The database is the queue: a replay without a report is waiting. So a restart loses nothing.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tickseal_sim::replay::{Hash, Line, PublicKey, ReadError, Reader, Writer};
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_store::{ReplayEntry, Store, StoreError};
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;

use crate::Games;
use crate::clock::unix_time;

/// Replays of other servers' matches are taken only while less than one part in this many of the
/// storage is used.
const STRANGERS_SHARE: u64 = 4;
const RETRY_DELAY: Duration = Duration::from_secs(5);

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
    match_id: String,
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
        let Upload { id, match_id, is_own, log } = parsed.expect("parsing does not panic")?;
        let uploaded_at = unix_time().as_millis() as i64;
        let entry = ReplayEntry { id: id.to_string(), match_id, uploaded_at, report: None };
        if self.store.replay(&entry.id).await?.is_some() {
            return Ok(id);
        }
        let room = if is_own { self.max_bytes } else { self.max_bytes / STRANGERS_SHARE };
        if self.used_bytes.load(Ordering::Relaxed) + log.len() as u64 > room {
            return Err(UploadError::Full);
        }
        if self.store.insert_replay(&entry, log.as_bytes()).await? {
            self.used_bytes.fetch_add(log.len() as u64, Ordering::Relaxed);
            self.uploaded.notify_one();
        }
        Ok(id)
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
        let audit = move || games.verify(Cursor::new(log), Trust { keys: &keys, required: false });
        let report = match spawn_blocking(audit).await {
            Ok(Ok(report)) => json!(report),
            // It gets a report all the same, or it would stay at the head of the queue.
            failure => {
                tracing::error!("cannot verify replay {id}: {failure:?}");
                json!({ "verdict": Verdict::Inconclusive, "message": "The verifier failed." })
            }
        };
        self.store.set_replay_report(&id, &report.to_string()).await?;
        tracing::info!("replay {id} is {}", report["verdict"].as_str().unwrap_or_default());
        Ok(true)
    }
}

fn parse(file: &[u8], own_key: PublicKey) -> Result<Upload, ReadError> {
    let (mut reader, header) = Reader::open(file)?;
    let is_own = header.body.issuer == own_key && header.is_by_issuer();
    let match_id = header.body.match_id.to_string();
    let mut writer = Writer::default();
    writer.push(&Line::Header(Box::new(header)));
    while let Some(line) = reader.next_line()? {
        writer.push(&line);
    }
    Ok(Upload { id: reader.digest(), match_id, is_own, log: writer.into_text() })
}
