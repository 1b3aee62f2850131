//! Who acts, when, and with what.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One fixed slice of game time. The first is 1; tick 0 names the state before it.
pub type Tick = u32;

/// A player's place in a match, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Seat(pub u8);

impl Seat {
    /// The most seats that a match can have.
    pub const MAX_COUNT: usize = 16;

    /// The seats of a match of `count` players, in order.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(count).map(Self)
    }

    /// This seat's place in a list with one entry a seat.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seat {}", self.0)
    }
}

/// One seat's input for one tick: a few bytes that only the game understands. Empty is neutral.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Command {
    len: u8,
    /// Zero past `len`, so that the derived comparison is right.
    bytes: [u8; Self::MAX_LEN],
}

impl Command {
    /// The most bytes that a command can have.
    pub const MAX_LEN: usize = 32;

    /// What a seat does when it does nothing, and when its command is missing.
    pub const NEUTRAL: Self = Self { len: 0, bytes: [0; Self::MAX_LEN] };

    /// `None` if `bytes` is longer than [`Command::MAX_LEN`].
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut command = Self { len: bytes.len().try_into().ok()?, ..Self::NEUTRAL };
        command.bytes.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(command)
    }

    /// The bytes that the player sent.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Command({})", hex::encode(self.bytes()))
    }
}

/// Whether anybody is in a seat. The discriminants are those of the ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Playing.
    Present = 0,
    /// Hidden or silent for a while, and may come back.
    Away = 1,
    /// Gone for good.
    Left = 2,
}
