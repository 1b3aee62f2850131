//! The settings that make this server one node of several.

use anyhow::{Context as _, Result};
use tickseal_cluster::Cluster;

#[derive(clap::Args)]
#[group(id = "cluster")]
pub(crate) struct Args {
    /// Act as one with the other servers on this Redis, such as redis://:PASSWORD@HOST:6379, or
    /// rediss:// for TLS
    #[arg(long, value_name = "SECRET_URL")]
    redis_url: Option<String>,
}

impl Args {
    pub(crate) async fn connect(&self) -> Result<Option<Cluster>> {
        let Some(url) = &self.redis_url else { return Ok(None) };
        let cluster = Cluster::connect(url.trim()).await.context("--redis-url")?;
        tracing::info!(node = %cluster.id(), "joined the cluster");
        Ok(Some(cluster))
    }
}
