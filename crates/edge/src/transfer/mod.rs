//! Moves large HTTP bodies within bounds on memory, for each address and for all together.

pub(crate) mod bodies;
mod budget;
pub(crate) mod download;

pub(crate) use self::bodies::MemoryCost;
pub(crate) use self::budget::{Budget, Limits, Share};
