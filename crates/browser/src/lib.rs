//! The netcode as browsers call it.
