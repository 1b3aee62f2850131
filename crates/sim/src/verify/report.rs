//! What the verifier says.

use std::fmt;

use serde::Serialize;

use crate::replay::{Hash, MatchId, Player, PublicKey};
use crate::{Seat, Tick};

/// The first of these that applies to a replay. Treat one that you do not know as not verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The chain or a signature fails.
    Tampered,
    /// Trust was required, and another key issued the header.
    Untrusted,
    /// Sound as far as it goes, but has no ending.
    Incomplete,
    /// The game module is missing, trapped or hit a limit. No player is to blame.
    Inconclusive,
    /// In `mesh`, a seat signed neither the ending nor its own departure. It blames nobody.
    Unconfirmed,
    /// Playing again disagrees with a checkpoint or the claimed result. The re-run result stands.
    Diverged,
    /// Chain and signatures hold, and playing again gives every checkpoint and the result.
    Verified,
}

/// Who vouches for where a replay comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Attestation {
    /// A trusted server sealed the match.
    Witnessed,
    /// A trusted server issued the header, but does not vouch for the log.
    Countersigned,
    /// Nobody who is trusted: anyone can make up players and a server.
    SelfSigned,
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
#[non_exhaustive]
pub struct Finding {
    /// The verdict.
    pub verdict: Verdict,
    /// The grounds, in plain words.
    pub message: String,
    /// The first and last line that the fault can be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<[u64; 2]>,
    /// The tick that the message names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<Tick>,
    /// The seats that the message names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<Seat>,
}

impl Finding {
    pub(super) fn new(verdict: Verdict, message: impl Into<String>) -> Self {
        Self { verdict, message: message.into(), lines: None, tick: None, seats: Vec::new() }
    }
}

/// The outcome of an audit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The hash of the replay's values.
    pub id: Hash,
    /// The verdict and its grounds.
    #[serde(flatten)]
    pub finding: Finding,
    /// Who vouches for the replay's origin.
    pub attestation: Attestation,
    /// The number of seals.
    pub ticks: Tick,
    /// What the re-run game ended with, if the verdict is `verified` or `diverged`.
    pub result: Option<String>,
    /// From the header.
    #[serde(rename = "match")]
    pub match_id: MatchId,
    /// From the header.
    pub issuer: PublicKey,
    /// From the header.
    pub module: Hash,
    /// From the header, by seat.
    pub players: Vec<Player>,
}

/// "seat 1", "the server", or "the server and seats 1, 2".
pub(super) fn name_signers(signers: &[Option<Seat>]) -> String {
    let numbers: Vec<_> = signers.iter().flatten().map(|seat| seat.0.to_string()).collect();
    let noun = if numbers.len() == 1 { "seat" } else { "seats" };
    let seats = (!numbers.is_empty()).then(|| format!("{noun} {}", numbers.join(", ")));
    let server = signers.contains(&None).then(|| "the server".to_owned());
    server.into_iter().chain(seats).collect::<Vec<_>>().join(" and ")
}
