//! Starts the hub.

mod files;
mod login;

use anyhow::{Result, bail};
use tickseal_hub::{Config, Hub, Permissions, Retention};

use crate::config::hub::HubConfig;
use crate::context::Context;
use crate::topology::Topology;

pub(crate) async fn start(
    config: HubConfig,
    context: &Context,
    topology: &Topology,
) -> Result<Hub> {
    let login = login::load(config.login, context, topology.store()?).await?;
    if config.ice_needs_login && login.is_open() {
        bail!("--ice-needs-login needs a way to log in: {}", login::METHODS);
    }
    let limits = config.limits.limits();
    let hub = Config {
        limits: if context.rate_limits { limits } else { limits.without_rate_limits() },
        login,
        permissions: config
            .permissions_file
            .map(|path| files::load(path, Permissions::parse, Permissions::replace, context))
            .transpose()?,
        retention: Retention {
            lifetimes: config.record_lifetime,
            memory_only: config.memory_records,
        },
        requestor: config.rpc_requestor,
        listener_order: config.listener_order,
        cluster: topology.hub_cluster(),
    };
    Ok(Hub::start(topology.store()?.clone(), hub, &context.supervisor))
}
