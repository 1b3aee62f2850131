//! The arena's rules.

use std::f32::consts::TAU;
use std::ops::RangeInclusive;

use rapier2d::prelude::{ColliderBuilder, RigidBodyHandle, Vector};
use serde::{Deserialize, Serialize};
use tickseal_sim::format::MAX_TICKS;
use tickseal_sim::v2::{self, Game, Presence, Step};
use tickseal_sim::{Body, Command, Rng, Seat, Setup, Shape, StateHasher, Tick};

use crate::controls::{DASH, Keys};
use crate::field::{self, BALL_RADIUS, CRATE_HALF_SIDE, GOAL_RADIUS, Kind, PLAYER_RADIUS};
use crate::world::World;

/// How many can play.
pub const SEATS: RangeInclusive<usize> = 2..=8;

const CRATES: usize = 4;
const BALLS: RangeInclusive<usize> = 1..=32;
/// In metres a second, gained each second.
const THRUST: f32 = 30.0;
/// In metres a second, gained at once.
const DASH_SPEED: f32 = 11.0;
pub(crate) const DASH_REST_MICROS: u32 = 1_500_000;
/// A longer tick is played in several steps, so that nothing fast passes through anything.
const MAX_STEP_MICROS: u32 = 20_000;
/// One ball in this many is golden.
const GOLDEN_ODDS: u32 = 5;
const GOLDEN_WORTH: u32 = 3;
/// Ids below this are those of the field, goals, players and crates.
const FIRST_BALL_ID: u32 = 100;
const FIRST_DISC_ID: u32 = 20;
/// A newcomer's disc has a new id, far above any ball's, so that it is not drawn gliding into place.
const NEWCOMER_ID_STEP: u32 = 1 << 24;
/// How far around a newcomer's goal the floor is cleared of balls.
const CLEARANCE: f32 = 1.0;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    ticks: Tick,
    /// By default, two more than there are seats.
    #[serde(skip_serializing_if = "Option::is_none")]
    balls: Option<usize>,
}

/// The options for a match that lasts `ticks`.
pub fn options(ticks: Tick) -> String {
    serde_json::json!(Options { ticks, balls: None }).to_string()
}

#[derive(Clone)]
struct Player {
    /// Disabled while nobody is in the seat.
    body: RigidBodyHandle,
    id: u32,
    goal: Vector,
    score: u32,
    /// Ticks until the next dash.
    rest: u32,
    dashes: u32,
}

#[derive(Clone)]
struct Ball {
    body: RigidBodyHandle,
    /// New at each spawn.
    id: u32,
    worth: u32,
}

/// The state of a match.
#[derive(Clone)]
pub struct Arena {
    world: World,
    rng: Rng,
    players: Vec<Player>,
    balls: Vec<Ball>,
    crates: Vec<RigidBodyHandle>,
    ticks_left: Tick,
    tick_micros: u32,
    spawned: u32,
    /// What happened in the last tick.
    events: Vec<Body>,
}

impl Game for Arena {
    fn init(setup: &v2::Setup<'_>) -> Result<Self, String> {
        let v2::Setup { seed, seats, tick_micros, options, players, .. } = *setup;
        let mut arena = Self::new(&Setup { seed, seats, tick_micros, options })?;
        for (player, occupant) in arena.players.iter().zip(players) {
            arena.world[player.body].set_enabled(occupant.is_some());
        }
        Ok(arena)
    }

    fn step(&mut self, step: &Step<'_>) {
        let is_there = |presence| matches!(presence, &Presence::Present | &Presence::Away);
        self.play(step.commands, step.presence.iter().map(is_there), step.joined);
    }

    fn hash(&self) -> u64 {
        let mut hasher = StateHasher::default();
        hasher.int(self.ticks_left).int(self.rng.draws());
        for body in self.world.bodies() {
            let (at, turn, speed) = (body.translation(), body.rotation(), body.linvel());
            for value in [at.x, at.y, turn.re, turn.im, speed.x, speed.y, body.angvel()] {
                hasher.float(value);
            }
            hasher.int(body.is_enabled());
        }
        for player in &self.players {
            hasher.int(player.score).int(player.rest);
        }
        for ball in &self.balls {
            hasher.int(ball.worth);
        }
        hasher.finish()
    }

