//! Transcripts of the protocol, through a real hub and database. Real clients are in `tests/hub`.

mod events;
mod peer;
mod records;
