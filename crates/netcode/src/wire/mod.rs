//! The one message that seats and the server exchange, in postcard's encoding.
//!
//! A packet says what its sender has, and carries what its receiver last said that it lacks. So any
//! packet may be lost, repeated or overtaken. It names no seat: that comes from the connection.
//! On the socket one byte goes before it: the seat that the server forwards it to or from, or
//! [`SERVER`].
//!
//! # Versions
//!
//! Games ship their own copy of the netcode, so peers and the server may differ in version. In
//! every version a packet starts with a [`Tag`]: the first four bytes of the match's id, with the
//! fourth XORed with the version less one. Version 1 therefore has no mark, and its first release
//! refuses a later version's packet as another match's. Everything after the tag belongs to the
//! version. A match has the version of its header's format. Version 2 has the layout of version 1 and
//! further [`Part`]s, and its terms and checkpoints may name an admitted occupant.
//! `wire/version-1.txt` and `wire/version-2.txt` pin the bytes.

mod actions;
mod own_inputs;
mod stretch;
#[cfg(test)]
mod tests;
mod window;

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{
    Chain, Checkpoint, Close, Entry, Header, MAX_OCCUPANTS, MatchId, Occupant, OccupantId,
    Signable, Signature, Signed, Term,
};

pub(crate) use self::actions::{ActionOffer, Receipt};
pub(crate) use self::own_inputs::SignRequest;
pub(crate) use self::stretch::Stretch;
pub(crate) use self::window::Window;
use crate::Refusal;
use crate::limits::{MAX_ADMISSIONS, MAX_BATCH, MAX_FRAME_BYTES, MAX_PARTS};
use crate::scene::SnapshotDelta;

/// The newest version of the match protocol: of the packets, and of the hello on a match's socket.
pub const VERSION: u16 = 2;

/// The version that a match is played in. `header` must have passed its check.
pub fn version_of(header: &Header) -> u16 {
    header.format as u16
}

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
    /// Between a seat and the sealer: how many of each signer's checkpoints the sender has. The
    /// server comes first, and then the occupants by id. A count that is left off the end is 0.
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
    /// Those that the receiver lacks. In version 2, the server of a `mesh` match gets the sender's
    /// latest.
    Checkpoints(Vec<Signed<Checkpoint>>),
    /// The close, with the number of each signer's checkpoints that it covers.
    Close(Signed<Close>, Vec<u32>),
    /// From the server to the sealer, which must send it back.
    Probe(u32),
    /// To the server of a hosted match: the milliseconds between snapshots.
    SnapshotInterval(u16),
    Snapshot(Snapshot),

    // From here on, only in version 2.
    /// In place of `Snapshot`.
    SnapshotDelta(SnapshotDelta),
    /// The first part, unless both ends are starters or the server.
    Occupants(Occupants),
    /// From a newcomer to the sealer: it is ready for its seat.
    Join,
    /// Before terms: the admissions of their sealers. A peer needs those keys before it has the
    /// seals that admit them.
    Admissions(Vec<Signed<Occupant>>),
    /// In place of `Seals`, if any has entries. Each comes with the tick of the seal that it precedes.
    SealsWithEntries {
        term: u32,
        window: Window,
        entries: Vec<(Tick, Entry)>,
    },
    /// Before each snapshot of a match that can be joined: who has taken a seat after the snapshot
    /// `since`, and at which tick. Of a seat's newcomers only the last is listed.
    Newcomers {
        since: Tick,
        newcomers: Vec<(Tick, Occupant)>,
    },
    /// From the server to the sealer of a `mesh` match that is watched: how far its copy goes.
    CopyRequest(Cursor),
    /// The answer to a request whose cursor had the term `base`.
    Copy {
        base: u32,
        stretch: Stretch,
    },
    /// To the sealer, while the sender has actions that are not acknowledged, or wants a receipt.
    Actions(ActionOffer),
    Receipt(Receipt),
    /// To the server of a hosted match: the sender's input stays as it is, and until that changes
    /// its packets come only once a second.
    Idle,
    /// From the server of a hosted match.
    SignRequest(SignRequest),
    /// The answer to the request that has this tick.
    InputsSigned(Tick, Signature),
}

