//! The rules and players of a match, fixed before it starts.

use serde::{Deserialize, Serialize};

use super::{FORMAT, GameId, MatchId, Mode, Player, PublicKey, SecretKey, Signable, Signed};
use crate::format::{self, Occupant, Roster, Seed};
use crate::{Hex, Seat, Setup, Tick};

/// What is played, and how. A room's creator chooses these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rules {
    /// How long after a tick's time the sealer waits for a command.
    pub deadline_ms: u32,
    /// Who seals and who simulates.
    pub mode: Mode,
    /// The SHA-256 of a game module, or `script:NAME` for a TypeScript game.
    pub module: GameId,
    /// Passed to the game as they are.
    pub options: String,
    /// The length of a tick.
    pub tick_micros: u32,
}

impl Rules {
    /// Says which value is outside the format's limits, for a match of `seats` players.
    pub fn check(&self, seats: usize) -> Result<(), String> {
        self.widen().check(seats)
    }

    /// The ticks from one checkpoint to the next: about a second's worth.
    pub fn checkpoint_interval(&self) -> Tick {
        self.widen().checkpoint_interval()
    }

    fn widen(&self) -> format::Rules {
        let Self { deadline_ms, mode, module, options, tick_micros } = self.clone();
        format::Rules {
            deadline_ms,
            leave_after_ms: None,
            mode,
            module,
            options,
            secret: false,
            tick_micros,
        }
    }
}

/// The first line of a replay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Header {
    /// The [version](FORMAT) of the replay's format.
    pub format: u32,
    /// The key that signs this header.
    pub issuer: PublicKey,
    /// Names the match.
    #[serde(rename = "match")]
    pub match_id: MatchId,
    /// What is played, and how.
    pub rules: Rules,
    /// In `mesh`, the seat that seals first. In the other modes there is none: the issuer seals.
    pub sealer: Option<Seat>,
    /// The players, by seat.
    pub seats: Vec<Player>,
    /// Seeds the game's random numbers.
    pub seed: Hex<32>,
    /// The time of tick 0 on the issuer's clock, in Unix milliseconds.
    pub start_ms: u64,
}

impl Signable for Header {
    const DOMAIN: &str = format::Header::DOMAIN;
}

impl Header {
    /// Says which value is outside the format's limits.
    pub fn check(&self) -> Result<(), String> {
        format::header::within("format", self.format, FORMAT..=FORMAT)?;
        format::Header::from(self.clone()).check()
    }

    /// Signs the header with the key that it names as its issuer.
    pub fn sign(self, issuer: &SecretKey) -> Signed<Self> {
        let match_id = self.match_id;
        Signed::new(self, match_id, issuer)
    }

    /// What the game starts from.
    pub fn setup(&self) -> Setup<'_> {
        let Rules { tick_micros, ref options, .. } = self.rules;
        Setup { seed: self.seed.0, seats: self.seats.len(), tick_micros, options }
    }

    /// Whether `signer`, a seat or else the issuer, signed `signed` for this match.
    pub fn was_signed<T: Signable>(&self, signer: Option<Seat>, signed: &Signed<T>) -> bool {
        self.roster().was_signed(signer.map(Into::into), signed)
    }

    pub(super) fn roster(&self) -> Roster {
        Roster::new(&self.clone().into())
    }

    /// For a header that has nothing of format 2.
    pub(super) fn narrow(header: format::Header) -> Self {
        let format::Header { format, issuer, match_id, sealer, seed, start_ms, .. } = header;
        let Seed::Public(seed) = seed else { unreachable!("the reader refuses it in format 1") };
        let format::Rules { deadline_ms, mode, module, options, tick_micros, .. } = header.rules;
        let rules = Rules { deadline_ms, mode, module, options, tick_micros };
        let seats = header.starters.into_iter().map(|starter| starter.player).collect();
        Self { format, issuer, match_id, rules, sealer, seats, seed, start_ms }
    }
}

#[doc(hidden)]
impl From<Header> for format::Header {
    fn from(header: Header) -> Self {
        let Header { format, issuer, match_id, rules, sealer, seats, seed, start_ms } = header;
        let size = seats.len();
        let starters = Seat::all(size).zip(seats);
        Self {
            format,
            issuer,
            match_id,
            rules: rules.widen(),
            sealer,
            seed: Seed::Public(seed),
            start_ms,
            size,
            starters: starters.map(|(seat, player)| Occupant::starter(seat, player)).collect(),
            bundle: None,
            join_in_progress: false,
            watch_delay_ms: None,
        }
    }
}
