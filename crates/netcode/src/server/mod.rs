//! The server's part in one match.

mod arbiter;
mod closing;
mod game;
mod hosted;
mod lodging;
mod play_out;
mod referee;
mod script_ending;
mod sign_requests;
mod snapshots;
mod storage;
mod views;

use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::format::{Header, Line, Mode, Occupant, Reveal, SecretKey, Signed, Term};
use tickseal_sim::verify::Trace;
use tickseal_sim::{Engine, Fault, Seat, Tick};

use self::arbiter::Arbiter;
use self::closing::Closing;
use self::hosted::HostedGame;
use self::lodging::Lodging;
pub use self::lodging::{Lodged, LodgedStatus};
use self::referee::Referee;
use self::storage::Storage;
use crate::budget::Budget;
use crate::feed::{FeedPiece, FeedWriter, ViewFeed};
use crate::ledger::Ledger;
use crate::limits::{BLOCK_BUDGET, MAX_FRAME_BYTES, MAX_REWRITTEN_TICKS, SILENT_AFTER};
use crate::link::Link;
use crate::wire::{Part, SERVER, Status};
use crate::{Archive, MatchTime, Refusal};

/// Gives the match's game, not yet started.
pub type LoadGame = Box<dyn FnOnce() -> Result<Box<dyn Engine>, Fault>>;

/// A new term in a `mesh` match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TermChange {
    /// Its number and its sealer.
    pub term: Term,
    /// Why the sealer changed.
    pub cause: TermCause,
}

/// Why a `mesh` match has a new sealer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermCause {
    /// The last sealer handed over, because its page is hidden or its player is leaving.
    HandedOver,
    /// This server granted the term, because the last sealer did not answer.
    SealerSilent,
    /// This server granted the term, because the last sealer answered that it does not seal, as
    /// after a reload.
    SealerStopped,
    /// A seat showed a term that was granted before a restart, or by another node.
    GrantedEarlier,
}

/// The state that all modes share.
struct MatchState {
    /// In `mesh` it has no seals.
    ledger: Ledger,
    key: SecretKey,
    /// By seat.
    links: Vec<Link>,
    /// The mode's handler sets this to end the match, and is not called until the close is signed.
    closing: Option<Closing>,
    /// Why the server's game failed, until that is asked for.
    fault: Option<Fault>,
    /// While the match is watched.
    feed: Option<FeedWriter>,
    /// In its place, in a secret match that can be watched.
    view_feed: Option<ViewFeed>,
    storage: Storage,
    /// In `mesh`, from format 2 on.
    lodging: Option<Lodging>,
    /// In `refereed`, once the server's run has come to the ending.
    trace: Option<Trace>,
}

/// What the server does in one mode.
trait ModeHandler {
    /// Takes a packet's parts. The packet's status is already in the seat's link.
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal>;

    fn update(&mut self, state: &mut MatchState, now: MatchTime);

    fn allow_grants(&mut self, _after: MatchTime, _until: MatchTime) {}

    fn take_term_change(&mut self) -> Option<TermChange> {
        None
    }

    fn is_behind(&self, _state: &MatchState) -> bool {
        false
    }

    fn next_update(&self, state: &MatchState, now: MatchTime) -> MatchTime;

    /// How often `to` should get a packet, if at all.
    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration>;

    /// Whether `to` should get a packet at `time`.
    fn is_packet_due(&self, state: &MatchState, to: Seat, time: MatchTime) -> bool {
        let link = &state.links[to.index()];
        link.was_heard(SILENT_AFTER, time)
            && self.interval(state, to).is_some_and(|due| link.is_due(due, time))
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        now: MatchTime,
    ) -> (Status, Vec<Part>);
}

