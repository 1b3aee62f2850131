//! A tickseal server: [`Server::start`] takes a [`Config`], and starts the parts of its role.
//!
//! | Module | Job |
//! |---|---|
//! | `config` | Every setting, with its flag and its help. |
//! | `server` | Start-up, draining and shutdown, for all roles. |
//! | `topology` | Decides what the server runs on, and gives each part its side of that. |
//! | `parts` | Starts `relay`, `hub` and `matches`. |
//! | `status` | The parts' figures and the node's readiness. |
//! | `routes` | The HTTP API, with a file for each resource. |
//! | `bundle_scan` | Adds the bundles in the web root. |
//! | `limits` | The bounds of the routes and of that scan. |
//! | [`data`] | The data folder, and the operator's commands on stored data. |
//!
//! The rules of rooms, matches and replays are in their own crates. Signals, environment variables
//! and the settings file belong to the binary.

mod banner;
mod bundle_scan;
mod config;
mod context;
pub mod data;
mod hub;
mod ladder_queues;
mod limits;
mod matches;
mod monitor;
mod parts;
mod relay;
mod room_adapters;
mod routes;
mod server;
mod status;
#[cfg(test)]
mod tests;
mod text_file;
mod topology;

pub use config::{Config, LogConfig};
pub use server::Server;
pub use text_file::read_text;
