//! protobuf.js writes half a surrogate pair as the three bytes of its code point, which are not
//! valid UTF-8. deepstream's server reads such a string with U+FFFD in their place.

use bytes::Bytes;
use prost::DecodeError;
use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

/// U+FFFD, which also has three bytes.
const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();

/// The same message, with U+FFFD for each surrogate in its strings.
pub(super) fn replace(message: Bytes) -> Result<Bytes, DecodeError> {
    if !message.contains(&0xED) {
        return Ok(message);
    }
    let (mut replaced, mut rest) = (message.to_vec(), &message[..]);
    while !rest.is_empty() {
        let (tag, kind) = decode_key(&mut rest)?;
        let mut value = rest;
        skip_field(kind, tag, &mut rest, DecodeContext::default())?;
        if kind != WireType::LengthDelimited {
            continue;
        }
        let end = message.len() - rest.len();
        let start = end - prost::decode_length_delimiter(&mut value)?;
        for (offset, bytes) in message[start..end].windows(3).enumerate() {
            if matches!(bytes, [0xED, 0xA0..=0xBF, 0x80..=0xBF]) {
                replaced[start + offset..][..3].copy_from_slice(REPLACEMENT);
            }
        }
    }
    Ok(replaced.into())
}
