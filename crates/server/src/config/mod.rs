//! Every setting of the server.
//!
//! A field here is the setting's only definition. Its name gives the flag, the variable and the key
//! in the settings file, and its doc comment is the help. A value whose name has `SECRET`, `TOKEN`
//! or `PASSWORD` in it is never shown, and can also be read from a file.

pub(crate) mod hub;
mod hub_limits;
mod log;
pub(crate) mod matches;
pub(crate) mod relay;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use tickseal_edge::OriginPattern;
use tickseal_edge::tls::TlsConfig;
use tickseal_games::BuiltIn;
use tickseal_store::DatabaseUrl;

use self::hub::HubConfig;
pub use self::log::LogConfig;
use self::matches::MatchesConfig;
use self::relay::RelayConfig;
use crate::data::DEFAULT_DATA_DIR;

/// Guesses are not rate-limited, so a token must be too long to guess.
const MIN_TOKEN_LENGTH: usize = 16;

/// The settings of a server
#[derive(Clone, clap::Parser)]
pub struct Config {
    /// The address to listen on [default: 127.0.0.1, or every interface with --public-ip or
    /// --domain]
    #[arg(long, value_name = "IP")]
    pub(crate) listen: Option<IpAddr>,

    /// The address at which players reach this server [default: the domain's, else the interface's]
    #[arg(long, value_name = "IP")]
    pub(crate) public_ip: Option<IpAddr>,

    /// The TCP port of the demo, the hub and the API. With HTTPS it only redirects. 0 picks a
    /// free one [default: 8080, or 80 with --domain]
    #[arg(long, value_name = "PORT")]
    pub(crate) http_port: Option<u16>,

    /// The folder for the database and the secrets
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    pub(crate) data_dir: PathBuf,

    /// A PostgreSQL database to use instead, which several servers can share, as
    /// postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "SECRET_URL")]
    pub(crate) database_url: Option<DatabaseUrl>,

    /// What this node does. A relay only relays, and a verifier only works off the queue in
    /// PostgreSQL
    #[arg(long, value_name = "ROLE", default_value = "all")]
    pub(crate) role: Role,

    /// A site whose pages may use this server, such as https://game.example or
    /// https://*.itch.zone, or * for all
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', value_parser = OriginPattern::parse)]
    pub(crate) allow_origin: Vec<OriginPattern>,

    /// A proxy whose X-Forwarded-For header is believed, as an address or a range
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    pub(crate) trusted_proxy: Vec<IpNet>,

    /// Lift rates, quotas and counts, for load tests. Sizes and the peer filter stay
    #[arg(long)]
    pub(crate) no_rate_limits: bool,

    /// Opens /admin, /metrics and the operator's other routes
    /// [default: operator-token in the data folder]
    #[arg(long, value_name = "TOKEN", value_parser = parse_token)]
    pub(crate) operator_token: Option<String>,

    /// How long matches may go on after SIGTERM. 0s stops at once, as Ctrl+C does
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = humantime::parse_duration)]
    pub(crate) drain_timeout: Duration,

    #[command(flatten)]
    pub(crate) log: LogConfig,

    /// Act as one with the other servers on this Redis, such as redis://:PASSWORD@HOST:6379, or
    /// rediss:// for TLS
    #[arg(long, value_name = "SECRET_URL", help_heading = "Cluster")]
    pub(crate) redis_url: Option<String>,

    #[command(flatten, next_help_heading = "HTTPS")]
    pub(crate) tls: TlsConfig,

    #[command(flatten, next_help_heading = "Hosting")]
    pub(crate) hosting: HostingConfig,

    #[command(flatten, next_help_heading = "Relay")]
    pub(crate) relay: RelayConfig,

    #[command(flatten, next_help_heading = "Hub")]
    pub(crate) hub: HubConfig,

    #[command(flatten, next_help_heading = "Rooms, matches and replays")]
    pub(crate) matches: MatchesConfig,

    /// The files that settings name. Many hold secrets, so `--web-root` serves none of them.
    #[arg(skip)]
    pub private_files: Vec<PathBuf>,

    /// The game modules that come with the binary.
    #[arg(skip)]
    pub built_in_games: Vec<BuiltIn>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct HostingConfig {
    /// A folder with your own game, to serve in place of the demo. The bundles in it are added
    #[arg(long, value_name = "DIR")]
    pub(crate) web_root: Option<PathBuf>,

    /// Send the headers that give pages SharedArrayBuffer, and so wasm threads
    #[arg(long)]
    pub(crate) cross_origin_isolation: bool,
}

/// A node ignores the settings of parts that it does not run, so all nodes can share one file.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Role {
    All,
    Relay,
    Verifier,
}

impl Config {
    /// The settings of the log, which belongs to the process and not to one server.
    pub fn log(&self) -> LogConfig {
        self.log
    }

    /// How long a caller should wait for [`Server::drain`](crate::Server::drain).
    pub fn drain_timeout(&self) -> Duration {
        self.drain_timeout
    }

    pub(crate) fn listen_address(&self) -> IpAddr {
        self.listen.unwrap_or(match self.public_ip {
            None if self.tls.domain().is_some() => Ipv4Addr::UNSPECIFIED.into(),
            None => Ipv4Addr::LOCALHOST.into(),
            Some(IpAddr::V4(_)) => Ipv4Addr::UNSPECIFIED.into(),
            Some(IpAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
        })
    }
}

/// A range in CIDR notation, or one address.
fn parse_range(text: &str) -> Result<IpNet, &'static str> {
    let single = || text.parse::<IpAddr>().map(IpNet::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "expected an address, or a range such as 10.0.0.0/8")
}

fn parse_token(text: &str) -> Result<String, String> {
    if text.len() < MIN_TOKEN_LENGTH || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!(
            "expected {MIN_TOKEN_LENGTH} or more ASCII characters without spaces, such as \
             `openssl rand -hex 32` prints"
        ));
    }
    Ok(text.to_owned())
}