/// Who is at the two ends of a connection, which belongs to a seat and may outlast its occupant.
/// `None` is the seat's starter, or the server.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Occupants {
    pub(crate) sender: Option<OccupantId>,
    /// As far as the sender knows.
    pub(crate) receiver: Option<OccupantId>,
    /// The sender's, until the receiver names it.
    pub(crate) admission: Option<Box<Signed<Occupant>>>,
}

impl Part {
    /// Whether it is a piece of the sender's log.
    pub(crate) fn is_of_log(&self) -> bool {
        matches!(self, Self::TermStarts { .. } | Self::Seals { .. } | Self::SealsWithEntries { .. })
    }

    /// The last tick of the seals in a part that was made here.
    pub(crate) fn last_tick(&self) -> Option<Tick> {
        match self {
            Self::Seals { window, .. } | Self::SealsWithEntries { window, .. } => {
                Some(window.through())
            }
            _ => None,
        }
    }

    fn is_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot(_) | Self::SnapshotDelta(_))
    }

    fn signatures(&self) -> usize {
        match self {
            Self::Terms(terms) => terms.len(),
            Self::TermStarts { term_starts, .. } => term_starts.len(),
            Self::Checkpoints(checkpoints) => checkpoints.len(),
            Self::Admissions(admissions) => admissions.len(),
            Self::SealsWithEntries { entries, .. } => {
                entries.iter().filter_map(|entry| entry.1.admission()).count()
            }
            _ => 0,
        }
    }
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
    pub(crate) fn new(match_id: MatchId, version: u16) -> Self {
        let [a, b, c, d, ..] = match_id.0;
        Self([a, b, c, d ^ (version - 1) as u8])
    }

    /// The version of the packet in `bytes`, if it is for the match that has this tag in `version`.
    fn version_in(self, bytes: &[u8], version: u16) -> Option<u16> {
        let [start @ .., last] = self.0;
        Some(1 + (u16::from(bytes.strip_prefix(&start)?.first()? ^ last) ^ (version - 1)))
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
    ///
    /// Each part is bounded, but all of them at their largest would be refused. The last are then
    /// left out, and go in a later packet as if they had been lost. Snapshots have no limit.
    pub(crate) fn frame(mut self, address: u8) -> Vec<u8> {
        loop {
            let mut bytes = Vec::with_capacity(128);
            bytes.push(address);
            let frame = postcard::to_extend(&self, bytes);
            let frame = frame.expect("a packet holds no sequence of unknown length");
            if frame.len() <= MAX_FRAME_BYTES
                || self.parts.pop_if(|part| !part.is_snapshot()).is_none()
            {
                return frame;
            }
        }
    }

    /// Decodes a packet of the match that has `tag` and `version`. The caller limits its size.
    pub(crate) fn decode(bytes: &[u8], tag: Tag, version: u16) -> Result<Self, Refusal> {
        if let Some(other) = tag.version_in(bytes, version).filter(|&other| other != version) {
            return Err(Refusal::UnsupportedVersion(other));
        }
        let is_bounded = |packet: &Self| {
            let signatures: usize = packet.parts.iter().map(Part::signatures).sum();
            packet.parts.len() <= MAX_PARTS
                && packet.status.attested.len() <= 1 + MAX_OCCUPANTS
                && signatures <= 3 * MAX_BATCH + 2 * MAX_ADMISSIONS
        };
        let packet =
            postcard::from_bytes(bytes).ok().filter(is_bounded).ok_or(Refusal::Malformed)?;
        if packet.header.tag == tag { Ok(packet) } else { Err(Refusal::OtherMatch) }
    }

    /// Who sent it, and to whom.
    pub(crate) fn occupants(&self) -> &Occupants {
        match self.parts.first() {
            Some(Part::Occupants(occupants)) => occupants,
            _ => &Occupants { sender: None, receiver: None, admission: None },
        }
    }
}