/// The server's part in one match.
///
/// Except in `hosted`, it forwards packets between seats whose link is down. In `mesh` it grants
/// terms, and holds nothing that must outlive it. In the other modes it seals, so there must never
/// be a second server for the same header.
pub struct Server {
    state: MatchState,
    handler: Box<dyn ModeHandler>,
    /// By sender and receiver. Empty in `hosted`, where seats have nothing to tell each other.
    forwarding: Vec<Budget>,
    /// The frames that wait to be forwarded, each with its receiver.
    outbox: Vec<(Seat, Vec<u8>)>,
    /// The last tick that [`Server::take_log`] has given out.
    written: Option<Tick>,
}

impl Server {
    /// `header` must be one that `key` has signed. `hosted` calls `load` at once, `refereed` by
    /// the end of the match, and `mesh` never. If it fails in `refereed`, the seats' endings close
    /// the match. All but the last seconds of the log go to `archive`.
    ///
    /// A secret match needs the server's share of its seed, `reveal`. That goes into the log at
    /// once, so nobody may be shown the log until the match has ended.
    pub fn new(
        header: Signed<Header>,
        reveal: Option<Reveal>,
        key: SecretKey,
        load: LoadGame,
        archive: &Arc<dyn Archive>,
        now: MatchTime,
    ) -> Self {
        let (body, mut fault) = (&header.body, None);
        let handler: Box<dyn ModeHandler> = match body.rules.mode {
            Mode::Mesh => Box::new(Arbiter::new(body, now)),
            Mode::Refereed => Box::new(Referee::new(body, load)),
            Mode::Hosted => Box::new(HostedGame::new(body, reveal.as_ref(), load, &mut fault)),
        };
        let links =
            Seat::all(body.size).map(|seat| Link::new(body, Some(seat), None, now)).collect();
        let pairs = if body.rules.mode == Mode::Hosted { 0 } else { body.size.pow(2) };
        let forwarding = (0..pairs).map(|_| Budget::per_second(BLOCK_BUDGET)).collect();
        let view_feed = ViewFeed::new(body);
        let lodging = Lodging::new(body, now).filter(|_| body.rules.mode == Mode::Mesh);
        let mut ledger = Ledger::new(header);
        ledger.reveal = reveal;
        ledger.archive_in(archive);
        ledger.log.withhold_after(0);
        let storage = Storage::default();
        let state = MatchState {
            ledger,
            key,
            links,
            closing: None,
            fault,
            feed: None,
            view_feed,
            storage,
            lodging,
            trace: None,
        };
        Self { state, handler, forwarding, outbox: Vec::new(), written: None }
    }

    /// Gives a seat's socket to the holder of `admission`, or else to the seat's starter. The caller
    /// has checked that it holds that player's key. A seat's earlier occupant never gets it back.
    pub fn connect(
        &mut self,
        seat: Seat,
        admission: Option<Signed<Occupant>>,
    ) -> Result<(), Refusal> {
        let MatchState { links, ledger, .. } = &mut self.state;
        let link = links.get_mut(seat.index()).ok_or(Refusal::NoSuchSeat)?;
        match admission {
            Some(admission) => {
                ledger.log.learn(&admission)?;
                link.introduce(&admission, ledger.header())
            }
            None if ledger.header().starter(seat).is_none() => Err(Refusal::NoSuchSeat),
            None if link.admission().is_some() => Err(Refusal::Replaced),
            None => Ok(()),
        }
    }

    /// Takes a frame from a seat's socket, or says why it was refused.
    pub fn receive(&mut self, from: Seat, frame: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let seats = self.state.links.len();
        let link = self.state.links.get_mut(from.index()).filter(|link| link.occupant().is_some());
        let link = link.ok_or(Refusal::NoSuchSeat)?;
        match *frame {
            _ if frame.len() > MAX_FRAME_BYTES => Err(Refusal::Malformed),
            [SERVER, ref packet @ ..] => {
                link.admit(now)?;
                let parts = link.receive(link.decode(packet)?, true, now)?;
                let Some(parts) = parts.filter(|_| !self.is_closing()) else { return Ok(()) };
                let taken = self.handler.receive(&mut self.state, from, parts, now);
                taken.map_err(|refusal| self.state.links[from.index()].charge(refusal, now))
            }
            [to, ref packet @ ..] if usize::from(to) < seats && to != from.0 => {
                let budget = self.forwarding.get_mut(from.index() * seats + usize::from(to));
                budget.ok_or(Refusal::NoSuchSeat)?.spend_blocks(frame, now)?;
                self.outbox.push((Seat(to), [&[from.0], packet].concat()));
                Ok(())
            }
            _ => Err(Refusal::NoSuchSeat),
        }
    }

