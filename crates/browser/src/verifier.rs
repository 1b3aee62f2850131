//! The verdict on a replay.

use tickseal_sim::abi::Host;
use tickseal_sim::format::PublicKey;
use tickseal_sim::verify::Trust;
use wasm_bindgen::prelude::*;

use crate::ModuleExports;

/// Judges `replay` by playing it on `game`, whichever game it names, and returns the report as JSON.
/// With `trusted`, a JSON list of keys, a header from any other is `untrusted`.
#[wasm_bindgen]
pub fn verify(
    replay: &[u8],
    game: ModuleExports,
    trusted: Option<String>,
) -> Result<String, JsError> {
    let keys: Vec<PublicKey> = serde_json::from_str(trusted.as_deref().unwrap_or("[]"))?;
    let trust = Trust { keys: &keys, required: trusted.is_some() };
    let report = tickseal_sim::verify::verify(replay, trust, |_| Ok(Box::new(Host(game))))?;
    Ok(serde_json::to_string(&report)?)
}
