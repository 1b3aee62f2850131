//! What a feed is made of, in postcard's encoding, in which each value shows where it ends.
//!
//! It is part of version 2 of the match protocol, and `tests.rs` pins its bytes.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::Occupant;

use crate::Refusal;
use crate::scene::SnapshotDelta;
use crate::wire::Stretch;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Chunk {
    /// They may start before the end of the last chunk. A tick that then differs replaces the one
    /// before it, and drops all later ones.
    Ticks(Stretch),
    /// The match has ended with this tick. Any later seals do not count.
    End(Tick),
    /// In a secret match, in place of `Ticks`. Its base is the snapshot before it, unless it is whole.
    View {
        snapshot: SnapshotDelta,
        /// Who has taken a seat since that base, and at which tick.
        newcomers: Vec<(Tick, Occupant)>,
    },
}

impl Chunk {
    pub(super) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a chunk holds no sequence of unknown length")
    }

    /// Takes the first chunk off `bytes`.
    pub(crate) fn decode(bytes: &mut &[u8]) -> Result<Self, Refusal> {
        let (chunk, rest) = postcard::take_from_bytes(bytes).map_err(|_| Refusal::Malformed)?;
        *bytes = rest;
        Ok(chunk)
    }
}