    /// Seals, plays and grants what is due, with a bounded amount of work.
    pub fn update(&mut self, now: MatchTime) {
        if !self.is_closing() {
            self.handler.update(&mut self.state, now);
        }
        let MatchState { ledger, key, closing, storage, .. } = &mut self.state;
        storage.clear_news();
        if let Some(tick) = ledger.log.last_action() {
            storage.request(tick);
        }
        if let Some(close) = closing.as_mut().and_then(|closing| closing.advance(ledger)) {
            ledger.sign_close(close, key);
            *closing = None;
        }
    }

    /// For a `mesh` match that moves between nodes: an earlier node may have granted terms up to
    /// `after`, and the next may do so from `until`. This server then grants no number that either
    /// could.
    pub fn allow_grants(&mut self, after: MatchTime, until: MatchTime) {
        self.handler.allow_grants(after, until);
    }

    /// The newest change of term since the last call. `receive` and `update` can each cause one.
    pub fn take_term_change(&mut self) -> Option<TermChange> {
        self.handler.take_term_change()
    }

    /// What each player of a `mesh` match has lodged with this server. Empty in any other mode, and
    /// in format 1.
    pub fn lodged(&self, now: MatchTime) -> Vec<Lodged> {
        let roster = self.state.ledger.log.roster();
        self.state.lodging.as_ref().map_or_else(Vec::new, |lodging| lodging.list(roster, now))
    }

    /// Why the server's own run of the game failed, once.
    pub fn take_fault(&mut self) -> Option<Fault> {
        self.state.fault.take()
    }

    /// Whether the server has ticks yet to play, which may hold the match's ending.
    pub fn is_behind(&self) -> bool {
        !self.is_closed() && self.handler.is_behind(&self.state)
    }

    /// When [`update`](Self::update), [`transmit`](Self::transmit) and
    /// [`poll_feed`](Self::poll_feed) are next due.
    pub fn next_update(&self, now: MatchTime) -> MatchTime {
        let has_work = self.is_closing() || self.is_behind() || self.state.storage.has_news();
        let due = if has_work { now } else { self.handler.next_update(&self.state, now) };
        let view_poll = self.state.view_feed.as_ref().and_then(|feed| feed.next_poll(now));
        let poll = self.state.feed.as_ref().map(|feed| feed.next_poll(now)).or(view_poll);
        poll.map_or(due, |poll| due.min(poll))
    }

