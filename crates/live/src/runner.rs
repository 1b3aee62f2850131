//! One live match on its thread: its netcode [`Server`], and the connections of its seats.

use std::future::poll_fn;
use std::path::Path;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tickseal_limits::{Permit, refusals};
use tickseal_netcode::{Archive, LoadGame, MatchTime, Refusal, Server, TermChange};
use tickseal_sim::format::{Header, MatchId, OccupantId, Reveal, SecretKey, Signed};
use tickseal_sim::{Fault, Seat};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::task::TaskTracker;
use tracing::{debug, debug_span, info};

use crate::archive::FileArchive;
use crate::clock::Clock;
use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::journal::{Commits, Recorder};
use crate::limits::{
    ABANDONED_AFTER, DESERTION_MARGIN, FEED_DESERTED_AFTER, LINGER, MAX_SLEEP, PING_INTERVAL,
};
use crate::lodged::Lodger;
use crate::placement::{JoinRequest, MatchLease};
use crate::tap::Tap;

pub(crate) enum Arrival {
    /// A connection whose hello has been checked.
    Player(Box<JoinRequest>, Box<dyn Connection>),
    /// For all watchers together.
    Tap(Tap),
}

/// Takes connections to a running match.
pub(crate) type Inbox = Sender<Arrival>;

/// What this server must hold to run a match.
pub(crate) struct Hosting {
    pub(crate) key: SecretKey,
    /// The server's share of a secret match's seed.
    pub(crate) reveal: Option<Reveal>,
    pub(crate) permit: Permit,
    pub(crate) lease: Box<dyn MatchLease>,
}

/// A match's links to the rest of the server.
pub(crate) struct Setup {
    pub(crate) clock: Clock,
    /// Closes when the server stops.
    pub(crate) arrivals: Receiver<Arrival>,
    /// Absent in `mesh`.
    pub(crate) recorder: Option<Recorder>,
    /// Only in `mesh`.
    pub(crate) active_mesh: Option<ActiveMesh>,
    /// Likewise.
    pub(crate) lodger: Option<Lodger>,
    pub(crate) tasks: TaskTracker,
}

/// Why a match stops running here.
#[derive(Clone, Copy, Debug)]
enum Stop {
    /// It was closed, and its players have had time to get the ending.
    Finished,
    /// Nobody has been connected for too long, and the server is not looking for the ending.
    Abandoned,
    /// Its log, or what the disk has refused of it, is over the limit.
    LogTooLarge,
    /// Another node has taken the match.
    LeaseLost,
    ServerStopping,
}

pub(crate) struct Runner {
    id: MatchId,
    server: Server,
    archive: Arc<FileArchive>,
    clock: Clock,
    start: Duration,
    arrivals: Receiver<Arrival>,
    /// By seat.
    connections: Vec<Option<Box<dyn Connection>>>,
    /// By seat, who has connected last, unless that is its starter.
    newcomers: Vec<Option<OccupantId>>,
    /// While the match is watched.
    tap: Option<Tap>,
    /// Given back at the close, so that a rematch need not wait for this match to linger. A match
    /// that closes in its countdown keeps it, or nothing would bound how many linger.
    permit: Option<Permit>,
    lease: Box<dyn MatchLease>,
    recorder: Option<Recorder>,
    commits: Option<Commits>,
    active_mesh: Option<ActiveMesh>,
    lodger: Option<Lodger>,
    /// Under a fenced lease, no player sees the ending until it is stored: another node may have
    /// ended the match as incomplete by now.
    storing: Option<oneshot::Receiver<()>>,
    tasks: TaskTracker,
    due: MatchTime,
    next_ping: MatchTime,
    last_connected: MatchTime,
    /// How long the match is kept after that.
    abandoned_after: Duration,
    closed_at: Option<MatchTime>,
}

