//! A cheap game in which every command, presence and random number changes all that follows.

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use tickseal_netcode::simulation::{Conditions, Lobby, Plan, Simulation};
use tickseal_netcode::{MatchTime, Outcome, Server, Settings, Statistics, View};
use tickseal_sim::format::{
    GameId, Hash, Input, Line, Mode, OccupantId, Opening, ReadError, Reader, Rules,
};
use tickseal_sim::verify::{Report, Trust, verify};
use tickseal_sim::{
    Body, Command, Engine, Fault, Game, Hex, Native, Presence, Rng, Seat, Setup, Shape,
    StateHasher, Tick, v2,
};

#[derive(Clone)]
pub(crate) struct Tally {
    state: StateHasher,
    rng: Rng,
    tick: u32,
    ticks_left: u32,
    /// How often each seat has begun to press key 4, and whether it does.
    presses: Vec<(u32, bool)>,
    events: Vec<Body>,
}

/// The kind of the one body, whose x is the tick.
pub(crate) const RUNNER: u16 = 0;
/// The kind of an event in every tick, whose value is from the state's hash.
pub(crate) const STATE: u16 = 1;
/// The kind of the event that a seat begins to press key 4.
pub(crate) const PRESS: u16 = 2;

fn body(id: u32, kind: u16, seat: Option<Seat>, value: i32) -> Body {
    let shape = if kind == RUNNER { Shape::Circle } else { Shape::Event };
    let position = [value as f32, 0.0];
    Body { id, kind, shape, seat, position, angle: 0.0, half_extents: [1.0; 2], value }
}

impl Game for Tally {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        let ticks_left = setup.options.parse().map_err(|_| "the options are a number")?;
        let (state, rng) = (StateHasher::default(), Rng::new(&setup.seed));
        let presses = vec![(0, false); setup.seats];
        Ok(Self { state, rng, tick: 0, ticks_left, presses, events: Vec::new() })
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        (self.tick, self.ticks_left) = (self.tick + 1, self.ticks_left - 1);
        self.events.clear();
        for (seat, (count, is_held)) in Seat::all(commands.len()).zip(&mut self.presses) {
            let was_held = std::mem::replace(is_held, commands[seat.index()].bytes() == [4]);
            if *is_held && !was_held {
                *count += 1;
                self.events.push(body(*count, PRESS, Some(seat), 0));
            }
        }
        for (command, &presence) in commands.iter().zip(presence) {
            self.state.bytes(command.bytes()).int(presence as u8);
            // How many numbers are drawn depends on the commands, so a wrong guess spoils the rest.
            if !command.bytes().is_empty() {
                self.state.int(self.rng.next_u32());
            }
        }
    }

    fn hash(&self) -> u64 {
        self.state.finish()
    }

    fn result(&self) -> Option<String> {
        (self.ticks_left == 0).then(|| format!("tally {}", self.hash() % 1000))
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        bodies.push(body(0, RUNNER, None, self.tick as i32));
        bodies.push(body(self.tick, STATE, None, self.hash() as i32));
        bodies.extend(&self.events);
    }
}

/// The tally for open seats, which also depends on who sits where, and on when they came. With an
/// `ERROR` its hash is off by that much.
#[derive(Clone)]
pub(crate) struct OpenTally<const ERROR: u64 = 0>(Tally);

const OPEN_TALLY: Hash = Hex([8; 32]);

impl<const ERROR: u64> v2::Game for OpenTally<ERROR> {
    fn init(setup: &v2::Setup<'_>) -> Result<Self, String> {
        let v2::Setup { seed, seats, tick_micros, options, .. } = *setup;
        Tally::init(&Setup { seed, seats, tick_micros, options }).map(Self)
    }

