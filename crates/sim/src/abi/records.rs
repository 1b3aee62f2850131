//! What ABI 2 adds to the buffers of `init` and `step`: a marker, and records after it.

use crate::Seat;
use crate::record::{Player, Record};

/// No UTF-8 text has this byte, and no presence is it, so it can end both options and inputs.
pub(crate) const MARKER: u8 = 0xff;
pub(crate) const PLAYER_KIND: u8 = 1;

impl Record {
    /// Appends `records` to a buffer of ABI 1. With none, it stays one.
    pub(super) fn encode_all(records: &[Self], out: &mut Vec<u8>) {
        out.extend((!records.is_empty()).then_some(MARKER));
        for Self::Player(seat, Player { name, user, metadata }) in records {
            let mut bytes = Vec::new();
            push_sized(&mut bytes, name.as_bytes());
            push_sized(&mut bytes, user.as_bytes());
            bytes.extend(metadata.as_bytes());
            out.extend([PLAYER_KIND, seat.0]);
            push_sized(out, &bytes);
        }
    }

    /// The records of known kinds in the end of a buffer, which is empty or starts with the marker.
    pub(super) fn decode_all(tail: &[u8]) -> Option<Vec<Self>> {
        let mut records = Vec::new();
        let mut rest = tail.get(1..).unwrap_or_default();
        while let [kind, seat, sized @ ..] = rest {
            let bytes;
            (bytes, rest) = split_sized(sized)?;
            if *kind == PLAYER_KIND {
                records.push(Self::Player(Seat(*seat), decode_player(bytes)?));
            }
        }
        rest.is_empty().then_some(records)
    }
}

fn decode_player(bytes: &[u8]) -> Option<Player> {
    let (name, rest) = split_sized(bytes)?;
    let (user, metadata) = split_sized(rest)?;
    let text = |bytes| str::from_utf8(bytes).ok();
    Some(Player::new(text(name)?, text(user)?, text(metadata)?))
}

fn push_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend(bytes);
}

fn split_sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (len, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*len) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADA: &[u8] = b"\xff\x01\x02\x0e\0\0\0\x03\0\0\0Ada\x01\0\0\0u{}";

    fn ada() -> Vec<Record> {
        vec![Record::Player(Seat(2), Player::new("Ada", "u", "{}"))]
    }

    #[test]
    fn a_record_is_laid_out_as_documented_and_none_leave_the_buffer_as_it_is() {
        let mut buffer = Vec::new();
        Record::encode_all(&[], &mut buffer);
        assert_eq!(Record::decode_all(&buffer), Some(Vec::new()));
        Record::encode_all(&ada(), &mut buffer);
        assert_eq!(buffer, ADA);
        assert_eq!(Record::decode_all(ADA), Some(ada()));
    }

    #[test]
    fn a_record_of_an_unknown_kind_is_skipped() {
        let tail = [b"\xff\x09\x00\x02\0\0\0\xff\xff", &ADA[1..]].concat();
        assert_eq!(Record::decode_all(&tail), Some(ada()));
    }

    #[test]
    fn a_record_that_is_cut_off_is_not_read() {
        assert!((2..ADA.len()).all(|len| Record::decode_all(&ADA[..len]).is_none()));
    }
}