impl Runner {
    /// The match's archive goes into `folder`.
    pub(crate) fn new(
        header: Signed<Header>,
        Hosting { key, reveal, permit, lease }: Hosting,
        load: LoadGame,
        folder: Arc<Path>,
        Setup { clock, arrivals, recorder, active_mesh, lodger, tasks }: Setup,
    ) -> Self {
        let start = Duration::from_millis(header.body.start_ms);
        let now = match_time(clock.now(), start);
        let connections = (0..header.body.size).map(|_| None).collect();
        let newcomers = vec![None; header.body.size];
        let archive = Arc::new(FileArchive::new(header.body.match_id, folder));
        Self {
            id: header.body.match_id,
            server: Server::new(
                header,
                reveal,
                key,
                load,
                &(archive.clone() as Arc<dyn Archive>),
                now,
            ),
            archive,
            clock,
            start,
            arrivals,
            connections,
            newcomers,
            tap: None,
            permit: Some(permit),
            lease,
            commits: recorder.as_ref().map(Recorder::commits),
            recorder,
            active_mesh,
            lodger,
            storing: None,
            tasks,
            due: now,
            next_ping: now + PING_INTERVAL,
            last_connected: now,
            abandoned_after: ABANDONED_AFTER,
            closed_at: None,
        }
    }

    /// Serves the match until it must [`Stop`].
    pub(crate) async fn run(mut self) {
        debug!(lease = self.lease.token().map(|token| token.0), "match runs on this server");
        self.record(self.due);
        let mut timer = pin!(sleep(Duration::ZERO));
        let stop = poll_fn(|cx| self.poll(cx, timer.as_mut())).await;
        debug!(cause = ?stop, "match stopped");
        if let Some(recorder) = self.recorder.take() {
            while self.server.is_closing() {
                self.server.update(self.due);
                yield_now().await;
            }
            drop(recorder.finish(self.server.transcript()));
        }
        let reason = match stop {
            Stop::ServerStopping => CloseReason::Stopping,
            // A `mesh` match goes on under another node.
            Stop::LeaseLost if self.active_mesh.is_some() => CloseReason::NodeUnreachable,
            _ => CloseReason::MatchOver,
        };
        Seat::all(self.connections.len()).for_each(|seat| self.disconnect(seat, reason));
        self.close_tap(reason);
    }

