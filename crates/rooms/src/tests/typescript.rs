//! Generates the SDK's types and constants for rooms.

use std::fs;

use serde_json::{Value, json};
use tickseal_sim::Seat;
use ts_rs::{Config, TS};

use crate::limits::*;
use crate::protocol::*;
use crate::rules::{CODE_ALPHABET, CODE_LENGTH};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sdk/src/generated/rooms.ts");
const COMMAND: &str = "UPDATE_GENERATED=1 cargo test -p tickseal-rooms typescript";

fn constants() -> Vec<(&'static str, Value)> {
    macro_rules! named {
        ($($name:ident),*) => { vec![$((stringify!($name), json!($name))),*] };
    }
    let mut constants = named![PROTOCOL, PREFIX, CODE_ALPHABET, CODE_LENGTH];
    constants.extend(named![MAX_ROOM_SIZE, MAX_LABEL_CHARS, MAX_NAME_CHARS, MAX_REQUEST_BYTES]);
    constants.extend(named![MAX_ROOM_METADATA_BYTES, MAX_PLAYER_METADATA_BYTES]);
    constants.extend([
        ("MAX_MATCH_SEATS", json!(Seat::MAX_COUNT)),
        ("SEAT_KEPT_MS", json!(SEAT_KEPT_FOR.as_millis())),
        ("COUNTDOWN_MS", json!(COUNTDOWN.as_millis())),
    ]);
    constants
}

/// ts-rs puts a type on one line, with its comments in between. This gives each member a line, and
/// makes an object an interface, which a program can extend.
fn declaration<T: TS>() -> String {
    let (name, body) = (T::ident(&Config::new()), T::inline(&Config::new()));
    let Some(fields) = body.strip_prefix('{').and_then(|body| body.strip_suffix('}')) else {
        return format!("\nexport type {name} =\n  | {};\n", body.replace(" | ", "\n  | "));
    };
    let mut lines = String::new();
    for line in fields.lines().map(str::trim).filter(|line| !["", "/**", "*/"].contains(line)) {
        match line.strip_prefix("* ") {
            Some(comment) => lines += &format!("  /** {comment} */\n"),
            None => {
                lines.extend(line.split_terminator(',').map(|it| format!("  {};\n", it.trim())))
            }
        }
    }
    format!("\nexport interface {name} {{\n{lines}}}\n")
}

fn generate() -> String {
    let mut file = format!("// Generated from crates/rooms by `{COMMAND}`.\n\n");
    file += "import type { Rules, SignedHeader } from '../rooms/match-header.js';\n\n";
    for (name, value) in constants() {
        file += &format!("export const {name} = {value};\n");
    }
    file.extend([
        declaration::<Verb>(),
        declaration::<ErrorCode>(),
        declaration::<RoomSettings>(),
        declaration::<Player>(),
        declaration::<Round>(),
        declaration::<RoomState>(),
        declaration::<RoomListing>(),
        declaration::<Welcome>(),
        declaration::<Incoming>(),
    ]);
    file.replace('"', "'")
}

#[test]
fn the_sdk_has_the_types_and_constants_of_rooms() {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(FILE, generate()).unwrap();
    }
    assert_eq!(fs::read_to_string(FILE).unwrap(), generate(), "it is stale: run `{COMMAND}`");
}
