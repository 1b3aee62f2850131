//! The parts that each role runs, and the order in which they start, drain and stop.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Result;
use tickseal_edge::tls::Identity;
use tickseal_hub::Hub;
use tickseal_replays::Verifier;

use crate::config::{Config, Role};
use crate::context::Context;
use crate::hub;
use crate::matches::{Matches, open_games};
use crate::relay::RelayService;
use crate::topology::Topology;

/// A part is absent if the node's role does not have it.
#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) relay: Option<Arc<RelayService>>,
    pub(crate) hub: Option<Hub>,
    pub(crate) matches: Option<Matches>,
    /// A verifier that runs without `matches`, which has its own.
    verifier: Option<Arc<Verifier>>,
}

impl Parts {
    pub(crate) async fn start(
        config: &Config,
        context: &Context,
        topology: &Topology,
        identity: &Identity,
    ) -> Result<Self> {
        let mut parts = Self::default();
        if matches!(config.role, Role::All | Role::Relay) {
            let backend = topology.relay(&config.relay, context).await?;
            let relay = RelayService::start(config.relay.clone(), context, identity, backend);
            parts.relay = Some(Arc::new(relay.await?));
        }
        if config.role == Role::All {
            let hub = hub::start(config.hub.clone(), context, topology).await?;
            parts.matches = Some(Matches::start(config, context, topology, &hub).await?);
            parts.hub = Some(hub);
        }
        if config.role == Role::Verifier {
            let store = topology.store()?;
            let games = open_games(config, context, store, None)?;
            let keys = topology.keys(&context.data).await?;
            parts.verifier = Some(Verifier::start(
                store.clone(),
                games,
                keys,
                false,
                cores(),
                &context.supervisor,
            ));
        }
        Ok(parts)
    }

    pub(crate) fn verifier(&self) -> Option<&Verifier> {
        self.verifier.as_deref().or_else(|| Some(self.matches.as_ref()?.replays.verifier()))
    }

    pub(crate) fn is_storage_failing(&self) -> bool {
        let is_failing = |Matches { live, replays, .. }: &Matches| {
            live.is_storage_failing() || replays.is_storage_failing()
        };
        self.hub.as_ref().is_some_and(|hub| hub.stats().is_storage_failing)
            || self.matches.as_ref().is_some_and(is_failing)
    }

    /// A verifier has nothing to drain: another node takes over what it leaves unfinished.
    pub(crate) async fn drain(&self, topology: &Topology) {
        if let Some(matches) = &self.matches {
            matches.rooms.drain();
            matches.live.drain();
        }
        if let Some(relay) = &self.relay {
            relay.drain();
            topology.clients_moved(relay).await;
        }
        if let Some(matches) = &self.matches {
            matches.live.all_ended().await;
        }
    }

    pub(crate) async fn shutdown(&self) {
        if let Some(matches) = &self.matches {
            matches.live.stop().await;
        }
        if let Some(hub) = &self.hub {
            hub.shutdown().await;
        }
        if let Some(relay) = &self.relay {
            relay.shutdown().await;
        }
    }
}

/// How many replays of one game a node that only verifies takes at a time.
pub(crate) fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}
