//! Why something that a peer sent does not count.

/// Why a packet, or a part of one, was refused. The match goes on. As a `&str`, it is a label for
/// metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    /// The bytes are no packet, or break a limit.
    #[error("the packet is malformed")]
    Malformed,
    /// The packet has this version of the protocol, and not [its match's](crate::version_of).
    #[error("the packet has version {0} of the match protocol")]
    UnsupportedVersion(u16),
    /// The sender is not another seat of this match.
    #[error("the sender has no seat")]
    NoSuchSeat,
    /// The packet belongs to another match, such as the one before a rematch.
    #[error("the packet is for another match")]
    OtherMatch,
    /// A command came long before its tick.
    #[error("the command is too far ahead")]
    TooEarly,
    /// The seat has sent another command for the same tick. The first stands.
    #[error("the seat has sent another command for this tick")]
    Conflict,
    /// The sender has sent too much of late.
    #[error("too many packets")]
    Flood,
    /// A term was neither granted nor handed over.
    #[error("the term does not hold")]
    BadTerm,
    /// A seal breaks the rules of the chain, or came before its time.
    #[error("the seal does not extend the chain")]
    BadSeal,
    /// A checkpoint is not signed by its seat, or breaks the format.
    #[error("the checkpoint does not hold")]
    BadCheckpoint,
    /// An admission is forged, is for another match or seat, or has another player's id.
    #[error("the admission does not hold")]
    BadAdmission,
    /// An action is too large, is not JSON, or is nested too deep.
    #[error("the action breaks the format")]
    BadAction,
    /// A seat offers more actions than may wait for their seal.
    #[error("too many actions")]
    TooManyActions,
    /// A later occupant has taken the sender's seat.
    #[error("a later player has taken the seat")]
    Replaced,
}

impl Refusal {
    pub(crate) fn is_forgery(self) -> bool {
        matches!(self, Self::BadTerm | Self::BadSeal | Self::BadCheckpoint | Self::BadAdmission)
    }
}
