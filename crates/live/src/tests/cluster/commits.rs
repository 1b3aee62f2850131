//! The commits that an action's acknowledgement waits for.

use std::time::Duration;

use tickseal_netcode::{Client, Notice, Settings};
use tickseal_sim::format::Mode::{self, Hosted, Refereed};
use tickseal_sim::{Hex, Tick, v2};
use tokio::sync::mpsc::error::TryRecvError;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::database::{Link, MemoryDatabase};
use super::player::{Player, match_time};
use super::{COUNTDOWN, LONG, Match, Node, Timer, name, with_two_nodes};
use crate::journal::Journal;
use crate::limits::STORE_INTERVAL;
use crate::tests::{key, new_header, open};

struct Page<'a> {
    node: &'a Node,
    header: &'a Match,
    player: Player,
    client: Box<dyn Client>,
}

impl Page<'_> {
    /// Plays until an action is acknowledged, but for no longer than `patience`.
    async fn acknowledgement(&mut self, patience: Duration) -> Option<Tick> {
        let deadline = Instant::now() + patience;
        while Instant::now() < deadline {
            for notice in self.player.take_turn(self.node, self.header, &mut *self.client).await {
                if let Notice::Action { outcome, .. } = notice {
                    return Some(outcome.unwrap());
                }
            }
        }
        None
    }
}

#[tokio::test]
async fn a_referee_stores_an_action_at_once_and_acknowledges_it_no_sooner() {
    check_acknowledgements(Refereed).await;
}

#[tokio::test]
async fn a_host_stores_an_action_at_once_and_acknowledges_it_no_sooner() {
    check_acknowledgements(Hosted).await;
}

async fn check_acknowledgements(mode: Mode) {
    with_two_nodes(async |world, a, b| {
        let header = &a.launch(open(new_header(&a.live, mode)), None, LONG);
        let game = Some(v2::Native::<Timer>::boxed());
        let client =
            tickseal_netcode::join(header.clone(), None, key(0), game, Settings::default());
        let player = Player::join(b, header, 0);
        let mut page = Page { node: b, header, player, client: client.unwrap() };
        page.acknowledgement(COUNTDOWN).await;
        assert!(world.runs_on(header, a).await);
        for _ in 0..10 {
            page.client.act("1".into(), match_time(b, header)).unwrap();
            let tick = page.acknowledgement(STORE_INTERVAL / 8).await.expect("it is prompt");
            assert!(world.stored_seals(header) >= tick);
        }

        for fault in [Link::Stalled, Link::Down] {
            a.set_link(fault);
            page.client.act("2".into(), match_time(b, header)).unwrap();
            assert_eq!(page.acknowledgement(2 * STORE_INTERVAL).await, None);
            a.set_link(Link::Up);
            assert!(page.acknowledgement(2 * STORE_INTERVAL).await.is_some());
        }
        let parts = world.database.tables().logs[&name(header)].clone();
        assert_eq!(parts.into_values().collect::<String>().matches("{\"action\"").count(), 12);
    })
    .await;
}

#[tokio::test]
async fn lines_that_are_refused_for_a_lost_lease_do_not_count_as_stored() {
    with_two_nodes(async |world, a, _| {
        let (id, journal) =
            (a.start(Refereed, LONG).body.match_id, Journal::new(world.database.connect()));
        let mut recorder = journal.open(id, Some(tickseal_store::Token(99)));
        let mut commits = recorder.commits();
        recorder.append("a\n", 1);
        journal.flush().await;
        assert_eq!(commits.try_recv(), Err(TryRecvError::Disconnected));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn matches_that_ask_during_a_commit_share_the_next_and_the_others_wait_for_the_interval() {
    let database = MemoryDatabase::new();
    let journal = Journal::new(database.clone());
    tokio::spawn(journal.clone().write_until(CancellationToken::new()));
    let mut recorders = [0, 1, 2, 3].map(|id| journal.open(Hex([id; 16]), None));
    recorders.iter_mut().for_each(|recorder| recorder.append("header\n", 0));
    let moment = || sleep(Duration::from_millis(1));
    moment().await;

    let mut commits = recorders.each_ref().map(|recorder| recorder.commits());
    database.link.send_replace(Link::Stalled);
    for (index, recorder) in recorders.iter_mut().enumerate() {
        recorder.append("seal\n", 1);
        if index < 3 {
            recorder.commit_now();
        }
        moment().await;
    }
    database.link.send_replace(Link::Up);
    moment().await;
    let stored = commits.each_mut().map(|commits| commits.try_recv().ok());
    assert_eq!((stored, database.tables().appends), ([Some(1), Some(1), Some(1), None], 3));
    sleep(STORE_INTERVAL).await;
    assert_eq!(commits[3].try_recv(), Ok(1));
}
