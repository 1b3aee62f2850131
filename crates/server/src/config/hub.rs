//! The settings of the hub and its login.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use tickseal_hub::{ListenerOrder, PasswordHash, Requestor};

use super::hub_limits::{HubLimitsConfig, parse_time};

#[derive(Clone, clap::Args)]
pub(crate) struct HubConfig {
    #[command(flatten)]
    pub(crate) login: LoginConfig,

    /// Give relay credentials only to those who send a login in the Authorization header
    #[arg(long)]
    pub(crate) ice_needs_login: bool,

    /// deepstream's permissions.yml [default: everything is allowed]
    #[arg(long, value_name = "FILE")]
    pub(crate) permissions_file: Option<PathBuf>,

    /// Delete records this long after their last write, such as 'lobby/*=2h'
    #[arg(long, value_name = "PATTERN=TIME", value_delimiter = ',', value_parser = parse_lifetime)]
    pub(crate) record_lifetime: Vec<(String, Duration)>,

    /// Keep these records off the disk, such as 'cursor/*'
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub(crate) memory_records: Vec<String>,

    /// What a client that provides an RPC learns of its caller: hidden, name or name-and-data
    #[arg(long, value_name = "WHAT", default_value = "hidden", value_parser = parse_requestor)]
    pub(crate) rpc_requestor: Requestor,

    /// The order in which listeners are asked to provide a name: shuffled or arrival
    #[arg(long, value_name = "ORDER", default_value = "shuffled", value_parser = parse_order)]
    pub(crate) listener_order: ListenerOrder,

    #[command(flatten)]
    pub(crate) limits: HubLimitsConfig,
}

#[derive(Clone, clap::Args)]
pub(crate) struct LoginConfig {
    /// deepstream's users.yml. Without a way to log in, anyone may, under any name
    #[arg(long, value_name = "FILE")]
    pub(crate) users_file: Option<PathBuf>,

    /// How its passwords were hashed, such as md5:100:32 [default: they are plain text]
    #[arg(long, value_name = "DIGEST:ITERATIONS:LENGTH")]
    pub(crate) users_hash: Option<PasswordHash>,

    /// A service that decides on each login, as for deepstream's HTTP authentication
    #[arg(long, value_name = "URL")]
    pub(crate) login_webhook: Option<String>,

    /// Accept JSON Web Tokens that are signed with this secret
    #[arg(long, value_name = "SECRET")]
    pub(crate) jwt_secret: Option<String>,

    /// Accept JSON Web Tokens by these public keys, in PEM or as a JSON Web Key Set. A URL is fetched
    /// again as its keys rotate
    #[arg(long, value_name = "FILE_OR_URL")]
    pub(crate) jwt_keys: Option<PathBuf>,

    /// The iss that a token must have
    #[arg(long, value_name = "ISSUER")]
    pub(crate) jwt_issuer: Option<String>,

    /// The aud that a token must have
    #[arg(long, value_name = "AUDIENCE")]
    pub(crate) jwt_audience: Option<String>,

    /// Also let in clients without credentials, unauthenticated and all under the id "open"
    #[arg(long)]
    pub(crate) allow_guests: bool,

    /// Also let in whoever proves a key, unauthenticated and under a lasting id "device:KEY"
    #[arg(long)]
    pub(crate) device_logins: bool,

    /// How many devices that have never logged in one address may bring in a day
    #[arg(long, value_name = "COUNT", default_value = "50")]
    pub(crate) max_new_devices: NonZeroU32,
}

fn parse_lifetime(text: &str) -> Result<(String, Duration), &'static str> {
    let parts = text.rsplit_once('=').filter(|(pattern, _)| !pattern.is_empty());
    let (pattern, time) = parts.ok_or("expected a pattern and a time, such as 'lobby/*=2h'")?;
    Ok((pattern.to_owned(), parse_time(time)?))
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
