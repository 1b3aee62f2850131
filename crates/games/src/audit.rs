//! Verifies a file as people keep it, with the games that are at hand.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::bufread::MultiGzDecoder;
use tickseal_sim::Fault;
use tickseal_sim::replay::{GameId, Hash, ReadError};
use tickseal_sim::verify::{Report, Trust, Verdict, verify};

use crate::{Games, current_arena};

/// No UTF-8 text starts with the first two bytes of gzip (RFC 1952 §2.3.1).
pub fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(&[0x1f, 0x8b])
}

/// The text of a replay that may be gzipped.
pub fn unpack<'a>(mut file: impl BufRead + Send + 'a) -> io::Result<Box<dyn BufRead + Send + 'a>> {
    Ok(match is_gzip(file.fill_buf()?) {
        true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        false => Box::new(file),
    })
}

/// Audits a replay. The native arena is faster than its module but is not the authority, so it
/// may only confirm a result: wherever it disagrees or fails, the sandbox decides.
pub fn audit(
    file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
) -> Result<Report, ReadError> {
    audit_noting(file, games, trust, &Cell::default())
}

/// The same, and sets `lacked_game` if the game could not be loaded.
pub fn audit_noting(
    mut file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
    lacked_game: &Cell<bool>,
) -> Result<Report, ReadError> {
    let note = |engine: Result<_, _>| engine.inspect_err(|_| lacked_game.set(true));
    let fastest =
        || verify(unpack(&mut file)?, trust, |game| note(games.fastest_engine(module(game)?)));
    if let Ok(report) = catch_unwind(AssertUnwindSafe(fastest)) {
        let report = report?;
        let is_confirmed = match report.finding.verdict {
            Verdict::Diverged | Verdict::Inconclusive => false,
            Verdict::Tampered | Verdict::Untrusted => true,
            // A plain log need claim nothing that the native arena could confirm.
            _ => report.issuer.is_some(),
        };
        if is_confirmed || report.module != Some(current_arena().into()) {
            return Ok(report);
        }
    }
    file.rewind()?;
    verify(unpack(file)?, trust, |game| note(games.engine(module(game)?)))
}

fn module(game: &GameId) -> Result<Hash, Fault> {
    game.hash().ok_or_else(|| Fault(format!("{game} runs only in its own pages and backend")))
}
