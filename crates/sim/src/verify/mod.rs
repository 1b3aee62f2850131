//! Audits a replay: checks its chain and signatures, and plays its commands again.

mod audit;
mod report;
mod rerun;

use std::io::BufRead;

pub use report::{Attestation, Finding, Report, Verdict};

use self::audit::Audit;
use self::rerun::Rerun;
use crate::replay::{Hash, Line, PublicKey, ReadError, Reader};
use crate::{Engine, Fault};

/// Whose headers count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trust<'a> {
    /// The keys of the servers that are trusted.
    pub keys: &'a [PublicKey],
    /// Whether a header from any other key is [`Verdict::Untrusted`].
    pub required: bool,
}

/// Reads a replay to its end and judges it, in constant memory.
///
/// `load` gets the hash of the game module that the header names, and returns that game.
pub fn verify(
    source: impl BufRead,
    trust: Trust<'_>,
    load: impl FnOnce(Hash) -> Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    let (mut reader, signed) = Reader::open(source)?;
    let header = &signed.body;
    let mut audit = Audit::new(&signed, reader.line_number(), reader.digest());
    let mut rerun = Rerun::new(header, load(header.rules.module));
    let mut ticks = 0;
    while let Some(line) = reader.next_line()? {
        ticks += u32::from(matches!(line, Line::Seal(_)));
        // The game sees only lines that fit the header and each other.
        if audit.admit(&line, reader.line_number(), reader.digest()) {
            rerun.follow(&line, reader.line_number());
        }
    }

    let trusted = trust.keys.contains(&header.issuer) && signed.is_by_issuer();
    let untrusted = (trust.required && !trusted).then(|| {
        let message = format!("The header was issued by {}, which is not trusted.", header.issuer);
        Finding::new(Verdict::Untrusted, message)
    });
    let finding = (audit.tampering())
        .or(untrusted)
        .or_else(|| audit.incompleteness())
        .or_else(|| rerun.fault())
        .or_else(|| audit.missing_signatures())
        .or_else(|| rerun.divergence())
        .unwrap_or_else(|| {
            let message = "The chain and all signatures hold, and playing the commands again \
                           gives every checkpoint and the result.";
            Finding::new(Verdict::Verified, message)
        });
    let result_stands = matches!(finding.verdict, Verdict::Verified | Verdict::Diverged);
    // Anybody who has the header can add seals to it. The close shows that they are the server's.
    let attestation = match trusted {
        true if header.sealer.is_none() && audit.is_closed() => Attestation::Witnessed,
        true => Attestation::Countersigned,
        false => Attestation::SelfSigned,
    };
    Ok(Report {
        id: reader.digest(),
        match_id: header.match_id,
        attestation,
        issuer: header.issuer,
        module: header.rules.module,
        players: header.seats.clone(),
        ticks,
        result: rerun.into_result().filter(|_| result_stands),
        finding,
    })
}
