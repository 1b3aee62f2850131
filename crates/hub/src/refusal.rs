//! Why the hub refuses a message of a client that has logged in.

/// The name of a variant is its label in `/metrics`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Refusal {
    BadName,
    ReservedName,
    NotPermitted,
    /// A permission rule could not be evaluated on this input.
    RuleFailed,
    InvalidData(&'static str),
    TooManyNames,
    /// The client already holds the name.
    AlreadySubscribed,
    TooManySubscriptions,
    TooManyListeners,
    TooManyQueries,
    MemoryFull(&'static str),
    MemoryPerAddress(&'static str),
    ClusterDown,

    RpcProvidedByServer,
    TooManyRpcs,
    RpcTimeout,
    UnknownRpcCall,
    RpcAlreadyAccepted,

    RecordNotFound,
    OutOfVersions,
    RecordTooLarge,
    TooManyRecords,
    TooManyWrites,
    StorageFull,
    StorageFailing,
    StorageBehind,
    NotLoaded,
    NotSaved,
}

impl Refusal {
    /// What the client is told.
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::InvalidData(text) | Self::MemoryFull(text) | Self::MemoryPerAddress(text) => text,
            Self::BadName => "The name is empty, too long or has a NUL in it.",
            Self::ReservedName => "Names that start with tickseal/ are the server's.",
            Self::NotPermitted => "The permissions do not allow this.",
            Self::RuleFailed => "A permission rule failed on this input.",
            Self::TooManyNames => "The message has too many names.",
            Self::AlreadySubscribed => "This connection already holds the name.",
            Self::TooManySubscriptions => "This connection is at its limit of subscriptions.",
            Self::TooManyListeners => "There are too many listen patterns.",
            Self::TooManyQueries => "Too many queries are waiting.",
            Self::ClusterDown => "The server cannot reach its other nodes at the moment.",
            Self::RpcProvidedByServer => "The server provides this RPC itself.",
            Self::TooManyRpcs => "This connection has too many unanswered requests.",
            Self::RpcTimeout => "The provider did not answer.",
            Self::UnknownRpcCall => "No such request is waiting for this provider.",
            Self::RpcAlreadyAccepted => "Already accepted.",
            Self::RecordNotFound => "The record does not exist.",
            Self::OutOfVersions => "The record is out of versions.",
            Self::RecordTooLarge => "The record would be over the size limit.",
            Self::TooManyRecords => "The server is at its limit of records.",
            Self::TooManyWrites => "Too many writes are waiting to be saved.",
            Self::StorageFull => "The server's storage for records is full.",
            Self::StorageFailing => "The server cannot save records at the moment.",
            Self::StorageBehind => "The server's disk is not keeping up.",
            Self::NotLoaded => "The record could not be loaded.",
            Self::NotSaved => "The change could not be saved.",
        }
    }
}

/// Counts a refusal of any kind as the hub's, and logs it at debug level.
pub(crate) fn count(reason: impl Into<&'static str>) {
    tickseal_limits::refusals::record("hub", reason.into());
}
