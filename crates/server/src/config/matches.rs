//! The settings of rooms, live matches and replays.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use tickseal_games::{BuiltIn, Games};
use tickseal_https::Endpoint;
use tickseal_ladders::{Definition, LadderFile};
use tickseal_live::LiveLimits;
use tickseal_replays::ReplaySettings;

use crate::text_file::read_text;

/// By default, one address may play in one of this many live matches.
const ADDRESS_SHARE: usize = 4;
const DEFAULT_MAX_WATCHERS: usize = 10_000;

#[derive(Clone, clap::Args)]
pub(crate) struct MatchesConfig {
    /// Rooms at one time
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub(crate) max_rooms: usize,

    /// How often one address may create, join or list rooms in a minute
    #[arg(long, value_name = "N", default_value = "120")]
    pub(crate) max_room_entries: NonZeroU32,

    /// Run the ladders that this TOML file defines
    #[arg(long, value_name = "FILE")]
    ladders: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) replays: ReplaysConfig,

    #[command(flatten)]
    live: LiveConfig,
}

#[derive(Clone, clap::Args)]
pub(crate) struct ReplaysConfig {
    /// The size of all stored replays. What strangers upload may take a quarter of it
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    max_replay_storage: u32,

    /// Delete replays of this age, such as 90d [default: keep them]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    replay_retention: Option<Duration>,

    /// Who may see a replay's log and players
    #[arg(long, value_name = "WHO", default_value = "link")]
    pub(crate) replay_access: ReplayAccess,

    /// Post the signed verdict on each of this server's matches here
    #[arg(long, value_name = "URL")]
    verdict_webhook: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ReplayAccess {
    /// Whoever has its id
    Link,
    /// Whoever has the operator's token
    Operator,
}

impl ReplaysConfig {
    pub(crate) fn settings(&self) -> anyhow::Result<ReplaySettings> {
        let webhook = self.verdict_webhook.as_deref().map(Endpoint::new).transpose();
        Ok(ReplaySettings {
            max_bytes: u64::from(self.max_replay_storage) << 20,
            retention: self.replay_retention,
            webhook: webhook.context("--verdict-webhook")?,
        })
    }
}

#[derive(Clone, clap::Args)]
struct LiveConfig {
    /// Refereed and hosted matches at one time
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_live_matches: usize,

    /// How many of those one address may play in [default: a quarter]
    #[arg(long, value_name = "N")]
    max_live_matches_per_address: Option<usize>,

    /// WebSockets to matches of any mode at one time
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    max_live_connections: usize,

    /// How many of those one address may have
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_live_connections_per_address: usize,

    /// Watchers of matches at one time. With 0, no match can be watched [default: 10000, or 0 with
    /// --replay-access operator]
    #[arg(long, value_name = "N")]
    max_watchers: Option<usize>,

    /// How many of those one address may have
    #[arg(long, value_name = "N", default_value_t = 64)]
    max_watchers_per_address: usize,
}

impl MatchesConfig {
    pub(crate) async fn ladders(
        &self,
        built_in: &[BuiltIn],
        games: &Arc<Games>,
    ) -> anyhow::Result<Vec<Definition>> {
        let Some(path) = &self.ladders else { return Ok(Vec::new()) };
        let built_in: Vec<_> = built_in.iter().map(|game| (game.name, game.module)).collect();
        let read = async {
            let file = LadderFile::parse(&read_text(path)?, &built_in)?;
            file.try_games(games).await?;
            anyhow::Ok(file.into_definitions())
        };
        read.await.with_context(|| format!("--ladders {}", path.display()))
    }

    /// A watcher gets the log and the players, which an operator may have chosen to keep private.
    pub(crate) fn max_watchers(&self) -> usize {
        self.live.max_watchers.unwrap_or(match self.replays.replay_access {
            ReplayAccess::Link => DEFAULT_MAX_WATCHERS,
            ReplayAccess::Operator => 0,
        })
    }

    pub(crate) fn live_limits(&self) -> LiveLimits {
        let (live, share) = (&self.live, self.live.max_live_matches.div_ceil(ADDRESS_SHARE));
        LiveLimits {
            matches: live.max_live_matches,
            matches_per_address: live.max_live_matches_per_address.unwrap_or(share),
            connections: live.max_live_connections,
            connections_per_address: live.max_live_connections_per_address,
            watchers: self.max_watchers(),
            watchers_per_address: live.max_watchers_per_address,
        }
    }
}
