//! The operator strikes out a match or a player. A strike is one more entry, which all can see.

use serde::Deserialize;
use tickseal_sim::format::MatchId;
use tickseal_store::HistoryFilter;

use crate::entry::{Entry, Event};
use crate::ladder::{Ladder, LadderError, check_user};
use crate::limits::{MAX_PAGE_SIZE, MAX_REASON_BYTES};

/// Names a match or a player, and says why it is struck out.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Strike {
    #[serde(rename = "match")]
    match_id: Option<MatchId>,
    user: Option<String>,
    reason: String,
    /// Leaves the player's opponents what they have won and lost.
    #[serde(default)]
    keep_matches: bool,
}

impl Ladder {
    /// Gives the strike's entry, or `None` if it had been struck before.
    pub async fn strike(&self, strike: Strike) -> Result<Option<Entry>, LadderError> {
        let Strike { match_id, user, reason, keep_matches } = strike;
        if reason.trim().is_empty() || reason.len() > MAX_REASON_BYTES {
            let message = format!("reason has 1 to {MAX_REASON_BYTES} bytes, and is published");
            return Err(LadderError::Refused(message));
        }
        match (match_id, user) {
            (Some(match_id), None) if !keep_matches => {
                let absent = LadderError::NotFound("the ladder has no such match");
                let entry = self.entry_of(match_id).await?.ok_or(absent)?.number;
                Ok(self.append(Event::StrikeMatch { match_id, entry, reason }).await?)
            }
            (None, Some(user)) => self.strike_player(user, reason, keep_matches).await,
            _ => Err(LadderError::Refused(
                "give either match, or user and perhaps keepMatches".into(),
            )),
        }
    }

    /// Each match is struck in a transaction of its own. If that is cut short, the same request
    /// strikes the rest.
    async fn strike_player(
        &self,
        user: String,
        reason: String,
        keep_matches: bool,
    ) -> Result<Option<Entry>, LadderError> {
        check_user(&user)?;
        let mut filter = HistoryFilter { user: Some(user.clone()), ..HistoryFilter::default() };
        if self.entries(&filter, 1).await?.is_empty() {
            return Err(LadderError::NotFound("the ladder has no such player"));
        }
        let strike = self.append(Event::StrikePlayer { user, reason: reason.clone() }).await?;
        if keep_matches || self.definition().is_score_ladder() {
            return Ok(strike);
        }
        loop {
            let entries = self.entries(&filter, MAX_PAGE_SIZE).await?;
            let Some(last) = entries.last() else { return Ok(strike) };
            filter.after = Some(last.number);
            for Entry { number, event, struck_by, .. } in entries {
                if let (Event::Match(played), None) = (event, struck_by) {
                    let (match_id, reason) = (played.match_id, reason.clone());
                    self.append(Event::StrikeMatch { match_id, entry: number, reason }).await?;
                }
            }
        }
    }
}
