//! What ABI 2 adds to the buffers of `init` and `step`: a marker, and records after it.

use crate::Seat;
use crate::record::{Player, Record};
use crate::view::NO_SEAT;

/// No UTF-8 text has this byte, and no presence is it, so it can end both options and inputs.
pub(crate) const MARKER: u8 = 0xff;
pub(crate) const PLAYER_KIND: u8 = 1;
pub(crate) const ACTION_KIND: u8 = 2;
pub(crate) const SECRET_KIND: u8 = 3;

impl Record {
    /// Appends `records` to a buffer of ABI 1. With none, it stays one.
    pub(super) fn encode_all(records: &[Self], out: &mut Vec<u8>) {
        out.extend((!records.is_empty()).then_some(MARKER));
        for record in records {
            let (kind, seat, bytes) = match record {
                Self::Player(seat, player) => (PLAYER_KIND, seat.0, &encode_player(player)[..]),
                Self::Action(seat, value) => (ACTION_KIND, seat.0, value.as_bytes()),
                Self::Secret => (SECRET_KIND, NO_SEAT, &[][..]),
            };
            out.extend([kind, seat]);
            push_sized(out, bytes);
        }
    }

    /// The records of known kinds in the end of a buffer, which is empty or starts with the marker.
    pub(super) fn decode_all(tail: &[u8]) -> Option<Vec<Self>> {
        let mut records = Vec::new();
        let mut rest = tail.get(1..).unwrap_or_default();
        while let [kind, seat, sized @ ..] = rest {
            let bytes;
            (bytes, rest) = split_sized(sized)?;
            records.push(match *kind {
                PLAYER_KIND => Self::Player(Seat(*seat), decode_player(bytes)?),
                ACTION_KIND => Self::Action(Seat(*seat), str::from_utf8(bytes).ok()?.into()),
                SECRET_KIND => Self::Secret,
                _ => continue,
            });
        }
        rest.is_empty().then_some(records)
    }
}

fn encode_player(Player { name, user, metadata }: &Player) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_sized(&mut bytes, name.as_bytes());
    push_sized(&mut bytes, user.as_bytes());
    bytes.extend(metadata.as_bytes());
    bytes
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
    fn an_action_and_a_secret_are_laid_out_as_documented() {
        let records = vec![Record::Action(Seat(1), "[7]".into()), Record::Secret];
        let mut buffer = Vec::new();
        Record::encode_all(&records, &mut buffer);
        assert_eq!(buffer, b"\xff\x02\x01\x03\0\0\0[7]\x03\xff\0\0\0\0");
        assert_eq!(Record::decode_all(&buffer), Some(records));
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
