//! Limits by address, and the count of what the server has refused.
//!
//! It holds the mechanisms, and reads no clock. The numbers and the messages are in each part's
//! own `limits.rs`. A [`Source`] is what counts as one address.
//!
//! | To limit | Use |
//! |---|---|
//! | how often an address does something | [`RateLimit`] |
//! | how many things it holds, such as connections | [`Quota`] |
//! | how many bytes it holds | [`Budget`] |
//!
//! Those three lock for themselves. A core that has its own lock, clock and randomness uses what
//! they are made of: [`RateTable`], [`TokenBucket`] and [`Counts`].

mod address_map;
mod budget;
mod counts;
mod quota;
mod rate_limit;
mod rate_table;
pub mod refusals;
mod source;
mod token_bucket;

pub use address_map::AddressMap;
pub use budget::{Budget, Reservation};
pub use counts::Counts;
pub use quota::{Exceeded, Limit, Permit, Quota};
pub use rate_limit::RateLimit;
pub use rate_table::RateTable;
pub use source::Source;
pub use token_bucket::{Rate, TokenBucket};
