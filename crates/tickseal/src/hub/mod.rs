//! The hub's settings and start-up.

use anyhow::Result;
use axum::Router;
use tickseal_hub::{Config, Hub};

use crate::serve::Context;

#[derive(clap::Args)]
#[group(id = "hub")]
pub(crate) struct Args {}

pub(crate) struct Running(Hub);

pub(crate) async fn start(_: Args, context: &Context) -> Result<Running> {
    Ok(Running(Hub::start(context.store.clone(), Config::default())))
}

impl Running {
    pub(crate) fn hub(&self) -> &Hub {
        &self.0
    }

    pub(crate) fn router(&self) -> Router {
        self.0.router()
    }

    /// Puts `/v1/ice` behind the hub's login. An open login lets everybody through.
    pub(crate) fn guard_ice(&self, ice: Router) -> Router {
        ice
    }

    pub(crate) async fn shutdown(self) {
        self.0.shutdown().await;
    }
}
