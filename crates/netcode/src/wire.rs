//! The one message that seats and the server exchange, in postcard's encoding.
//!
//! A packet says what its sender has, and carries what its receiver last said that it lacks. So any
//! packet may be lost, repeated or overtaken. It names no sender: that comes from the connection.
//! On the socket one byte goes before it: the seat that the server forwards it to or from, or
//! [`SERVER`].

use serde::{Deserialize, Serialize};
use tickseal_sim::replay::{Chain, Checkpoint, Close, Signable, Signed, Term};
use tickseal_sim::{Seat, Tick};

use crate::Refusal;
use crate::limits::{MAX_BATCH, MAX_PACKET_BYTES, MAX_PARTS};
use crate::log::{Cursor, Opening};
use crate::window::Window;

/// The address of the server itself.
pub(crate) const SERVER: u8 = u8::MAX;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Packet {
    pub(crate) pulse: Pulse,
    pub(crate) status: Status,
    pub(crate) parts: Vec<Part>,
}

/// What orders the packets of a link, and measures it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pulse {
    /// Tells this match's packets from those of the match before it, on the same connection.
    pub(crate) tag: [u8; 4],
    /// When the sender started, in milliseconds of the match. A reload or restart changes it.
    pub(crate) birth: i64,
    pub(crate) sequence: u32,
    /// The low bits of the sender's time, in milliseconds.
    pub(crate) sent_ms: [u8; 2],
    /// The receiver's last `sent_ms`, plus the time since that came.
    pub(crate) echo_ms: Option<[u8; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Status {
    /// The newest term that the sender knows of.
    pub(crate) term: u32,
    /// How far its log goes. In `hosted`, the newest snapshot or command that it has.
    pub(crate) cursor: Cursor,
    /// Between a seat and the sealer: how many of each signer's checkpoints it has.
    pub(crate) attested: Vec<u32>,
    flags: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// The receiver's packets come over the link, and need no detour.
    HearsDirectly,
    /// It wants the receiver's log, from `cursor` on.
    Pulls,
    /// It is the sealer of `term`, and does the job.
    Seals,
    /// It could take the job over.
    CanSeal,
    IsHidden,
    /// To the server: it wants a term, since the sealer is silent.
    Asks,
    Leaves,
    /// To and from the server of a `mesh` match: the match ends at `cursor`.
    HasClose,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Part {
    /// The terms that the receiver does not know of.
    Terms(Vec<Signed<Term>>),
    /// From a term's signer to its sealer: which of that seat's pages is meant.
    Heir {
        term: u32,
        birth: i64,
    },
    /// The sender's own commands, as one column.
    Commands(Window),
    /// The terms in the sender's log that come after `base`.
    Openings {
        base: u32,
        openings: Vec<Opening>,
    },
    /// Seals of a log whose last term is `term`, with a column for each seat.
    Seals {
        term: u32,
        window: Window,
    },
    /// From the sealer as it goes, and to a new one as an offer.
    Head(Signed<Head>),
    Checkpoints(Vec<Signed<Checkpoint>>),
    /// With the number of each signer's checkpoints that it covers.
    Close(Signed<Close>, Vec<u32>),
    /// From the server to the sealer, which must send it back.
    Query(u32),
    /// To the server of a hosted match: the milliseconds between snapshots.
    Pace(u16),
    Snapshot(Snapshot),
}

/// A sealer's word on how far its chain goes. It is not part of the replay.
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
    /// With the game's last hash.
    pub(crate) result: Option<(String, u64)>,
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

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        if bytes.len() > MAX_PACKET_BYTES {
            return Err(Refusal::Malformed);
        }
        Self::decode_any_size(bytes)
    }

    pub(crate) fn decode_any_size(bytes: &[u8]) -> Result<Self, Refusal> {
        let is_bounded = |packet: &Self| {
            let signatures = packet.parts.iter().map(|part| match part {
                Part::Terms(terms) => terms.len(),
                Part::Openings { openings, .. } => openings.len(),
                Part::Checkpoints(checkpoints) => checkpoints.len(),
                _ => 0,
            });
            packet.parts.len() <= MAX_PARTS
                && packet.status.attested.len() <= Seat::MAX_COUNT + 1
                && signatures.sum::<usize>() <= 3 * MAX_BATCH
        };
        postcard::from_bytes(bytes).ok().filter(is_bounded).ok_or(Refusal::Malformed)
    }
}
