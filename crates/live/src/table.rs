//! One live match on its thread: its [`Server`], and the sockets of its seats.

use std::future::poll_fn;
use std::path::Path;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tickseal_netcode::{Archive, LoadGame, MatchTime, Server};
use tickseal_sim::Seat;
use tickseal_sim::replay::{Header, SecretKey, Signed};
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::task::TaskTracker;

use super::archive::FileArchive;
use super::connection::Connection;
use super::goodbye::Goodbye;
use super::journal::Recorder;
use super::limits::{DESERTED_AFTER, LINGER, MAX_SLEEP, PING_INTERVAL};
use super::overview::Attendance;
use super::placement::Hold;
use super::quota::Place;
use crate::clock::Clock;

/// A socket whose hello has been checked.
pub(super) type Arrival = (Seat, Connection);

/// What a match is given before it goes to its thread.
pub(super) struct Setting {
    pub(super) header: Signed<Header>,
    pub(super) key: SecretKey,
    pub(super) clock: Clock,
    /// Where the match's archive goes.
    pub(super) folder: Arc<Path>,
    /// Closes when the server stops.
    pub(super) arrivals: Receiver<Arrival>,
    /// Absent in `mesh`.
    pub(super) recorder: Option<Recorder>,
    /// Only in `mesh`.
    pub(super) attendance: Option<Attendance>,
    pub(super) place: Place,
    /// Absent outside a cluster.
    pub(super) hold: Option<Hold>,
    pub(super) tasks: TaskTracker,
}

pub(super) struct Table {
    server: Server,
    archive: Arc<FileArchive>,
    clock: Clock,
    start: Duration,
    arrivals: Receiver<Arrival>,
    /// By seat.
    sockets: Vec<Option<Connection>>,
    /// Given back at the close, so that a rematch need not wait for this one to linger.
    place: Option<Place>,
    recorder: Option<Recorder>,
    attendance: Option<Attendance>,
    hold: Option<Hold>,
    /// Under a lease, nobody sees the ending until it is stored: another node may have ended the
    /// match as incomplete by now.
    storing: Option<oneshot::Receiver<()>>,
    tasks: TaskTracker,
    due: MatchTime,
    next_pulse: MatchTime,
    last_attended: MatchTime,
    closed_at: Option<MatchTime>,
}

impl Table {
    pub(super) fn new(setting: Setting, load: LoadGame) -> Self {
        let Setting {
            header,
            key,
            clock,
            folder,
            arrivals,
            recorder,
            attendance,
            place,
            hold,
            tasks,
        } = setting;
        let start = Duration::from_millis(header.body.start_ms);
        let now = match_time(clock.now(), start);
        let sockets = header.body.seats.iter().map(|_| None).collect();
        let archive = Arc::new(FileArchive::new(header.body.match_id, folder));
        Self {
            server: Server::new(header, key, load, &(archive.clone() as Arc<dyn Archive>), now),
            archive,
            clock,
            start,
            arrivals,
            sockets,
            place: Some(place),
            recorder,
            attendance,
            hold,
            storing: None,
            tasks,
            due: now,
            next_pulse: now + PING_INTERVAL,
            last_attended: now,
            closed_at: None,
        }
    }

    /// Serves the match until it is over, deserted or stopped.
    pub(super) async fn run(mut self) {
        self.record(self.due);
        let mut timer = pin!(sleep(Duration::ZERO));
        let goodbye = poll_fn(|cx| self.poll(cx, timer.as_mut())).await;
        if let Some(recorder) = self.recorder.take() {
            while self.server.is_closing() {
                self.server.update(self.due);
                yield_now().await;
            }
            drop(recorder.finish(self.server.transcript()));
        }
        Seat::all(self.sockets.len()).for_each(|seat| self.dismiss(seat, goodbye));
    }

