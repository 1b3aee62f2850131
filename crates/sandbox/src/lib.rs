//! Runs a game module in wasmtime.
