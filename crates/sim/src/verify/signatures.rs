//! How much of a replay is signed, which needs no game.

use std::io::BufRead;

use super::agreement::Agreement;
use super::audit::Audit;
use crate::Tick;
use crate::format::{Opening, ReadError, Reader};

/// What [`check_signatures`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signatures {
    /// The chain or a signature fails, or the file is a plain log.
    Invalid,
    /// All signatures hold, but the close, the ending or a seat's last checkpoint is missing.
    Partial {
        /// The last tick that a signature covers.
        ticks: Tick,
    },
    /// Everybody who has to sign has done so.
    Complete {
        /// The last tick.
        ticks: Tick,
    },
}

/// Checks a replay's chain and signatures without playing it, whoever issued its header.
pub fn check_signatures(source: impl BufRead) -> Result<Signatures, ReadError> {
    let (mut reader, Opening::Signed(header)) = Reader::open(source)? else {
        return Ok(Signatures::Invalid);
    };
    let mut audit = Audit::new(&header, reader.line_number());
    let mut agreement = Agreement::new(&header.body);
    loop {
        let before = reader.hasher();
        let Some(line) = reader.next_line()? else { break };
        if !audit.admit(&line, reader.line_number(), before) {
            break;
        }
        agreement.follow(&line);
    }
    let ticks = audit.signed_ticks();
    // A log that the server has sealed needs no seat's signature.
    let is_confirmed = header.body.sealer.is_none() || agreement.has_all_signed_off();
    Ok(if audit.tampering().is_some() {
        Signatures::Invalid
    } else if audit.incompleteness().is_none() && is_confirmed {
        Signatures::Complete { ticks }
    } else {
        Signatures::Partial { ticks }
    })
}
