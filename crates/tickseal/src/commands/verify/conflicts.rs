//! Finds replays of one match that have different results. Each may verify by itself, since the
//! seats of a `mesh` match can sign as many logs as they like.

use std::collections::HashMap;

use tickseal_sim::format::{Hash, MatchId, PublicKey, sha256};
use tickseal_sim::verify::Report;

/// For each match, the first file that had each result. Anybody can copy a match's id into a header
/// of their own, so a match is known by its issuer too.
#[derive(Default)]
pub(super) struct Conflicts(HashMap<(PublicKey, MatchId), Vec<(Hash, String)>>);

impl Conflicts {
    /// Notes a file's result, and gives an earlier file of the same match that had another.
    pub(super) fn note(&mut self, file: &str, report: &Report) -> Option<String> {
        let result = sha256(report.result.as_ref()?.as_bytes());
        let known = self.0.entry((report.issuer?, report.match_id?)).or_default();
        let other = known.iter().find(|(other, _)| *other != result).map(|(_, file)| file.clone());
        // With two results, every further file conflicts with one of them.
        if known.is_empty() || known.len() == 1 && other.is_some() {
            known.push((result, file.to_owned()));
        }
        other
    }
}
