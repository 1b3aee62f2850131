//! The arena's command: one byte, with a bit for each key. Further bytes mean nothing.

use rapier2d::math::Vector;
use tickseal_sim::Command;

pub(crate) const UP: u8 = 1;
pub(crate) const DOWN: u8 = 2;
pub(crate) const LEFT: u8 = 4;
pub(crate) const RIGHT: u8 = 8;
pub(crate) const DASH: u8 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Keys(pub(crate) u8);

impl Keys {
    pub(crate) fn of(command: &Command) -> Self {
        Self(command.bytes().first().copied().unwrap_or(0))
    }

    pub(crate) fn command(self) -> Command {
        Command::new(&[self.0]).filter(|_| self.0 != 0).unwrap_or(Command::NEUTRAL)
    }

    pub(crate) fn holds(self, key: u8) -> bool {
        self.0 & key != 0
    }

    /// Of length 1, or zero. The y axis points down, as on a screen.
    pub(crate) fn direction(self) -> Vector {
        let axis = |less, more| f32::from(i8::from(self.holds(more)) - i8::from(self.holds(less)));
        Vector::new(axis(LEFT, RIGHT), axis(UP, DOWN)).normalize_or_zero()
    }
}
