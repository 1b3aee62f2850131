//! What the verifier says.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Participation, Secrecy, Unrankable};
use crate::format::{
    Action, GameId, Hash, Input, MatchId, Mode, Player, PublicKey, ReadError, sha256,
};
use crate::{Seat, Tick};

/// The first verdict that applies to a replay. Treat one that you do not know as not verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The chain, a signature or a secret seed's commitment fails.
    Tampered,
    /// Trust was required, and another key, or none, issued the header.
    Untrusted,
    /// Has no close or no ending. It is sound only up to [`Report::signed_ticks`].
    Incomplete,
    /// The game is missing, trapped or hit a limit. A command may have caused that, but the report
    /// cannot say whose.
    Inconclusive,
    /// In `mesh`, or for a game that cannot be played again, a seat signed neither the ending nor
    /// its own departure; or seats of such a game signed different results. No result stands.
    Unconfirmed,
    /// Playing again disagrees with a checkpoint or the claimed result. The re-run result stands.
    Diverged,
    /// A TypeScript game that is not at hand: every seat signed the same result.
    Agreed,
    /// Chain and signatures hold, and playing again gives every checkpoint and the result.
    Verified,
}

/// Who vouches for where a replay comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Attestation {
    /// A trusted server sealed the match.
    Witnessed,
    /// A trusted server issued the header, but does not vouch for the log.
    Countersigned,
    /// Nobody who is trusted: anyone can make up players and a server.
    SelfSigned,
    /// Nobody at all: it is a plain command log.
    Unsigned,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Attestation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A verdict and its grounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Finding {
    /// The verdict.
    pub verdict: Verdict,
    /// The grounds, in plain words.
    pub message: String,
    /// The first and last line that the fault can be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub lines: Option<[u64; 2]>,
    /// The tick that the message names.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub tick: Option<Tick>,
    /// The seats that the message names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub seats: Vec<Seat>,
    /// In a match that can be joined in progress: which occupants of those seats it means, as
    /// `participation` numbers them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub occupants: Vec<u16>,
    /// If the game failed while it played `tick`: that tick's inputs by seat, as its seal has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<String>>", optional))]
    pub commands: Vec<Input>,
    /// The actions of that same tick.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub actions: Vec<Action>,
}

impl Finding {
    pub(super) fn new(verdict: Verdict, message: impl Into<String>) -> Self {
        Self {
            verdict,
            message: message.into(),
            lines: None,
            tick: None,
            seats: Vec::new(),
            occupants: Vec::new(),
            commands: Vec::new(),
            actions: Vec::new(),
        }
    }

    pub(super) fn tampered([first, last]: [u64; 2], what: &str) -> Self {
        let message = match first == last {
            true => format!("Line {last}: {what}."),
            false => format!("Lines {first} to {last}: {what}."),
        };
        Self { lines: Some([first, last]), ..Self::new(Verdict::Tampered, message) }
    }
}

/// The outcome of an audit. The header's values are absent if the file is cut off within it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The hash of the replay's values.
    pub id: Hash,
    /// The verdict and its grounds.
    #[serde(flatten)]
    pub finding: Finding,
    /// Who vouches for the replay's origin.
    pub attestation: Attestation,
    /// Whether the result was played again from a whole, witnessed log of different, authenticated
    /// users, of whom at least one played.
    pub rankable: bool,
    /// Why it is not rankable. Empty if it is.
    pub unrankable: Vec<Unrankable>,
    /// What was found to hold, in sentences.
    pub checked: Vec<String>,
    /// The number of seals.
    pub ticks: Tick,
    /// The last tick that a signature covers. Anybody could have written the seals after it.
    pub signed_ticks: Tick,
    /// What the game ended with, if the verdict is `verified`, `diverged` or `agreed`.
    pub result: Option<String>,
    /// From the header.
    #[serde(rename = "match")]
    pub match_id: Option<MatchId>,
    /// From the header.
    pub issuer: Option<PublicKey>,
    /// From the header.
    pub module: Option<GameId>,
    /// The SHA-256 of the bundle in which a TypeScript game was played again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub bundle: Option<Hash>,
    /// From the header.
    pub mode: Option<Mode>,
    /// From the header. A room's creator chooses them, so check them before you rank a result.
    pub options: Option<String>,
    /// From the header. A room's creator chooses it, so check it before you rank a result.
    pub tick_micros: Option<u32>,
    /// From the header.
    pub start_ms: Option<u64>,
    /// Only for a secret match: how its seed was drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub secret: Option<Secrecy>,
    /// By seat: who had it last. For a seat that nobody had, the name and the user are empty.
    pub players: Vec<Player>,
    /// Everybody who had a seat, and how much each played.
    pub participation: Vec<Participation>,
}

impl Report {
    /// The report on a file that is cut off before its header ends.
    pub(super) fn of_nothing() -> Self {
        let message = format!("Nothing can be checked: {}.", ReadError::CutOff);
        Self {
            id: sha256(b""),
            finding: Finding::new(Verdict::Incomplete, message),
            attestation: Attestation::Unsigned,
            rankable: false,
            unrankable: vec![Unrankable::NoResult],
            checked: Vec::new(),
            ticks: 0,
            signed_ticks: 0,
            result: None,
            match_id: None,
            issuer: None,
            module: None,
            bundle: None,
            mode: None,
            options: None,
            tick_micros: None,
            start_ms: None,
            secret: None,
            players: Vec::new(),
            participation: Vec::new(),
        }
    }
}
