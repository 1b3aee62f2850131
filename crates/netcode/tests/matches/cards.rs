//! A game like one of cards: it waits for moves, and each seat has a hand that no other may see.

use std::cell::Cell;
use std::time::Duration;

use serde_json::{Value, json};
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{Client, MatchTime, View};
use tickseal_sim::format::Mode;
use tickseal_sim::verify::{Report, Trust, verify};
use tickseal_sim::{Body, Command, Rng, Seat, Shape, StateHasher, v2};

use crate::tally::open_plan;

/// Plays a card for all to see, and draws a new hand. It causes an event.
pub(crate) const PLAY: &str = "\"play\"";
/// Moves the pawn, which all see, one step.
pub(crate) const MOVE: &str = "\"move\"";
/// Sets the pawn off, one step a tick.
pub(crate) const RUN: &str = "\"run\"";
/// Makes its sender's JSON too large.
pub(crate) const BLOAT: &str = "\"bloat\"";
/// Makes its sender's bodies too many.
pub(crate) const CROWD: &str = "\"crowd\"";
/// Shows watchers the whole view, as a broadcast would.
pub(crate) const BROADCAST: &str = "\"broadcast\"";
/// Shows its sender the whole view.
pub(crate) const PEEK: &str = "\"peek\"";
/// In every view, and never changed.
pub(crate) const RULES: &str = "The highest card takes the trick";

thread_local! {
    /// How many JSON views have been made on this thread.
    pub(crate) static JSON_VIEWS: Cell<u32> = const { Cell::new(0) };
}

/// Any other action is a note, which only its sender sees. Commands change only the hash.
#[derive(Clone)]
pub(crate) struct Cards {
    state: StateHasher,
    rng: Rng,
    ticks_left: u32,
    hands: Vec<u64>,
    notes: Vec<String>,
    played: u32,
    has_played: bool,
    pawn: u32,
    is_running: bool,
}

fn deal(rng: &mut Rng) -> u64 {
    u64::from(rng.next_u32()) << 32 | u64::from(rng.next_u32())
}

fn body(id: u32, shape: Shape, seat: Option<Seat>, x: u32) -> Body {
    let position = [x as f32, 0.0];
    Body { id, kind: 0, shape, seat, position, angle: 0.0, half_extents: [1.0; 2], value: 0 }
}

impl Cards {
    fn bodies_for(&self, seat: Option<Seat>) -> Vec<Body> {
        let mut bodies = vec![body(0, Shape::Circle, None, self.pawn)];
        if let Some(seat) = seat {
            let count = if self.notes[seat.index()] == CROWD { 8000 } else { 1 };
            bodies.extend(vec![body(1, Shape::Box, Some(seat), 0); count]);
            // Only the watchers' view has events that count.
            bodies.push(body(u32::MAX, Shape::Event, Some(seat), 0));
        } else if self.has_played {
            bodies.push(body(self.played, Shape::Event, None, 0));
        }
        bodies
    }
}

impl v2::Game for Cards {
    fn init(setup: &v2::Setup<'_>) -> Result<Self, String> {
        let mut rng = setup.rng();
        Ok(Self {
            state: StateHasher::default(),
            hands: (0..setup.seats).map(|_| deal(&mut rng)).collect(),
            rng,
            ticks_left: setup.options.parse().map_err(|_| "the options are a number")?,
            notes: vec![String::new(); setup.seats],
            played: 0,
            has_played: false,
            pawn: 0,
            is_running: false,
        })
    }

    fn step(&mut self, step: &v2::Step<'_>) {
        (self.ticks_left, self.has_played) = (self.ticks_left - 1, false);
        self.pawn += u32::from(self.is_running);
        step.commands.iter().for_each(|command| _ = self.state.bytes(command.bytes()));
        step.joined.iter().for_each(|seat| self.notes[seat.index()].clear());
        for action in step.actions {
            self.state.bytes(action.value.as_bytes());
            match action.value {
                PLAY => {
                    (self.played, self.has_played) = (self.played + 1, true);
                    self.hands[action.seat.index()] = deal(&mut self.rng);
                }
                MOVE => self.pawn += 1,
                RUN => self.is_running = true,
                note => self.notes[action.seat.index()] = note.into(),
            }
        }
    }

