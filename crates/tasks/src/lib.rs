//! How the server's parts run their work: long-lived tasks under a [`Supervisor`], long
//! computations [at a low priority](at_low_priority), and one task at a time for each key with a
//! [`KeyedMutex`].
//!
//! It knows nothing of what the work is.

mod keyed_mutex;
mod low_priority;
mod supervisor;

pub use keyed_mutex::KeyedMutex;
pub use low_priority::at_low_priority;
pub use supervisor::{Supervisor, TaskFailure, TaskGuard};
