//! The verdict on a plain command log. It shows what the commands lead to, not who gave them.

use std::io::BufRead;

use super::attendance::Attendance;
use super::order::Order;
use super::report::{Finding, Report, Verdict};
use super::rerun::Rerun;
use super::{Trust, Unrankable};
use crate::format::{Line, PlainHeader, ReadError, Reader, Start};
use crate::{Engine, Fault};

pub(super) fn judge(
    mut reader: Reader<impl BufRead>,
    header: &PlainHeader,
    trust: Trust<'_>,
    engine: Result<Box<dyn Engine>, Fault>,
) -> Result<Report, ReadError> {
    let (size, starters) = (header.seats.into(), header.starters());
    let mut order = Order::new(size, &starters);
    let mut attendance = Attendance::new(size, &starters, false);
    let mut rerun = Rerun::new(None, engine).of_plain_log();
    rerun.start(Ok(Start::public(header.setup(), &starters)));
    let (mut ticks, mut disorder) = (0, None);
    while let Some(line) = reader.next_line()? {
        ticks += u32::from(matches!(line, Line::Seal(_)));
        if disorder.is_some() {
            continue;
        }
        let number = reader.line_number();
        let fits = match &line {
            Line::Seal(seal) => order.admit(seal, |_| false),
            Line::Claim(claim) if claim.tick == order.tick() => Ok(()),
            Line::Claim(claim) => Err(format!("the claim for tick {} is misplaced", claim.tick)),
            _ => Err("a plain log has only seals and claims".into()),
        };
        match fits {
            Ok(()) => {
                attendance.follow(&line);
                rerun.follow(&line, number);
            }
            Err(what) => disorder = Some(Finding::tampered([number; 2], &what)),
        }
    }

    let untrusted = (trust.required)
        .then(|| Finding::new(Verdict::Untrusted, "This is a plain log, which nobody issued."));
    // Only the game can tell whether such a log has an ending.
    let unfinished = || {
        let tick = order.tick();
        let message = format!("The log stops at tick {tick}, before the game is over.");
        let finding = Finding { tick: Some(tick), ..Finding::new(Verdict::Incomplete, message) };
        (!rerun.is_over()).then_some(finding)
    };
    let finding = (disorder.or(untrusted))
        .or_else(|| rerun.fault())
        .or_else(unfinished)
        .or_else(|| rerun.divergence(None, &attendance))
        .unwrap_or_else(|| {
            let message = "Playing the commands again gives every claim and a result. \
                           Nobody signed them.";
            Finding::new(Verdict::Verified, message)
        });
    let result_stands = matches!(finding.verdict, Verdict::Verified | Verdict::Diverged);
    let reason = if result_stands { Unrankable::NotWitnessed } else { Unrankable::NoResult };
    Ok(Report {
        id: reader.digest(),
        finding,
        unrankable: vec![reason],
        checked: rerun.summary().into_iter().collect(),
        ticks,
        result: rerun.into_result().filter(|_| result_stands),
        module: Some(header.module.clone()),
        options: Some(header.options.clone()),
        tick_micros: Some(header.tick_micros),
        participation: attendance.into_participation(),
        ..Report::of_nothing()
    })
}
