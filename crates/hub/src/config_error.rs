//! The error of a setting or a file that the operator gave.

/// Why a setting or a file cannot be used, in words for the operator.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

impl ConfigError {
    pub(crate) fn at_line(line: u64, problem: impl std::fmt::Display) -> Self {
        Self(format!("line {line}: {problem}"))
    }
}
