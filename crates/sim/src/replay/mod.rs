//! Reads and writes replays of format 1. `docs/reference/replay-format.md` specifies it.
//!
//! A replay of format 2 is an error here. The [verifier](crate::verify) reads both.

// Programs build these structs as literals and match on these enums without a wildcard, so none
// can gain a field or a variant. The ones that format 2 extends are therefore copies, which hold no
// rule of their own: they convert to the working types in `format`.

mod file;
mod header;
mod statements;
#[cfg(test)]
mod tests;

pub use file::{Line, Opening, Reader, Writer};
pub use header::{Header, Rules};
pub use statements::{Chain, Checkpoint, Term};

pub use crate::format::{
    Claim, Close, GameId, GameIdError, Hash, Input, MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_LINES,
    MAX_TICKS, MatchId, Mode, PlainHeader, Player, PublicKey, ReadError, Seal, SecretKey, Signable,
    Signature, Signed, sha256,
};

/// The version of the format, as a header states it.
pub const FORMAT: u32 = crate::format::FORMAT_1;

/// The same signature, on the same value as another type.
fn convert<T, U>(Signed { body, signature }: Signed<T>, into: fn(T) -> U) -> Signed<U> {
    Signed { body: into(body), signature }
}
