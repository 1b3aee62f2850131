//! Relay, signaling, hosting and match verification for peer-to-peer browser games.

fn main() {}
