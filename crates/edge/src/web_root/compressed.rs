//! Compressed files that a page asks for by name, as Unity's loader does for `Game.wasm.br`, and
//! expects the browser to decompress.

use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue};

/// The files that game engines compress. A page that fetches another `.gz`, such as a level, unpacks it itself.
const BUILD_FILES: [&str; 10] =
    ["js", "mjs", "wasm", "data", "mem", "pck", "symbols", "symbols.json", "css", "html"];

/// Suffixes and their encodings. Unreal and Unity 5 write `Game.jsgz`, without the dot.
const SUFFIXES: [(&str, &str); 5] =
    [(".br", "br"), (".gz", "gzip"), (".zst", "zstd"), ("br", "br"), ("gz", "gzip")];

/// The headers that make a browser see the file inside, if `path` names such a file.
pub(super) fn headers(path: &str) -> Option<HeaderMap> {
    // Blazor asks for its .br files by name only when it decompresses them itself.
    if path.contains("/_framework/") {
        return None;
    }
    let (inner, (suffix, encoding)) =
        SUFFIXES.iter().find_map(|entry| Some((path.strip_suffix(entry.0)?, *entry)))?;
    let has_extension =
        |extension: &str| inner.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'));
    // Brotli is for browsers to decompress, whatever it holds, unless it is a download.
    let is_brotli_asset = suffix == ".br" && !has_extension("tar");
    if !is_brotli_asset && !BUILD_FILES.into_iter().any(has_extension) {
        return None;
    }
    let media_type = mime_guess::from_path(inner).first_raw().unwrap_or("application/octet-stream");
    Some(HeaderMap::from_iter([
        (CONTENT_ENCODING, HeaderValue::from_static(encoding)),
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
    ]))
}
