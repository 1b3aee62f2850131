//! Rooms and the verification of replays.
