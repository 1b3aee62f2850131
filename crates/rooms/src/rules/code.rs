//! The codes by which players find rooms.

use crate::protocol::{ErrorCode, Refusal};

/// 32 characters, without those that are mistaken for each other.
pub(crate) const CODE_ALPHABET: &str = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
/// This many characters hold 50 bits.
pub(crate) const CODE_LENGTH: usize = 10;

/// A code in the form in which it is looked up, since people type codes in either case.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomKey(String);

impl RoomKey {
    pub(crate) fn new(code: &str) -> Self {
        Self(code.trim().to_ascii_uppercase())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// The code for a room whose creator has chosen none.
pub(crate) fn code_from(random: [u8; CODE_LENGTH]) -> String {
    let alphabet = CODE_ALPHABET.as_bytes();
    random.iter().map(|&byte| char::from(alphabet[usize::from(byte) % alphabet.len()])).collect()
}

pub(super) fn taken() -> Refusal {
    ErrorCode::CodeTaken.because("there is a room with this code already")
}
