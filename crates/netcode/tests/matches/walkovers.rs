//! What a report says of matches whose pages crash at the start.

use std::time::Duration;

use tickseal_netcode::MatchTime;
use tickseal_sim::format::Mode;
use tickseal_sim::verify::{Report, Unrankable, Verdict};

use crate::tally::{audit, bot, open_plan, seconds, start};

/// Ten seconds of a duel, in which the first `crashed` seats play for only a quarter of a second.
fn report_with(mode: Mode, deadline_ms: u32, crashed: usize) -> Report {
    let mut plan = open_plan(mode, 2, 2, 600);
    (plan.rules.deadline_ms, plan.rules.leave_after_ms) = (deadline_ms, Some(8000));
    let mut played = start(&plan);
    played.run_until(MatchTime::default() + Duration::from_millis(250), bot);
    played.peers[..crashed].iter_mut().for_each(|peer| peer.is_frozen = true);
    loop {
        if let Some(replay) = played.server.as_ref().and_then(|server| server.replay()) {
            let report = audit(replay);
            assert_eq!(report.finding.verdict, Verdict::Verified, "{}", report.finding.message);
            return report;
        }
        assert!(played.now() < seconds(40), "the match is still open");
        played.step(bot);
    }
}

#[test]
fn a_match_counts_as_played_unless_all_pages_crash_at_the_start() {
    // In `hosted`, a long deadline keeps a crashed page's last command in the log for seconds.
    for (mode, deadline_ms) in [(Mode::Refereed, 400), (Mode::Hosted, 400), (Mode::Hosted, 3000)] {
        for crashed in [1, 2] {
            let Report { unrankable, participation, .. } = report_with(mode, deadline_ms, crashed);
            let case = format!("{mode:?}, {deadline_ms} ms, {participation:?}");
            assert!((1..300).contains(&participation[0].commands), "{case}");
            assert_eq!(unrankable.contains(&Unrankable::NobodyPlayed), crashed == 2, "{case}");
        }
    }
}
