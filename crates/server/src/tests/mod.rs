//! Tests of a whole server, whose routes are called in process.

mod harness;
mod lifecycle;
mod metrics;
mod replays;
mod routes;
