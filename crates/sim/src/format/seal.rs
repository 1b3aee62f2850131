//! The decision on a tick's commands, and the hash chain of those decisions.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Entry, Hash, Header, Term, canonical, sha256};
use crate::{Command, Presence, Tick};

/// What a seal holds for one seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The seat's command arrived in time.
    Command(Command),
    /// The seat's command did not arrive by the deadline.
    Missing,
    /// The seat is hidden or has been silent for a while, and the sealer does not wait for it.
    Away,
    /// Nobody is in the seat. Only an admission changes that.
    Left,
}

impl Input {
    /// The command that the game gets.
    pub fn command(self) -> Command {
        match self {
            Self::Command(command) => command,
            Self::Missing | Self::Away | Self::Left => Command::NEUTRAL,
        }
    }

    /// The presence that the game gets.
    pub fn presence(self) -> Presence {
        match self {
            Self::Command(_) | Self::Missing => Presence::Present,
            Self::Away => Presence::Away,
            Self::Left => Presence::Left,
        }
    }
}

impl Serialize for Input {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Command(command) => serializer.serialize_str(&hex::encode(command.bytes())),
            Self::Missing => serializer.serialize_str("missing"),
            Self::Away => serializer.serialize_str("away"),
            Self::Left => serializer.serialize_str("left"),
        }
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "missing" => Ok(Self::Missing),
            "away" => Ok(Self::Away),
            "left" => Ok(Self::Left),
            digits => match hex::decode(digits).ok().and_then(|bytes| Command::new(&bytes)) {
                Some(command) => Ok(Self::Command(command)),
                None => Err(Error::custom(format_args!(
                    "expected missing, away, left, or up to {} bytes in hexadecimal",
                    Command::MAX_LEN
                ))),
            },
        }
    }
}

/// The decision on which commands one tick has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    /// One for each seat.
    pub inputs: Vec<Input>,
    /// The tick that they are for.
    pub tick: Tick,
}

/// A hash over a header, and every term, entry and seal up to some tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain(Hash);

impl Chain {
    /// The chain at tick 0.
    pub fn start(header: &Header) -> Self {
        Self::start_with(header)
    }

    /// For the stable `replay::Header` too.
    pub(crate) fn start_with(header: &impl Serialize) -> Self {
        Self(sha256(format!("tickseal/1/chain\n{}", canonical(header)).as_bytes()))
    }

    /// The chain one tick later.
    pub fn extend(self, seal: &Seal) -> Self {
        self.link(seal)
    }

    /// The chain that the first seal of `term` extends.
    pub fn open(self, term: &Term) -> Self {
        self.link(term)
    }

    /// The chain with one more entry before the next seal.
    pub fn enter(self, entry: &Entry) -> Self {
        match entry {
            Entry::Admission(admission) => self.link(&admission.body),
            Entry::Action(action) => self.link(action),
        }
    }

    fn link(self, value: &impl Serialize) -> Self {
        Self(sha256(&[&self.0.0, canonical(value).as_bytes()].concat()))
    }
}
