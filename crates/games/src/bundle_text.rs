//! What copying and saving can do to a bundle's text. Either would leave it runnable, and an id is
//! bound to its first bytes for good.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::IgnoredAny;

const SOURCE_MAP: &[u8] = b"//# sourceMappingURL=data:application/json;base64,";

/// The inline source map that a bundle ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceMap {
    /// The file was written by hand, or is cut off before it.
    Absent,
    /// The file is cut off within it.
    CutOff,
    /// So the file is whole too.
    Whole,
}

impl SourceMap {
    /// That of `bundle`.
    pub fn of(bundle: &[u8]) -> Self {
        let mut lines = bundle.rsplit(|&byte| byte == b'\n');
        let Some(map) = lines.find_map(|line| line.strip_prefix(SOURCE_MAP)) else {
            return Self::Absent;
        };
        match STANDARD.decode(map.trim_ascii_end()) {
            Ok(json) if serde_json::from_slice::<IgnoredAny>(&json).is_ok() => Self::Whole,
            _ => Self::CutOff,
        }
    }
}

/// Whether two bundles differ only in what editors and Git change, and JavaScript ignores: a byte
/// order mark, the ends of lines, and blanks at the end.
pub(crate) fn is_same_text(one: &[u8], other: &[u8]) -> bool {
    fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
        let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_end();
        text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
    }
    lines(one).eq(lines(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_that_is_cut_anywhere_is_not_whole() {
        let is_whole = |bundle: &[u8]| SourceMap::of(bundle) == SourceMap::Whole;
        for json in [r#"{"a":{}}"#, r#"{"ab":{}}"#, r#"{"abc":{}}"#] {
            let map = STANDARD.encode(json);
            let bundle = [b"export {};\n", SOURCE_MAP, map.as_bytes()].concat();
            assert!((0..bundle.len()).all(|length| !is_whole(&bundle[..length])));
            for end in ["", "\n", "\r\n"] {
                assert!(is_whole(&[&bundle, end.as_bytes()].concat()));
            }
        }
    }
}
