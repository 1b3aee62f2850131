//! The rule for which replay gives a match its result, and which verdicts go to the webhook.
//!
//! The first replay that [may settle](Judgement::may_settle) its match does so, for good. The
//! database decides which was first, and `verdicts` applies this rule in the same transaction.
//!
//! A replay that settled without its game is verified again once that is added. The match keeps its
//! result, and the new report says that it settles only if it has that same result.
//!
//! Another replay that could have settled the match, but with a different result, is a conflict. The
//! match keeps its result then too, and is marked for good.

use serde_json::Value;

/// What the verifier found.
#[derive(Debug, Default)]
pub struct Judgement {
    /// The report, as JSON.
    pub report: String,
    /// The report's verdict.
    pub verdict: String,
    /// The module or script.
    pub game: Option<String>,
    /// The users under whom the replay is listed.
    pub players: Vec<String>,
    /// The report's result, as JSON.
    pub result: Option<String>,
    /// Whether it is to take the place of a stale report.
    pub replaces_report: bool,
    /// That report's result, as JSON.
    pub earlier_result: Option<String>,
    /// Whether a bundle was run.
    pub had_bundle: bool,
    /// Whether it settles its match, should no other replay have done so.
    pub may_settle: bool,
    /// Whether a later verdict may contradict its result: that is only the players' word, or they
    /// sealed the log themselves and so can sign another.
    pub is_contestable: bool,
    /// Whether it is to be verified again when its module is added.
    pub awaits_module: bool,
    /// Whether it may go to the webhook. The rule here decides whether it does.
    pub is_reportable: bool,
    /// Whether the verifying node has a webhook. If not, the one that stored the replay may have.
    pub has_webhook: bool,
}

/// The result in a stored report, as JSON.
pub(crate) fn result_in(report: &str) -> Option<String> {
    let report: Value = serde_json::from_str(report).ok()?;
    report.get("result").filter(|result| !result.is_null()).map(Value::to_string)
}

/// Which replay has settled the match of the one being judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SettledBy {
    /// This replay, by this verdict.
    ThisVerdict,
    /// This replay, by a stale verdict, or by one from before it was deleted and uploaded again.
    EarlierVerdict,
    /// The same, and this verdict does not have the result of that one.
    RefutedVerdict,
    /// Another replay, and this verdict is the first to have a different result.
    Contradicted,
    /// Another replay, or none so far.
    OtherOrNone,
}

impl SettledBy {
    /// For a replay that has settled its match before, with `settled_result` if that is known.
    pub(crate) fn earlier(settled_result: Option<&String>, judgement: &Judgement) -> Self {
        match settled_result {
            Some(settled) if judgement.result.as_ref() != Some(settled) => Self::RefutedVerdict,
            _ => Self::EarlierVerdict,
        }
    }
}

/// What the database knows of the replay being judged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub(crate) settled_by: SettledBy,
    pub(crate) is_anonymous: bool,
    /// Whether the node that stored the replay has a webhook.
    pub(crate) has_webhook: bool,
    /// Whether the webhook was sent this very verdict when the replay was judged before.
    pub(crate) is_repeat: bool,
}

impl Standing {
    pub(crate) fn settles(self) -> bool {
        matches!(self.settled_by, SettledBy::ThisVerdict | SettledBy::EarlierVerdict)
    }

    pub(crate) fn goes_to_webhook(self, judgement: &Judgement) -> bool {
        let is_of_interest = match self.settled_by {
            SettledBy::ThisVerdict => true,
            // The backend must not be told twice that a match is settled.
            SettledBy::EarlierVerdict => false,
            // It may have counted a false result.
            SettledBy::RefutedVerdict => !self.is_repeat,
            // The same, and it happens once for a match.
            SettledBy::Contradicted => true,
            // Anybody can upload any number of anonymous ones.
            SettledBy::OtherOrNone => !self.is_anonymous && !self.is_repeat,
        };
        is_of_interest && judgement.is_reportable && (self.has_webhook || judgement.has_webhook)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_webhook_hears_once_of_a_settlement_and_of_no_other_anonymous_upload() {
        let judgement = Judgement { is_reportable: true, ..Judgement::default() };
        let outcome = |settled_by, is_anonymous| {
            let standing =
                Standing { settled_by, is_anonymous, has_webhook: true, is_repeat: false };
            (standing.settles(), standing.goes_to_webhook(&judgement))
        };
        assert_eq!(outcome(SettledBy::ThisVerdict, true), (true, true));
        assert_eq!(outcome(SettledBy::EarlierVerdict, false), (true, false));
        assert_eq!(outcome(SettledBy::RefutedVerdict, true), (false, true));
        assert_eq!(outcome(SettledBy::Contradicted, true), (false, true));
        assert_eq!(outcome(SettledBy::OtherOrNone, false), (false, true));
        assert_eq!(outcome(SettledBy::OtherOrNone, true), (false, false));
    }
}
