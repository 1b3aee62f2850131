//! The JSON that a TypeScript game attaches to its bodies, which follows them in its view.
//! `docs/internals/live-matches.md` has the layout. A view without such data is only its bodies.

/// The most data in one view, without its padding and trailer.
pub const MAX_BYTES: usize = 64 * 1024;

/// Starts the trailer, which is as long as a body and ends with the length of the padded data.
pub(crate) const MARKER: &str = "tickseal: data of the bodies";
const TRAILER_LEN: usize = MARKER.len() + size_of::<u32>();

/// A view's encoded bodies, and then its data with the trailer.
pub fn split(view: &[u8]) -> (&[u8], &[u8]) {
    view.split_at(start_of_data(view).unwrap_or(view.len()))
}

fn start_of_data(view: &[u8]) -> Option<usize> {
    let (rest, len) = view.split_last_chunk()?;
    rest.strip_suffix(MARKER.as_bytes())?.len().checked_sub(u32::from_le_bytes(*len) as usize)
}

/// The id and the JSON of each body that has data.
pub fn entries(view: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let data = split(view).1;
    let lines = data[..data.len().saturating_sub(TRAILER_LEN)].split(|&byte| byte == b'\n');
    lines.filter_map(|line| {
        let (id, json) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
        Some((str::from_utf8(id).ok()?.parse().ok()?, &json[1..]))
    })
}

/// Adds data to a view that has none.
pub fn append<'a>(view: &mut Vec<u8>, entries: impl IntoIterator<Item = (u32, &'a [u8])>) {
    let start = view.len();
    for (id, json) in entries {
        view.extend([id.to_string().as_bytes(), b" ", json, b"\n"].concat());
    }
    let len = (view.len() - start).next_multiple_of(TRAILER_LEN);
    if len > 0 {
        view.resize(start + len, b'\n');
        view.extend(MARKER.as_bytes());
        view.extend((len as u32).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Body;

    #[test]
    fn data_follows_the_bodies_and_is_not_read_as_any() {
        let data = [(7, r#"{"name":"A b"}"#.as_bytes()), (u32::MAX, b"null")];
        let mut view = vec![3; 2 * Body::ENCODED_LEN];
        append(&mut view, []);
        assert_eq!((split(&view), entries(&view).count()), ((&[3; 64][..], &[][..]), 0));

        append(&mut view, data);
        assert_eq!((view.len(), Body::decode_all(&view).count()), (5 * Body::ENCODED_LEN, 2));
        assert_eq!(entries(&view).collect::<Vec<_>>(), data);
    }

    #[test]
    fn a_trailer_that_claims_more_than_there_is_counts_for_nothing() {
        let view = [MARKER.as_bytes(), &u32::MAX.to_le_bytes()].concat();
        assert_eq!((split(&view).0, entries(&view).count()), (&view[..], 0));
    }
}
