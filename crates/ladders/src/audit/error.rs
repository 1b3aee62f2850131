//! How an audit fails.

/// Why an audit did not end in agreement.
#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// The first thing found that the server shows and the replays do not bear out.
    #[error("{0}")]
    Disagreement(String),
    /// The server could not be read, so nothing is known.
    #[error("{0}")]
    Unreadable(String),
}
