//! Which game a match plays.

use std::fmt;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Hash;

pub(crate) const SCRIPT: &str = "script:";
pub(crate) const MAX_NAME_BYTES: usize = 64;

/// A game module's hash, or `script:` and a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GameId {
    /// The SHA-256 of a `.wasm` file, which anybody who has the file can run.
    Module(Hash),
    /// The name and version of a TypeScript game, which a server binds to one bundle.
    Script(String),
}

/// Text that is not a [`GameId`].
#[derive(Debug, thiserror::Error)]
#[error(
    "expected a module's SHA-256, or {SCRIPT} and 1 to {MAX_NAME_BYTES} printable ASCII characters"
)]
pub struct GameIdError(());

impl GameId {
    /// The module's hash, unless the game is a script.
    pub fn hash(&self) -> Option<Hash> {
        match self {
            Self::Module(hash) => Some(*hash),
            Self::Script(_) => None,
        }
    }
}

impl From<Hash> for GameId {
    fn from(hash: Hash) -> Self {
        Self::Module(hash)
    }
}

impl FromStr for GameId {
    type Err = GameIdError;

    fn from_str(text: &str) -> Result<Self, GameIdError> {
        let Some(name) = text.strip_prefix(SCRIPT) else {
            return text.parse().map(Self::Module).map_err(|_| GameIdError(()));
        };
        let is_valid = (1..=MAX_NAME_BYTES).contains(&name.len())
            && name.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        if is_valid { Ok(Self::Script(name.to_owned())) } else { Err(GameIdError(())) }
    }
}

impl fmt::Display for GameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(hash) => hash.fmt(f),
            Self::Script(name) => write!(f, "{SCRIPT}{name}"),
        }
    }
}

impl Serialize for GameId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for GameId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(Error::custom)
    }
}
