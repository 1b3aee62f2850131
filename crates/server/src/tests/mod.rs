//! Tests of a whole server, in process.
