//! What to draw.

use std::f32::consts::{PI, TAU};

use tickseal_sim::{Body, Shape, Tick, body_data};

/// What to draw, as [encoded bodies](Body::encode), without events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct View {
    /// The last tick that it shows something of.
    pub tick: Tick,
    /// The encoded bodies, and then any data that a script has attached to them.
    pub bodies: Vec<u8>,
}

impl View {
    pub(crate) fn of(tick: Tick, view: &[u8]) -> Self {
        Self::between(tick, &[], view, 1.0)
    }

    /// The bodies of the view `to`, `progress` of the way there from where they are in `from`.
    pub(crate) fn between(tick: Tick, from: &[u8], to: &[u8], progress: f32) -> Self {
        let is_drawn = |body: &Body| body.shape != Shape::Event;
        let mut before: Vec<_> = Body::decode_all(from).filter(is_drawn).collect();
        before.sort_by_key(|body| body.id);
        let mut bodies = Vec::with_capacity(to.len());
        for body in Body::decode_all(to).filter(is_drawn) {
            let from = before.binary_search_by_key(&body.id, |earlier| earlier.id);
            from.map_or(body, |index| blend(&before[index], body, progress)).encode(&mut bodies);
        }
        bodies.extend(body_data::split(to).1);
        Self { tick, bodies }
    }
}

fn blend(from: &Body, to: Body, progress: f32) -> Body {
    let position = [0, 1]
        .map(|axis| from.position[axis] + (to.position[axis] - from.position[axis]) * progress);
    let turn = (to.angle - from.angle + PI).rem_euclid(TAU) - PI;
    Body { position, angle: from.angle + turn * progress, ..to }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_glides_and_turns_the_short_way_round() {
        let from = Body {
            id: 1,
            kind: 0,
            shape: Shape::Box,
            seat: None,
            position: [0.0, 4.0],
            angle: 3.0,
            half_extents: [1.0; 2],
            value: 0,
        };
        let between =
            blend(&from, Body { position: [2.0, 0.0], angle: -3.0, value: 7, ..from }, 0.5);
        assert_eq!((between.position, between.value), ([1.0, 2.0], 7));
        assert!((between.angle - std::f32::consts::PI).abs() < 1e-5);
    }
}
