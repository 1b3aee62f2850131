//! Finds the line of a game's source for a place in its bundle, by the inline source map (ECMA-426).

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

const COMMENT: &str = "\n//# sourceMappingURL=data:application/json;";
const MAX_PATH_CHARS: usize = 200;

/// A place in the bundle, counted from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) line: u32,
    pub(super) column: u32,
}

/// The mappings stay encoded, since only a game that fails needs them.
#[derive(Debug, Default, Deserialize)]
pub(super) struct SourceMap {
    sources: Vec<String>,
    mappings: String,
}

/// A line of a source. Both are counted from 0.
#[derive(Clone, Copy, Default)]
struct Origin {
    source: i64,
    line: i64,
}

impl SourceMap {
    /// A bundle's code, and its map. A map that is missing or damaged is empty.
    pub(super) fn split(text: &str) -> (&str, Self) {
        let Some((code, url)) = text.rsplit_once(COMMENT) else { return (text, Self::default()) };
        let url = url.trim_end();
        let decode = || {
            let json = BASE64_STANDARD.decode(url.split_once("base64,")?.1).ok()?;
            serde_json::from_slice(&json).ok()
        };
        (if url.contains('\n') { text } else { code }, decode().unwrap_or_default())
    }

    /// Names the first of `frames` that is in the game's own source, or else the first of all.
    pub(super) fn describe(&self, frames: &[Position]) -> Option<String> {
        let innermost = frames.first()?;
        let places: Vec<_> = (self.origins(frames).into_iter().flatten())
            .filter_map(|Origin { source, line }| {
                Some((self.sources.get(usize::try_from(source).ok()?)?, line.saturating_add(1)))
            })
            .collect();
        let own = places.iter().find(|(path, _)| !path.contains("node_modules/"));
        Some(match own.or(places.first()) {
            Some((path, line)) => {
                let path = path.chars().filter(|char| !char.is_control()).take(MAX_PATH_CHARS);
                format!("{}:{line}", String::from_iter(path))
            }
            None => format!("line {} of the bundle", innermost.line),
        })
    }

    /// For each frame, the last mapping on its line that starts no later, or else the line's first.
    fn origins(&self, frames: &[Position]) -> Vec<Option<Origin>> {
        let mut found = vec![None; frames.len()];
        let mut origin = Origin::default();
        for (line, segments) in (1..).zip(self.mappings.split(';')) {
            let mut column = 1_i64;
            for segment in segments.split_terminator(',') {
                // A field has 32 bits, so the sums cannot overflow within the limit of a file.
                let mut bytes = segment.bytes();
                let mut field = || i32::try_from(vlq::decode(&mut bytes).ok()?).ok().map(i64::from);
                column += field().unwrap_or(0);
                let (Some(sources), Some(lines)) = (field(), field()) else { continue };
                origin = Origin { source: origin.source + sources, line: origin.line + lines };
                for (frame, found) in frames.iter().zip(&mut found) {
                    if frame.line == line && (found.is_none() || column <= frame.column.into()) {
                        *found = Some(origin);
                    }
                }
            }
        }
        found
    }

    pub(super) fn size(&self) -> usize {
        self.mappings.len()
            + self.sources.iter().map(|path| size_of_val(path) + path.len()).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(mappings: &str, frames: &[(u32, u32)]) -> Option<String> {
        let json =
            format!(r#"{{"sources":["node_modules/a.js","game.ts"],"mappings":"{mappings}"}}"#);
        let text = format!("code{COMMENT}base64,{}\r\n", BASE64_STANDARD.encode(json));
        let (code, map) = SourceMap::split(&text);
        assert_eq!(code, "code");
        let frames: Vec<_> =
            frames.iter().map(|&(line, column)| Position { line, column }).collect();
        map.describe(&frames)
    }

    #[test]
    fn the_games_own_frame_is_named_before_a_librarys() {
        // Line 2 is a.js:1. Line 3 is game.ts:5 from column 3, and game.ts:21 from column 11.
        let describe = |frames| describe(";AAAA;ECIA,QAgBA", frames);
        assert_eq!(describe(&[(2, 1), (3, 10)]).unwrap(), "game.ts:5");
        assert_eq!(describe(&[(3, 11), (3, 1)]).unwrap(), "game.ts:21");
        assert_eq!(describe(&[(3, 1)]).unwrap(), "game.ts:5");
        assert_eq!(describe(&[(1, 1), (2, 9)]).unwrap(), "node_modules/a.js:1");
        assert_eq!(describe(&[]), None);
    }

    #[test]
    fn a_damaged_map_gives_the_bundles_own_line() {
        for mappings in ["", ";A", ";!!!!", ";AEAA", ";ADAA", ";A////////////////AAA"] {
            assert_eq!(describe(mappings, &[(2, 1)]).unwrap(), "line 2 of the bundle");
        }
    }
}
