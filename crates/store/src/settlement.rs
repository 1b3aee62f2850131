//! The rule for which replay gives a match its result, and which verdicts go to the webhook.
//!
//! The first replay that [may settle](Judgement::may_settle) its match does so, for good. The
//! database decides which was first, and `verdicts` applies this rule in the same transaction.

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
    /// Whether it settles its match, should no other replay have done so.
    pub may_settle: bool,
    /// Whether it is to be verified again when its module is added.
    pub awaits_module: bool,
    /// Whether it may go to the webhook. The rule here decides whether it does.
    pub is_reportable: bool,
    /// Whether the verifying node has a webhook. If not, the one that stored the replay may have.
    pub has_webhook: bool,
}

/// Which replay has settled the match of the one being judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SettledBy {
    /// This replay, by this verdict.
    ThisVerdict,
    /// This replay, by a verdict from before it was deleted and uploaded again.
    EarlierVerdict,
    /// Another replay, or none so far.
    OtherOrNone,
}

/// What the database knows of the replay being judged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub(crate) settled_by: SettledBy,
    pub(crate) is_anonymous: bool,
    /// Whether the node that stored the replay has a webhook.
    pub(crate) has_webhook: bool,
}

impl Standing {
    pub(crate) fn settles(self) -> bool {
        self.settled_by != SettledBy::OtherOrNone
    }

    pub(crate) fn goes_to_webhook(self, judgement: &Judgement) -> bool {
        let is_of_interest = match self.settled_by {
            SettledBy::ThisVerdict => true,
            // The backend must not be told twice that a match is settled.
            SettledBy::EarlierVerdict => false,
            // Anybody can upload any number of these.
            SettledBy::OtherOrNone => !self.is_anonymous,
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
            let standing = Standing { settled_by, is_anonymous, has_webhook: true };
            (standing.settles(), standing.goes_to_webhook(&judgement))
        };
        assert_eq!(outcome(SettledBy::ThisVerdict, true), (true, true));
        assert_eq!(outcome(SettledBy::EarlierVerdict, false), (true, false));
        assert_eq!(outcome(SettledBy::OtherOrNone, false), (false, true));
        assert_eq!(outcome(SettledBy::OtherOrNone, true), (false, false));
    }
}
