//! Transcripts of the protocol, through a real hub and database. Real clients are in `tests/hub`.

mod events;
mod fairness;
mod files;
mod listening;
mod peer;
mod permissions;
mod properties;
mod records;
mod rpc;
mod sessions;
