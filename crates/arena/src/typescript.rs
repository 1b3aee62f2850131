//! Generates the arena's constants for the demo's page.

use std::collections::BTreeMap;

use serde_json::json;
use tickseal_typescript::Module;

use crate::Kind::{Ball, Crate, Dash, Field, Goal, Player, Score};
use crate::SEATS;
use crate::controls::{DASH, DOWN, LEFT, RIGHT, UP};
use crate::game::DASH_REST_MICROS;

#[test]
fn the_generated_file_is_current() {
    let keys = json!({ "up": UP, "down": DOWN, "left": LEFT, "right": RIGHT, "dash": DASH });
    let kinds = [Field, Goal, Player, Ball, Crate, Score, Dash];
    let kinds = kinds.map(|kind| (format!("{kind:?}").to_lowercase(), kind as u16));
    Module::default()
        .constant("Key", keys)
        .constant("Kind", BTreeMap::from(kinds))
        .constant("MIN_SEATS", SEATS.start())
        .constant("MAX_SEATS", SEATS.end())
        .constant("DASH_REST_MICROS", DASH_REST_MICROS)
        .assert_current("web-demo/src/generated/arena.ts");
}
