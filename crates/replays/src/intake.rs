//! From an upload or a live match's log to a stored replay.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tickseal_games::unpack;
use tickseal_sim::replay::{Hash, Line, MatchId, Opening, PublicKey, ReadError, Reader};
use tickseal_sim::verify::{Report, Trust, Verdict, verify};
use tickseal_sim::{Body, Command, Game, Native, Presence, Setup};
use tickseal_store::unix_millis;
use tickseal_store::{NewReplay, StoreError, Token};
use tokio::task::spawn_blocking;

use super::Replays;
use super::limits::{CLOCK_SLACK, MAX_KEPT_OF_MATCH, MAX_UNCONFIRMED_OF_MATCH, MAX_UPLOAD_BYTES};
use super::packed::PackedLog;

/// Who sends a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uploader {
    /// A player or a stranger: only the file can tell which.
    Anybody,
    /// The operator, who may also store plain logs, and is no guest.
    Operator,
}

/// Why a replay was not taken.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    /// It is no replay.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// It is too large once it is unpacked.
    #[error("a replay may have up to {} MiB, unpacked", MAX_UPLOAD_BYTES >> 20)]
    TooLarge,
    /// It is a plain log, from somebody other than the operator.
    #[error("a log that nobody signed needs the operator's token")]
    Unsigned,
    /// The storage for replays is used up.
    #[error("this server has no room for more replays")]
    Full,
    /// The share of guests is used up.
    #[error("this server has no room for more replays, but for whole ones of its own matches")]
    FullOfGuests,
    /// The uploader has stored all that it may for now.
    #[error("this address has stored its share of replays for today")]
    Greedy,
    /// There was no thread to parse it on.
    #[error("the server cannot read replays now ({0}): try again shortly")]
    Busy(io::Error),
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// An upload in canonical form, gzipped.
struct Parsed {
    id: Hash,
    opening: Opening,
    has_close: bool,
    log: Vec<u8>,
}

impl Replays {
    /// Stores a replay, unless it is there already, and returns its id.
    ///
    /// A new one is refused unless `may_store` allows the bytes that it takes.
    pub async fn upload(
        &self,
        file: File,
        by: Uploader,
        may_store: impl FnOnce(usize) -> bool,
    ) -> Result<Hash, UploadError> {
        let _turn = self.parsing.acquire().await;
        let Parsed { id, opening, has_close, log } = off_thread(move || parse(file)).await??;
        if self.store.replay(&id.to_string()).await?.is_some() {
            return Ok(id);
        }
        if !may_store(log.len()) {
            return Err(UploadError::Greedy);
        }
        let keys = self.keys.trusted_by_all().await?;
        let (match_id, is_own) = match (&opening, by) {
            (Opening::Plain(_), Uploader::Anybody) => return Err(UploadError::Unsigned),
            (Opening::Plain(_), Uploader::Operator) => (String::new(), false),
            (Opening::Signed(header), _) => {
                let is_own = keys.contains(&header.body.issuer) && header.is_by_issuer();
                (header.body.match_id.to_string(), is_own)
            }
        };
        let (crowd, log) = match by {
            Uploader::Operator => (u64::MAX, log),
            Uploader::Anybody if is_own && has_close => {
                // The header's start is by the database's clock in a cluster, and else by this one.
                let mut now_ms = unix_millis().unsigned_abs();
                if let Some(shared) = self.store.cluster() {
                    now_ms = now_ms.max(shared.now().await?.as_millis() as u64);
                }
                off_thread(move || (crowd(&log, &keys, now_ms), log)).await?
            }
            Uploader::Anybody => (0, log),
        };
        let (uploaded_at, is_guest) = (unix_millis(), crowd == 0);
        let has_webhook = self.webhook.is_some();
        let replay = NewReplay {
            id: id.to_string(),
            match_id,
            uploaded_at,
            is_own,
            is_guest,
            has_webhook,
            log,
        };
        self.storage.admit(replay, crowd).await?;
        self.verifier.queued.iter().for_each(|queue| queue.notify_one());
        Ok(id)
    }

    /// Stores the server's own log of a match in place of the parts that were stored while it ran.
    pub async fn keep(
        &self,
        match_id: MatchId,
        lease: Option<Token>,
        PackedLog { id, gzip }: PackedLog,
    ) -> Result<(), StoreError> {
        let replay = NewReplay {
            id: id.to_string(),
            match_id: match_id.to_string(),
            uploaded_at: unix_millis(),
            is_own: true,
            is_guest: false,
            has_webhook: self.webhook.is_some(),
            log: gzip,
        };
        self.storage.keep(replay, lease).await?;
        self.verifier.queued[0].notify_one();
        Ok(())
    }
}

/// At normal priority, since the uploader waits, and the replay is not safe until it is stored.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, UploadError> {
    spawn_blocking(work).await.map_err(|error| UploadError::Busy(error.into()))
}

fn packer() -> GzEncoder<Vec<u8>> {
    GzEncoder::new(Vec::new(), Compression::default())
}

fn parse(file: File) -> Result<Parsed, UploadError> {
    let text = unpack(BufReader::new(file)).map_err(ReadError::from)?;
    let mut text = text.take(MAX_UPLOAD_BYTES as u64 + 1);
    let parsed = repack(&mut text);
    if text.limit() == 0 { Err(UploadError::TooLarge) } else { Ok(parsed?) }
}

fn repack(text: impl io::BufRead) -> Result<Parsed, ReadError> {
    let (mut reader, opening) = Reader::open(text)?;
    let mut packer = io::BufWriter::new(packer());
    let (mut line, mut has_close) = (Some(Line::from(opening.clone())), false);
    while let Some(value) = line {
        writeln!(packer, "{value}")?;
        has_close = matches!(value, Line::Close(_));
        line = reader.next_line()?;
    }
    let log = packer.into_inner().map_err(io::Error::from)?.finish()?;
    Ok(Parsed { id: reader.digest(), opening, has_close, log })
}

/// How many replays its match may have before this closed one counts as a guest's. A header is no secret,
/// so only signatures show that a log comes from the match's players.
fn crowd(log: &[u8], keys: &[PublicKey], now_ms: u64) -> u64 {
    let trust = Trust { keys, required: true };
    let audit = |text| verify(text, trust, |_| Ok(Native::<Unplayed>::boxed())).ok();
    match unpack(log)
        .ok()
        .and_then(audit)
        .filter(|report| has_had_the_time(report, now_ms))
        .map(|report| report.finding.verdict)
    {
        Some(Verdict::Diverged) => MAX_KEPT_OF_MATCH,
        Some(Verdict::Incomplete | Verdict::Unconfirmed) => MAX_UNCONFIRMED_OF_MATCH,
        _ => 0,
    }
}

/// Whether so many ticks can have been played since the match started.
fn has_had_the_time(report: &Report, now_ms: u64) -> bool {
    let length_ms = u64::from(report.ticks) * u64::from(report.tick_micros.unwrap_or(0)) / 1000;
    let latest_ms = now_ms + CLOCK_SLACK.as_millis() as u64;
    report.start_ms.is_some_and(|start_ms| start_ms + length_ms <= latest_ms)
}

/// Stands in for the game where only signatures count. It never ends, so a log that has all of
/// them comes out as diverged.
#[derive(Clone)]
struct Unplayed;

impl Game for Unplayed {
    fn init(_: &Setup<'_>) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&mut self, _: &[Command], _: &[Presence]) {}

    fn hash(&self) -> u64 {
        0
    }

    fn result(&self) -> Option<String> {
        None
    }

    fn view(&self, _: &mut Vec<Body>) {}
}
