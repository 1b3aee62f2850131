//! A stored report as the server gives it out.

use serde_json::{Map, Value, json};
use tickseal_sim::verify::{Attestation, Unrankable};
use tickseal_store::ReplayEntry;

use super::Replays;

/// The `typ` of a signed verdict.
pub(super) const VERDICT_TYPE: &str = "tickseal-verdict+jwt";

impl Replays {
    /// The verifier's report with what the server knows besides, and all of that again as `signed`.
    pub fn describe(&self, entry: ReplayEntry) -> Value {
        let mut description = json!({
            "id": entry.id,
            "match": Some(entry.match_id).filter(|id| !id.is_empty()),
            "uploadedMs": entry.uploaded_at,
            "verdict": "pending",
            "rankable": false,
            "settles": entry.settles,
        });
        let report =
            entry.report.and_then(|report| serde_json::from_str::<Map<_, _>>(&report).ok());
        let Some(report) = report else { return description };
        for (key, value) in report {
            description[key] = value;
        }
        if entry.conflict_at.is_some() {
            description["conflict"] = true.into();
        }
        let issuer = description["issuer"].as_str().and_then(|key| key.parse().ok());
        let revoked_at = issuer.and_then(|issuer| self.keys.revoked_ms(issuer));
        if revoked_at.is_some() {
            mark_revoked(&mut description);
        }
        let changes = [entry.judged_at, entry.conflict_at, revoked_at];
        let changed_ms = changes.into_iter().flatten().fold(entry.uploaded_at, i64::max);
        self.keys.sign(VERDICT_TYPE, description, changed_ms)
    }
}

/// Takes back what a report says on the word of its header's key. Whoever stole that key could have
/// written the whole replay, with any time in it.
fn mark_revoked(report: &mut Value) {
    report["revoked"] = true.into();
    report["attestation"] = json!(Attestation::SelfSigned);
    report["rankable"] = false.into();
    let (has_result, reason) = (!report["result"].is_null(), json!(Unrankable::NotWitnessed));
    if let Some(reasons) = report.get_mut("unrankable").and_then(Value::as_array_mut)
        && has_result
        && !reasons.contains(&reason)
    {
        reasons.push(reason);
    }
    let issuer = report["issuer"].as_str().unwrap_or_default().to_owned();
    let sentences = report.get_mut("checked").and_then(Value::as_array_mut).into_iter().flatten();
    for sentence in sentences {
        if sentence.as_str().is_some_and(|sentence| sentence.contains(&issuer)) {
            *sentence = format!("The header is signed by {issuer}, a revoked key.").into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revoked_report_keeps_its_result_and_loses_the_servers_word() {
        let mut report = json!({
            "issuer": "ab12", "result": "7", "attestation": "witnessed", "rankable": true,
            "unrankable": [], "checked": ["The header is signed by ab12, a trusted key.", "More."],
        });
        mark_revoked(&mut report);
        let expected = json!({
            "issuer": "ab12", "result": "7", "attestation": "self-signed", "rankable": false,
            "unrankable": ["not-witnessed"], "revoked": true,
            "checked": ["The header is signed by ab12, a revoked key.", "More."],
        });
        assert_eq!(report, expected);
    }
}
