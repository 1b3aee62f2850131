//! Generates the netcode's constants and types for the SDK.

use tickseal_netcode::{SERVER, VERSION, close_code};
use tickseal_typescript::Module;

use super::json::{
    ActionOutcome, ActionRefusal, FeedUpdate, GameEvent, LinkStatistics, Notice, Statistics,
};

#[test]
fn the_generated_file_is_current() {
    Module::default()
        .constant("PROTOCOL_VERSION", VERSION)
        .constant("SERVER_ADDRESS", SERVER)
        .constant("CLOSE_REFUSED", close_code::REFUSED)
        .constant("CLOSE_REPLACED", close_code::REPLACED)
        .constant("CLOSE_UNSUPPORTED_VERSION", close_code::UNSUPPORTED_VERSION)
        .constant("CLOSE_NOT_WATCHABLE", close_code::NOT_WATCHABLE)
        .constant("CLOSE_OVER", close_code::OVER)
        .constant("CLOSE_FEED_COMPLETE", close_code::FEED_COMPLETE)
        .constant("CLOSE_SEAT_GIVEN_AWAY", close_code::SEAT_GIVEN_AWAY)
        .declare::<Notice>()
        .declare::<ActionOutcome>()
        .declare::<ActionRefusal>()
        .declare::<GameEvent>()
        .declare::<Statistics>()
        .declare::<LinkStatistics>()
        .declare::<FeedUpdate>()
        .assert_current("sdk/src/generated/netcode.ts");
}
