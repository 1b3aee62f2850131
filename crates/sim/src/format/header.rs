//! The rules and first players of a match, fixed before it starts.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::header_json::HeaderJson;
use super::{
    AdmissionError, FORMAT_1, FORMAT_2, GameId, Hash, MatchId, Mode, NO_METADATA, Occupant,
    PublicKey, Reveal, Roster, Rules, Secret, SecretKey, Seed, Share, Signable, Signed, Start,
};
use crate::{Fault, Seat, Setup};

/// The longest that watchers can be kept behind the players.
pub const MAX_WATCH_DELAY_MS: u32 = 600_000;

/// JavaScript and `jq` keep integers intact up to here.
const MAX_INTEGER: u64 = (1 << 53) - 1;

/// The first line of a replay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "HeaderJson", into = "HeaderJson")]
pub struct Header {
    /// The version of the replay's format.
    pub format: u32,
    /// The key that signs this header, and the admissions.
    pub issuer: PublicKey,
    /// Names the match.
    pub match_id: MatchId,
    /// What is played, and how.
    pub rules: Rules,
    /// In `mesh`, the seat that seals first. In the other modes there is none: the issuer seals.
    pub sealer: Option<Seat>,
    /// Seeds the game's random numbers.
    pub seed: Seed,
    /// The time of tick 0 on the issuer's clock, in Unix milliseconds.
    pub start_ms: u64,
    /// The number of seats, taken or not.
    pub size: usize,
    /// Who is there at the start, by rising seat.
    pub starters: Vec<Occupant>,
    /// The SHA-256 of a TypeScript game's bundle, if the issuer had it.
    pub bundle: Option<Hash>,
    /// Whether the issuer may admit players once the match runs.
    pub join_in_progress: bool,
    /// How far watchers are kept behind. `None` if the match cannot be watched.
    pub watch_delay_ms: Option<u32>,
}

impl Signable for Header {
    const DOMAIN: &str = "tickseal/1/header";
}

impl Header {
    /// Says which value is outside the format's limits.
    pub fn check(&self) -> Result<(), String> {
        within("format", self.format, FORMAT_1..=FORMAT_2)?;
        self.rules.check(self.size)?;
        if self.sealer.is_some() != (self.rules.mode == Mode::Mesh) {
            return Err("sealer is a seat in the mode mesh, and null in the others".into());
        }
        within("sealer", self.sealer.map_or(0, Seat::index), 0..=self.size - 1)?;
        within("startMs", self.start_ms, 0..=MAX_INTEGER)?;
        within("watchDelayMs", self.watch_delay_ms.unwrap_or(0), 0..=MAX_WATCH_DELAY_MS)?;
        if self.bundle.is_some() && !matches!(self.rules.module, GameId::Script(_)) {
            return Err("only a script has a bundle".into());
        }
        self.check_starters()?;
        self.check_seed()?;
        match self.feature_of_format_2() {
            Some(feature) if self.format == FORMAT_1 => Err(format!("{feature} needs format 2")),
            _ => Ok(()),
        }
    }

    fn check_starters(&self) -> Result<(), String> {
        within("the number of starters", self.starters.len(), 1..=self.size)?;
        for starter in &self.starters {
            within("a starter's seat", starter.seat.index(), 0..=self.size - 1)?;
            if starter.admitted_id().is_some() {
                return Err("a starter's id is the number of its seat".into());
            }
            if self.format != FORMAT_1 {
                starter.check()?;
            }
        }
        if !self.starters.is_sorted_by(|a, b| a.seat < b.seat) {
            return Err("the starters are listed by rising seat, each seat once".into());
        }
        if self.sealer.is_some_and(|seat| self.starter(seat).is_none()) {
            return Err("the sealer's seat is empty".into());
        }
        Ok(())
    }

    fn check_seed(&self) -> Result<(), String> {
        match self.secret() {
            secret if secret.is_some() != self.rules.secret => {
                Err("a header has `secret` in place of a seed if, and only if, its rules say so"
                    .into())
            }
            Some(secret) if secret.shares.len() != self.starters.len() => {
                Err("shares has one entry for each starter".into())
            }
            _ => Ok(()),
        }
    }

    /// Something in this header that format 1 cannot say.
    fn feature_of_format_2(&self) -> Option<&'static str> {
        let features = [
            ("an empty seat", self.starters.len() < self.size),
            ("metadata", self.starters.iter().any(|starter| starter.metadata != NO_METADATA)),
            ("bundle", self.bundle.is_some()),
            ("joinInProgress", self.join_in_progress),
            ("watchDelayMs", self.watch_delay_ms.is_some()),
            ("leaveAfterMs", self.rules.leave_after_ms.is_some()),
            ("secret", self.rules.secret),
        ];
        features.into_iter().find_map(|(feature, is_used)| is_used.then_some(feature))
    }

    /// Signs the header with the key that it names as its issuer.
    pub fn sign(self, issuer: &SecretKey) -> Signed<Self> {
        let match_id = self.match_id;
        Signed::new(self, match_id, issuer)
    }

    /// What the game starts from. A secret match needs the issuer's share for that.
    pub fn start(&self, reveal: Option<&Reveal>) -> Result<Start<'_>, Fault> {
        let seed = match &self.seed {
            Seed::Public(seed) => *seed,
            Seed::Secret(secret) => (reveal.and_then(|reveal| secret.seed(reveal)))
                .ok_or_else(|| Fault("the match is secret, and its seed is not revealed".into()))?,
        };
        let Rules { tick_micros, ref options, secret: is_secret, .. } = self.rules;
        let setup = Setup { seed: seed.0, seats: self.size, tick_micros, options };
        Ok(Start { setup, starters: &self.starters, is_secret })
    }

    /// The commitment and the shares, if the match is secret.
    pub fn secret(&self) -> Option<&Secret> {
        match &self.seed {
            Seed::Public(_) => None,
            Seed::Secret(secret) => Some(secret),
        }
    }

    /// The first seat with a share that its starter did not sign for this commitment.
    pub fn forged_share(&self) -> Option<Seat> {
        let Secret { commitment, shares } = self.secret()?;
        let forged = |(starter, share): (&Occupant, &Option<Share>)| {
            (!share.as_ref()?.is_by(&starter.player.key, *commitment)).then_some(starter.seat)
        };
        self.starters.iter().zip(shares).find_map(forged)
    }

    /// Who is in `seat` at the start.
    pub fn starter(&self, seat: Seat) -> Option<&Occupant> {
        self.starters.iter().find(|starter| starter.seat == seat)
    }

    /// Whether `admission` is one to this match. A [`Roster`] also knows whether its seat is free.
    pub fn check_admission(&self, admission: &Signed<Occupant>) -> Result<(), AdmissionError> {
        Roster::new(self).check(admission)
    }
}

// Generic so that the stable `replay::Header` shares the one method: with two of the same name,
// the path `Signed::is_by_issuer` would be ambiguous.
impl<H: Signable + Clone + Into<Header>> Signed<H> {
    /// Whether the key that the header names as its issuer signed it.
    pub fn is_by_issuer(&self) -> bool {
        let Header { issuer, match_id, .. } = self.body.clone().into();
        self.is_by(&issuer, match_id)
    }
}

pub(crate) fn within<T>(what: &str, value: T, range: RangeInclusive<T>) -> Result<(), String>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{what} is {value}, and must be from {} to {}", range.start(), range.end()))
}