    fn step(&mut self, step: &v2::Step<'_>) {
        for player in step.players.iter().flatten() {
            self.0.state.bytes(player.name.as_bytes()).bytes(player.metadata.as_bytes());
        }
        step.joined.iter().for_each(|seat| _ = self.0.state.int(seat.0));
        for action in step.actions {
            self.0.state.int(action.seat.0).bytes(action.value.as_bytes());
        }
        let presence = step.presence.iter().map(|presence| match presence {
            v2::Presence::Present => Presence::Present,
            v2::Presence::Away => Presence::Away,
            _ => Presence::Left,
        });
        self.0.step(step.commands, &presence.collect::<Vec<_>>());
    }

    fn hash(&self) -> u64 {
        self.0.hash().wrapping_add(ERROR)
    }

    fn result(&self) -> Option<String> {
        self.0.result()
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        self.0.view(bodies);
    }
}

pub(crate) const MODES: [Mode; 3] = [Mode::Mesh, Mode::Refereed, Mode::Hosted];

/// 100 ms of delay and 10% loss, at 60 ticks a second.
pub(crate) fn plan(players: usize, ticks: u32) -> Plan {
    let (mode, module, options) = (Mode::Mesh, Hex([7; 32]).into(), ticks.to_string());
    Plan {
        rules: Rules {
            deadline_ms: 400,
            leave_after_ms: None,
            secret: false,
            mode,
            module,
            options,
            tick_micros: 16_667,
        },
        players,
        seed: 1,
        conditions: Conditions {
            delay: Duration::from_millis(100),
            loss: 0.1,
            ..Conditions::default()
        },
        settings: Settings::default(),
        lobby: None,
    }
}

/// Like [`plan`], in format 2: the first `starters` of `size` seats are taken, and others may join.
pub(crate) fn open_plan(mode: Mode, size: usize, starters: usize, ticks: u32) -> Plan {
    let mut plan = Plan { lobby: Some(Lobby::open(size, starters)), ..plan(size, ticks) };
    (plan.rules.mode, plan.rules.module) = (mode, OPEN_TALLY.into());
    plan
}

fn engine(is_open: bool) -> Box<dyn Engine> {
    if is_open { v2::Native::<OpenTally>::boxed() } else { Native::<Tally>::boxed() }
}

pub(crate) fn start(plan: &Plan) -> Simulation {
    let is_open = plan.lobby.is_some();
    Simulation::new(plan, move |_| engine(is_open)).expect("the plan is valid")
}

/// A game that ends after 100 ticks, or else draws other random numbers than it should.
#[derive(Clone)]
pub(crate) struct Astray<const ENDS_EARLY: bool>(Tally);

