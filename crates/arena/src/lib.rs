//! The demo game.
