//! The sizes and places of things, in metres from the centre.

use std::f32::consts::{PI, TAU};

use rapier2d::math::Vector;

pub(crate) const RADIUS: f32 = 10.0;
pub(crate) const GOAL_RADIUS: f32 = 2.0;
pub(crate) const PLAYER_RADIUS: f32 = 0.7;
pub(crate) const BALL_RADIUS: f32 = 0.5;
pub(crate) const CRATE_HALF_SIDE: f32 = 0.55;
/// Balls appear within this distance of the centre.
pub(crate) const SPAWN_RADIUS: f32 = 3.0;

/// What a body in the arena's view is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The floor. Its value is the number of ticks left.
    Field = 0,
    /// The goal of a seat that somebody is in. Its value is that seat's score.
    Goal = 1,
    /// A seat's disc. Its value is the number of ticks until it can dash again.
    Player = 2,
    /// A ball. Its value is what it scores.
    Ball = 3,
    /// An obstacle that can be pushed.
    Crate = 4,
    /// The event of a ball going into a seat's goal. Its value is what it scored.
    Score = 5,
    /// The event of a seat's dash.
    Dash = 6,
}

/// The angle of place `index` among `count` that are spaced evenly, with the first on the left.
pub(crate) fn bearing(index: usize, count: usize) -> f32 {
    PI + TAU * index as f32 / count as f32
}

/// Through `libm`, since the platform's own sine and cosine differ from one to another.
pub(crate) fn polar(angle: f32, distance: f32) -> Vector {
    Vector::new(libm::cosf(angle), libm::sinf(angle)) * distance
}

pub(crate) fn start(seat: usize, seats: usize) -> Vector {
    polar(bearing(seat, seats), 7.0)
}

/// Goals overlap the wall, so that a ball that rolls along it ends in one.
pub(crate) fn goal(seat: usize, seats: usize) -> Vector {
    polar(bearing(seat, seats), RADIUS - 1.0)
}
