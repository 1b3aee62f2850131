//! Asks QuickJS why a call trapped, and where in the bundle it was.

use tickseal_sim::Fault;

use super::source_map::{Position, SourceMap};
use crate::meter::Meter;

/// The layout of `Failure` in `quickjs/failure.c`.
const MAX_FRAMES: usize = 32;
const FRAME_BYTES: usize = 8;
const MESSAGE_BYTES: usize = 1024;

/// The fault in the bundle's terms. Where a limit of the host's stopped the call, QuickJS has no
/// message of its own, but its stack is still as it was.
pub(super) fn explain(quickjs: &mut Meter, Fault(trap): Fault, map: &SourceMap) -> Fault {
    let (message, frames) = read(quickjs).unwrap_or_default();
    let message = if message.is_empty() { trap } else { message };
    Fault(match map.describe(&frames) {
        Some(place) => format!("{message} (at {place})"),
        None => message,
    })
}

fn read(quickjs: &mut Meter) -> Result<(String, Vec<Position>), Fault> {
    let failure = quickjs.export("failure", "() -> i32")?;
    let address = quickjs.start(&failure, ())?;
    let bytes = quickjs.bytes_at(address, (MAX_FRAMES * FRAME_BYTES + MESSAGE_BYTES) as u32)?;
    let (frames, message) = bytes.split_at(MAX_FRAMES * FRAME_BYTES);
    let frames = (frames.as_chunks().0.as_chunks().0.iter())
        .map(|frame| frame.map(u32::from_le_bytes))
        .map(|[line, column]| Position { line, column })
        .take_while(|frame| frame.line != 0);
    let message = message.split(|&byte| byte == 0).next().unwrap_or_default();
    // The text is the game's own, and goes to terminals and logs.
    let message = String::from_utf8_lossy(message).replace(char::is_control, " ");
    Ok((message, frames.collect()))
}