    /// One turn, of bounded length, since the thread has other matches.
    fn poll(&mut self, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<Goodbye> {
        let instant = Instant::now();
        let now = match_time(self.clock.at(instant), self.start);
        let was_due = self.due;
        if let Err(goodbye) = self.turn(cx, now) {
            return Poll::Ready(goodbye);
        }
        if self.due != was_due {
            let wait = self.due.0.saturating_sub(now.0).max(0).unsigned_abs();
            timer.as_mut().reset(instant + Duration::from_micros(wait));
        }
        ready!(timer.poll(cx));
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn turn(&mut self, cx: &mut Context<'_>, now: MatchTime) -> Result<(), Goodbye> {
        self.check_hold(cx, now)?;
        while let Poll::Ready(arrival) = self.arrivals.poll_recv(cx) {
            let (seat, mut socket) = arrival.ok_or(Goodbye::STOPPING)?;
            if socket.is_abandoned() {
                continue;
            }
            socket.socket().into_iter().for_each(|socket| socket.move_here());
            self.dismiss(seat, Goodbye::REPLACED);
            self.sockets[seat.index()] = Some(socket);
            self.last_attended = now;
        }
        self.for_each_socket(|server, seat, socket| {
            // A frame that is refused changes nothing, and the seat plays on.
            socket.receive(cx, |frame| _ = server.receive(seat, frame, now))
        });
        self.due = self.due.min(self.server.next_update(now));
        if now >= self.due {
            self.server.update(now);
            self.record(now);
            self.check_hold(cx, now)?;
            self.check_age(now)?;
            self.transmit(cx, now);
            self.due = self.server.next_update(now).min(now + MAX_SLEEP);
        } else if self.server.has_mail() {
            self.transmit(cx, now);
        }
        Ok(())
    }

    fn check_hold(&mut self, cx: &mut Context<'_>, now: MatchTime) -> Result<(), Goodbye> {
        let Some(hold) = &self.hold else { return Ok(()) };
        let grants = hold.grants();
        if hold.tenure.is_lost() {
            return Err(if grants.is_some() { Goodbye::ELSEWHERE } else { Goodbye::OVER });
        }
        if let Some((after, until)) = grants {
            let time = |ms: i64| match_time(Duration::from_millis(ms.unsigned_abs()), self.start);
            self.server.allow_grants(time(after), time(until));
        }
        if let Some(Poll::Ready(stored)) = self.storing.as_mut().map(|wait| Pin::new(wait).poll(cx))
        {
            (self.storing, self.closed_at) = (None, Some(now));
            stored.map_err(|_| Goodbye::OVER)?;
        }
        Ok(())
    }

    fn record(&mut self, now: MatchTime) {
        let Some(recorder) = &mut self.recorder else { return };
        recorder.append(&self.server.take_log());
        let Some(recorder) = self.recorder.take_if(|_| self.server.is_closed()) else { return };
        self.place = None;
        let stored = recorder.finish(self.server.transcript());
        match self.hold {
            Some(_) => self.storing = Some(stored),
            None => self.closed_at = Some(now),
        }
    }

    fn check_age(&mut self, now: MatchTime) -> Result<(), Goodbye> {
        let has_players = self.sockets.iter().any(Option::is_some);
        if has_players {
            self.last_attended = now;
        }
        if let Some(attendance) = &mut self.attendance {
            attendance.set(has_players);
        }
        if now >= self.next_pulse {
            self.next_pulse = now + PING_INTERVAL;
            self.for_each_socket(|_, _, way| {
                way.socket().map_or(Ok(()), |socket| socket.check_pulse())
            });
        }
        let is_over = self.closed_at.is_some_and(|closed_at| now >= closed_at + LINGER)
            || now >= self.last_attended + DESERTED_AFTER
            || self.recorder.as_ref().is_some_and(|log| log.is_full() || self.archive.is_full());
        if is_over { Err(Goodbye::OVER) } else { Ok(()) }
    }

    fn transmit(&mut self, cx: &mut Context<'_>, now: MatchTime) {
        let frames = self.server.transmit(now);
        for (seat, frame) in frames.into_iter().filter(|_| self.storing.is_none()) {
            if let Some(Some(socket)) = self.sockets.get_mut(seat.index()) {
                socket.send(frame);
            }
        }
        self.sockets
            .iter_mut()
            .flatten()
            .filter_map(Connection::socket)
            .for_each(|socket| socket.flush(cx));
    }

    /// Closes those for which `act` gives a reason.
    fn for_each_socket(
        &mut self,
        mut act: impl FnMut(&mut Server, Seat, &mut Connection) -> Result<(), Goodbye>,
    ) {
        for seat in Seat::all(self.sockets.len()) {
            if let Some(socket) = &mut self.sockets[seat.index()]
                && let Err(goodbye) = act(&mut self.server, seat, socket)
            {
                self.dismiss(seat, goodbye);
            }
        }
    }

    fn dismiss(&mut self, seat: Seat, goodbye: Goodbye) {
        if let Some(socket) = self.sockets[seat.index()].take() {
            socket.close(goodbye, &self.tasks);
        }
    }
}

fn match_time(unix: Duration, start: Duration) -> MatchTime {
    MatchTime::default() + unix - start
}
