//! What a game shows of itself.

use crate::{Fault, Seat, body_data, json};

/// The longest JSON that a game shows one seat.
pub const MAX_PLAYER_VIEW_BYTES: usize = 64 * 1024;

/// The outline of a [`Body`]. The discriminants are those of the ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A circle whose radius is the first half extent.
    Circle = 0,
    /// A rectangle.
    Box = 1,
    /// Nothing to draw, but something that happened in this tick, such as a goal. It is in the view
    /// of that tick alone. Its id, kind and seat tell it from others, also after a rollback.
    Event = 2,
}

/// One thing to draw, or an [event](Shape::Event).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Body {
    /// The same from tick to tick. Give a body that jumps a new id, or it is drawn gliding there.
    pub id: u32,
    /// What it is, in the game's own numbering.
    pub kind: u16,
    /// Its outline.
    pub shape: Shape,
    /// Whose it is.
    pub seat: Option<Seat>,
    /// Its centre.
    pub position: [f32; 2],
    /// Its rotation, in radians.
    pub angle: f32,
    /// Half its width and half its height.
    pub half_extents: [f32; 2],
    /// A number of the game's choice, such as a score.
    pub value: i32,
}

pub(crate) const NO_SEAT: u8 = u8::MAX;

/// What the export `view_for` returns if all see the whole view. A length of 0 is an empty view.
pub(crate) const NO_VIEW: u32 = u32::MAX;

impl Body {
    /// The size of a body in the ABI.
    pub const ENCODED_LEN: usize = 32;

    /// Appends the body as the ABI lays it out.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let ([x, y], [half_width, half_height]) = (self.position, self.half_extents);
        out.extend(self.id.to_le_bytes());
        out.extend(self.kind.to_le_bytes());
        out.extend([self.shape as u8, self.seat.map_or(NO_SEAT, |seat| seat.0)]);
        out.extend(
            [x, y, self.angle, half_width, half_height].map(f32::to_le_bytes).as_flattened(),
        );
        out.extend(self.value.to_le_bytes());
    }

    /// The bodies in a view. A shape that is not known is read as a circle.
    pub fn decode_all(view: &[u8]) -> impl Iterator<Item = Self> {
        body_data::split(view).0.as_chunks::<{ Self::ENCODED_LEN }>().0.iter().map(|bytes| {
            let words = bytes.as_chunks().0;
            let float = |index: usize| f32::from_le_bytes(words[index]);
            let [kind @ .., shape, seat] = words[1];
            Self {
                id: u32::from_le_bytes(words[0]),
                kind: u16::from_le_bytes(kind),
                shape: match shape {
                    1 => Shape::Box,
                    2 => Shape::Event,
                    _ => Shape::Circle,
                },
                seat: (seat != NO_SEAT).then_some(Seat(seat)),
                position: [float(2), float(3)],
                angle: float(4),
                half_extents: [float(5), float(6)],
                value: i32::from_le_bytes(words[7]),
            }
        })
    }
}

/// Passes on a player view that a page can parse.
pub(crate) fn check_player_view(view: String) -> Result<String, Fault> {
    let (len, limit) = (view.len(), MAX_PLAYER_VIEW_BYTES);
    if len > limit {
        Err(Fault(format!("the game's player view has {len} bytes; the limit is {limit}")))
    } else if !json::is_valid(&view) {
        Err(Fault("the game's player view is not JSON".into()))
    } else {
        Ok(view)
    }
}
