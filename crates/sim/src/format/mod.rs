//! A match as a file of JSON Lines. `docs/reference/replay-format.md` specifies it.
//!
//! Hashes and signatures cover each value's canonical form, RFC 8785. Every struct here declares
//! its fields in alphabetical order, which makes `serde_json`'s compact output that form.

mod checkpoint;
pub(crate) mod game_id;
pub(crate) mod header;
mod plain;
mod reader;
mod seal;
pub(crate) mod signed;
mod term;
mod writer;

pub use checkpoint::{Checkpoint, Close};
pub use game_id::{GameId, GameIdError};
pub use header::{Header, Mode, Player, Rules};
pub use plain::{Claim, PlainHeader};
pub(crate) use reader::LineHasher;
pub use reader::{Opening, ReadError, Reader};
pub use seal::{Chain, Input, Seal};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use signed::{PublicKey, SecretKey, Signable, Signature, Signed};
pub use term::Term;
pub use writer::Writer;

use crate::{Hex, Tick};

/// The version of the format, as a header states it.
pub const FORMAT: u32 = 1;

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
    /// One for each tick, in order.
    Seal(Seal),
    /// After the seal of its tick, in the order of the seats.
    Checkpoint(Signed<Checkpoint>),
    /// Before the first seal of a new sealer.
    Term(Signed<Term>),
    /// The last line.
    Close(Signed<Close>),
    /// The first line of a plain log.
    Log(Box<PlainHeader>),
    /// In a plain log, after the seal of its tick.
    Claim(Claim),
}

/// The canonical form, without the line feed.
impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&canonical(self))
    }
}

/// The SHA-256 of `bytes`: the name of a game module, or the id of a replay in canonical form.
pub fn sha256(bytes: &[u8]) -> Hash {
    Hex(Sha256::digest(bytes).into())
}

fn canonical(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the format has no map, float or failing serializer")
}
