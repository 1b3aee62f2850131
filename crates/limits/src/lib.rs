//! Limits by address, and the count of what the server has refused.
//!
//! It holds the mechanisms. The numbers are in each part's own `limits.rs`.

mod rate_limit;
pub mod refusals;

pub use rate_limit::{RateLimit, subscriber};
