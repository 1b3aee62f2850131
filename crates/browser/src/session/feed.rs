//! A live match as the lines of a replay.

use wasm_bindgen::prelude::*;

use super::json;

/// Turns a match's feed into seals and admissions, as a replay has them.
#[wasm_bindgen]
pub struct FeedLines(tickseal_netcode::FeedLines);

#[wasm_bindgen]
impl FeedLines {
    /// `header` is the signed header as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(header: &str) -> Result<Self, JsError> {
        Ok(Self(tickseal_netcode::FeedLines::new(serde_json::from_str(header)?)?))
    }

    /// Takes a binary message of the feed, and returns what has changed as JSON.
    pub fn push(&mut self, message: &[u8]) -> Result<String, JsError> {
        let tickseal_netcode::FeedUpdate { after, lines, is_over } = self.0.push(message)?;
        Ok(json::to_string(&json::FeedUpdate { after, lines, is_over }))
    }
}
