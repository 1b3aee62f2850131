//! What a page is shown of a `hosted` game, and how that travels as changes to what the page has.

mod delta;

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;

pub(crate) use self::delta::Delta;

/// Encoded events, by tick.
pub(crate) type TickEvents = Vec<(Tick, Vec<u8>)>;

/// What one seat, or every watcher, sees of one tick. A clone shares the large parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scene {
    /// The encoded bodies and their data, without events.
    pub(crate) bodies: Rc<[u8]>,
    /// The game's `player_view`, or empty if it has none.
    pub(crate) json: Rc<str>,
    /// By seat, in the ABI's numbering.
    pub(crate) presence: Vec<u8>,
    /// The game's result and its last hash. In a secret match the hash is 0.
    pub(crate) result: Option<(String, u64)>,
}

/// A scene, as it differs from an earlier one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SnapshotDelta {
    pub(crate) tick: Tick,
    /// The tick of the earlier scene. `None` stands for an empty one, so this is a whole snapshot.
    pub(crate) base: Option<Tick>,
    pub(crate) bodies: Delta,
    pub(crate) json: Delta,
    /// `None` if it is unchanged.
    pub(crate) presence: Option<Vec<u8>>,
    /// Those that the receiver may lack.
    pub(crate) events: TickEvents,
    pub(crate) result: Option<(String, u64)>,
}

/// Computes deltas. It remembers the last one of bodies, since most games have one drawing for all.
#[derive(Default)]
pub(crate) struct DeltaEncoder {
    from: Rc<[u8]>,
    to: Rc<[u8]>,
    bodies: Delta,
}

impl DeltaEncoder {
    /// `scene` at `tick`, without events, for a receiver that has `base`.
    pub(crate) fn encode(
        &mut self,
        base: Option<(Tick, &Scene)>,
        tick: Tick,
        scene: &Scene,
    ) -> SnapshotDelta {
        let empty = Scene::default();
        let from = base.map_or(&empty, |base| base.1);
        if (&self.from, &self.to) != (&from.bodies, &scene.bodies) {
            let bodies = Delta::of_bodies(&from.bodies, &scene.bodies);
            *self = Self { from: from.bodies.clone(), to: scene.bodies.clone(), bodies };
        }
        SnapshotDelta {
            tick,
            base: base.map(|base| base.0),
            bodies: self.bodies.clone(),
            json: Delta::of_json(&from.json, &scene.json),
            presence: (from.presence != scene.presence).then(|| scene.presence.clone()),
            events: Vec::new(),
            result: scene.result.clone(),
        }
    }
}

impl SnapshotDelta {
    /// The scene, unless the changes do not fit `base`.
    pub(crate) fn apply(&self, base: &Scene) -> Option<Scene> {
        let mut scene = Scene { result: self.result.clone(), ..base.clone() };
        if !self.bodies.is_empty() {
            scene.bodies = self.bodies.apply(&base.bodies)?.into();
        }
        if !self.json.is_empty() {
            scene.json = str::from_utf8(&self.json.apply(base.json.as_bytes())?).ok()?.into();
        }
        if let Some(presence) = &self.presence {
            scene.presence.clone_from(presence);
        }
        Some(scene)
    }

    /// About how much memory it takes.
    pub(crate) fn memory(&self) -> usize {
        let events: usize = self.events.iter().map(|it| size_of_val(it) + it.1.len()).sum();
        size_of::<Self>() + self.bodies.memory() + self.json.memory() + events
    }
}
