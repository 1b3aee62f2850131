//! Gives the queues in rooms their way to ladders, whose crate they do not know.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tickseal_hub::User;
use tickseal_ladders::{Day, Entrant, Ladder, LadderError, Ladders, check_user};
use tickseal_rooms::{QueueError, QueueRules, RankedMatch, Window};
use tickseal_sim::format::Hash;

pub(crate) struct LadderQueues(pub(crate) Arc<Ladders>);

#[async_trait]
impl tickseal_rooms::Ladders for LadderQueues {
    fn queues(&self) -> Vec<QueueRules> {
        self.0.iter().map(queue_rules).collect()
    }

    fn check_login(&self, ladder: &str, user: &User) -> Result<(), QueueError> {
        let definition = self.ladder(ladder)?.definition();
        // The hub gives a device's id to nobody who has not proved its key.
        if !definition.admits(&user.id, user.authenticated) {
            let login =
                if definition.devices { "a login, such as deviceLogin()" } else { "an account" };
            return Err(QueueError::Refused(format!("this ladder needs {login}: log in first")));
        }
        check_user(&user.id).map_err(queue_error)
    }

    async fn ratings(&self, ladder: &str, users: &[&str]) -> Result<Vec<Option<f64>>, QueueError> {
        self.ladder(ladder)?.ratings_for_queue(users).await.map_err(QueueError::Store)
    }

    fn seed(&self, ladder: &str, now: Duration) -> Option<Hash> {
        self.0.get(ladder)?.seed(day_of(now))
    }

    async fn expect(
        &self,
        ladder: &str,
        now: Duration,
        matches: Vec<RankedMatch>,
    ) -> Result<(), QueueError> {
        let entrants = |RankedMatch { id, players }| {
            (id, players.into_iter().map(|(user, name)| Entrant { user, name }).collect())
        };
        let matches: Vec<_> = matches.into_iter().map(entrants).collect();
        self.ladder(ladder)?.expect_all(day_of(now), &matches).await.map_err(queue_error)
    }
}

impl LadderQueues {
    fn ladder(&self, name: &str) -> Result<&Ladder, QueueError> {
        self.0.get(name).ok_or_else(|| QueueError::Refused(format!("there is no ladder {name}")))
    }
}

fn queue_rules(ladder: &Ladder) -> QueueRules {
    let definition = ladder.definition();
    QueueRules {
        ladder: definition.name.clone(),
        game: definition.game.clone(),
        version: definition.version.clone(),
        rules: definition.rules.clone(),
        teams: definition.sides(),
        window: Window { start: definition.window.into(), growth: definition.window_growth.into() },
        show_up_seconds: definition.show_up_seconds.into(),
        allow_devices: definition.devices,
        allow_watchers: definition.allow_watchers,
    }
}

fn day_of(now: Duration) -> Day {
    Day::at(now.as_millis() as i64)
}

fn queue_error(error: LadderError) -> QueueError {
    match error {
        LadderError::Store(error) => QueueError::Store(error),
        refusal => QueueError::Refused(refusal.to_string()),
    }
}
