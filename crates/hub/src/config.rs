//! What an operator decides about a hub.

use tickseal_cluster::Cluster;

use crate::cache::Retention;
use crate::limits::Limits;
use crate::listening::ListenerOrder;
use crate::login::Login;
use crate::permissions::Permissions;
use crate::rpc::Requestor;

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
