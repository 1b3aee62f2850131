//! Shares the runtime's threads between addresses.
//!
//! Every poll of a client's task is timed, and charged to its address. Once an address has used a
//! time slice, its tasks queue up, and the first of them lets all other tasks run before it goes
//! on. So however many connections an address has, and whatever they ask for, another address
//! waits for one slice and one step. Long work is cut into steps with [`checkpoint`].

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tracing::{Instrument, Span};

use crate::limits::{LONG_STEP, MAX_PAUSE, TIME_SLICE};

thread_local! {
    /// When the running poll of a scheduled task began.
    static POLL_START: Cell<Option<Instant>> = const { Cell::new(None) };
    /// That poll has ended inside [`without_queueing`].
    static SKIPS_QUEUE: Cell<bool> = const { Cell::new(false) };
}

/// One address's use of the threads.
pub(crate) struct Scheduler {
    /// Since the address last gave way.
    used_nanos: AtomicU64,
    queue: Mutex<()>,
    pauses: bool,
}

impl Scheduler {
    /// With `pauses`, a long step is followed by a pause of the same length.
    pub(crate) fn new(pauses: bool) -> Self {
        Self { used_nanos: AtomicU64::new(0), queue: Mutex::new(()), pauses }
    }

    fn used(&self) -> Duration {
        Duration::from_nanos(self.used_nanos.load(Relaxed))
    }

    async fn wait_for_turn(&self) {
        let _first = self.queue.lock().await;
        let used = self.used();
        if used < TIME_SLICE {
            return;
        }
        if self.pauses && used >= LONG_STEP {
            tokio::time::sleep(used.min(MAX_PAUSE)).await;
        } else {
            tokio::task::yield_now().await;
        }
        self.used_nanos.store(0, Relaxed);
    }
}

/// Starts a connection's task. A span that is not logged is left out, so that it takes no memory.
pub(crate) fn spawn_in(span: Span, task: impl Future<Output = ()> + Send + 'static) {
    match span.is_disabled() {
        true => tokio::spawn(task),
        false => tokio::spawn(task.instrument(span)),
    };
}

/// Runs `task` in the time slices of one address's account.
pub(crate) fn schedule<F: Future>(
    account: Arc<impl AsRef<Scheduler> + Send + Sync + 'static>,
    task: F,
) -> impl Future<Output = F::Output> {
    let mut task = Box::pin(task);
    let mut turn: Option<Pin<Box<dyn Future<Output = ()> + Send>>> = None;
    let mut skips_queue = false;
    poll_fn(move |cx| {
        let scheduler = (*account).as_ref();
        if turn.is_none() && !skips_queue && scheduler.used() >= TIME_SLICE {
            let account = account.clone();
            turn = Some(Box::pin(async move { (*account).as_ref().wait_for_turn().await }));
        }
        if let Some(waiting) = &mut turn {
            ready!(waiting.as_mut().poll(cx));
            turn = None;
        }
        let start = Instant::now();
        POLL_START.set(Some(start));
        SKIPS_QUEUE.set(false);
        let poll = task.as_mut().poll(cx);
        POLL_START.set(None);
        skips_queue = SKIPS_QUEUE.get();
        scheduler.used_nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        poll
    })
}

/// Ends the task's turn if it has run for a time slice.
pub(crate) async fn checkpoint() {
    if POLL_START.get().is_some_and(|start| start.elapsed() >= TIME_SLICE) {
        end_poll().await;
    }
}

/// For work that holds something which other addresses need too, such as a database connection.
/// It would hold that for as long as its task stood in the queue.
pub(crate) async fn without_queueing<F: Future>(work: F) -> F::Output {
    let (mut work, mut has_waited) = (pin!(work), false);
    let output = poll_fn(|cx| {
        let poll = work.as_mut().poll(cx);
        has_waited |= poll.is_pending();
        SKIPS_QUEUE.set(poll.is_pending());
        poll
    })
    .await;
    if has_waited {
        end_poll().await;
    }
    output
}

/// Returns to [`schedule`], which decides whether the task must queue.
async fn end_poll() {
    let mut has_ended = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_ended, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
