//! A cheap game in which every command, presence and random number changes all that follows.

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{MatchTime, Picture, Settings};
use tickseal_sim::replay::{Line, Mode, ReadError, Rules};
use tickseal_sim::verify::{Report, Trust, verify};
use tickseal_sim::{Body, Command, Game, Hex, Native, Presence, Rng, Seat, Setup, StateHasher};

#[derive(Clone)]
pub(crate) struct Tally {
    state: StateHasher,
    rng: Rng,
    ticks_left: u32,
}

impl Game for Tally {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        let ticks_left = setup.options.parse().map_err(|_| "the options are a number")?;
        Ok(Self { state: StateHasher::default(), rng: Rng::new(&setup.seed), ticks_left })
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        self.ticks_left -= 1;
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

    fn view(&self, _: &mut Vec<Body>) {}
}

/// 100 ms of delay and 10% loss, at 60 ticks a second.
pub(crate) fn plan(players: usize, ticks: u32) -> Plan {
    let (mode, module, options) = (Mode::Mesh, Hex([7; 32]), ticks.to_string());
    Plan {
        rules: Rules { deadline_ms: 400, mode, module, options, tick_micros: 16_667 },
        players,
        seed: 1,
        conditions: Conditions {
            delay: Duration::from_millis(100),
            loss: 0.1,
            ..Conditions::default()
        },
        settings: Settings::default(),
    }
}

pub(crate) fn start(plan: &Plan) -> Simulation {
    Simulation::new(plan, |_| Native::<Tally>::boxed()).expect("the plan is valid")
}

/// Changes its key about five times a second.
pub(crate) fn bot(seat: Seat, picture: &Picture) -> Command {
    let key = (picture.tick / (11 + u32::from(seat.0)) % 5) as u8;
    Command::new(&[key][..usize::from(key > 0)]).expect("one byte fits")
}

pub(crate) fn play(plan: &Plan) -> Simulation {
    let mut played = start(plan);
    played.run(bot);
    played
}

pub(crate) fn seconds(time: i64) -> MatchTime {
    MatchTime(time * 1_000_000)
}

pub(crate) fn read(file: impl AsRef<[u8]>, trust: Trust<'_>) -> Result<Report, ReadError> {
    verify(file.as_ref(), trust, |_| Ok(Native::<Tally>::boxed()))
}

pub(crate) fn audit(file: impl AsRef<[u8]>) -> Report {
    read(file, Trust::default()).expect("the replay can be read")
}

pub(crate) fn lines(replay: &str) -> Vec<Line> {
    replay.lines().map(|line| serde_json::from_str(line).expect("it is a line")).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
