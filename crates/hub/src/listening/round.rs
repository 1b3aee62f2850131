//! The order in which listeners are asked for one name.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The order in which listeners are asked to provide a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListenerOrder {
    /// A different one each time, which spreads the load.
    #[default]
    Shuffled,
    /// The one that began to listen first is asked first.
    Arrival,
}

/// Where a listener stands in a round: its shuffled place, then its arrival.
type Rank = (u64, u64);

/// One pass over the listeners. It keeps a position, and no list of those who have been asked,
/// which would take memory for every pair of a name and a listener.
#[derive(Clone, Copy)]
pub(super) struct Round {
    seed: u64,
    /// Listeners that arrived after this one come last, in the order of their arrival.
    last_shuffled: u64,
    asked: Option<Rank>,
}

impl Round {
    pub(super) fn new(order: ListenerOrder, seed: u64, latest_arrival: u64) -> Self {
        let last_shuffled = match order {
            ListenerOrder::Shuffled => latest_arrival,
            ListenerOrder::Arrival => 0,
        };
        Self { seed, last_shuffled, asked: None }
    }

    /// Picks the next of `listeners`, each given with its arrival, which counts from 1.
    pub(super) fn next<T>(&mut self, listeners: impl Iterator<Item = (u64, T)>) -> Option<T> {
        let ranked = listeners.map(|(arrival, listener)| (self.rank(arrival), listener));
        let untried = ranked.filter(|(rank, _)| Some(*rank) > self.asked);
        let (rank, listener) = untried.min_by_key(|(rank, _)| *rank)?;
        self.asked = Some(rank);
        Some(listener)
    }

    fn rank(&self, arrival: u64) -> Rank {
        if arrival > self.last_shuffled {
            return (u64::MAX, arrival);
        }
        (BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, arrival)), arrival)
    }
}
