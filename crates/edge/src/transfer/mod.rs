//! Moves large HTTP bodies within bounds on memory, for each address and for all together.

pub(crate) mod bodies;
mod budget;
mod download;

pub use self::bodies::MemoryCost;
pub use self::budget::{Budget, Limits, Share};
pub use self::download::{StoredFile, download};
