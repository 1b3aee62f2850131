//! A match as a file of JSON Lines. `docs/reference/replay-format.md` specifies it.
//!
//! Hashes and signatures cover each value's canonical form, RFC 8785. Every struct that is
//! serialised declares its fields in alphabetical order, which makes `serde_json`'s compact output
//! that form.

mod action;
mod checkpoint;
mod device;
mod entry;
pub(crate) mod game_id;
pub(crate) mod header;
pub(crate) mod header_json;
pub(crate) mod occupant;
mod own_inputs;
mod plain;
mod reader;
mod roster;
pub(crate) mod rules;
mod seal;
pub(crate) mod seed;
pub(crate) mod signed;
mod start;
mod term;
mod writer;

pub use action::{
    Action, ActionError, MAX_ACTION_BYTES, MAX_ACTION_DEPTH, MAX_OCCUPANT_ACTION_BYTES,
    MAX_SEAT_ACTION_BYTES, MAX_TICK_ACTION_BYTES, MAX_TICK_ACTIONS,
};
pub use checkpoint::{Checkpoint, Close};
pub use device::is_device_id;
pub use entry::Entry;
pub use game_id::{GameId, GameIdError};
pub use header::{Header, MAX_WATCH_DELAY_MS};
pub use occupant::{MAX_METADATA_BYTES, MAX_OCCUPANTS, NO_METADATA, Occupant, OccupantId, Player};
pub use own_inputs::{OwnHash, OwnInput, OwnInputs};
pub use plain::{Claim, PlainHeader};
pub use reader::{Opening, ReadError, Reader};
pub use roster::{AdmissionError, Roster};
pub use rules::{DEFAULT_LEAVE_AFTER_MS, IDLE_PAUSE_MS, LEAVE_AFTER_MS, Mode, Rules};
pub use seal::{Chain, Input, Seal};
pub use seed::{Reveal, Secret, Seed, Share};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use signed::{PublicKey, SecretKey, Signable, Signature, Signed};
pub use start::Start;
pub use term::Term;
pub use writer::Writer;

use crate::{Hex, Tick};

/// The format of the first release, and of plain logs. Every seat is taken at the start, and once.
pub const FORMAT_1: u32 = 1;

/// The format with open seats, actions, secrets and repeats.
pub const FORMAT_2: u32 = 2;

/// The longest line, in bytes.
pub const MAX_LINE_BYTES: usize = 128 * 1024;

/// The longest file, in bytes and unpacked.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// The most lines in a file, blank ones too.
pub const MAX_LINES: u64 = 4_000_000;

/// The most ticks in a match: over nine hours at 60 a second.
pub const MAX_TICKS: Tick = 2_000_000;

/// A SHA-256 hash.
pub type Hash = Hex<32>;

/// Names a match. The header's issuer draws it at random.
pub type MatchId = Hex<16>;

/// One line of a replay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// The first line of a signed replay.
    Header(Box<Signed<Header>>),
    /// The second line of a secret match.
    Reveal(Reveal),
    /// One for each tick, in order.
    Seal(Seal),
    /// After the seal of its tick, in the order of the seats.
    Checkpoint(Signed<Checkpoint>),
    /// In `hosted`, after the checkpoints of its tick, in the order of the occupants.
    Inputs(Signed<OwnInputs>),
    /// Before the first seal of a new sealer.
    Term(Signed<Term>),
    /// After any terms, before the first seal in which its occupant has the seat.
    Admission(Signed<Occupant>),
    /// After any admissions, before the seal of the tick in which it counts.
    Action(Action),
    /// The last line.
    Close(Signed<Close>),
    /// The first line of a plain log.
    Log(Box<PlainHeader>),
    /// In a plain log, after the seal of its tick.
    Claim(Claim),
}

impl From<Entry> for Line {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::Admission(admission) => Self::Admission(admission),
            Entry::Action(action) => Self::Action(action),
        }
    }
}

/// The canonical form, without the line feed.
impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&canonical(self))
    }
}

/// Stands in a file for the last seal's inputs again, through `tick`. It is no [`Line`], since
/// nothing but the reader and the writer sees it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
enum Repeat {
    Repeat { tick: Tick },
}

/// The hash of the lines up to some point.
#[derive(Clone, Debug, Default)]
pub(crate) struct LineHasher(Sha256);

impl LineHasher {
    fn push(&mut self, canonical: &str) {
        self.0.update(canonical);
        self.0.update("\n");
    }

    pub(crate) fn finish(self) -> Hash {
        Hex(self.0.finalize().into())
    }
}

/// The SHA-256 of `bytes`: the name of a game module, or the id of a replay in canonical form and
/// without repeats.
pub fn sha256(bytes: &[u8]) -> Hash {
    Hex(Sha256::digest(bytes).into())
}

pub(crate) fn canonical(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the format has no map, float or failing serializer")
}
