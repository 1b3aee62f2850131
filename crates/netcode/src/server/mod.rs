//! The server's part in one match.

mod arbiter;
mod closing;
mod consensus;
mod game;
mod referee;
mod stage;

use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::replay::{Header, Line, Mode, SecretKey, Signed, Term};
use tickseal_sim::{Engine, Fault, Seat, Tick};

use self::arbiter::Arbiter;
use self::closing::Closing;
use self::referee::Referee;
use self::stage::Stage;
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::limits::{BLOCK_BUDGET, MAX_FRAME_BYTES, SILENT_AFTER};
use crate::link::Link;
use crate::wire::{Packet, Part, SERVER, Status};
use crate::{Archive, MatchTime, Refusal};

/// Gives the match's game, not yet started.
pub type LoadGame = Box<dyn FnOnce() -> Result<Box<dyn Engine>, Fault>>;

/// What the jobs of all modes work with.
struct Table {
    /// Empty in `mesh`.
    ledger: Ledger,
    key: SecretKey,
    /// By seat.
    links: Vec<Link>,
    /// A job sets this to end the match, and is not called until the close is signed.
    closing: Option<Closing>,
}

/// What the server does in one mode.
trait Job {
    /// Takes a packet's parts. Its status is in the link.
    fn receive(
        &mut self,
        table: &mut Table,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal>;

    fn update(&mut self, table: &mut Table, now: MatchTime);

    fn allow_grants(&mut self, _after: MatchTime, _until: MatchTime) {}

    fn term(&self) -> Option<Term> {
        None
    }

    fn next_update(&self, table: &Table, now: MatchTime) -> MatchTime;

    /// How often `to` should get a packet, if at all.
    fn interval(&self, table: &Table, to: Seat) -> Option<Duration>;

    fn packet_for(&mut self, table: &mut Table, to: Seat, now: MatchTime) -> (Status, Vec<Part>);
}

/// The server's part in one match. Unless that is `hosted`, it forwards packets between seats whose link is
/// down. In `mesh` it grants terms, and holds nothing that must outlive it. In the other modes it
/// seals, so there must never be a second one for the same header.
pub struct Server {
    table: Table,
    job: Box<dyn Job>,
    /// By sender and receiver. Empty in `hosted`, where seats have nothing to tell each other.
    forwarding: Vec<Budget>,
    mail: Vec<(Seat, Vec<u8>)>,
    /// The last tick that [`Server::take_log`] has given out.
    written: Option<Tick>,
}

impl Server {
    /// `header` must be one that `key` has signed. `hosted` calls `load` at once, `refereed` only
    /// if the seats do not all sign one ending, and `mesh` never. Nor is it called for a script.
    /// All but the last seconds of the log go to `archive`.
    pub fn new(
        header: Signed<Header>,
        key: SecretKey,
        load: LoadGame,
        archive: &Arc<dyn Archive>,
        now: MatchTime,
    ) -> Self {
        let body = &header.body;
        let job: Box<dyn Job> = match body.rules.mode {
            Mode::Mesh => Box::new(Arbiter::new(body, now)),
            Mode::Refereed => Box::new(Referee::new(body, load)),
            Mode::Hosted => Box::new(Stage::new(body, load)),
        };
        let links = body.seats.iter().map(|_| Link::new(body.match_id, now)).collect();
        let pairs = if body.rules.mode == Mode::Hosted { 0 } else { body.seats.len().pow(2) };
        let forwarding = (0..pairs).map(|_| Budget::per_second(BLOCK_BUDGET)).collect();
        let mut ledger = Ledger::new(header);
        ledger.archive_in(archive);
        let table = Table { ledger, key, links, closing: None };
        Self { table, job, forwarding, mail: Vec::new(), written: None }
    }

    /// Takes a frame from a seat's socket.
    pub fn receive(&mut self, from: Seat, frame: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let seats = self.table.links.len();
        let link = self.table.links.get_mut(from.index()).ok_or(Refusal::NoSuchSeat)?;
        match *frame {
            _ if frame.len() > MAX_FRAME_BYTES => Err(Refusal::Malformed),
            [SERVER, ref packet @ ..] => {
                link.admit(now)?;
                let parts = link.hear(Packet::decode(packet)?, true, now)?;
                let Some(parts) = parts.filter(|_| !self.is_closing()) else { return Ok(()) };
                let taken = self.job.receive(&mut self.table, from, parts, now);
                taken.map_err(|refusal| self.table.links[from.index()].charge(refusal, now))
            }
            [to, ref packet @ ..] if usize::from(to) < seats && to != from.0 => {
                let budget = self.forwarding.get_mut(from.index() * seats + usize::from(to));
                budget.ok_or(Refusal::NoSuchSeat)?.spend_blocks(frame, now)?;
                self.mail.push((Seat(to), [&[from.0], packet].concat()));
                Ok(())
            }
            _ => Err(Refusal::NoSuchSeat),
        }
    }

