//! The verdict on a signed replay.

use std::io::BufRead;

use super::Trust;
use super::agreement::Agreement;
use super::audit::Audit;
use super::report::{Attestation, Finding, Report, Verdict};
use super::rerun::Rerun;
use crate::replay::{GameId, Header, Line, ReadError, Reader, Signed};
use crate::{Engine, Fault};

pub(super) fn judge(
    mut reader: Reader<impl BufRead>,
    signed: &Signed<Header>,
    trust: Trust<'_>,
    engine: Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    let header = &signed.body;
    let has_game = engine.is_ok();
    let is_script = matches!(header.rules.module, GameId::Script(_));
    let rests_on_seats = !has_game && is_script;
    let mut audit = Audit::new(signed, reader.line_number());
    let is_genuine = audit.tampering().is_none();
    let mut agreement = Agreement::new(header.seats.len());
    let mut rerun = Rerun::new(&header.setup(), header.sealer, engine);
    if is_script && header.sealer.is_none() {
        rerun = rerun.allowing_extra_seals();
    }
    let mut ticks = 0;
    loop {
        // Only the close needs the digest of the lines before it, so the hasher is finished only
        // then.
        let before = reader.hasher();
        let Some(line) = reader.next_line()? else { break };
        ticks += u32::from(matches!(line, Line::Seal(_)));
        // The game sees only lines that fit the header and each other.
        if audit.admit(&line, reader.line_number(), before) {
            agreement.follow(&line);
            rerun.follow(&line, reader.line_number());
        }
    }

    let is_trusted = is_genuine && trust.keys.contains(&header.issuer);
    let untrusted = (trust.required && !is_trusted).then(|| {
        let message = format!("The header was issued by {}, which is not trusted.", header.issuer);
        Finding::new(Verdict::Untrusted, message)
    });
    // A match that was closed without an ending because its game failed is not cut short.
    let game_failure = || rerun.fault().filter(|_| has_game && audit.is_closed());
    let cut_short =
        || audit.incompleteness().map(|incomplete| game_failure().unwrap_or(incomplete));
    let unsound = audit.tampering().or(untrusted).or_else(cut_short);
    let finding = if rests_on_seats {
        let is_agreed = agreement.has_all_signed_off() && agreement.common_result().is_some();
        unsound.or_else(|| (!is_agreed).then(|| agreement.unconfirmed(None))).unwrap_or_else(|| {
            let message = "The chain and all signatures hold, and every seat that stayed signed \
                           the same result. Nothing was played again.";
            Finding::new(Verdict::Agreed, message)
        })
    } else {
        // A log that the server has sealed needs no seat's signature.
        let is_confirmed = header.sealer.is_none() || agreement.has_all_signed_off();
        let unconfirmed = || (!is_confirmed).then(|| agreement.unconfirmed(Some(rerun.mistaken())));
        let flaw = unsound.or_else(|| rerun.fault()).or_else(unconfirmed);
        flaw.or_else(|| rerun.divergence()).unwrap_or_else(|| {
            let message = "The chain and all signatures hold, and playing the commands again \
                           gives every checkpoint and the result.";
            Finding::new(Verdict::Verified, message)
        })
    };
    // Anybody who has the header can add seals to it. The close shows that they are the server's.
    let attestation = match is_trusted {
        true if header.sealer.is_none() && audit.is_closed() => Attestation::Witnessed,
        true => Attestation::Countersigned,
        false => Attestation::SelfSigned,
    };
    let origin = match (is_genuine, is_trusted) {
        (false, _) => None,
        (true, true) => Some(format!("The header is signed by {}, a trusted key.", header.issuer)),
        (true, false) => {
            Some(format!("The header is signed by {}, an unknown key.", header.issuer))
        }
    };
    let checked = origin.into_iter().chain(audit.summary()).chain(rerun.summary()).collect();
    let result = match finding.verdict {
        Verdict::Verified | Verdict::Diverged => rerun.into_result(),
        Verdict::Agreed => agreement.common_result().map(str::to_owned),
        _ => None,
    };
    let rankable = result.is_some()
        && !rests_on_seats
        && attestation == Attestation::Witnessed
        && header.seats.iter().all(|player| player.authenticated);
    Ok(Report {
        id: reader.digest(),
        finding,
        attestation,
        rankable,
        checked,
        ticks,
        signed_ticks: audit.signed_ticks(),
        result,
        match_id: Some(header.match_id),
        issuer: Some(header.issuer),
        module: Some(header.rules.module.clone()),
        mode: Some(header.rules.mode),
        options: Some(header.rules.options.clone()),
        tick_micros: Some(header.rules.tick_micros),
        start_ms: Some(header.start_ms),
        players: header.seats.clone(),
    })
}
