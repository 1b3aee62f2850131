//! Refuses what clients send that is too large, or unfit to show to others.

use tickseal_games::Games;

use super::limits::{MAX_LABEL_CHARS, MAX_NAME_CHARS, MAX_ROOM_METADATA_BYTES, MAX_ROOM_SIZE};
use super::protocol::{Code, Json, Refusal, Settings};

pub(super) fn label(what: &str, text: &str) -> Result<(), Refusal> {
    require(!text.trim().is_empty(), || format!("{what} is empty"))?;
    short_text(what, text, MAX_LABEL_CHARS)
}

pub(super) fn name(name: &str) -> Result<(), Refusal> {
    short_text("the player's name", name, MAX_NAME_CHARS)
}

pub(super) fn short_text(what: &str, text: &str, max_chars: usize) -> Result<(), Refusal> {
    require(text.chars().count() <= max_chars && !text.contains(char::is_control), || {
        format!("{what} may have up to {max_chars} characters, and no control character")
    })
}

pub(super) fn metadata(metadata: Option<&Json>, max_bytes: usize) -> Result<(), Refusal> {
    let len = metadata.map_or(0, |json| json.get().len());
    require(len <= max_bytes, || format!("the metadata has {len} bytes; the limit is {max_bytes}"))
}

pub(super) fn settings(settings: &Settings, games: &Games) -> Result<(), Refusal> {
    let size = settings.size;
    require((1..=MAX_ROOM_SIZE).contains(&size), || {
        format!("a room's size is from 1 to {MAX_ROOM_SIZE}, not {size}")
    })?;
    metadata(settings.metadata.as_ref(), MAX_ROOM_METADATA_BYTES)?;
    let Some(rules) = &settings.rules else { return Ok(()) };
    rules.check(size).map_err(|cause| Code::BadRequest.because(cause))?;
    require(rules.module.hash().is_none_or(|module| games.is_known(module)), || {
        let module = &rules.module;
        format!("this server does not have the game module {module}: see `tickseal game add`")
    })
}

pub(super) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Code::BadRequest.because(message())) }
}
