//! What an operator decides about a hub.

use tickseal_cluster::Cluster;

use crate::limits::Limits;
use crate::login::Login;
use crate::permissions::Permissions;
use crate::records::Retention;

/// Clients cannot emit, write, provide or listen to names that start with this.
pub const RESERVED_PREFIX: &str = "tickseal/";

/// The hub's settings. By default anyone may log in and do anything, and records last for ever.
#[derive(Default)]
pub struct Config {
    /// Counts, rates and sizes.
    pub limits: Limits,
    /// Who may log in.
    pub login: Login,
    /// What they may do.
    pub permissions: Option<Permissions>,
    /// Which records expire, and which stay off the disk.
    pub retention: Retention,
    /// What a client that provides an RPC learns of its caller.
    pub requestor: Requestor,
    /// Which of the listeners whose patterns match a name is asked first.
    pub listener_order: ListenerOrder,
    /// The nodes to act as one with. They must share the store, and keep no record off the disk.
    pub cluster: Option<Cluster>,
}

/// What a client that provides an RPC learns of its caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Requestor {
    /// Nothing.
    #[default]
    Hidden,
    /// The user id.
    Name,
    /// The user id, and the server data of the login.
    NameAndData,
}

/// The order in which listeners are asked to provide a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListenerOrder {
    /// A different one each time, which spreads the load.
    #[default]
    Shuffled,
    /// The one that began to listen first is asked first.
    Arrival,
}

/// Why a setting or a file cannot be used, in words for the operator.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

impl ConfigError {
    pub(crate) fn at_line(line: u64, problem: impl std::fmt::Display) -> Self {
        Self(format!("line {line}: {problem}"))
    }
}

pub(crate) fn is_reserved(name: &str) -> bool {
    name.starts_with(RESERVED_PREFIX)
}
