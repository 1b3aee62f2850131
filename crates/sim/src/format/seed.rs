//! Where a game's seed comes from: the header itself, or shares of which one stays secret.
//!
//! The issuer commits to its share before it sees the players', and they choose theirs without
//! seeing it. So the seed is random if any one of them drew at random.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Hash, PublicKey, SecretKey, Signature, sha256};
use crate::Hex;

pub(crate) const COMMITMENT_DOMAIN: &str = "tickseal/1/commitment";
pub(crate) const SEED_DOMAIN: &str = "tickseal/1/seed";
/// Starts the message that a share's signature covers.
pub(crate) const SHARE_DOMAIN: &str = "tickseal/1/share";

/// What a header says of the seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seed {
    /// The seed itself, which every page sees before the start.
    Public(Hex<32>),
    /// All that goes into it but the issuer's share.
    Secret(Secret),
}

/// The public part of a secret match's seed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Secret {
    /// The hash of the issuer's share.
    pub commitment: Hash,
    /// One for each starter, in their order: null for one who sent none.
    pub shares: Vec<Option<Share>>,
}

impl Secret {
    /// The game's seed, or `None` if `reveal` is not what the issuer committed to.
    pub fn seed(&self, reveal: &Reveal) -> Option<Hex<32>> {
        let mut bytes = [SEED_DOMAIN.as_bytes(), b"\n", &reveal.share.0].concat();
        bytes.extend(self.shares.iter().flatten().flat_map(|share| share.share.0));
        (reveal.commitment() == self.commitment).then(|| sha256(&bytes))
    }
}

/// A player's part of a secret seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Share {
    /// Bytes that the issuer could not foresee.
    pub share: Hex<32>,
    /// By the seat's key. It covers the commitment too, and so shows that the commitment came first.
    pub signature: Signature,
}

impl Share {
    /// Signs `share` as the answer to `commitment`.
    pub fn new(share: Hex<32>, commitment: Hash, key: &SecretKey) -> Self {
        Self { share, signature: key.sign(share_message(share, commitment).as_bytes()) }
    }

    /// Whether `key` signed this share as the answer to `commitment`.
    pub fn is_by(&self, key: &PublicKey, commitment: Hash) -> bool {
        key.verifies(share_message(self.share, commitment).as_bytes(), &self.signature)
    }
}

fn share_message(share: Hex<32>, commitment: Hash) -> String {
    format!("{SHARE_DOMAIN}\n{commitment}\n{share}")
}

/// The issuer's part of a secret seed. Its `Debug` output leaves out the share.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reveal {
    /// Random bytes, which nobody else may see until the match has ended.
    pub share: Hex<32>,
}

impl Reveal {
    /// What the issuer publishes before the players send their shares.
    pub fn commitment(&self) -> Hash {
        sha256(&[COMMITMENT_DOMAIN.as_bytes(), b"\n", &self.share.0].concat())
    }
}

impl fmt::Debug for Reveal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reveal").finish_non_exhaustive()
    }
}
