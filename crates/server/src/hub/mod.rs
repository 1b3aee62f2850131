//! The hub's settings and start-up.

mod files;
mod limits;
mod login;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::Router;
use tickseal_hub::{Config, Hub, ListenerOrder, Permissions, Requestor, Retention};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::serve::Context;

#[derive(clap::Args)]
#[group(id = "hub")]
pub(crate) struct Args {
    #[command(flatten)]
    login: login::Args,

    /// Give relay credentials only to those who send a login in the Authorization header
    #[arg(long)]
    ice_needs_login: bool,

    /// deepstream's permissions.yml [default: everything is allowed]
    #[arg(long, value_name = "FILE")]
    permissions_file: Option<PathBuf>,

    /// Delete records this long after their last write, such as 'lobby/*=2h'
    #[arg(long, value_name = "PATTERN=TIME", value_delimiter = ',', value_parser = parse_lifetime)]
    record_lifetime: Vec<(String, Duration)>,

    /// Keep these records off the disk, such as 'cursor/*'
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    memory_records: Vec<String>,

    /// What a client that provides an RPC learns of its caller: hidden, name or name-and-data
    #[arg(long, value_name = "WHAT", default_value = "hidden", value_parser = parse_requestor)]
    rpc_requestor: Requestor,

    /// The order in which listeners are asked to provide a name: shuffled or arrival
    #[arg(long, value_name = "ORDER", default_value = "shuffled", value_parser = parse_order)]
    listener_order: ListenerOrder,

    #[command(flatten)]
    limits: limits::Args,
}

fn parse_lifetime(text: &str) -> Result<(String, Duration), &'static str> {
    let parts = text.rsplit_once('=').filter(|(pattern, _)| !pattern.is_empty());
    let (pattern, time) = parts.ok_or("expected a pattern and a time, such as 'lobby/*=2h'")?;
    Ok((pattern.to_owned(), limits::parse_time(time)?))
}

fn parse_requestor(text: &str) -> Result<Requestor, &'static str> {
    match text {
        "hidden" => Ok(Requestor::Hidden),
        "name" => Ok(Requestor::Name),
        "name-and-data" => Ok(Requestor::NameAndData),
        _ => Err("expected hidden, name or name-and-data"),
    }
}

fn parse_order(text: &str) -> Result<ListenerOrder, &'static str> {
    match text {
        "shuffled" => Ok(ListenerOrder::Shuffled),
        "arrival" => Ok(ListenerOrder::Arrival),
        _ => Err("expected shuffled or arrival"),
    }
}

pub(crate) struct Running {
    hub: Hub,
    router: Router,
    /// Set when `/v1/ice` needs a login.
    ice_cors: Option<CorsLayer>,
}

pub(crate) async fn start(args: Args, context: &Context) -> Result<Running> {
    let login = args.login.load(&context.reloads).await?;
    if args.ice_needs_login && login.is_open() {
        bail!("--ice-needs-login needs a way to log in: {}", login::METHODS);
    }
    if context.cluster.is_some() && !context.store.is_postgres() {
        bail!("--redis-url needs --database-url: the nodes of a cluster share their records");
    }
    if context.cluster.is_some() && !args.memory_records.is_empty() {
        bail!(
            "--memory-records does not work with --redis-url, since nodes share records through \
             the database: give those records a --record-lifetime"
        );
    }
    let limits = args.limits.into_limits();
    let config = Config {
        limits: if context.rate_limits { limits } else { limits.without_rate_limits() },
        login,
        permissions: args
            .permissions_file
            .map(|path| {
                files::load(path, Permissions::parse, Permissions::replace, &context.reloads)
            })
            .transpose()?,
        retention: Retention { lifetimes: args.record_lifetime, memory_only: args.memory_records },
        requestor: args.rpc_requestor,
        listener_order: args.listener_order,
        cluster: context.cluster.clone(),
    };
    let hub = Hub::start(context.store.clone(), config);
    let mut cors = context.cors().allow_headers(AllowHeaders::mirror_request());
    if !context.origins.is_restricted() {
        cors = cors.allow_origin(AllowOrigin::any());
    }
    let router = context.origins.refuse_others(hub.router().route_layer(cors));
    Ok(Running { hub, router, ice_cors: args.ice_needs_login.then(|| context.cors()) })
}

impl Running {
    pub(crate) fn hub(&self) -> &Hub {
        &self.hub
    }

    pub(crate) fn router(&self) -> Router {
        self.router.clone()
    }

    /// Puts `/v1/ice` behind the hub's login, if that was asked for.
    pub(crate) fn guard_ice(&self, ice: Router) -> Router {
        match &self.ice_cors {
            // A preflight carries no login, and a page must be able to read a refusal.
            Some(cors) => self.hub.require_login(ice).route_layer(cors.clone()),
            None => ice,
        }
    }

    pub(crate) async fn shutdown(self) {
        self.hub.shutdown().await;
    }
}
