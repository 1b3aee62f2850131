//! Weng-Lin ratings, in the Bradley-Terry model with full pairing.
//!
//! But for kappa, the constants are OpenSkill's defaults times 60, which puts a newcomer at 1500.

use skillratings::MultiTeamOutcome;
use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team};

use crate::entry::Standing;
use crate::points::Points;

pub(crate) const NEWCOMER: Standing =
    Standing { rating: Points(1_500_000), deviation: Points(500_000), matches: 0 };
const CONFIG: WengLinConfig = WengLinConfig { beta: 250.0, uncertainty_tolerance: KAPPA };
/// The least part of its variance that a rating keeps in one match. With OpenSkill's 0.0001, a first
/// match against 15 others would leave a rating both far off and too certain to move again. Up to
/// four sides never reach it.
const KAPPA: f64 = 0.5;
/// Added to the deviation before each match, so that a rating can always follow a change in skill.
const TAU: f64 = 5.0;

/// Every player's standing after a match between these sides. A lower place is the better one.
pub(crate) fn rate<P: Ord>(sides: &[(Vec<Standing>, P)]) -> Vec<Vec<Standing>> {
    let prior = |standing: &Standing| WengLinRating {
        rating: standing.rating.value(),
        uncertainty: (standing.deviation.value().powi(2) + TAU * TAU).sqrt(),
    };
    let priors: Vec<Vec<_>> =
        sides.iter().map(|(team, _)| team.iter().map(prior).collect()).collect();
    let rank = |place: &P| sides.iter().filter(|(_, other)| other < place).count();
    let ranked: Vec<_> = (priors.iter().zip(sides))
        .map(|(team, (_, place))| (team.as_slice(), MultiTeamOutcome::new(rank(place))))
        .collect();
    // The library's `exp` overflows for ratings that no history can lead to.
    let posterior = |(new, old): (WengLinRating, &Standing)| Standing {
        rating: Points::new(new.rating).unwrap_or(old.rating),
        deviation: Points::new(new.uncertainty).unwrap_or(old.deviation),
        matches: old.matches + 1,
    };
    (weng_lin_multi_team(&ranked, &CONFIG).into_iter().zip(sides))
        .map(|(new, (old, _))| new.into_iter().zip(old).map(posterior).collect())
        .collect()
}

/// The standing after a no-show, which costs what a loss to an equal would. It says nothing of
/// skill, so the rating gets no more certain.
pub(crate) fn forfeit(standing: Standing) -> Standing {
    let rating = rate(&[(vec![standing], 1), (vec![standing], 0)])[0][0].rating;
    Standing { rating, ..standing }
}
