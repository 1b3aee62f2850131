//! How a game fails.

/// A game refused its setup, trapped, hit a limit or broke the ABI. The text says which.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);
