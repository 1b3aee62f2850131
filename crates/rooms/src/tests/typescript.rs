//! Generates the SDK's types and constants for rooms.

use tickseal_typescript::Module;

use crate::limits::*;
use crate::protocol::*;
use crate::rules::{CODE_ALPHABET, CODE_LENGTH};

#[test]
fn the_sdk_has_the_types_and_constants_of_rooms() {
    Module::default()
        .line("import type { Rules, SignedHeader } from './sim.js';\n")
        .constant("PROTOCOL", PROTOCOL)
        .constant("FEATURES", [Feature::HostedScripts, Feature::Format2])
        .constant("PREFIX", PREFIX)
        .constant("CODE_ALPHABET", CODE_ALPHABET)
        .constant("CODE_LENGTH", CODE_LENGTH)
        .constant("MAX_ROOM_SIZE", MAX_ROOM_SIZE)
        .constant("MAX_LABEL_CHARS", MAX_LABEL_CHARS)
        .constant("MAX_NAME_CHARS", MAX_NAME_CHARS)
        .constant("MAX_REQUEST_BYTES", MAX_REQUEST_BYTES)
        .constant("MAX_ROOM_METADATA_BYTES", MAX_ROOM_METADATA_BYTES)
        .constant("MAX_PLAYER_METADATA_BYTES", MAX_PLAYER_METADATA_BYTES)
        .constant("SEAT_KEPT_MS", SEAT_KEPT_FOR.as_millis())
        .constant("COUNTDOWN_MS", DEFAULT_COUNTDOWN.as_millis())
        .declare::<Verb>()
        .declare::<ErrorCode>()
        .declare::<RoomSettings>()
        .declare::<Tally>()
        .declare::<Player>()
        .declare::<Round>()
        .declare::<ResultPlayer>()
        .declare::<RoundResult>()
        .declare::<RoomState>()
        .declare::<RoomListing>()
        .declare::<Welcome>()
        .declare::<Incoming>()
        .assert_current("sdk/src/generated/rooms.ts");
}
