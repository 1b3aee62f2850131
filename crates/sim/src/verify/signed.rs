//! The verdict on a signed replay.

use std::io::BufRead;

use super::activity::Activity;
use super::agreement::Agreement;
use super::audit::Audit;
use super::rankable::Finished;
use super::report::{Attestation, Finding, Report, Verdict};
use super::rerun::Rerun;
use super::{Trust, Unrankable};
use crate::format::{GameId, Header, Line, OccupantId, ReadError, Reader, Signed};
use crate::{Engine, Fault};

pub(super) fn judge(
    mut reader: Reader<impl BufRead>,
    signed: &Signed<Header>,
    trust: Trust<'_>,
    engine: Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    let header = &signed.body;
    let missing_game = engine.as_ref().err().cloned();
    let has_game = missing_game.is_none();
    let is_script = matches!(header.rules.module, GameId::Script(_));
    let mut audit = Audit::new(signed, reader.line_number());
    let is_genuine = signed.is_by_issuer();
    let mut agreement = Agreement::new(header);
    let sealer = header.sealer.map(OccupantId::from);
    let mut rerun = Rerun::new(sealer, engine);
    if header.secret().is_none() {
        rerun.start(header.start(None));
    }
    if is_script && header.sealer.is_none() {
        rerun = rerun.allowing_extra_seals();
    }
    let (mut ticks, mut activity) = (0, Activity::new(header));
    loop {
        // Only the close needs the digest of the lines before it, so the hasher is finished only
        // then.
        let before = reader.hasher();
        let Some(line) = reader.next_line()? else { break };
        ticks += u32::from(matches!(line, Line::Seal(_)));
        // The game sees only lines that fit the header and each other.
        if audit.admit(&line, reader.line_number(), before) {
            if let Line::Reveal(reveal) = &line {
                rerun.start(header.start(Some(reveal)));
            }
            activity.follow(&line);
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
    let finding = if let Some(cause) = missing_game.filter(|_| is_script) {
        unsound.unwrap_or_else(|| judge_unplayed(&agreement, &cause))
    } else {
        // A log that the server has sealed needs no seat's signature.
        let is_confirmed = header.sealer.is_none() || agreement.has_all_signed_off();
        let unconfirmed = || (!is_confirmed).then(|| agreement.unconfirmed(Some(rerun.mistaken())));
        let flaw = unsound.or_else(|| rerun.fault()).or_else(unconfirmed);
        let unanimous_until = agreement.unanimous_until().filter(|_| is_script);
        let divergence = || rerun.divergence(unanimous_until, &agreement.attendance);
        flaw.or_else(divergence).unwrap_or_else(|| {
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
    let players = agreement.attendance.players();
    let mut participation = agreement.attendance.into_participation();
    for each in &mut participation {
        each.device = header.is_proven_device(&each.player);
    }
    let finished = Finished {
        was_played_again: has_game,
        attestation,
        participation: &participation,
        was_played: activity.was_played(),
    };
    let unrankable =
        if result.is_some() { finished.unrankable() } else { vec![Unrankable::NoResult] };
    Ok(Report {
        id: reader.digest(),
        finding,
        attestation,
        rankable: unrankable.is_empty(),
        unrankable,
        checked,
        ticks,
        signed_ticks: audit.signed_ticks(),
        result,
        match_id: Some(header.match_id),
        issuer: Some(header.issuer),
        module: Some(header.rules.module.clone()),
        bundle: None,
        mode: Some(header.rules.mode),
        options: Some(header.rules.options.clone()),
        tick_micros: Some(header.rules.tick_micros),
        start_ms: Some(header.start_ms),
        secret: audit.into_secrecy(),
        players,
        participation,
    })
}

/// The verdict on a sound replay of a script that is not at hand.
fn judge_unplayed(agreement: &Agreement, Fault(cause): &Fault) -> Finding {
    if agreement.has_all_signed_off() && agreement.common_result().is_some() {
        let message = "The chain and all signatures hold, and every seat that stayed signed the \
                       same result. Nothing was played again.";
        return Finding::new(Verdict::Agreed, message);
    }
    let Some(tick) = agreement.server_ended_at() else { return agreement.unconfirmed(None) };
    let message = format!(
        "The chain and all signatures hold, and the server signed the ending at tick {tick}. \
         Checking that ending takes the game's bundle, which is not at hand: {cause:?}."
    );
    Finding { tick: Some(tick), ..Finding::new(Verdict::Inconclusive, message) }
}
