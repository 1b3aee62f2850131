//! Rooms, where players meet and start matches. Clients use them as RPCs and events on the hub.
//!
//! It does not know how a match is played or a game is stored: it reaches both through the traits
//! [`Matches`] and [`GameModules`], and ratings through [`Ladders`]. Each module below uses only
//! those that are listed after it.
//!
//! | Module | Job |
//! |---|---|
//! | `provider` | The public [`Rooms`], which takes requests from the hub. |
//! | `service` | Answers each request, in the order that its connection's `backlog` keeps. |
//! | `ranked` | The queues of ladders, on one node or across many. |
//! | `storage` | The one seam: rooms are kept in memory, or as rows that a cluster shares. |
//! | `transaction` | Runs the rules for the storage, starts their match, and answers. |
//! | `games` | Has a room's game compiled before its match starts. |
//! | `connections` | This server's players and watchers, to which it pushes their rooms' events. |
//! | `rules` | What a request does to a room. No I/O. **A new room rule goes here.** |
//! | `protocol` | Requests, events and errors. The SDK's types are generated from it. |
//! | `limits` | Every bound and timeout. |

mod backlog;
mod connections;
mod games;
mod ladders;
mod limits;
mod matches;
mod overview;
mod protocol;
mod provider;
mod ranked;
mod rpc;
mod rules;
mod service;
mod storage;
#[cfg(test)]
mod tests;
mod transaction;

pub use ladders::{Ladders, QueueError, QueueRules, RankedMatch, Window};
pub use limits::{MAX_QUEUED, RoomLimits};
pub use matches::{Bookings, GameInfo, GameModules, Matches, PreparedMatch, StartError};
pub use overview::{RoomCounts, RoomSummary};
pub use protocol::{Booked, BookingError, BookingRequest};
pub use provider::Rooms;
pub use storage::RoomStorage;