    /// `{"scores":[…],"winners":[…]}`. A seat that has left keeps its score until it is taken again,
    /// but cannot win.
    fn result(&self) -> Option<String> {
        (self.ticks_left == 0).then(|| {
            let scores: Vec<_> = self.players.iter().map(|player| player.score).collect();
            let stayed = (0..scores.len()).filter(|&seat| self.is_in_play(seat));
            let best = stayed.clone().map(|seat| scores[seat]).max();
            let winners: Vec<_> = stayed.filter(|&seat| Some(scores[seat]) == best).collect();
            serde_json::json!({ "scores": scores, "winners": winners }).to_string()
        })
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        self.draw(bodies, |seat| self.is_in_play(seat.index()));
    }
}

impl Arena {
    /// With a player in every seat.
    pub(crate) fn new(setup: &Setup<'_>) -> Result<Self, String> {
        let Setup { seed, seats, tick_micros, options } = *setup;
        if !SEATS.contains(&seats) {
            return Err(format!("the arena is for 2 to 8 players, not {seats}"));
        }
        let read = |options: Options| (options.ticks, options.balls.unwrap_or(seats + 2));
        let (ticks, balls) = serde_json::from_str(options).map_or((0, 0), read);
        if !(1..=MAX_TICKS).contains(&ticks) || !BALLS.contains(&balls) {
            return Err(format!(
                r#"the arena's options are {{"ticks":N}}, from 1 to {MAX_TICKS}, and may add "balls", from 1 to 32"#
            ));
        }

        let mut world = World::new(tick_micros as f32 / 1e6 / steps(tick_micros) as f32);
        let players = (0..seats).map(|seat| {
            let shape = ColliderBuilder::ball(PLAYER_RADIUS).density(2.0).restitution(0.5);
            let body = world.add(field::start(seat, seats), 3.5, shape);
            let (id, goal) = (FIRST_DISC_ID + seat as u32, field::goal(seat, seats));
            Player { body, id, goal, score: 0, rest: 0, dashes: 0 }
        });
        let players = players.collect();
        let mut rng = Rng::new(&seed);
        let turn = rng.unit() * TAU;
        let crates = (0..CRATES).map(|index| {
            let shape = ColliderBuilder::cuboid(CRATE_HALF_SIDE, CRATE_HALF_SIDE).density(3.0);
            world.add(field::polar(turn + field::bearing(index, CRATES), 4.8), 4.0, shape)
        });
        let crates = crates.collect();
        let balls = (0..balls).map(|_| {
            let shape = ColliderBuilder::ball(BALL_RADIUS).restitution(0.8).friction(0.1);
            Ball { body: world.add(Vector::ZERO, 0.7, shape), id: 0, worth: 0 }
        });
        let balls = balls.collect();

        let mut arena = Self {
            world,
            rng,
            players,
            balls,
            crates,
            ticks_left: ticks,
            tick_micros,
            spawned: 0,
            events: Vec::new(),
        };
        (0..arena.balls.len()).for_each(|ball| arena.spawn(ball));
        Ok(arena)
    }

    /// Plays one tick. `is_there` says of each seat whether somebody is in it.
    pub(crate) fn play(
        &mut self,
        commands: &[Command],
        is_there: impl Iterator<Item = bool>,
        joined: &[Seat],
    ) {
        self.events.clear();
        if self.ticks_left == 0 {
            return;
        }
        self.ticks_left -= 1;
        joined.iter().for_each(|&seat| self.welcome(seat));
        let players = Seat::all(commands.len()).zip(&mut self.players);
        for (((seat, player), command), is_there) in players.zip(commands).zip(is_there) {
            let (keys, body) = (Keys::of(command), &mut self.world[player.body]);
            body.set_enabled(is_there);
            let mut gain = THRUST * self.tick_micros as f32 / 1e6;
            player.rest = player.rest.saturating_sub(1);
            if keys.holds(DASH) && player.rest == 0 && keys.direction() != Vector::ZERO {
                gain += DASH_SPEED;
                player.rest = DASH_REST_MICROS / self.tick_micros;
                player.dashes += 1;
                self.events.push(event(player.dashes, Kind::Dash, seat, body.translation(), 0));
            }
            body.set_linvel(body.linvel() + keys.direction() * gain, true);
        }
        for _ in 0..steps(self.tick_micros) {
            self.world.step();
        }
        for index in 0..self.balls.len() {
            let Ball { body, id, worth } = self.balls[index];
            let at = self.world[body].translation();
            let scorer = Seat::all(commands.len()).zip(&mut self.players).find(|(_, player)| {
                self.world[player.body].is_enabled() && at.distance(player.goal) < GOAL_RADIUS
            });
            if let Some((seat, scorer)) = scorer {
                scorer.score += worth;
                self.events.push(event(id, Kind::Score, seat, at, worth));
                self.spawn(index);
            }
        }
    }

