//! The Game trait and its wasm ABI, seeded random numbers, replays and their verifier.
