//! Audits a replay: checks its chain and signatures, and plays its commands again.

mod activity;
mod agreement;
mod attendance;
mod audit;
mod order;
mod own_hashes;
mod plain;
mod rankable;
mod report;
mod rerun;
mod secrecy;
mod signatures;
mod signed;
#[cfg(test)]
mod tests;
mod trace;

use std::io::BufRead;

pub use attendance::Participation;
pub use rankable::Unrankable;
pub use report::{Attestation, Finding, Report, Verdict};
pub use secrecy::Secrecy;
// Only for the server, and so no part of the stable API.
#[doc(hidden)]
pub use signatures::{Signatures, check_signatures};
#[doc(hidden)]
pub use trace::Trace;

use crate::format::{GameId, Hash, Opening, PublicKey, ReadError, Reader};
use crate::{Engine, Fault};

/// Whose headers count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trust<'a> {
    /// The keys of the servers that are trusted.
    pub keys: &'a [PublicKey],
    /// Whether a header from any other key, or from none, is [`Verdict::Untrusted`].
    pub required: bool,
}

/// Reads a replay or a plain log to its end and judges it, in constant memory.
///
/// `load` returns the game that the header names. Where it fails for a module, the verdict is at
/// best [`Verdict::Inconclusive`]. Where it fails for a script, it is at best [`Verdict::Agreed`].
/// [`Report::bundle`] is left to the caller, who knows where the game came from.
pub fn verify(
    source: impl BufRead,
    trust: Trust<'_>,
    load: impl FnOnce(&GameId) -> Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    verify_with_bundle(source, trust, |game, _| load(game))
}

/// The same as [`verify`], but `load` also gets the hash of the bundle, if the header names one.
/// Only for hosts of bundles, and so no part of the stable API.
#[doc(hidden)]
pub fn verify_with_bundle(
    source: impl BufRead,
    trust: Trust<'_>,
    load: impl FnOnce(&GameId, Option<Hash>) -> Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    match Reader::open(source) {
        Ok((reader, Opening::Signed(header))) => {
            let engine = load(&header.body.rules.module, header.body.bundle);
            signed::judge(reader, &header, trust, engine)
        }
        Ok((reader, Opening::Plain(header))) => {
            plain::judge(reader, &header, trust, load(&header.module, None))
        }
        Err(ReadError::CutOff) => Ok(Report::of_nothing()),
        Err(error) => Err(error),
    }
}
