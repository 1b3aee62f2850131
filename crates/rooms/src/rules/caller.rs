//! A connection to the hub, as a room remembers it.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use tickseal_cluster::NodeId;

/// Names a connection among those of all nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CallerId {
    pub(crate) node: NodeId,
    pub(crate) number: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub(crate) id: CallerId,
    /// The id of the connection's login.
    pub(crate) user: String,
    pub(crate) authenticated: bool,
    pub(crate) address: IpAddr,
}