    /// Whether a frame waits to be forwarded, so that `transmit` is due at once.
    pub fn has_frames_to_forward(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// The frames to send now. Any of them may be dropped.
    pub fn transmit(&mut self, now: MatchTime) -> Vec<(Seat, Vec<u8>)> {
        // No seat learns of an ending that a crash could still undo, or before its last acknowledgement.
        if self.is_closing() || self.is_closed() && self.state.storage.is_awaited() {
            return std::mem::take(&mut self.outbox);
        }
        let mut frames = Vec::new();
        for seat in self.state.ledger.seats() {
            if self.handler.is_packet_due(&self.state, seat, now) {
                let (status, parts) = self.handler.packet_for(&mut self.state, seat, now);
                let packet = self.state.links[seat.index()].send(status, parts, now);
                frames.push((seat, packet.frame(SERVER)));
            }
        }
        // Forwarded frames go last, since a socket that is full drops the rest.
        frames.append(&mut self.outbox);
        frames
    }

    /// The match's header.
    pub fn header(&self) -> &Signed<Header> {
        self.state.ledger.signed_header()
    }

    /// Starts the feed for watchers, from tick 0, or in a secret match from the present view. False
    /// if the match cannot be watched.
    pub fn start_feed(&mut self) -> bool {
        self.state.feed = FeedWriter::new(self.state.ledger.header());
        self.state.view_feed.as_mut().map(ViewFeed::start).is_some() || self.state.feed.is_some()
    }

    /// Ends the feed's work, and in `mesh` the sealer's.
    pub fn stop_feed(&mut self) {
        self.state.feed = None;
        if let Some(feed) = &mut self.state.view_feed {
            feed.stop();
        }
    }

    /// The feed's next piece, if one is due.
    pub fn poll_feed(&mut self, now: MatchTime) -> Option<FeedPiece> {
        let MatchState { feed, view_feed, ledger, closing, storage, .. } = &mut self.state;
        match view_feed {
            _ if closing.is_some() => None,
            Some(feed) => feed.poll(ledger, storage.stored(), now),
            None => feed.as_mut()?.poll(ledger, now),
        }
    }

    /// Where the server seals, the lines that the log has gained, starting with the header. All of
    /// them together are an `incomplete` replay.
    pub fn take_log(&mut self) -> String {
        let ledger = &self.state.ledger;
        let sealed = Some(ledger.log.sealed());
        if ledger.header().rules.mode == Mode::Mesh || self.written == sealed {
            return String::new();
        }
        ledger.lines_between(std::mem::replace(&mut self.written, sealed), ledger.log.sealed())
    }

    /// The last tick that the server has sealed.
    pub fn sealed(&self) -> Tick {
        self.state.ledger.log.sealed()
    }

    /// For a caller that has had to drop some of those lines: the first that follow tick `after`, and
    /// their last tick.
    pub fn log_after(&self, after: Tick) -> (String, Tick) {
        let through = self.sealed().min(after.saturating_add(MAX_REWRITTEN_TICKS));
        (self.state.ledger.lines_between(Some(after), through), through)
    }

    /// Whether something has begun to wait for the log to be stored as far as it goes. Ask after
    /// `update`, `transmit` and `poll_feed`.
    pub fn take_store_request(&mut self) -> bool {
        self.state.storage.take_request()
    }

    /// Says that the log is stored through `tick`. Until then no action in it is acknowledged, and no
    /// view of a secret match sent.
    pub fn set_stored(&mut self, tick: Tick) {
        let MatchState { ledger, storage, .. } = &mut self.state;
        storage.set_stored(tick);
        ledger.log.withhold_after(storage.stored().unwrap_or(0));
    }

    /// Where the server seals, the whole replay, once it is closed.
    pub fn replay(&self) -> Option<String> {
        self.state.ledger.closed_at().map(|last| self.state.ledger.replay(last))
    }

    /// Whether the match has ended, and its close needs further updates.
    pub fn is_closing(&self) -> bool {
        self.state.closing.is_some()
    }

    /// Whether the server has signed the replay's close.
    pub fn is_closed(&self) -> bool {
        self.state.ledger.closed_at().is_some()
    }

    /// The replay as it stands, closed or not. This is quick, since the archive is shared.
    pub fn transcript(&self) -> Transcript {
        Transcript { ledger: self.state.ledger.clone(), trace: self.state.trace.clone() }
    }
}

/// A replay that can be written later, and on another thread.
#[derive(Clone)]
pub struct Transcript {
    ledger: Ledger,
    trace: Option<Trace>,
}

impl Transcript {
    /// Whether it ends with the server's close.
    pub fn is_closed(&self) -> bool {
        self.ledger.closed_at().is_some()
    }

    /// In `refereed`, the server's own run of this log, if that came to the ending.
    pub fn trace(&self) -> Option<Trace> {
        self.trace.clone()
    }

    /// Hands over each line in turn.
    pub fn write(&self, mut write: impl FnMut(&Line)) {
        self.ledger.write_replay(self.ledger.log.sealed(), &mut write);
    }
}