    fn hash(&self) -> u64 {
        self.state.finish()
    }

    fn result(&self) -> Option<String> {
        (self.ticks_left == 0).then(|| format!("{} played", self.played))
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        bodies.extend(self.bodies_for(None));
        bodies.extend(Seat::all(self.hands.len()).map(|seat| body(1, Shape::Box, Some(seat), 0)));
    }

    fn view_for(&self, seat: Option<Seat>) -> Option<Vec<Body>> {
        let sees_all = match seat {
            Some(seat) => self.notes[seat.index()] == PEEK,
            None => self.notes.iter().any(|note| note == BROADCAST),
        };
        (!sees_all).then(|| self.bodies_for(seat))
    }

    fn player_view(&self, seat: Option<Seat>) -> Option<String> {
        JSON_VIEWS.set(JSON_VIEWS.get() + 1);
        let hand = seat.map(|seat| format!("{:016x}", self.hands[seat.index()]));
        let note = seat.map(|seat| match &self.notes[seat.index()] {
            note if note == BLOAT => note.repeat(10_000),
            note => note.clone(),
        });
        let (seat, played) = (seat.map(|seat| seat.0), self.played);
        Some(
            json!({ "hand": hand, "note": note, "played": played, "rules": RULES, "seat": seat })
                .to_string(),
        )
    }
}

/// Three of four seats are taken, ticks take 50 ms, and packets 30 ms. In `hosted` it is secret.
pub(crate) fn table(mode: Mode, seconds: u32) -> Plan {
    let mut plan = open_plan(mode, 4, 3, seconds * 20);
    (plan.rules.tick_micros, plan.rules.secret) = (50_000, mode == Mode::Hosted);
    plan.conditions = Conditions { delay: Duration::from_millis(30), ..Conditions::default() };
    plan.lobby.as_mut().expect("it is of format 2").watch_delay_ms = Some(0);
    plan
}

pub(crate) fn sit_down(plan: &Plan) -> Simulation {
    Simulation::new(plan, |_| v2::Native::<Cards>::boxed()).expect("the plan is valid")
}

pub(crate) fn idle(_: Seat, _: &View) -> Command {
    Command::NEUTRAL
}

pub(crate) fn wait(played: &mut Simulation, milliseconds: u64) {
    played.run_until(played.now() + Duration::from_millis(milliseconds), idle);
}

pub(crate) fn act(played: &mut Simulation, peer: usize, value: &str) {
    played.act(peer, value.into()).expect("the action is valid");
}

/// Null until there is one.
pub(crate) fn json_of(client: &dyn Client) -> Value {
    client.player_view().map_or(Value::Null, |json| json.parse().expect("it is JSON"))
}

pub(crate) fn seen_by(played: &Simulation, peer: usize) -> Value {
    json_of(played.peers[peer].client.as_ref())
}

/// Where the pawn is drawn.
pub(crate) fn pawn(client: &dyn Client, now: MatchTime) -> f32 {
    Body::decode_all(&client.view(now).bodies).next().expect("there is a pawn").position[0]
}

/// Collects what the server sends from now on.
pub(crate) fn record(played: &mut Simulation) {
    played.network.from_server = Some(Vec::new());
}

/// The frames that have been collected for one seat.
pub(crate) fn sent_to(played: &Simulation, seat: u8) -> Vec<Vec<u8>> {
    let frames = played.network.from_server.iter().flatten();
    frames.filter(|frame| frame.0 == Seat(seat)).map(|frame| frame.1.clone()).collect()
}

pub(crate) fn holds(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    bytes.windows(part.as_ref().len()).any(|window| window == part.as_ref())
}

pub(crate) fn judge(replay: &str) -> Report {
    let load = |_: &_| Ok(v2::Native::<Cards>::boxed());
    verify(replay.as_bytes(), Trust::default(), load).expect("the replay can be read")
}
