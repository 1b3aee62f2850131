//! What a page and the sealer tell each other of the page's actions.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ActionOffer {
    /// The number of the action before the first.
    pub(crate) after: u32,
    /// Each value, with the first tick in which it may count.
    pub(crate) actions: Vec<(Tick, String)>,
    /// The last tick in which this page's actions may count, unless it offers them again. So a later
    /// page knows from which tick on every action must be its own.
    pub(crate) expires: Tick,
    /// How many of its actions the page knows the tick of.
    pub(crate) acknowledged: u32,
    pub(crate) wants_receipt: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The page that it is for. The sealer holds no offer of an earlier one.
    pub(crate) incarnation: i64,
    /// How many of the occupant's actions are sealed. That acknowledges none: they may not be stored.
    pub(crate) sealed: u32,
    /// What is left of its total after those. `None` if the game takes no actions.
    pub(crate) bytes_left: Option<u32>,
    /// The number of the action before the first of `ticks`.
    pub(crate) after: u32,
    /// In `hosted`, the ticks of actions that are stored.
    pub(crate) ticks: Vec<Tick>,
}
