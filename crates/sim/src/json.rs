//! Checks of JSON text that is passed on unparsed.

use serde::de::IgnoredAny;

/// Whether `text` is one value by RFC 8259, so that JavaScript's `JSON.parse` takes it.
pub(crate) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// How deep the arrays and objects of valid JSON are nested: 0 for a scalar.
pub(crate) fn depth(text: &str) -> usize {
    let (mut deepest, mut depth, mut is_in_string) = (0, 0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