    /// Seals, plays and grants what is due, with a bounded amount of work.
    pub fn update(&mut self, now: MatchTime) {
        if !self.is_closing() {
            self.job.update(&mut self.table, now);
        }
        let Table { ledger, key, closing, .. } = &mut self.table;
        if let Some(close) = closing.as_mut().and_then(|closing| closing.advance(ledger)) {
            ledger.sign_close(close, key);
            *closing = None;
        }
    }

    /// Where servers take turns with a `mesh` match: another may have granted terms up to `after`,
    /// and the next may do so from `until`. This one then grants none that either could.
    pub fn allow_grants(&mut self, after: MatchTime, until: MatchTime) {
        self.job.allow_grants(after, until);
    }

    /// In `mesh`, the newest term that the server knows of.
    pub fn term(&self) -> Option<Term> {
        self.job.term()
    }

    /// When [`update`](Self::update) and [`transmit`](Self::transmit) are next due.
    pub fn next_update(&self, now: MatchTime) -> MatchTime {
        if self.is_closing() { now } else { self.job.next_update(&self.table, now) }
    }

    /// Whether a frame waits to be forwarded, so that `transmit` is due at once.
    pub fn has_mail(&self) -> bool {
        !self.mail.is_empty()
    }

    /// The frames to send now. Any of them may be dropped.
    pub fn transmit(&mut self, now: MatchTime) -> Vec<(Seat, Vec<u8>)> {
        // No seat learns of an ending that a crash could still undo.
        if self.is_closing() {
            return std::mem::take(&mut self.mail);
        }
        let mut frames = Vec::new();
        for seat in self.table.ledger.seats() {
            let link = &self.table.links[seat.index()];
            let interval = self.job.interval(&self.table, seat);
            if link.was_heard(SILENT_AFTER, now)
                && interval.is_some_and(|due| link.is_due(due, now))
            {
                let (status, parts) = self.job.packet_for(&mut self.table, seat, now);
                let packet = self.table.links[seat.index()].send(status, parts, now);
                frames.push((seat, packet.frame(SERVER)));
            }
        }
        // Last, since a socket that is full drops the rest.
        frames.append(&mut self.mail);
        frames
    }

    /// Where the server seals, the lines that the log has gained, starting with the header. All of
    /// them together are an `incomplete` replay.
    pub fn take_log(&mut self) -> String {
        let ledger = &self.table.ledger;
        let sealed = Some(ledger.log.sealed());
        if ledger.header().rules.mode == Mode::Mesh || self.written == sealed {
            return String::new();
        }
        ledger.sequel(std::mem::replace(&mut self.written, sealed))
    }

    /// Where the server seals, the whole replay, once it is closed.
    pub fn replay(&self) -> Option<String> {
        self.table.ledger.closed_at().map(|last| self.table.ledger.replay(last))
    }

    /// Whether the match has ended, and its close needs further updates.
    pub fn is_closing(&self) -> bool {
        self.table.closing.is_some()
    }

    /// Whether the server has signed the replay's close.
    pub fn is_closed(&self) -> bool {
        self.table.ledger.closed_at().is_some()
    }

    /// The replay as it stands, closed or not. This is quick, since the archive is shared.
    pub fn transcript(&self) -> Transcript {
        Transcript(self.table.ledger.clone())
    }
}

/// A replay that can be written later, and on another thread.
#[derive(Clone)]
pub struct Transcript(Ledger);

impl Transcript {
    /// Whether it ends with the server's close.
    pub fn is_closed(&self) -> bool {
        self.0.closed_at().is_some()
    }

    /// Hands over each line in turn.
    pub fn write(&self, mut write: impl FnMut(&Line)) {
        self.0.write_replay(self.0.log.sealed(), &mut write);
    }
}

/// The first multiple of `step` after `now`, so that the answer holds however often it is asked.
fn next_beat(now: MatchTime, step: Duration) -> MatchTime {
    let step = step.as_micros() as i64;
    MatchTime((now.0.div_euclid(step) + 1) * step)
}
