//! Checks an entry against what was signed: a match's replay, or a no-show.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::{Value, json};
use tickseal_games::{Games, audit, unpack};
use tickseal_sim::Hex;
use tickseal_sim::format::{GameId, Hash, Header, MatchId, Opening, PublicKey, Reader, Seed};
use tickseal_sim::verify::{Trust, Verdict};
use tokio::task::spawn_blocking;

use super::error::AuditError::{self, Disagreement, Unreadable};
use super::site::{Site, escape};
use crate::day::Day;
use crate::definition::Definition;
use crate::entry::{Entry, Event, Match, NoShow};
use crate::limits::DAY_TOLERANCE_MS;
use crate::report::Report;

/// Fetches and verifies what entries rest on.
pub(super) struct Examiner {
    site: Arc<Site>,
    ladder: String,
    games: Arc<RwLock<Games>>,
    trusted: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
}

/// A replay that has been played again.
pub(super) struct Evidence {
    header: Header,
    report: Report,
    pub(super) is_revoked: bool,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Key>,
    revoked: Vec<Key>,
}

#[derive(Deserialize)]
struct Key {
    key: PublicKey,
}

/// The claims of a signed no-show.
#[derive(Deserialize)]
struct NoShowClaims {
    verdict: String,
    #[serde(rename = "match")]
    match_id: MatchId,
    ladder: String,
    forfeits: Vec<String>,
}

impl Examiner {
    pub(super) async fn new(
        site: Arc<Site>,
        ladder: &str,
        games: Games,
        trust: &[PublicKey],
    ) -> Result<Self, AuditError> {
        let KeySet { keys, revoked } = site.json("keys").await?;
        // A revoked key was good for the matches that the history had by then.
        let listed = keys.iter().chain(&revoked).map(|each| each.key);
        Ok(Self {
            trusted: if trust.is_empty() { listed.collect() } else { trust.to_vec() },
            revoked: revoked.iter().map(|each| each.key).collect(),
            site,
            ladder: ladder.into(),
            games: Arc::new(RwLock::new(games)),
        })
    }

    /// A game that the server lacks as well matters only once a replay needs it.
    pub(super) async fn fetch_game(&self, game: &GameId) -> Result<(), AuditError> {
        if self.games.read().is_known(game) {
            return Ok(());
        }
        if let Some(file) = self.site.get(&format!("games/{}", escape(&game.to_string()))).await? {
            let added = self.games.write().add(file.into());
            added.map_err(|fault| Unreadable(format!("cannot use the game {game}: {fault}")))?;
        }
        Ok(())
    }

    /// Checks all that needs no earlier entry. Only a match leaves evidence for more, and one that
    /// is struck out may lack it, since the operator may then delete its replay.
    pub(super) async fn gather(&self, entry: &Entry) -> Result<Option<Evidence>, AuditError> {
        match &entry.event {
            Event::Match(Match { replay, .. }) => {
                match self.site.get_packed(&format!("replays/{replay}/log")).await? {
                    Some(log) => self.play_again(*replay, log).await.map(Some),
                    None if entry.struck_by.is_some() => Ok(None),
                    None => Err(Disagreement(format!("its replay {replay} is gone"))),
                }
            }
            Event::NoShow(no_show) => self.check_no_show(no_show).await.map(|()| None),
            _ => Ok(None),
        }
    }

    async fn play_again(&self, id: Hash, log: Bytes) -> Result<Evidence, AuditError> {
        let fault = |what: String| Disagreement(format!("its replay {id} {what}"));
        let header = match unpack(&log[..]).ok().and_then(|text| Reader::open(text).ok()) {
            Some((_, Opening::Signed(header))) => header.body,
            _ => return Err(fault("has no signed header".into())),
        };
        let (games, keys) = (self.games.clone(), self.trusted.clone());
        let verify =
            move || audit(Cursor::new(log), &games.read(), Trust { keys: &keys, required: true });
        let audited =
            spawn_blocking(verify).await.map_err(|error| Unreadable(error.to_string()))?;
        let report = audited.map_err(|error| fault(format!("cannot be read: {error}")))?.report;
        let (verdict, message) = (report.finding.verdict, &report.finding.message);
        if !matches!(verdict, Verdict::Verified | Verdict::Diverged) {
            return Err(fault(format!("is {verdict}: {message:?}")));
        }
        let shown: Value = self.site.json(&format!("replays/{id}")).await?;
        if shown["result"] != json!(report.result) {
            let (real, shown) = (json!(report.result), &shown["result"]);
            return Err(fault(format!("has the result {real}, and the server reports {shown}")));
        }
        let report =
            serde_json::from_value(json!(report)).map_err(|_| fault("has no result".into()))?;
        Ok(Evidence { is_revoked: self.revoked.contains(&header.issuer), header, report })
    }

    async fn check_no_show(&self, no_show: &NoShow) -> Result<(), AuditError> {
        let path = format!("matches/{}", no_show.match_id);
        let state: Value = self.site.json_if_there(&path).await?.unwrap_or_default();
        if state["state"] == "no-show" && state["noShow"].is_null() {
            return Err(Unreadable("the server shows its no-shows only to the operator".into()));
        }
        let claims = state["noShow"]["signed"].as_str().and_then(|signed| self.claims_in(signed));
        let users = no_show.forfeits.iter().map(|each| &each.user);
        let holds = claims.is_some_and(|claims| {
            claims.verdict == "no-show"
                && (claims.match_id, &claims.ladder) == (no_show.match_id, &self.ladder)
                && claims.forfeits.iter().eq(users)
        });
        holds
            .then_some(())
            .ok_or_else(|| Disagreement("no trusted key has signed that no-show".into()))
    }

    /// The payload of a compact JWS (RFC 7515 §7.1) that a trusted key has signed.
    fn claims_in(&self, jws: &str) -> Option<NoShowClaims> {
        let (signed, signature) = jws.rsplit_once('.')?;
        let signature = Hex(BASE64.decode(signature).ok()?.try_into().ok()?);
        self.trusted.iter().find(|key| key.verifies(signed.as_bytes(), &signature))?;
        serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()
    }
}

impl Evidence {
    /// Whether the entry tells of this replay, and the replay is of this ladder's game. `seeds`
    /// has the seed of each day of a score ladder so far.
    pub(super) fn check(
        &self,
        played: &Match,
        definition: &Definition,
        seeds: &mut BTreeMap<Day, Hex<32>>,
    ) -> Result<(), String> {
        let (header, day) = (&self.header, played.day);
        let real = self.report.to_match(played.definition, definition, day);
        if real != *played {
            return Err(format!("it says {}, and its replay says {}", json!(played), json!(real)));
        }
        if header.rules != definition.rules
            || header.size != definition.size
            || header.join_in_progress
        {
            return Err("its match was not played by the ladder's rules".into());
        }
        let near = |offset| Day::at((header.start_ms as i64).saturating_add(offset));
        if !(near(-DAY_TOLERANCE_MS)..=near(DAY_TOLERANCE_MS)).contains(&day) {
            return Err(format!("its match was not played on {day}"));
        }
        let has_days_seed = match header.seed {
            _ if !definition.is_score_ladder() => true,
            Seed::Public(seed) => *seeds.entry(day).or_insert(seed) == seed,
            Seed::Secret(_) => false,
        };
        has_days_seed.then_some(()).ok_or_else(|| format!("its seed is not that of {day}"))
    }
}
