//! Works off one queue of replays, so that a slow game holds up no other.
//!
//! A replay's size says nothing of how long its game takes to play it. So each game has workers of
//! its own, which take its replays in the queue's order, and the system shares the cores among them.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use tickseal_store::{Queue, Store, WaitingReplay};
use tokio::sync::Notify;
use tokio::task::{Id, JoinSet};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::limits::{LEASE, MAINTENANCE_INTERVAL, MAX_GAMES_AT_ONCE, QUEUE_POLL, RETRY_DELAY};

/// Calls `work` for each replay of `queue`, up to `workers` at a time for one game. `waker` says that
/// there may be new ones.
pub(super) async fn work_off<Work: Future<Output = ()> + Send + 'static>(
    store: Store,
    queue: Queue,
    workers: NonZeroUsize,
    waker: Arc<Notify>,
    work: impl Fn(WaitingReplay) -> Work,
) {
    let is_filled_by_others = store.is_shared() && queue != Queue::Stale;
    let mut poll = interval(if is_filled_by_others { QUEUE_POLL } else { MAINTENANCE_INTERVAL });
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut tasks, mut games_by_task) = (JoinSet::new(), HashMap::new());
    loop {
        let finished_game = tokio::select! {
            Some(joined) = tasks.join_next_with_id() => {
                games_by_task.remove(&joined.map_or_else(|error| error.id(), |(id, ())| id))
            }
            () = waker.notified() => None,
            _ = poll.tick() => None,
        };
        while games_by_task.len() < workers.get() * MAX_GAMES_AT_ONCE {
            let busy = busy_games(&games_by_task, workers);
            let replay = match store.take_waiting_replay(queue, &busy, LEASE).await {
                Ok(Some(replay)) => replay,
                Ok(None) => break,
                Err(error) => {
                    error.log("verify replays");
                    sleep(poll.period().max(RETRY_DELAY)).await;
                    break;
                }
            };
            let (game, task) = (replay.game.clone(), tasks.spawn(work(replay)));
            let is_successor = finished_game.as_ref() == Some(&game);
            games_by_task.insert(task.id(), game);
            // Nothing else has changed, and to look for another game is to read past all the replays
            // of this one.
            if is_successor {
                break;
            }
        }
    }
}

/// The games that have all their workers.
fn busy_games(games_by_task: &HashMap<Id, String>, workers: NonZeroUsize) -> Vec<&str> {
    let mut counts = HashMap::new();
    for game in games_by_task.values() {
        *counts.entry(game.as_str()).or_insert(0) += 1;
    }
    counts.into_iter().filter(|&(_, count)| count >= workers.get()).map(|(game, _)| game).collect()
}

#[cfg(test)]
mod tests {
    use tickseal_store::{Judgement, NewReplay, Quota};
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    #[tokio::test]
    async fn games_take_one_worker_each_up_to_the_limit() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        for (size, id) in ["a1", "a2", "b1", "b2", "c1", "d1", "e1"].into_iter().enumerate() {
            let replay = NewReplay {
                id: id.into(),
                match_id: String::new(),
                game: Some(id[..1].into()),
                uploaded_at: 0,
                is_own: false,
                is_anonymous: false,
                has_webhook: false,
                log: vec![0; size],
            };
            store.insert_replay(&replay, Quota::UNLIMITED).await.unwrap();
        }
        let ((sender, mut begun), judge) = (mpsc::unbounded_channel(), store.clone());
        let work = move |WaitingReplay { id, .. }| {
            let ((finish, finished), store) = (oneshot::channel::<()>(), judge.clone());
            sender.send((id.clone(), finish)).unwrap();
            async move {
                _ = finished.await;
                store.judge_replay(&id, &Judgement::default()).await.unwrap();
            }
        };
        tokio::spawn(work_off(store, Queue::Players, NonZeroUsize::MIN, Arc::default(), work));

        let mut running = HashMap::new();
        let steps = [
            ("", "a1"),
            ("", "b1"),
            ("", "c1"),
            ("", "d1"),
            ("b1", "b2"),
            ("c1", "e1"),
            ("a1", "a2"),
        ];
        for (finished, next) in steps {
            running.remove(finished);
            let (id, finish) = begun.recv().await.unwrap();
            assert_eq!(id, next);
            running.insert(id, finish);
        }
    }
}