impl<const ENDS_EARLY: bool> Game for Astray<ENDS_EARLY> {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        let (early, reseeded) =
            (Setup { options: "100", ..*setup }, Setup { seed: [0; 32], ..*setup });
        Tally::init(if ENDS_EARLY { &early } else { &reseeded }).map(Self)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        self.0.step(commands, presence);
    }

    fn hash(&self) -> u64 {
        self.0.hash()
    }

    fn result(&self) -> Option<String> {
        self.0.result()
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

pub(crate) fn start_with_one_astray<const ENDS_EARLY: bool>(plan: &Plan, odd: Seat) -> Simulation {
    let engines = move |seat| {
        if seat == Some(odd) {
            Native::<Astray<ENDS_EARLY>>::boxed()
        } else {
            Native::<Tally>::boxed()
        }
    };
    Simulation::new(plan, engines).expect("the plan is valid")
}

/// The tally as a script's engine, with a result or a view of a test's choice.
pub(crate) struct Altered {
    game: Native<Tally>,
    /// Gets the tick and the true result.
    result: fn(u32, Option<String>) -> Result<Option<String>, Fault>,
    /// Gets the tick and the view.
    view: fn(u32, &mut Vec<u8>),
}

impl Altered {
    pub(crate) fn with_result(
        result: fn(u32, Option<String>) -> Result<Option<String>, Fault>,
    ) -> Box<dyn Engine> {
        Box::new(Self { game: Native::default(), result, view: |_, _| {} })
    }

    pub(crate) fn with_view(view: fn(u32, &mut Vec<u8>)) -> Box<dyn Engine> {
        Box::new(Self { game: Native::default(), result: |_, result| Ok(result), view })
    }

    fn tick(&mut self) -> Result<u32, Fault> {
        Ok(Body::decode_all(&self.game.view()?).next().expect("there is a runner").value as u32)
    }
}

impl Engine for Altered {
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault> {
        self.game.init(setup)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault> {
        self.game.step(commands, presence)
    }

    fn save(&mut self, slot: u16) -> Result<(), Fault> {
        self.game.save(slot)
    }

    fn load(&mut self, slot: u16) -> Result<(), Fault> {
        self.game.load(slot)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.game.hash()
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        (self.result)(self.tick()?, self.game.result()?)
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        let mut view = self.game.view()?;
        (self.view)(self.tick()?, &mut view);
        Ok(view)
    }

    fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        Ok(Some(self.game.view()?.split_off(Body::ENCODED_LEN)))
    }
}

/// Changes its key about five times a second.
pub(crate) fn bot(seat: Seat, view: &View) -> Command {
    let key = (view.tick / (11 + u32::from(seat.0)) % 5) as u8;
    Command::new(&[key][..usize::from(key > 0)]).expect("one byte fits")
}

pub(crate) fn play(plan: &Plan) -> Simulation {
    let mut played = start(plan);
    played.run(bot);
    played
}

pub(crate) fn statistics(played: &Simulation, seat: usize) -> Statistics {
    played.peers[seat].client.statistics(played.now())
}

/// The server's replay if it has one, else that of `seat`.
pub(crate) fn replay(played: &Simulation, seat: usize) -> String {
    let own = || played.peers[seat].client.replay();
    played.server.as_ref().and_then(Server::replay).or_else(own).expect("somebody has a replay")
}

/// Checks that these seats have ended on one and the same replay, and returns it.
pub(crate) fn common_replay(played: &Simulation, seats: impl IntoIterator<Item = usize>) -> String {
    let seats: Vec<_> = seats.into_iter().collect();
    let common = replay(played, seats[0]);
    for &seat in &seats {
        let client = &played.peers[seat].client;
        assert_eq!(client.outcome(), Some(&Outcome::Closed), "seat {seat}");
        assert_eq!(client.result(), played.peers[seats[0]].client.result(), "seat {seat}");
        assert!(client.replay().is_none_or(|own| own == common), "seat {seat} has another replay");
    }
    common
}

pub(crate) fn inputs_of(replay: &str, seat: usize) -> Vec<Input> {
    let input = |line| if let Line::Seal(seal) = line { Some(seal.inputs[seat]) } else { None };
    lines(replay).into_iter().filter_map(input).collect()
}

/// One occupant's actions in a replay: each value, with its tick.
pub(crate) fn actions_of(replay: &str, occupant: OccupantId) -> Vec<(String, Tick)> {
    let (mut actions, mut sealed) = (Vec::new(), 0);
    for line in lines(replay) {
        match line {
            Line::Seal(seal) => sealed = seal.tick,
            Line::Action(it) if it.occupant == occupant => actions.push((it.value, sealed + 1)),
            _ => {}
        }
    }
    actions
}

pub(crate) fn seconds(time: i64) -> MatchTime {
    MatchTime(time * 1_000_000)
}

pub(crate) fn read(file: impl AsRef<[u8]>, trust: Trust<'_>) -> Result<Report, ReadError> {
    verify(file.as_ref(), trust, |game: &GameId| Ok(engine(*game == OPEN_TALLY.into())))
}

pub(crate) fn audit(file: impl AsRef<[u8]>) -> Report {
    read(file, Trust::default()).expect("the replay can be read")
}

/// The lines of a signed replay, with its runs written out.
pub(crate) fn lines(replay: &str) -> Vec<Line> {
    let Ok((mut reader, Opening::Signed(header))) = Reader::open(replay.as_bytes()) else {
        panic!("it is no signed replay");
    };
    let rest = std::iter::from_fn(|| reader.next_line().expect("it is a line"));
    [Line::Header(header)].into_iter().chain(rest).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
