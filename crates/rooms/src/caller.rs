//! A connection to the hub, as a room remembers it.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use tickseal_cluster::NodeId;
use tickseal_hub::{Client, ClientId};

/// Names a connection among those of all nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct CallerId {
    pub(super) node: NodeId,
    pub(super) number: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Caller {
    pub(super) id: CallerId,
    pub(super) user: String,
    pub(super) authenticated: bool,
    pub(super) address: IpAddr,
    /// Absent in a room that nodes share, whose players hear of a change only once it is stored.
    #[serde(skip)]
    pub(super) client: Option<Client>,
}

impl CallerId {
    /// On a server that is the only one.
    pub(super) fn alone(client: ClientId) -> Self {
        Self { node: NodeId(0), number: client.into() }
    }
}

impl Caller {
    pub(super) fn alone(client: &Client) -> Self {
        Self { client: Some(client.clone()), ..Self::on(NodeId(0), client) }
    }

    pub(super) fn on(node: NodeId, client: &Client) -> Self {
        let (id, user) = (CallerId { node, number: client.id().into() }, client.user());
        let (authenticated, address) = (user.authenticated, client.address());
        Self { id, user: user.id.clone(), authenticated, address, client: None }
    }
}
