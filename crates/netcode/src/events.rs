//! Tells a game of each event once, however often its tick is played.

use std::collections::{BTreeMap, VecDeque};

use tickseal_sim::{Body, Seat, Shape, Tick};

use crate::{EventStatus, Notice};

/// The events in a view.
pub(crate) fn events_in(view: &[u8]) -> impl Iterator<Item = Body> {
    Body::decode_all(view).filter(|body| body.shape == Shape::Event)
}

/// A rollback may move an event to another tick and place, and it is still the same one.
type Identity = (u32, u16, Option<Seat>);

/// The events that are predicted, and neither confirmed nor cancelled.
#[derive(Default)]
pub(crate) struct Events(BTreeMap<Identity, VecDeque<(Tick, Body)>>);

impl Events {
    /// Takes the events of the ticks that have just been confirmed, and of all predicted ticks, and
    /// reports what has changed. An event that has disappeared may come again, so it is cancelled
    /// only once its tick is `overdue` or earlier.
    pub(crate) fn update(
        &mut self,
        confirmed: impl Iterator<Item = (Tick, Body)>,
        predicted: impl Iterator<Item = (Tick, Body)>,
        overdue: Tick,
        notices: &mut Vec<Notice>,
    ) {
        let mut known = std::mem::take(&mut self.0);
        let mut notify = |status, (tick, body)| notices.push(Notice::Event { status, tick, body });
        let all = confirmed.map(|event| (true, event)).chain(predicted.map(|event| (false, event)));
        for (is_confirmed, event) in all {
            let identity = (event.1.id, event.1.kind, event.1.seat);
            if known.get_mut(&identity).and_then(VecDeque::pop_front).is_none() {
                notify(EventStatus::Predicted, event);
            }
            if is_confirmed {
                notify(EventStatus::Confirmed, event);
            } else {
                self.0.entry(identity).or_default().push_back(event);
            }
        }
        for (identity, undone) in known {
            for event in undone {
                if event.0 <= overdue {
                    notify(EventStatus::Cancelled, event);
                } else {
                    self.0.entry(identity).or_default().push_back(event);
                }
            }
        }
    }
}
