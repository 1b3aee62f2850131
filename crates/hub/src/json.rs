//! Checks on JSON text. The hub passes text on as it came, and never builds a tree of it.

use serde::de::IgnoredAny;

/// A client parses every `data` that it gets and throws if it cannot, so none passes unchecked.
pub(crate) fn is_valid_or_absent(data: Option<&str>) -> bool {
    data.is_none_or(is_valid)
}

pub(crate) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// How deep the objects and arrays of valid JSON nest. A scalar has depth 0.
pub(crate) fn depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'{' | b'[', false) => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}
