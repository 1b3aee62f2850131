//! Cuts a TCP or TLS stream into messages (RFC 8656 §12.5).

use rtc_stun::message::{MAGIC_COOKIE, MESSAGE_HEADER_SIZE};

use crate::limits::FREE_BUFFER;

/// The stream holds something other than STUN and ChannelData. Nothing marks where the next
/// message starts, so the connection has to end.
#[derive(Debug, PartialEq, Eq)]
pub struct NotTurn;

/// Keeps the start of a message until the rest arrives.
#[derive(Debug, Default)]
pub struct Framer {
    unfinished: Vec<u8>,
}

impl Framer {
    /// Takes the next bytes of the stream, and gives `handle` each message that they complete.
    pub fn feed(&mut self, bytes: &[u8], handle: impl FnMut(&[u8])) -> Result<(), NotTurn> {
        if self.unfinished.is_empty() {
            let used = cut(bytes, handle)?;
            self.unfinished.extend_from_slice(&bytes[used..]);
        } else {
            self.unfinished.extend_from_slice(bytes);
            let used = cut(&self.unfinished, handle)?;
            self.unfinished.drain(..used);
        }
        self.unfinished.shrink_to(FREE_BUFFER);
        Ok(())
    }

    /// Bytes kept, which are always fewer than one message has.
    pub fn unfinished(&self) -> usize {
        self.unfinished.len()
    }
}

/// Returns how many bytes the whole messages took.
fn cut(bytes: &[u8], mut handle: impl FnMut(&[u8])) -> Result<usize, NotTurn> {
    let mut rest = bytes;
    while let Some((message, after)) = length(rest)?.and_then(|n| rest.split_at_checked(n)) {
        handle(message);
        rest = after;
    }
    Ok(bytes.len() - rest.len())
}

/// The length of the first message with its padding, if enough is there to tell.
fn length(bytes: &[u8]) -> Result<Option<usize>, NotTurn> {
    let Some((&[first, _, high, low], rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let stated = usize::from(u16::from_be_bytes([high, low]));
    let may_have_cookie = rest.first_chunk().is_none_or(|c| *c == MAGIC_COOKIE.to_be_bytes());
    match first >> 6 {
        0 if stated.is_multiple_of(4) && may_have_cookie => Ok(Some(MESSAGE_HEADER_SIZE + stated)),
        1 => Ok(Some(4 + stated.next_multiple_of(4))),
        _ => Err(NotTurn),
    }
}