    pub(crate) fn draw(&self, bodies: &mut Vec<Body>, has_goal: impl Fn(Seat) -> bool) {
        let place = |handle| self.world[handle].translation();
        bodies.push(circle(0, Kind::Field, Vector::ZERO, field::RADIUS, self.ticks_left));
        for (seat, player) in Seat::all(self.players.len()).zip(&self.players) {
            if has_goal(seat) {
                let id = 10 + u32::from(seat.0);
                let goal = circle(id, Kind::Goal, player.goal, GOAL_RADIUS, player.score);
                bodies.push(Body { seat: Some(seat), ..goal });
            }
            if self.is_in_play(seat.index()) {
                let disc =
                    circle(player.id, Kind::Player, place(player.body), PLAYER_RADIUS, player.rest);
                bodies.push(Body { seat: Some(seat), ..disc });
            }
        }
        for (id, &handle) in (30..).zip(&self.crates) {
            let body = circle(id, Kind::Crate, place(handle), CRATE_HALF_SIDE, 0);
            bodies.push(Body {
                shape: Shape::Box,
                angle: self.world[handle].rotation().angle(),
                ..body
            });
        }
        for ball in &self.balls {
            bodies.push(circle(ball.id, Kind::Ball, place(ball.body), BALL_RADIUS, ball.worth));
        }
        bodies.extend(&self.events);
    }

    fn is_in_play(&self, seat: usize) -> bool {
        self.world[self.players[seat].body].is_enabled()
    }

    /// Gives a newcomer a fresh start, with nothing of whoever had the seat before.
    fn welcome(&mut self, seat: Seat) {
        let start = field::start(seat.index(), self.players.len());
        let player = &mut self.players[seat.index()];
        (player.score, player.rest) = (0, 0);
        player.id = player.id.wrapping_add(NEWCOMER_ID_STEP);
        let (body, goal) = (&mut self.world[player.body], player.goal);
        body.set_translation(start, true);
        body.set_linvel(Vector::ZERO, true);
        body.set_angvel(0.0, true);
        // The balls that have come to rest where there was no goal would be free points.
        for index in 0..self.balls.len() {
            let at = self.world[self.balls[index].body].translation();
            if at.distance(goal) < GOAL_RADIUS + CLEARANCE {
                self.spawn(index);
            }
        }
    }

    /// Puts a ball somewhere near the centre, rolling slowly.
    fn spawn(&mut self, index: usize) {
        let (ball, rng) = (&mut self.balls[index], &mut self.rng);
        ball.id = FIRST_BALL_ID + self.spawned;
        self.spawned += 1;
        ball.worth = if rng.below(GOLDEN_ODDS) == 0 { GOLDEN_WORTH } else { 1 };
        let at = field::polar(rng.unit() * TAU, rng.unit().sqrt() * field::SPAWN_RADIUS);
        let body = &mut self.world[ball.body];
        body.set_translation(at, true);
        body.set_linvel(field::polar(rng.unit() * TAU, 1.0), true);
        body.set_angvel(0.0, true);
    }
}

fn circle(id: u32, kind: Kind, at: Vector, radius: f32, value: u32) -> Body {
    Body {
        id,
        kind: kind as u16,
        shape: Shape::Circle,
        seat: None,
        position: at.into(),
        angle: 0.0,
        half_extents: [radius; 2],
        value: value as i32,
    }
}

fn event(id: u32, kind: Kind, seat: Seat, at: Vector, value: u32) -> Body {
    Body { shape: Shape::Event, seat: Some(seat), ..circle(id, kind, at, 0.0, value) }
}

fn steps(tick_micros: u32) -> u32 {
    tick_micros.div_ceil(MAX_STEP_MICROS)
}
