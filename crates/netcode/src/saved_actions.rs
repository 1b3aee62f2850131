//! The actions that outlive a reload.

use serde::{Deserialize, Serialize};

/// What a page must keep for the one that follows it after a reload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedActions {
    /// How many actions came before `values`.
    pub(crate) after: u32,
    /// How many of `values` have been offered, so that a log may hold them.
    pub(crate) sent: u32,
    pub(crate) values: Vec<String>,
}
