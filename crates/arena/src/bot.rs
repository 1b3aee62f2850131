//! A player for simulated matches.

use rapier2d::math::Vector;
use tickseal_sim::{Body, Command, Rng, Seat};

use crate::controls::{DASH, DOWN, Keys, LEFT, RIGHT, UP};
use crate::field::{BALL_RADIUS, Kind, PLAYER_RADIUS};

/// Gets behind the nearest ball and pushes it home. Like a person, it holds its keys for a while.
#[derive(Debug)]
pub struct Bot {
    seat: Seat,
    rng: Rng,
    command: Command,
    hold: u32,
}

impl Bot {
    /// A bot whose timing follows from `seed`.
    pub fn new(seat: Seat, seed: &[u8; 32]) -> Self {
        Self { seat, rng: Rng::new(seed), command: Command::NEUTRAL, hold: 0 }
    }

    /// The command for the next tick, given the arena's encoded view.
    pub fn play(&mut self, view: &[u8]) -> Command {
        if self.hold == 0 {
            self.hold = 4 + self.rng.below(8);
            self.command = self.choose(view).map_or(Command::NEUTRAL, Keys::command);
        }
        self.hold -= 1;
        self.command
    }

    fn choose(&mut self, view: &[u8]) -> Option<Keys> {
        let places = |kind: Kind, seat| {
            let is_wanted = move |body: &Body| body.kind == kind as u16 && body.seat == seat;
            Body::decode_all(view).filter(is_wanted).map(|body| Vector::from(body.position))
        };
        let me = places(Kind::Player, Some(self.seat)).next()?;
        let goal = places(Kind::Goal, Some(self.seat)).next()?;
        let ball =
            places(Kind::Ball, None).min_by(|a, b| a.distance(me).total_cmp(&b.distance(me)))?;

        let home = (goal - ball).normalize_or_zero();
        let alignment = (ball - me).normalize_or_zero().dot(home);
        let is_behind = alignment > 0.75;
        let reach = PLAYER_RADIUS + BALL_RADIUS + 0.3;
        let aside = home.perp() * home.perp().dot(me - ball).signum() * reach;
        let target = match (is_behind, alignment < 0.0) {
            (true, _) => ball,
            (_, true) => ball - home * 0.5 + aside,
            _ => ball - home * reach,
        };
        let way = (target - me).normalize_or_zero();
        let dash = is_behind && self.rng.below(4) == 0;
        let keys = [
            (way.y < -0.38, UP),
            (way.y > 0.38, DOWN),
            (way.x < -0.38, LEFT),
            (way.x > 0.38, RIGHT),
        ];
        let held = keys.into_iter().chain([(dash, DASH)]).filter(|&(is_held, _)| is_held);
        Some(Keys(held.map(|(_, key)| key).sum()))
    }
}
