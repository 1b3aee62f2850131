//! From an upload or a live match's log to a stored replay.

use std::fs::File;
use std::io::{self, BufReader, Read};

use tickseal_games::unpack;
use tickseal_sim::Tick;
use tickseal_sim::format::{GameId, Hash, Header, Line, MatchId, Opening, ReadError, Reader};
use tickseal_sim::verify::{Signatures, check_signatures};
use tickseal_store::{NewReplay, Queue, StoreError, Token, unix_millis};
use tokio::task::spawn_blocking;
use tracing::{Instrument, Span, debug_span};

use super::Replays;
use super::limits::{
    CLOCK_SLACK, MAX_REPLAYS_PER_MATCH, MAX_UNCONFIRMED_PER_MATCH, MAX_UPLOAD_BYTES, MIN_TICK_BYTES,
};
use super::packed::{PackedLog, Packer};

/// Who sends a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uploader {
    /// Any client. Only the file can show whether it is a player.
    Anybody,
    /// The operator, who may also store plain logs, and whose uploads never count as anonymous.
    Operator,
}

/// Why a replay was not taken.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    /// It is no replay.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// It is too large once it is unpacked, and its repeats are written out.
    #[error("a replay may have up to {} MiB, unpacked", MAX_UPLOAD_BYTES >> 20)]
    TooLarge,
    /// It is a plain log, from somebody other than the operator.
    #[error("a log that nobody signed needs the operator's token")]
    Unsigned,
    /// The storage for replays is used up.
    #[error("this server has no room for more replays")]
    Full,
    /// The share of anonymous uploads is used up.
    #[error("this server has no room for more replays, but for whole ones of its own matches")]
    AnonymousFull,
    /// The uploader has stored all that it may for now.
    #[error("this address has stored its share of replays for today")]
    DailyLimit,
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
    /// What it counts as against its uploader's daily limit.
    cost: usize,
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
        let _permit = self.parsing.acquire().await;
        let parsed = off_thread(move || parse(file)).await??;
        let span = match &parsed.opening {
            Opening::Signed(header) => debug_span!("match", match_id = %header.body.match_id),
            Opening::Plain(_) => Span::none(),
        };
        let stored = self.store_upload(parsed, by, may_store).instrument(span.clone()).await;
        stored.inspect_err(|error| tracing::debug!(parent: &span, "replay refused: {error}"))
    }

    async fn store_upload(
        &self,
        Parsed { id, opening, has_close, log, cost }: Parsed,
        by: Uploader,
        may_store: impl FnOnce(usize) -> bool,
    ) -> Result<Hash, UploadError> {
        if self.store.replay(&id.to_string()).await?.is_some() {
            return Ok(id);
        }
        if !may_store(cost) {
            return Err(UploadError::DailyLimit);
        }
        let keys = self.keys.trusted_in_database().await?;
        let game = Some(game_of(&opening).to_string());
        let (match_id, own_header) = match (opening, by) {
            (Opening::Plain(_), Uploader::Anybody) => return Err(UploadError::Unsigned),
            (Opening::Plain(_), Uploader::Operator) => (String::new(), None),
            (Opening::Signed(header), _) => {
                let is_own = keys.contains(&header.body.issuer) && header.is_by_issuer();
                (header.body.match_id.to_string(), is_own.then_some(header.body))
            }
        };
        let is_own = own_header.is_some();
        let (max_per_match, log) = match (by, own_header) {
            (Uploader::Operator, _) => (u64::MAX, log),
            (Uploader::Anybody, Some(header)) if has_close => {
                // The header's start is by this process's clock, or in a cluster by the database's.
                let now_ms = unix_millis().max(self.store.now_ms().await?).unsigned_abs();
                off_thread(move || (max_per_match(&header, &log, now_ms), log)).await?
            }
            (Uploader::Anybody, _) => (0, log),
        };
        let replay = NewReplay {
            id: id.to_string(),
            match_id,
            game,
            uploaded_at: unix_millis(),
            is_own,
            is_anonymous: max_per_match == 0,
            has_webhook: self.webhook.is_some(),
            log,
        };
        self.storage.admit(replay, max_per_match).await?;
        tracing::debug!(replay = %id, "replay uploaded");
        // Only the database knows which of the two it went to.
        self.verifier.wake(Queue::Players);
        self.verifier.wake(Queue::Anonymous);
        Ok(id)
    }

    /// Stores the server's own log of a match in place of the parts that were stored while it ran.
    pub async fn replace_live_log(
        &self,
        match_id: MatchId,
        lease: Option<Token>,
        PackedLog { id, gzip, trace }: PackedLog,
    ) -> Result<(), StoreError> {
        let game = (unpack(&gzip[..]).ok().and_then(|text| Reader::open(text).ok()))
            .map(|(_, opening)| game_of(&opening).to_string());
        let replay = NewReplay {
            id: id.to_string(),
            match_id: match_id.to_string(),
            game,
            uploaded_at: unix_millis(),
            is_own: true,
            is_anonymous: false,
            has_webhook: self.webhook.is_some(),
            log: gzip,
        };
        if let Some(trace) = trace {
            self.verifier.traces.insert(id.to_string(), trace);
        }
        self.storage.replace_live_log(replay, lease).await?;
        tracing::debug!(replay = %id, "replay stored");
        self.verifier.wake(Queue::Players);
        Ok(())
    }
}

