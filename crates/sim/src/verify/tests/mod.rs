//! Replays of format 2, written line by line. Those that the netcode writes are tested there.

mod actions;
mod admissions;
mod failures;
mod headers;
mod own_inputs;
mod participation;
mod rankable;
mod repeats;
mod secrets;

use super::{Report, Trust, verify};
use crate::format::{
    Action, Chain, Checkpoint, Close, Entry, FORMAT_2, Header, Input, Line, Mode, Occupant,
    OccupantId, Player, ReadError, Reveal, Rules, Seal, SecretKey, Seed, Signable, Signed, Term,
    Writer, sha256,
};
use crate::v2::{Game, Native, Setup, Step};
use crate::{Body, Engine, Hex, Seat, Tick};

/// The tick at which [`Diary`] is over.
const END: Tick = 20;

/// The server's share, where a match is secret.
const REVEAL: Reveal = Reveal { share: Hex([3; 32]) };

/// Notes who comes and acts when, and gives that as its result.
#[derive(Clone)]
struct Diary {
    tick: Tick,
    notes: Vec<String>,
}

impl Game for Diary {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        let names = setup.players.iter().flatten().map(|player| player.name.clone());
        let seed = setup.secret.then(|| format!("secretly {}", Hex(setup.seed)));
        Ok(Self { tick: 0, notes: names.chain(seed).collect() })
    }

    fn step(&mut self, step: &Step<'_>) {
        self.tick += 1;
        for player in step.joined.iter().flat_map(|seat| &step.players[seat.index()]) {
            self.notes.push(format!("{} {} at {}", player.name, player.metadata, self.tick));
        }
        for action in step.actions {
            self.notes.push(format!("{}: {} at {}", action.seat.0, action.value, self.tick));
        }
    }

    fn hash(&self) -> u64 {
        u64::from(self.tick) << 8 | self.notes.len() as u64
    }

    fn result(&self) -> Option<String> {
        (self.tick == END).then(|| self.notes.join(", "))
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

fn issuer() -> SecretKey {
    SecretKey::from_seed(&[0xff; 32])
}

fn key_of(id: u16) -> SecretKey {
    SecretKey::from_seed(&sha256(&id.to_be_bytes()).0)
}

fn occupant(id: u16, seat: u8) -> Occupant {
    let (key, name, user) = (key_of(id).public(), format!("P{id}"), format!("user-{id}"));
    let player = Player { authenticated: true, key, name, user };
    Occupant { id: OccupantId(id), seat: Seat(seat), player, metadata: format!("[{id}]") }
}

fn action(id: u16, seat: u8, number: u32, value: &str) -> Action {
    Action { number, occupant: OccupantId(id), seat: Seat(seat), value: value.into() }
}

/// Four seats, of which 0 and 2 are taken.
fn header(mode: Mode) -> Header {
    let (module, options) = (sha256(b"diary").into(), String::new());
    Header {
        format: FORMAT_2,
        issuer: issuer().public(),
        match_id: Hex([1; 16]),
        rules: Rules {
            deadline_ms: 400,
            leave_after_ms: None,
            secret: false,
            mode,
            module,
            options,
            tick_micros: 16_667,
        },
        sealer: (mode == Mode::Mesh).then_some(Seat(0)),
        seed: Seed::Public(Hex([2; 32])),
        start_ms: 0,
        size: 4,
        starters: vec![occupant(0, 0), occupant(2, 2)],
        bundle: None,
        join_in_progress: true,
        watch_delay_ms: None,
    }
}

fn judge(text: &str) -> Result<Report, ReadError> {
    let trust = Trust { keys: &[issuer().public()], required: false };
    verify(text.as_bytes(), trust, |_| Ok(Native::<Diary>::boxed()))
}

/// Writes whatever it is told to, with a true chain and true signatures.
struct Scribe {
    header: Header,
    lines: Vec<Line>,
    chain: Chain,
    term: Option<Term>,
    tick: Tick,
    game: Box<dyn Engine>,
    entries: Vec<Entry>,
}

impl Scribe {
    fn new(header: Header) -> Self {
        let mut game = Native::<Diary>::boxed();
        game.init_with(&header.start(Some(&REVEAL)).unwrap()).unwrap();
        Self {
            lines: vec![Line::Header(header.clone().sign(&issuer()).into())],
            chain: Chain::start(&header),
            term: Term::first(&header),
            tick: 0,
            game,
            entries: Vec::new(),
            header,
        }
    }

    fn signed<T: Signable>(&self, body: T, signer: Option<OccupantId>) -> Signed<T> {
        Signed::new(body, self.header.match_id, &signer.map_or_else(issuer, |id| key_of(id.0)))
    }

    /// Seals the same `inputs`, separated by spaces, through `tick`.
    fn seal(&mut self, inputs: &str, tick: Tick) -> &mut Self {
        let input = |text: &str| serde_json::from_value(text.into()).unwrap();
        let inputs: Vec<Input> = inputs.split(' ').map(input).collect();
        let (commands, presence): (Vec<_>, Vec<_>) =
            inputs.iter().map(|input| (input.command(), input.presence())).unzip();
        for tick in self.tick + 1..=tick {
            let seal = Seal { inputs: inputs.clone(), tick };
            (self.chain, self.tick) = (self.chain.extend(&seal), tick);
            self.lines.push(Line::Seal(seal));
            self.game.step_with(&commands, &presence, &self.entries).unwrap();
            self.entries.clear();
        }
        self
    }

    fn admit(&mut self, id: u16, seat: u8) -> &mut Self {
        self.enter(self.signed(occupant(id, seat), None))
    }

    fn enter(&mut self, admission: Signed<Occupant>) -> &mut Self {
        self.push(Entry::Admission(admission))
    }

    fn act(&mut self, id: u16, seat: u8, number: u32, value: &str) -> &mut Self {
        self.push(Entry::Action(action(id, seat, number, value)))
    }

    fn push(&mut self, entry: Entry) -> &mut Self {
        self.chain = self.chain.enter(&entry);
        self.lines.push(entry.clone().into());
        self.entries.push(entry);
        self
    }

    fn checkpoint(&mut self, signer: Option<Occupant>) -> Checkpoint {
        Checkpoint {
            chain: self.chain,
            occupant: signer.as_ref().and_then(Occupant::admitted_id),
            result: self.game.result().unwrap(),
            seat: signer.map(|signer| signer.seat),
            state: Hex(self.game.hash().unwrap().to_be_bytes()),
            term: self.term.map_or(0, |term| term.number),
            tick: self.tick,
        }
    }

    fn sign(&mut self, id: u16, seat: u8) -> &mut Self {
        self.sign_changed(id, seat, |_| {})
    }

    fn sign_changed(&mut self, id: u16, seat: u8, change: fn(&mut Checkpoint)) -> &mut Self {
        let mut checkpoint = self.checkpoint(Some(occupant(id, seat)));
        change(&mut checkpoint);
        self.lines.push(Line::Checkpoint(self.signed(checkpoint, Some(OccupantId(id)))));
        self
    }

    fn sign_as_server(&mut self) -> &mut Self {
        let checkpoint = self.checkpoint(None);
        self.lines.push(Line::Checkpoint(self.signed(checkpoint, None)));
        self
    }

    /// A grant or a hand-over, as `number` says.
    fn term(&mut self, number: u32, id: u16, seat: u8) -> &mut Self {
        let term = Term { number, occupant: occupant(id, seat).admitted_id(), sealer: Seat(seat) };
        let signer = self.term.filter(|_| !term.is_grant()).map(Term::sealer_id);
        self.lines.push(Line::Term(self.signed(term, signer)));
        (self.chain, self.term) = (self.chain.open(&term), Some(term));
        self
    }

    fn close(&mut self) -> &mut Self {
        let close = Close { digest: self.writer().digest(), tick: self.tick };
        self.lines.push(Line::Close(self.signed(close, self.term.map(Term::sealer_id))));
        self
    }

    fn writer(&self) -> Writer {
        let mut writer = Writer::default();
        self.lines.iter().for_each(|line| writer.push(line));
        writer
    }

    fn text(&self) -> String {
        self.writer().into_text()
    }

    fn report(&self) -> Report {
        judge(&self.text()).unwrap()
    }
}

/// A `mesh` match up to its last seal. Occupant 4 takes seat 1, and seals once the starter of
/// seat 0 has left. Then occupant 7 takes that seat, and seat 3 stays empty.
fn drop_in(departure: fn(&mut Scribe) -> &mut Scribe) -> Scribe {
    let mut scribe = Scribe::new(header(Mode::Mesh));
    scribe.seal("01 left 02 left", 4).sign(0, 0).sign(2, 2);
    scribe.admit(4, 1).seal("01 away missing left", 6).seal("01 03 02 left", 9);
    departure(scribe.term(1, 4, 1).seal("left 03 02 left", 10));
    scribe.seal("left 03 02 left", 12).admit(7, 0).seal("04 03 02 left", END);
    scribe
}

/// [`drop_in`], signed by all and closed.
fn whole_drop_in() -> Scribe {
    let mut scribe = drop_in(|scribe| scribe.sign(0, 0));
    scribe.sign(7, 0).sign(4, 1).sign(2, 2).close();
    scribe
}
