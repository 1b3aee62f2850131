//! The one message that seats and the server exchange, in postcard's encoding.
//!
//! A packet says what its sender has, and carries what its receiver last said that it lacks. So any
//! packet may be lost, repeated or overtaken. It names no sender: that comes from the connection.
//! On the socket one byte goes before it: the seat that the server forwards it to or from, or
//! [`SERVER`].
//!
//! # Versions
//!
//! Games ship their own copy of the netcode, so peers and the server may differ in version. In
//! every version a packet starts with a [`Tag`]: the first four bytes of the match's id, with the
//! fourth XORed with the version less one. Version 1 therefore has no mark, and its first release
//! refuses a later version's packet as another match's. Everything after the tag belongs to the
//! version. `wire/version-1.txt` pins the bytes of version 1.

#[cfg(test)]
mod tests;
mod window;

use serde::{Deserialize, Serialize};
use tickseal_sim::format::{Chain, Checkpoint, Close, MatchId, Signable, Signed, Term};
use tickseal_sim::{Seat, Tick};

pub(crate) use self::window::Window;
use crate::Refusal;
use crate::data_delta::DataDelta;
use crate::limits::{MAX_BATCH, MAX_PARTS};

/// The version of the match protocol: of the packets, and of the hello on a match's socket.
pub const VERSION: u16 = 1;

/// The address of the server itself, in the first byte of a frame on the socket.
pub const SERVER: u8 = u8::MAX;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Packet {
    pub(crate) header: PacketHeader,
    pub(crate) status: Status,
    pub(crate) parts: Vec<Part>,
}

/// Tells a match's packets from those of the match before it on the same connection, and from
/// those of another version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tag([u8; 4]);

/// Orders the packets of a link, and measures its round trip.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PacketHeader {
    pub(crate) tag: Tag,
    /// When the sender started, in milliseconds of the match. A reload or a restart changes it.
    pub(crate) incarnation: i64,
    pub(crate) sequence: u32,
    /// The low bits of the sender's time, in milliseconds.
    pub(crate) sent_ms: [u8; 2],
    /// The receiver's last `sent_ms`, plus the time since that came.
    pub(crate) echo_ms: Option<[u8; 2]>,
}

/// What the sender has, and what it is doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Status {
    /// The newest term that the sender knows of.
    pub(crate) term: u32,
    /// How far the sender's log goes. In `hosted`, the newest snapshot or command that it has.
    pub(crate) cursor: Cursor,
    /// Between a seat and the sealer: how many of each signer's checkpoints the sender has.
    pub(crate) attested: Vec<u32>,
    flags: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// The receiver's packets arrive over the direct link, and need no forwarding.
    HearsDirectly,
    /// The sender wants the receiver's log, from `cursor` on.
    RequestsLog,
    /// The sender is the sealer of `term`, and has accepted that term.
    Seals,
    /// The sender could take over as the sealer.
    CanSeal,
    IsHidden,
    /// To the server: the sender wants a term, since the sealer is silent.
    RequestsTerm,
    Leaves,
    /// The sender has the close. To and from the server of a `mesh` match: the match ends at
    /// `cursor`.
    HasClose,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Part {
    /// The terms that the receiver does not know of.
    Terms(Vec<Signed<Term>>),
    /// From a term's signer to its sealer: which incarnation of that seat the term is for.
    Appointment {
        term: u32,
        incarnation: i64,
    },
    /// The sender's own commands, as one column.
    Commands(Window),
    /// The terms in the sender's log that come after `base`.
    TermStarts {
        base: u32,
        term_starts: Vec<TermStart>,
    },
    /// Seals of a log whose last term is `term`, with a column for each seat.
    Seals {
        term: u32,
        window: Window,
    },
    /// From the sealer at intervals, and to a new sealer as an offer of that log.
    Head(Signed<Head>),
    Checkpoints(Vec<Signed<Checkpoint>>),
    /// The close, with the number of each signer's checkpoints that it covers.
    Close(Signed<Close>, Vec<u32>),
    /// From the server to the sealer, which must send it back.
    Probe(u32),
    /// To the server of a hosted match: the milliseconds between snapshots.
    SnapshotInterval(u16),
    Snapshot(Snapshot),
    /// In place of a snapshot, if a body has data. Only a script's has, and pages that do not know
    /// this part cannot enter a `hosted` room of a script.
    SnapshotWithData(Snapshot, DataDelta),
}