/// At normal priority, since the uploader waits, and the replay is not safe until it is stored.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, UploadError> {
    spawn_blocking(work).await.map_err(|error| UploadError::Busy(error.into()))
}

fn game_of(opening: &Opening) -> &GameId {
    match opening {
        Opening::Signed(header) => &header.body.rules.module,
        Opening::Plain(header) => &header.module,
    }
}

fn parse(file: File) -> Result<Parsed, UploadError> {
    let text = unpack(BufReader::new(file)).map_err(ReadError::from)?;
    let mut text = text.take(MAX_UPLOAD_BYTES as u64 + 1);
    let parsed = repack(&mut text);
    if text.limit() == 0 { Err(UploadError::TooLarge) } else { parsed }
}

fn repack(text: impl io::BufRead) -> Result<Parsed, UploadError> {
    let (mut reader, opening) = Reader::open(text)?;
    let mut packer = Packer::new();
    let (mut ticks, mut report_bytes) = (0, 0);
    let (mut line, mut has_close) = (Some(Line::from(opening.clone())), false);
    while let Some(value) = line {
        if reader.expanded_bytes() > MAX_UPLOAD_BYTES as u64 {
            return Err(UploadError::TooLarge);
        }
        packer.push(&value);
        match value {
            Line::Seal(_) => ticks += 1,
            // The report repeats what these say of each player, and is not compressed.
            Line::Header(_) | Line::Admission(_) => report_bytes += value.to_string().len(),
            _ => {}
        }
        has_close = matches!(value, Line::Close(_));
        line = reader.next_line()?;
    }
    let PackedLog { id, gzip: log, .. } = packer.finish();
    let cost = log.len().max(ticks * MIN_TICK_BYTES) + report_bytes;
    Ok(Parsed { id, opening, has_close, log, cost })
}

/// How many replays a match may have before this closed one counts as an anonymous upload. A header
/// is no secret, so only signatures show that a log comes from the match's players.
fn max_per_match(header: &Header, log: &[u8], now_ms: u64) -> u64 {
    let could_be_played = |ticks: Tick| {
        let length_ms = u64::from(ticks) * u64::from(header.rules.tick_micros) / 1000;
        header.start_ms + length_ms <= now_ms + CLOCK_SLACK.as_millis() as u64
    };
    match unpack(log).map_err(ReadError::from).and_then(check_signatures) {
        Ok(Signatures::Complete { ticks }) if could_be_played(ticks) => MAX_REPLAYS_PER_MATCH,
        Ok(Signatures::Partial { ticks }) if could_be_played(ticks) => MAX_UNCONFIRMED_PER_MATCH,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIXTURE: &[u8] = include_bytes!("../../../tests/fixtures/format-2/by-hand.jsonl.gz");

    #[test]
    fn idle_ticks_count_against_the_daily_limit_however_the_upload_writes_them() {
        let header = io::read_to_string(unpack(FIXTURE).unwrap()).unwrap();
        let header = header.lines().next().unwrap();
        let seal = |tick| format!(r#"{{"seal":{{"inputs":["","left",""],"tick":{tick}}}}}"#);
        let repeat = |tick| format!(r#"{{"repeat":{{"tick":{tick}}}}}"#);
        let ticks = 5000;
        for rest in [
            vec![repeat(ticks)],
            (2..=ticks).map(repeat).collect(),
            (2..=ticks).map(seal).collect(),
        ] {
            let text = [header, &seal(1), &rest.join("\n")].join("\n");
            let Parsed { log, cost, .. } = repack(text.as_bytes()).unwrap();
            assert!(log.len() < 1000);
            assert_eq!(cost, header.len() + ticks * MIN_TICK_BYTES);
        }
    }
}
