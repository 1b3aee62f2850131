//! Sealing, prediction and rollback, without sockets or clocks.
