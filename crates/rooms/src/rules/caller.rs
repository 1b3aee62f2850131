//! A connection to the hub, as a room remembers it.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use tickseal_cluster::NodeId;
use tickseal_sim::format::is_device_id;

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

impl Caller {
    /// The hub gives such an id only to a connection that has proved its key.
    pub(super) fn is_device(&self) -> bool {
        is_device_id(&self.user)
    }

    /// Whether nobody else could have logged in as `user`.
    pub(super) fn is_proven(&self) -> bool {
        self.authenticated || self.is_device()
    }
}
