//! One address cannot keep the threads or the memory from the others.

use std::io::{self, IoSlice};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use super::harness::TestHub;
use super::records::put;
use crate::backlog::{Backlog, Buffer};
use crate::cache::Cache;
use crate::client::{Client, ClientId, Sdk, User};
use crate::clock::now;
use crate::limits::{MEMORY_TIMEOUT, Pool, STALL_TIMEOUT, TIME_SLICE};
use crate::memory::{Account, Memory, wait_for_room};
use crate::outbox::{Frame, Outbox, Outgoing, Sink};
use crate::records::commit::{Commit, WriteBehind};
use crate::scheduler::{checkpoint, schedule};
use crate::wire::RecordMessage;
use crate::{Config, Limits, Retention};

fn account(memory: &Arc<Memory>, host: u8) -> Arc<Account> {
    memory.account(Ipv4Addr::new(127, 0, 0, host).into())
}

#[tokio::test]
async fn many_busy_tasks_of_one_address_take_one_turn_between_them() {
    let (memory, steps) = (Memory::new(Limits::DEFAULT), Arc::new(AtomicUsize::new(0)));
    for _ in 0..50 {
        let steps = steps.clone();
        tokio::spawn(schedule(account(&memory, 1), async move {
            loop {
                std::thread::sleep(TIME_SLICE);
                steps.fetch_add(1, Relaxed);
                checkpoint().await;
            }
        }));
    }
    while steps.load(Relaxed) < 100 {
        let before = steps.load(Relaxed);
        tokio::spawn(tokio::task::yield_now()).await.unwrap();
        assert!(steps.load(Relaxed) - before <= 4);
    }
}

#[tokio::test(start_paused = true)]
async fn one_address_gets_a_quarter_of_a_pool_and_four_fill_it() {
    let memory = Memory::new(Limits::DEFAULT);
    let share = Limits::DEFAULT.pool_bytes(Pool::Input) / 4;
    let mut charges = vec![account(&memory, 1).try_charge(Pool::Input, share).unwrap()];
    assert!(account(&memory, 1).check(Pool::Input, 1).unwrap_err().is_share);
    charges
        .extend((2..=4).map(|host| account(&memory, host).try_charge(Pool::Input, share).unwrap()));

    let fifth = account(&memory, 5);
    let room = || wait_for_room(|| fifth.check(Pool::Input, 1));
    assert!(!room().await.unwrap_err().is_share);
    tokio::spawn(async {
        tokio::time::sleep(MEMORY_TIMEOUT / 2).await;
        drop(charges);
    });
    assert_eq!(room().await, Ok(()));
    assert_eq!(memory.used(), [0; 6]);
}

#[test]
fn a_broadcast_counts_once_however_many_have_yet_to_read_it() {
    let memory = Memory::new(Limits::DEFAULT);
    let (large, small) = (Buffer::new(vec![0; 1 << 20]), Buffer::new(vec![0; 10]));
    let mut backlogs: Vec<_> =
        (0..500).map(|n| Backlog::new(account(&memory, n as u8 % 2))).collect();
    for backlog in &mut backlogs {
        backlog.push(large.clone());
        backlog.push(small.clone());
        assert_eq!(backlog.charge(), Ok(()));
    }
    assert!(memory.used()[Pool::Output as usize] < 2 << 20);

    let first = account(&memory, 0);
    backlogs[0].advance(large.len() + 1);
    drop((backlogs, large, small));
    assert_eq!(memory.used(), [0; 6]);
    assert_eq!(first.check(Pool::Output, Limits::DEFAULT.share_bytes(Pool::Output)), Ok(()));
}

/// A socket that is always full, or else takes a time slice for each write.
#[derive(Default)]
struct SlowSink {
    is_full: bool,
    writes: AtomicUsize,
}

impl Sink for SlowSink {
    fn write(&self, frames: &[IoSlice<'_>]) -> io::Result<usize> {
        if self.is_full {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        std::thread::sleep(TIME_SLICE);
        self.writes.fetch_add(1, Relaxed);
        Ok(frames.iter().map(|frame| frame.len()).sum())
    }

    fn poll_writable(&self, _: &mut Context<'_>) -> Poll<()> {
        if self.is_full { Poll::Pending } else { Poll::Ready(()) }
    }
}

#[test]
fn a_long_fan_out_is_left_to_the_tasks_of_its_receivers() {
    let (memory, sink) = (Memory::new(Limits::DEFAULT), Arc::new(SlowSink::default()));
    let outboxes = [1, 2, 3].map(|host| Outbox::new(sink.clone(), account(&memory, host), 1000));
    let mut out = Outgoing::default();
    for outbox in &outboxes {
        out.send_frame(outbox, &Frame::ping());
    }
    drop(out);
    assert_eq!(sink.writes.load(Relaxed), 1);
    for outbox in &outboxes {
        assert!(outbox.poll_closed(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    assert_eq!(sink.writes.load(Relaxed), 3);
}

#[test]
fn a_stalled_reader_is_closed_only_where_its_address_runs_short() {
    let memory = Memory::new(Limits::DEFAULT);
    let sink = Arc::new(SlowSink { is_full: true, ..SlowSink::default() });
    let outboxes = [1, 2].map(|host| Outbox::new(sink.clone(), account(&memory, host), 1000));
    outboxes.iter().for_each(|outbox| outbox.send(&Frame::ping()));
    let most = Limits::DEFAULT.share_bytes(Pool::Output) / 8 * 7;
    let _others = account(&memory, 1).charge(Pool::Output, most);
    memory.slow_readers.close_stalled(now() + STALL_TIMEOUT);
    assert_eq!(outboxes.map(|outbox| outbox.is_closed()), [true, false]);
}

#[tokio::test]
async fn writes_wait_for_the_commit_instead_of_piling_up() {
    let server = TestHub::new(Config::default()).await;
    let mut ann = server.log_in("ann").await;
    let data = format!(r#"["{}"]"#, "x".repeat(1_000_000));
    for n in 0..12 {
        ann.send(RecordMessage { is_write_ack: false, ..put(&format!("r{n}"), &data) }).await;
        assert!(server.hub.state.memory.used()[Pool::Unsaved as usize] < 6_000_000);
    }
    ann.expect_nothing();
    assert_eq!(server.hub.stats().records, 12);
}

#[test]
fn a_writer_that_is_held_back_during_a_commit_asks_for_the_next_one() {
    let account = account(&Memory::new(Limits::DEFAULT), 1);
    let _unsaved = account.charge(Pool::Unsaved, Limits::DEFAULT.share_bytes(Pool::Unsaved));
    let outbox = Outbox::new(Arc::new(SlowSink::default()), account, 1000);
    let address = Ipv4Addr::LOCALHOST.into();
    let ann = Client::new(ClientId(1), User::unverified("ann"), address, outbox, Sdk::Current);
    let mut cache = Cache::new(Limits::DEFAULT, Retention::default(), None);
    let mut commit = WriteBehind::default();

    let mut wait = commit.hold_back(&ann, &put("r", "{}").into()).unwrap();
    let transaction = commit.begin(&mut cache);
    // The committing task is woken only when this turns true.
    assert!(!commit.is_awaited());
    let _later = commit.hold_back(&ann, &put("r", "{}").into());
    transaction.finish(&mut cache, true, &mut Outgoing::default());
    assert!(wait.try_recv().is_ok() && commit.is_awaited());
}
