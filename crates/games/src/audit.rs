//! Verifies a replay file, gzipped or not, with the module that it names.

use std::io::{self, BufRead, BufReader, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::bufread::MultiGzDecoder;
use tickseal_sim::replay::{GameId, Hash, ReadError};
use tickseal_sim::verify::{Report, Trust, Verdict, verify};
use tickseal_sim::{Engine, Fault};

use crate::Games;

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

/// The outcome of [`audit`].
#[derive(Debug)]
pub struct Audit {
    /// The verifier's report.
    pub report: Report,
    /// Whether the replay's game could not be loaded.
    pub is_game_missing: bool,
}

/// Audits a replay. A native build is faster than its module but is not the authority, so it may
/// only confirm a result: wherever it disagrees or fails, the sandbox decides.
pub fn audit(
    mut file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
) -> Result<Audit, ReadError> {
    let fastest = || audit_with(&mut file, trust, |module| games.load(module)?.engine());
    if let Ok(audit) = catch_unwind(AssertUnwindSafe(fastest)) {
        let audit = audit?;
        let report = &audit.report;
        let is_confirmed = match report.finding.verdict {
            Verdict::Diverged | Verdict::Inconclusive => false,
            Verdict::Tampered | Verdict::Untrusted => true,
            // A plain log need claim nothing that the native build could confirm.
            _ => report.issuer.is_some(),
        };
        let module = report.module.as_ref().and_then(GameId::hash);
        if is_confirmed || module.and_then(|module| games.native_build(module)).is_none() {
            return Ok(audit);
        }
    }
    file.rewind()?;
    audit_with(file, trust, |module| games.engine(module))
}

fn audit_with(
    file: impl BufRead + Send,
    trust: Trust<'_>,
    load: impl FnOnce(Hash) -> Result<Box<dyn Engine>, Fault>,
) -> Result<Audit, ReadError> {
    let mut is_game_missing = false;
    let load = |game: &GameId| load(module(game)?).inspect_err(|_| is_game_missing = true);
    let report = verify(unpack(file)?, trust, load)?;
    Ok(Audit { report, is_game_missing })
}

fn module(game: &GameId) -> Result<Hash, Fault> {
    game.hash().ok_or_else(|| Fault(format!("{game} runs only in its own pages and backend")))
}