/// Where a term starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TermStart {
    pub(crate) term: Signed<Term>,
    /// The tick before its first.
    pub(crate) after: Tick,
}

/// How far a log goes. A term has one sealer, which never takes a seal back. So of two logs with
/// the same last term, one is the start of the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(crate) term: u32,
    pub(crate) sealed: Tick,
}

impl Cursor {
    /// Whether this log has all the seals of one that goes to `end`, if its term extends that.
    pub(crate) fn reaches(self, end: Self) -> bool {
        self.term >= end.term && self.sealed >= end.sealed
    }
}

/// A sealer's signed statement of how far its chain goes. It is not part of the replay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) chain: Chain,
    pub(crate) term: u32,
    pub(crate) tick: Tick,
}

impl Signable for Head {
    const DOMAIN: &str = "tickseal/1/head";
}

/// A hosted game after one tick.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) tick: Tick,
    pub(crate) view: Vec<u8>,
    /// By seat, in the ABI's numbering.
    pub(crate) presence: Vec<u8>,
    /// The encoded events since the snapshot that the receiver has, by tick.
    pub(crate) events: Vec<(Tick, Vec<u8>)>,
    /// The game's result and its last hash.
    pub(crate) result: Option<(String, u64)>,
}

impl Tag {
    const VERSION_MARK: u8 = (VERSION - 1) as u8;

    pub(crate) fn new(match_id: MatchId) -> Self {
        let [a, b, c, d, ..] = match_id.0;
        Self([a, b, c, d ^ Self::VERSION_MARK])
    }

    /// The version of the packet in `bytes`, if that packet is for this tag's match.
    fn version_of(self, bytes: &[u8]) -> Option<u16> {
        let [start @ .., last] = self.0;
        Some(1 + u16::from(bytes.strip_prefix(&start)?.first()? ^ last ^ Self::VERSION_MARK))
    }
}

impl Status {
    pub(crate) fn new(term: u32, cursor: Cursor) -> Self {
        Self { term, cursor, ..Self::default() }
    }

    pub(crate) fn with(self, flag: Flag, is_set: bool) -> Self {
        Self { flags: self.flags | u8::from(is_set) << flag as u8, ..self }
    }

    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u8 & 1 == 1
    }
}

impl Packet {
    /// The packet after `address`, as the socket carries it. A link takes all but the first byte.
    pub(crate) fn frame(&self, address: u8) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(128);
        bytes.push(address);
        postcard::to_extend(self, bytes).expect("a packet holds no sequence of unknown length")
    }

    /// Decodes a packet of the match that has `tag`. The caller limits its size.
    pub(crate) fn decode(bytes: &[u8], tag: Tag) -> Result<Self, Refusal> {
        if let Some(version) = tag.version_of(bytes).filter(|&version| version != VERSION) {
            return Err(Refusal::UnsupportedVersion(version));
        }
        let is_bounded = |packet: &Self| {
            let signatures = packet.parts.iter().map(|part| match part {
                Part::Terms(terms) => terms.len(),
                Part::TermStarts { term_starts, .. } => term_starts.len(),
                Part::Checkpoints(checkpoints) => checkpoints.len(),
                _ => 0,
            });
            packet.parts.len() <= MAX_PARTS
                && packet.status.attested.len() <= Seat::MAX_COUNT + 1
                && signatures.sum::<usize>() <= 3 * MAX_BATCH
        };
        let packet =
            postcard::from_bytes(bytes).ok().filter(is_bounded).ok_or(Refusal::Malformed)?;
        if packet.header.tag == tag { Ok(packet) } else { Err(Refusal::OtherMatch) }
    }
}
