//! Transcripts of the protocol, through a real hub and database. Real clients are in `tests/hub`.

mod cluster;
mod events;
mod fairness;
mod files;
mod harness;
mod listening;
mod permissions;
mod properties;
mod records;
mod refusals;
mod rpc;
mod rpc_caller;
mod sessions;
