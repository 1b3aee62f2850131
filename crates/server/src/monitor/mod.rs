//! What the operator's routes show beside the parts' own counters: this process, and the other nodes.

pub(crate) mod nodes;
pub(crate) mod process;
