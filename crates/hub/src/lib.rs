//! A server for the deepstream protocol.
