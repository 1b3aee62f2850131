//! Compression of responses, for clients that accept it.

use std::io::{self, Read};

use axum::body::Bytes;
use axum::http::header::ACCEPT_ENCODING;
use axum::http::{HeaderMap, HeaderName};
use flate2::Compression;
use flate2::write::GzEncoder;

/// The first bytes of gzipped data (RFC 1952 §2.3.1).
pub(crate) const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The items of a header that is a list (RFC 9110 §5.6.1).
pub fn list_items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}

/// Whether a request's `Accept-Encoding` allows gzip.
pub fn is_accepted(request: &HeaderMap) -> bool {
    list_items(request, ACCEPT_ENCODING).any(allows_gzip)
}

/// RFC 9110 §12.5.3.
fn allows_gzip(item: &str) -> bool {
    let (coding, weight) = item.split_once(';').unwrap_or((item, "q=1"));
    let weight = weight.split_once('=').and_then(|(_, number)| number.trim().parse::<f32>().ok());
    coding.trim().eq_ignore_ascii_case("gzip") && weight.is_some_and(|weight| weight > 0.0)
}

/// Compresses all of `data`. It blocks.
pub fn compress(mut data: impl Read) -> io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    io::copy(&mut data, &mut encoder)?;
    Ok(encoder.finish()?.into_boxed_slice().into())
}
