//! Refuses input that is too large, or unfit to show to other players.

use tickseal_sim::format::{GameId, MAX_WATCH_DELAY_MS};

use crate::limits::{
    MAX_COUNTDOWN_MS, MAX_LABEL_CHARS, MAX_NAME_CHARS, MAX_PLAYER_METADATA_BYTES,
    MAX_ROOM_METADATA_BYTES, MAX_ROOM_SIZE, MAX_START_AFTER_MS,
};
use crate::matches::GameInfo;
use crate::protocol::{ErrorCode, Json, Refusal, RoomSettings};

pub(super) fn game(name: &str, version: &str) -> Result<(), Refusal> {
    label("the game's name", name)?;
    short_text("the game's version", version, MAX_LABEL_CHARS)
}

pub(super) fn player(name: Option<&str>, player_metadata: Option<&Json>) -> Result<(), Refusal> {
    short_text("the player's name", name.unwrap_or_default(), MAX_NAME_CHARS)?;
    metadata(player_metadata, MAX_PLAYER_METADATA_BYTES)
}

/// For a new room. `game` is there if the server has the module or bundle that the settings name.
pub(super) fn settings(settings: &RoomSettings, game: Option<GameInfo>) -> Result<(), Refusal> {
    values(settings, game)?;
    let Some(required) = settings.required_game() else { return Ok(()) };
    require(game.is_some(), || match required {
        GameId::Module(hash) => {
            format!("this server does not have the game module {hash}: see `tickseal game add`")
        }
        script => format!(
            "the mode hosted needs a game module or a bundle, and this server has no bundle of \
             {script}: make one with `npx tickseal-bundle` and add it with `tickseal game add`, or \
             use the mode refereed"
        ),
    })
}

/// What must also hold when the host changes the settings.
pub(super) fn values(settings: &RoomSettings, game: Option<GameInfo>) -> Result<(), Refusal> {
    let (size, min_size) = (settings.size, settings.min_size());
    require((1..=MAX_ROOM_SIZE).contains(&size), || {
        format!("a room's size is from 1 to {MAX_ROOM_SIZE}, not {size}")
    })?;
    require((1..=size).contains(&min_size), || {
        format!("minSize is from 1 to the room's size of {size}, not {min_size}")
    })?;
    at_most("countdownMs", settings.countdown_ms, MAX_COUNTDOWN_MS)?;
    at_most("startAfterMs", settings.start_after_ms, MAX_START_AFTER_MS)?;
    at_most("watchDelayMs", settings.watch_delay_ms, MAX_WATCH_DELAY_MS)?;
    metadata(settings.metadata.as_ref(), MAX_ROOM_METADATA_BYTES)?;
    let Some(rules) = &settings.rules else { return Ok(()) };
    rules.check(size).map_err(|cause| ErrorCode::BadRequest.because(cause))?;
    let has_abi_2 = game.is_none_or(|game| game.abi > 1);
    require(!rules.secret || has_abi_2, || {
        format!(
            "the game {} has ABI 1, which has one view for all seats and so can keep no secret: \
             build it for ABI 2, or leave out secret",
            rules.module
        )
    })?;
    require(!settings.is_flexible() || has_abi_2, || {
        format!(
            "the game {} has ABI 1, which knows neither empty seats nor newcomers: build it for \
             ABI 2, or leave out minSize and joinInProgress",
            rules.module
        )
    })
}

fn at_most(what: &str, value: Option<u32>, max: u32) -> Result<(), Refusal> {
    let value = value.unwrap_or(0);
    require(value <= max, || format!("{what} is from 0 to {max}, not {value}"))
}

pub(super) fn label(what: &str, text: &str) -> Result<(), Refusal> {
    require(!text.trim().is_empty(), || format!("{what} is empty"))?;
    short_text(what, text, MAX_LABEL_CHARS)
}

fn short_text(what: &str, text: &str, max_chars: usize) -> Result<(), Refusal> {
    require(text.chars().count() <= max_chars && !text.contains(char::is_control), || {
        format!("{what} may have up to {max_chars} characters, and no control character")
    })
}

pub(super) fn metadata(metadata: Option<&Json>, max_bytes: usize) -> Result<(), Refusal> {
    let len = metadata.map_or(0, |json| json.get().len());
    require(len <= max_bytes, || format!("the metadata has {len} bytes; the limit is {max_bytes}"))
}

pub(super) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(ErrorCode::BadRequest.because(message())) }
}
