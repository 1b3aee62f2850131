//! The referee's runs of the matches that have just ended here, until their replays are verified.
//!
//! They only save work. A replay whose trace is gone, or on another node, is played again.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tickseal_sim::verify::Trace;

use super::limits::MAX_TRACES;

/// Each with its replay's id, oldest first.
#[derive(Default)]
pub(super) struct Traces(Mutex<VecDeque<(String, Trace)>>);

impl Traces {
    pub(super) fn insert(&self, replay: String, trace: Trace) {
        let mut traces = self.0.lock();
        if traces.len() == MAX_TRACES {
            traces.pop_front();
        }
        traces.push_back((replay, trace));
    }

    pub(super) fn take(&self, replay: &str) -> Option<Trace> {
        let mut traces = self.0.lock();
        let index = traces.iter().position(|(id, _)| id == replay)?;
        traces.remove(index).map(|(_, trace)| trace)
    }
}
