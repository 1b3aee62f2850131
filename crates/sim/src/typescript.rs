//! Generates the constants and types of the ABI and the replay format for the SDK.

use tickseal_typescript::Module;
use ts_rs::{Config, TS};

use crate::format::header_json::HeaderJson;
use crate::format::occupant::FlatOccupant;
use crate::format::{
    self, GameId, Header, Mode, OccupantId, Player, Rules, Secret, Share, Signable,
};
use crate::verify::{Attestation, Participation, Report, Secrecy, Unrankable, Verdict};
use crate::{Body, Command, Hex, Presence, Seat, Shape, abi, body_data, v2, view};

/// The SDK shows only some of a header's fields.
const SIGNED_HEADER: &str = r#"
/** A match's rules and players, signed by the server or by the page that coordinates the room. */
export interface SignedHeader {
  body: Pick<Header, "match" | "rules" | "sealer" | "seats" | "startMs"> &
    Partial<Pick<Header, "bundle" | "format" | "joinInProgress" | "secret" | "size" | "watchDelayMs">>;
  signature: string;
}

/** The server's word that a player may take a seat in a running match. */
export interface SignedAdmission {
  body: Occupant;
  signature: string;
}"#;

/// For a type that is a single string or number in JSON.
macro_rules! primitive {
    ($name:literal) => {
        type WithoutGenerics = Self;
        type OptionInnerType = Self;

        fn name(_: &Config) -> String {
            $name.into()
        }

        fn inline(_: &Config) -> String {
            $name.into()
        }
    };
}

impl<const N: usize> TS for Hex<N> {
    primitive!("string");
}

impl TS for GameId {
    primitive!("string");
}

impl TS for Seat {
    primitive!("number");
}

impl TS for OccupantId {
    primitive!("number");
}

#[test]
fn the_generated_file_is_current() {
    Module::default()
        .constant("ABI_VERSION", abi::LATEST_VERSION)
        .constant("RECORDS_MARKER", abi::records::MARKER)
        .constant("PLAYER_RECORD", abi::records::PLAYER_KIND)
        .constant("ACTION_RECORD", abi::records::ACTION_KIND)
        .constant("SECRET_RECORD", abi::records::SECRET_KIND)
        .constant("MAX_PLAYER_VIEW_BYTES", abi::MAX_PLAYER_VIEW_BYTES)
        .constant("MAX_RESULT_BYTES", abi::MAX_RESULT_BYTES)
        .constant("MAX_BODIES", abi::MAX_BODIES)
        .constant("MAX_COMMAND_BYTES", Command::MAX_LEN)
        .constant("BODY_BYTES", Body::ENCODED_LEN)
        .constant("BODY_DATA_MARKER", body_data::MARKER)
        .constant("MAX_BODY_DATA_BYTES", body_data::MAX_BYTES)
        .constant("NO_VIEW", view::NO_VIEW as i32)
        .constant("NO_SEAT", view::NO_SEAT)
        .constant("SHAPE_CIRCLE", Shape::Circle as u8)
        .constant("SHAPE_BOX", Shape::Box as u8)
        .constant("SHAPE_EVENT", Shape::Event as u8)
        .constant("PRESENT", Presence::Present as u8)
        .constant("AWAY", Presence::Away as u8)
        .constant("LEFT", Presence::Left as u8)
        .constant("EMPTY", v2::Presence::Empty as u8)
        .constant("FORMAT_1", format::FORMAT_1)
        .constant("FORMAT_2", format::FORMAT_2)
        .constant("HEADER_DOMAIN", Header::DOMAIN)
        .constant("SEAT_PROOF_DOMAIN", format::signed::SEAT_PROOF_DOMAIN)
        .constant("COMMITMENT_DOMAIN", format::seed::COMMITMENT_DOMAIN)
        .constant("SEED_DOMAIN", format::seed::SEED_DOMAIN)
        .constant("SHARE_DOMAIN", format::seed::SHARE_DOMAIN)
        .constant("SCRIPT_PREFIX", format::game_id::SCRIPT)
        .constant("MAX_SCRIPT_NAME_BYTES", format::game_id::MAX_NAME_BYTES)
        .constant("MAX_SEATS", Seat::MAX_COUNT)
        .constant("MIN_TICK_MICROS", format::rules::TICK_MICROS.start())
        .constant("MAX_TICK_MICROS", format::rules::TICK_MICROS.end())
        .constant("MIN_DEADLINE_MS", format::rules::DEADLINE_MS.start())
        .constant("MAX_DEADLINE_MS", format::rules::DEADLINE_MS.end())
        .constant("MAX_OPTIONS_BYTES", format::rules::MAX_OPTIONS_BYTES)
        .constant("MIN_LEAVE_AFTER_MS", format::LEAVE_AFTER_MS.start())
        .constant("MAX_LEAVE_AFTER_MS", format::LEAVE_AFTER_MS.end())
        .constant("DEFAULT_LEAVE_AFTER_MS", format::DEFAULT_LEAVE_AFTER_MS)
        .constant("MAX_WATCH_DELAY_MS", format::MAX_WATCH_DELAY_MS)
        .constant("MAX_OCCUPANTS", format::MAX_OCCUPANTS)
        .constant("MAX_METADATA_BYTES", format::MAX_METADATA_BYTES)
        .constant("MAX_ACTION_BYTES", format::MAX_ACTION_BYTES)
        .constant("MAX_TICK_ACTIONS", format::MAX_TICK_ACTIONS)
        .constant("MAX_ACTION_DEPTH", format::MAX_ACTION_DEPTH)
        .constant("MAX_LINE_BYTES", format::MAX_LINE_BYTES)
        .constant("MAX_FILE_BYTES", format::MAX_FILE_BYTES)
        .constant("MAX_LINES", format::MAX_LINES)
        .constant("MAX_TICKS", format::MAX_TICKS)
        .declare::<Mode>()
        .declare::<Rules>()
        .declare::<Player>()
        .declare::<FlatOccupant>()
        .declare::<Share>()
        .declare::<Secret>()
        .declare::<HeaderJson>()
        .line(SIGNED_HEADER)
        .declare::<Verdict>()
        .declare::<Attestation>()
        .declare::<Participation>()
        .declare::<Secrecy>()
        .declare::<Unrankable>()
        .declare::<format::Action>()
        .declare::<Report>()
        .assert_current("sdk/src/generated/sim.ts");
}
