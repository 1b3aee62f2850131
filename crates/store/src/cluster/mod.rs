//! What nodes share while they run. This SQL is for PostgreSQL alone.
//!
//! Nearly every change is one statement, so a node that is paused holds no lock meanwhile.

/// As `on_database!`, for a [`ClusterStore`].
macro_rules! on_postgres {
    ($store:expr, |$db:ident| $body:expr) => {
        on_pooled!($store.0, within $crate::deadlines::DEADLINE, |$db| $body)
    };
}

mod match_leases;
mod node_leases;
mod relay_reports;
mod rooms;

use std::sync::Arc;

pub(crate) use self::match_leases::END_MATCH;
pub use self::match_leases::{Holder, MatchLeases, MeshClaim};
pub use self::node_leases::{NodeLeases, Token};
pub use self::rooms::{RoomRow, RoomTable, StartedMatch};
use crate::Store;
use crate::database::Database;
use crate::postgres::{Postgres, Purpose};

/// A handle on the tables that only PostgreSQL has.
#[derive(Clone, Debug)]
pub struct ClusterStore(Arc<Postgres>);

impl ClusterStore {
    /// A handle with a connection of its own, so that slow statements cannot cost a node its lease.
    pub fn for_lease(&self) -> Self {
        Self(Arc::new(Postgres::new(self.0.url.clone(), Purpose::Lease)))
    }
}

impl Store {
    /// Nothing on SQLite, which no other node can share.
    pub fn cluster(&self) -> Option<ClusterStore> {
        match &self.database {
            Database::Sqlite(_) => None,
            Database::Postgres(postgres) => Some(ClusterStore(postgres.clone())),
        }
    }
}
