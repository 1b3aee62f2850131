//! The queues of replays that wait for a verdict.
//!
//! On PostgreSQL a node leases a replay while it verifies. The lease only saves work: the first
//! verdict that is recorded stands, whoever held the lease. On both databases the same column keeps
//! back a replay that has come too early.

use std::time::Duration;

use sqlx::QueryBuilder;

use crate::database::millis;
use crate::settlement::result_in;
use crate::{Store, StoreError};

/// A popular game may have a year of replays when its bundle comes, too many for one statement.
const MAX_REQUEUED_AT_ONCE: u32 = 2000;

/// Each has its own workers, so that neither strangers nor a backlog hold up a match's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// New replays from players, from the operator and from the server itself.
    Players,
    /// New anonymous uploads.
    Anonymous,
    /// Replays whose game has been added since they got their reports.
    Stale,
}

impl Queue {
    /// Every queue, in the order of the variants.
    pub const ALL: [Self; 3] = [Self::Players, Self::Anonymous, Self::Stale];

    /// SQL for its members, and for their order. Of new replays the smallest is first, so that a
    /// few long uploads cannot hold up many ordinary ones.
    fn members_and_order(self) -> (&'static str, &'static str) {
        const SMALLEST: &str = "size, uploaded_at";
        match self {
            Self::Players => ("report IS NULL AND is_guest = FALSE", SMALLEST),
            Self::Anonymous => ("report IS NULL AND is_guest = TRUE", SMALLEST),
            Self::Stale => ("is_stale AND report IS NOT NULL", "is_guest, uploaded_at"),
        }
    }
}

/// A replay from a queue.
#[derive(Debug)]
pub struct WaitingReplay {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// Whether this server issued its header.
    pub is_own: bool,
    /// The module or script. Empty if an older version stored it.
    pub game: String,
    /// The report that it has, if it is stale.
    pub report: Option<String>,
}

impl WaitingReplay {
    /// The result in that report, as JSON.
    pub fn earlier_result(&self) -> Option<String> {
        self.report.as_deref().and_then(result_in)
    }
}

impl Store {
    /// The next replay in `queue` that is of none of the `busy_games`.
    ///
    /// On PostgreSQL nobody else gets it for the time of `lease`. SQLite has one server and writes
    /// no lease, so there its game must stay among the busy ones until it has its verdict.
    pub async fn take_waiting_replay(
        &self,
        queue: Queue,
        busy_games: &[&str],
        lease: Duration,
    ) -> Result<Option<WaitingReplay>, StoreError> {
        const COLUMNS: &str = "id, match_id, is_own, COALESCE(game, ''), report";
        let (members, order) = queue.members_and_order();
        on_database!(self, |db| {
            let mut query = QueryBuilder::new("");
            if self.is_postgres() {
                query.push(concat!("UPDATE replays SET leased_until = ", now!(), " + "));
                query.push_bind(millis(lease)).push(" WHERE id = (SELECT id FROM replays WHERE ");
            } else {
                query.push(format!("SELECT {COLUMNS} FROM replays WHERE "));
            }
            query.push(is_past!("leased_until")).push(" AND ").push(members);
            for &game in busy_games {
                query.push(" AND COALESCE(game, '') <> ").push_bind(game);
            }
            query.push(format!(" ORDER BY {order} LIMIT 1"));
            if self.is_postgres() {
                query.push(format!(" FOR NO KEY UPDATE SKIP LOCKED) RETURNING {COLUMNS}"));
            }
            let row = query.build_query_as().fetch_optional(db).await?;
            Ok(row.map(|(id, match_id, is_own, game, report)| WaitingReplay {
                id,
                match_id,
                is_own,
                game,
                report,
            }))
        })
    }

    /// Keeps other nodes from a replay for the time of `lease`, from now.
    pub async fn extend_replay_lease(&self, id: &str, lease: Duration) -> Result<(), StoreError> {
        if !self.is_postgres() {
            return Ok(());
        }
        self.postpone_replay(id, lease).await
    }

    /// Leaves a waiting replay out of its queue for the time of `wait`, which is less than a day.
    pub async fn postpone_replay(&self, id: &str, wait: Duration) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(concat!(
                "UPDATE replays SET leased_until = $2 + ",
                now!(),
                "
                 WHERE id = $1 AND (report IS NULL OR is_stale)"
            ));
            query.bind(id).bind(millis(wait)).execute(db).await?;
            Ok(())
        })
    }

    /// Puts the replays into [`Queue::Stale`] whose reports were made without their games, if this
    /// node can play those now: they have been added since, or are `built_in`. A bundle must also
    /// be for one of its `builds`. During an upgrade, a node may have lacked what this one has.
    pub async fn requeue_replays_of_added_games(
        &self,
        built_in: &[String],
        builds: &[&str],
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let mut of_modules = QueryBuilder::new(
                "UPDATE replays SET is_stale = TRUE
                 WHERE awaits_module AND NOT is_stale AND game IN (SELECT module FROM games",
            );
            for module in built_in {
                of_modules.push(" UNION ALL SELECT ").push_bind(module);
            }
            of_modules.push(")").build().execute(&mut *db).await?;

            // The second line is the condition of the index `replays_without_bundle`.
            let mut of_scripts = QueryBuilder::new(
                "UPDATE replays SET is_stale = TRUE WHERE id IN (SELECT id FROM replays
                 WHERE game LIKE 'script:%' AND verdict NOT IN ('pending', 'tampered')
                 AND had_bundle = FALSE AND is_stale = FALSE
                 AND game IN (SELECT script FROM bundles WHERE FALSE",
            );
            for &build in builds {
                of_scripts.push(" OR build = ").push_bind(build);
            }
            of_scripts.push(format!(") LIMIT {MAX_REQUEUED_AT_ONCE})")).build().execute(db).await?;
            Ok(())
        })
    }
}