    /// One turn, of bounded length, since the thread has other matches.
    fn poll(&mut self, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<Stop> {
        let instant = Instant::now();
        let now = match_time(self.clock.at(instant), self.start);
        let was_due = self.due;
        if let Err(stop) = self.turn(cx, now) {
            return Poll::Ready(stop);
        }
        if self.due != was_due {
            let wait = self.due.0.saturating_sub(now.0).max(0).unsigned_abs();
            timer.as_mut().reset(instant + Duration::from_micros(wait));
        }
        ready!(timer.poll(cx));
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn turn(&mut self, cx: &mut Context<'_>, now: MatchTime) -> Result<(), Stop> {
        self.check_lease(cx, now)?;
        while let Poll::Ready(arrival) = self.arrivals.poll_recv(cx) {
            match arrival.ok_or(Stop::ServerStopping)? {
                Arrival::Player(request, connection) => self.connect(*request, connection, now),
                Arrival::Tap(tap) => self.tap = tap.open(&mut self.server),
            }
        }
        self.for_each_connection(|server, seat, connection| {
            let mut compatible = Ok(());
            connection.receive(cx, &mut |frame| match server.receive(seat, frame, now) {
                Ok(()) => {}
                // Closing tells the page why, and records the refusal.
                Err(Refusal::UnsupportedVersion(_)) => {
                    compatible = Err(CloseReason::UnsupportedVersion);
                }
                // Any other frame that is refused changes nothing, and the seat plays on.
                Err(refusal) => {
                    let _span = debug_span!("frame", seat = seat.0).entered();
                    refusals::record("match_frames", refusal.into());
                }
            })?;
            compatible
        });
        self.log_term();
        while let Some(Poll::Ready(Some(tick))) = self.commits.as_mut().map(|it| it.poll_recv(cx)) {
            self.server.set_stored(tick);
        }
        self.due = self.due.min(self.server.next_update(now));
        if now >= self.due {
            self.server.update(now);
            self.record(now);
            if let Some(lodger) = &mut self.lodger {
                lodger.update(&self.server, now);
            }
            self.log_term();
            if let Some(Fault(cause)) = self.server.take_fault() {
                // The verifier calls no `view`, so its report may not have this.
                info!("the game of match {} has failed: {cause:?}", self.id);
            }
            self.check_lease(cx, now)?;
            self.check_timeouts(now)?;
            self.transmit(cx, now);
            if self.storing.is_none() {
                self.tap = self.tap.take().and_then(|tap| tap.pass_on(&mut self.server, now));
            }
            self.commit_if_requested();
            self.due = self.server.next_update(now).min(now + MAX_SLEEP);
        } else if self.server.has_frames_to_forward() {
            self.transmit(cx, now);
        }
        Ok(())
    }

    fn connect(
        &mut self,
        request: JoinRequest,
        mut connection: Box<dyn Connection>,
        now: MatchTime,
    ) {
        let (seat, newcomer) = (request.seat, request.admission.as_ref().map(|it| it.body.id));
        let address = request.address;
        if !connection.attach() {
            return;
        }
        if let Err(reason) = self.take_seat(request) {
            debug!(seat = seat.0, ?reason, "connection closed");
            return connection.close(reason, &self.tasks);
        }
        let is_same = std::mem::replace(&mut self.newcomers[seat.index()], newcomer) == newcomer;
        let reason = if is_same { CloseReason::Replaced } else { CloseReason::SeatGivenAway };
        self.disconnect(seat, reason);
        debug!(seat = seat.0, "seat connected");
        self.connections[seat.index()] = Some(connection);
        self.last_connected = now;
        if let Some(lodger) = &mut self.lodger {
            lodger.connect(newcomer.unwrap_or(seat.into()), address);
        }
        // In a slow game every page may be frozen at once. A `mesh` match starts again at a hello.
        if self.active_mesh.is_none() {
            let leave_after = self.server.header().body.rules.leave_after_ms();
            let leave_after = Duration::from_millis(leave_after.into());
            self.abandoned_after = ABANDONED_AFTER.max(leave_after + DESERTION_MARGIN);
        }
    }

    fn take_seat(&mut self, request: JoinRequest) -> Result<(), CloseReason> {
        let JoinRequest { seat, admission, address, .. } = request;
        // Otherwise one address could keep every open match running after its starters have gone.
        if let Some(permit) = &mut self.permit
            && admission.is_some()
            && self.active_mesh.is_none()
        {
            permit.share_with(address).map_err(|_| CloseReason::Busy)?;
        }
        self.server.connect(seat, admission).map_err(|refusal| match refusal {
            Refusal::Replaced => CloseReason::SeatGivenAway,
            Refusal::NoSuchSeat => CloseReason::NoSuchSeat,
            _ => CloseReason::BadAdmission,
        })
    }

    fn close_tap(&mut self, reason: CloseReason) {
        if let Some(tap) = self.tap.take() {
            tap.close(&mut self.server, reason);
        }
    }

    fn check_lease(&mut self, cx: &mut Context<'_>, now: MatchTime) -> Result<(), Stop> {
        let window = self.lease.grant_window();
        if self.lease.is_lost() {
            return Err(Stop::LeaseLost);
        }
        if let Some((after, until)) = window {
            let time = |ms: i64| match_time(Duration::from_millis(ms.unsigned_abs()), self.start);
            self.server.allow_grants(time(after), time(until));
        }
        if let Some(storing) = &mut self.storing
            && let Poll::Ready(stored) = Pin::new(storing).poll(cx)
        {
            (self.storing, self.closed_at) = (None, Some(now));
            stored.map_err(|_| Stop::LeaseLost)?;
        }
        Ok(())
    }

    fn record(&mut self, now: MatchTime) {
        let Some(recorder) = &mut self.recorder else { return };
        let sealed = self.server.sealed();
        recorder.append(&self.server.take_log(), sealed);
        if let Some(after) = recorder.gap() {
            let (lines, through) = self.server.log_after(after);
            recorder.fill_gap(&lines, through, through == sealed);
        }
        self.commit_if_requested();
        let Some(recorder) = self.recorder.take_if(|_| self.server.is_closed()) else { return };
        debug!("match ended, and the server has signed its close");
        self.permit.take_if(|_| now >= MatchTime::default());
        let stored = recorder.finish(self.server.transcript());
        match self.lease.token() {
            Some(_) => self.storing = Some(stored),
            None => self.closed_at = Some(now),
        }
    }

    fn commit_if_requested(&mut self) {
        if self.server.take_store_request()
            && let Some(recorder) = &self.recorder
        {
            recorder.commit_now();
        }
    }

    fn log_term(&mut self) {
        if let Some(TermChange { term, cause }) = self.server.take_term_change() {
            debug!(term = term.number, sealer = term.sealer.0, ?cause, "term began");
        }
    }

    fn check_timeouts(&mut self, now: MatchTime) -> Result<(), Stop> {
        let has_players = self.connections.iter().any(Option::is_some);
        if has_players {
            self.last_connected = now;
        }
        if let Some(active_mesh) = &mut self.active_mesh {
            active_mesh.set(has_players);
            if now >= self.last_connected + FEED_DESERTED_AFTER {
                self.close_tap(CloseReason::MatchOver);
            }
        }
        if now >= self.next_ping {
            self.next_ping = now + PING_INTERVAL;
            self.for_each_connection(|_, _, connection| connection.keep_alive());
        }
        if self.closed_at.is_some_and(|closed_at| now >= closed_at + LINGER) {
            Err(Stop::Finished)
        } else if now >= self.last_connected + self.abandoned_after && !self.server.is_behind() {
            Err(Stop::Abandoned)
        } else if self.recorder.as_ref().is_some_and(|log| log.is_full() || self.archive.is_full())
        {
            Err(Stop::LogTooLarge)
        } else {
            Ok(())
        }
    }

    fn transmit(&mut self, cx: &mut Context<'_>, now: MatchTime) {
        let frames = self.server.transmit(now);
        for (seat, frame) in frames.into_iter().filter(|_| self.storing.is_none()) {
            if let Some(Some(connection)) = self.connections.get_mut(seat.index()) {
                connection.send(frame);
            }
        }
        self.connections.iter_mut().flatten().for_each(|connection| connection.flush(cx));
    }

    /// Closes the connections for which `act` gives a reason.
    fn for_each_connection(
        &mut self,
        mut act: impl FnMut(&mut Server, Seat, &mut dyn Connection) -> Result<(), CloseReason>,
    ) {
        for seat in Seat::all(self.connections.len()) {
            if let Some(connection) = &mut self.connections[seat.index()]
                && let Err(reason) = act(&mut self.server, seat, connection.as_mut())
            {
                self.disconnect(seat, reason);
            }
        }
    }

    fn disconnect(&mut self, seat: Seat, reason: CloseReason) {
        if let Some(connection) = self.connections[seat.index()].take() {
            debug!(seat = seat.0, ?reason, "seat disconnected");
            connection.close(reason, &self.tasks);
        }
    }
}

fn match_time(unix: Duration, start: Duration) -> MatchTime {
    MatchTime::default() + unix - start
}

/// Counts one `mesh` match while a player is connected to it. Counting tasks would not do: such a
/// match never tells the server that it is over, and its task outlives it by minutes.
pub(crate) struct ActiveMesh {
    count: Arc<AtomicUsize>,
    is_counted: bool,
}

impl ActiveMesh {
    pub(crate) fn new(count: Arc<AtomicUsize>) -> Self {
        Self { count, is_counted: false }
    }

    fn set(&mut self, has_players: bool) {
        match (self.is_counted, has_players) {
            (false, true) => _ = self.count.fetch_add(1, Relaxed),
            (true, false) => _ = self.count.fetch_sub(1, Relaxed),
            _ => {}
        }
        self.is_counted = has_players;
    }
}

impl Drop for ActiveMesh {
    fn drop(&mut self) {
        self.set(false);
    }
}
