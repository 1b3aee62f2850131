//! Generates the netcode's constants and types for the SDK.

use tickseal_netcode::{SERVER, VERSION, close_code};
use tickseal_typescript::Module;

use super::json::{GameEvent, LinkStatistics, Notice, Statistics};

#[test]
fn the_generated_file_is_current() {
    Module::default()
        .constant("PROTOCOL_VERSION", VERSION)
        .constant("SERVER_ADDRESS", SERVER)
        .constant("CLOSE_REFUSED", close_code::REFUSED)
        .constant("CLOSE_REPLACED", close_code::REPLACED)
        .constant("CLOSE_UNSUPPORTED_VERSION", close_code::UNSUPPORTED_VERSION)
        .declare::<Notice>()
        .declare::<GameEvent>()
        .declare::<Statistics>()
        .declare::<LinkStatistics>()
        .assert_current("sdk/src/generated/netcode.ts");
}
