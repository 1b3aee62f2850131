//! All that a game shows of one tick, and what may be wrong with it.

use std::collections::HashSet;

use tickseal_sim::format::{Hash, sha256};
use tickseal_sim::{Body, Engine, Fault, Seat, Shape};

/// A larger view does not fit the frame that a server sends.
const MAX_HOSTED_BODIES: usize = 8_000;

/// The whole view, and what a watcher and each seat see.
pub struct Drawing {
    whole: Vec<u8>,
    /// The watcher's comes first.
    seen: Vec<SeatView>,
}

struct SeatView {
    seat: Option<Seat>,
    bodies: Option<Vec<u8>>,
    json: Option<String>,
}

/// A call that failed, such as `player_view(1)`, and why.
pub struct FailedCall(pub String, pub Fault);

impl Drawing {
    /// Draws for a watcher and for `seats`.
    pub fn of(
        game: &mut impl Engine,
        seats: impl Iterator<Item = Seat>,
    ) -> Result<Self, FailedCall> {
        let whole = game.view().map_err(|fault| FailedCall("view".into(), fault))?;
        let see = |seat: Option<Seat>| {
            let failed =
                |export: &str, fault| FailedCall(format!("{export}({})", name(seat)), fault);
            let bodies = game.view_for(seat).map_err(|fault| failed("view_for", fault))?;
            let json = game.player_view(seat).map_err(|fault| failed("player_view", fault))?;
            Ok(SeatView { seat, bodies, json })
        };
        let seen = [None].into_iter().chain(seats.map(Some)).map(see).collect::<Result<_, _>>()?;
        Ok(Self { whole, seen })
    }

    /// The same for equal drawings, whichever seats were drawn for a game that hides nothing.
    pub(crate) fn digest(&self) -> Hash {
        let parts = self.seen.iter().flat_map(|SeatView { bodies, json, .. }| {
            bodies.as_deref().into_iter().chain(json.as_deref().map(str::as_bytes))
        });
        let digests: Vec<_> = parts.chain([&*self.whole]).map(|part| sha256(part).0).collect();
        sha256(digests.as_flattened())
    }

    /// Whether anybody sees anything but the whole view.
    pub(crate) fn has_seat_views(&self) -> bool {
        self.seen.iter().any(|view| view.bodies.is_some() || view.json.is_some())
    }

    /// What would be drawn wrongly, not at all, or for somebody who should not see it.
    pub(crate) fn flaw(&self, seats: usize) -> Option<String> {
        let own_views = || self.seen.iter().filter_map(|view| view.bodies.as_deref());
        let sees_all = self.seen.iter().find(|view| view.bodies.is_none());
        if let (Some(SeatView { seat, .. }), Some(_)) = (sees_all, own_views().next()) {
            let who = name(*seat);
            return Some(format!("nothing hidden from {who}, for whom `view_for` gives no view"));
        }
        [&*self.whole].into_iter().chain(own_views()).find_map(|view| flaw_in(view, seats))
    }
}

fn name(seat: Option<Seat>) -> String {
    seat.map_or("a watcher".into(), |seat| seat.to_string())
}

fn flaw_in(view: &[u8], seats: usize) -> Option<String> {
    if view.len() > MAX_HOSTED_BODIES * Body::ENCODED_LEN {
        return Some(format!("over {MAX_HOSTED_BODIES} bodies, too many for a hosted match"));
    }
    let mut ids = HashSet::new();
    Body::decode_all(view).find_map(|body| {
        let Body { id, position: [x, y], angle, half_extents: [width, height], .. } = body;
        if ![x, y, angle, width, height].iter().all(|number| number.is_finite()) {
            Some(format!("a number that is not finite in body {id}"))
        } else if let Some(seat) = body.seat.filter(|seat| seat.index() >= seats) {
            Some(format!("body {id} in {seat}, which the match does not have"))
        } else {
            let is_repeated = body.shape != Shape::Event && !ids.insert(id);
            is_repeated.then(|| format!("two bodies with the id {id}"))
        }
    })
}
