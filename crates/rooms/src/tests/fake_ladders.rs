//! A stand-in for ladders. A user's rating is the number after the `@` in their id.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tickseal_hub::User;
use tickseal_sim::Hex;
use tickseal_sim::format::Hash;
use tickseal_store::StoreError;
use tokio::time::sleep;

use super::deployment::{BUILT_IN, rules};
use crate::{Ladders, QueueError, QueueRules, RankedMatch, Window};

pub(super) const DAILY_SEED: Hash = Hex([9; 32]);
pub(super) const STRUCK: &str = "struck";
/// A user whose rating the database fails to give.
pub(super) const UNREADABLE: &str = "unreadable";
pub(super) const STORING_TAKES: Duration = Duration::from_millis(100);
pub(super) const SHOW_UP_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct FakeLadders {
    /// The users of each match that a queue has booked, by seat.
    pub(super) expected: Mutex<Vec<Vec<String>>>,
    /// How many ratings each read has asked for.
    pub(super) reads: Mutex<Vec<usize>>,
    pub(super) is_failing: AtomicBool,
}

#[async_trait]
impl Ladders for FakeLadders {
    fn queues(&self) -> Vec<QueueRules> {
        let queue = |ladder: &str, module, teams| QueueRules {
            ladder: ladder.into(),
            game: "chess".into(),
            version: String::new(),
            rules: serde_json::from_value(rules("refereed", module)).unwrap(),
            teams,
            window: Window { start: 100.0, growth: 50.0 },
            show_up_seconds: SHOW_UP_TIME.as_secs(),
            allow_devices: false,
            allow_watchers: false,
        };
        vec![
            queue("duel", BUILT_IN, vec![vec![0], vec![1]]),
            queue("daily", BUILT_IN, vec![vec![0]]),
            queue("absent-game", Hex([99; 32]), vec![vec![0]]),
        ]
    }

    fn check_login(&self, _: &str, user: &User) -> Result<(), QueueError> {
        if user.authenticated { Ok(()) } else { Err(QueueError::Refused("log in".into())) }
    }

    async fn ratings(&self, _: &str, users: &[&str]) -> Result<Vec<Option<f64>>, QueueError> {
        self.reads.lock().push(users.len());
        if users.contains(&UNREADABLE) {
            return Err(QueueError::Store(StoreError::Damaged("a test's fault".into())));
        }
        let rating = |user: &str| user.split_once('@').map_or(1500.0, |it| it.1.parse().unwrap());
        Ok(users.iter().map(|&user| (user != STRUCK).then(|| rating(user))).collect())
    }

    fn seed(&self, ladder: &str, _: Duration) -> Option<Hash> {
        (ladder == "daily").then_some(DAILY_SEED)
    }

    async fn expect(
        &self,
        _: &str,
        _: Duration,
        matches: Vec<RankedMatch>,
    ) -> Result<(), QueueError> {
        sleep(STORING_TAKES).await;
        if self.is_failing.load(Relaxed) {
            return Err(QueueError::Store(StoreError::Damaged("a test's fault".into())));
        }
        let users = |ranked: RankedMatch| ranked.players.into_iter().map(|it| it.0).collect();
        self.expected.lock().extend(matches.into_iter().map(users));
        Ok(())
    }
}
