//! The one message that peers exchange, in postcard's encoding.
//!
//! A packet says what its sender has, and carries what its receiver last said that it lacks. So any
//! packet may be lost, repeated or overtaken. It names no sender: that comes from the connection.

use serde::{Deserialize, Serialize};
use tickseal_sim::replay::{Checkpoint, Close, Input, MAX_TICKS, MatchId, Signed};
use tickseal_sim::{Command, Tick};

use crate::Refusal;
use crate::limits::{MAX_PACKET_BYTES, MAX_PACKET_CHECKPOINTS, MAX_WINDOW_TICKS};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Packet {
    /// From [`tag`].
    pub(crate) tag: [u8; 4],
    /// The last tick whose seal the sender has.
    pub(crate) sealed: Tick,
    /// How many of the receiver's checkpoints the sender has taken.
    pub(crate) checkpoints_taken: u32,
    pub(crate) wants_to_leave: bool,
    pub(crate) has_close: bool,
    /// The sender's own commands that are not sealed yet, as one column.
    pub(crate) commands: Window,
    /// From the sealer: a column for each seat.
    pub(crate) seals: Window,
    /// The place of the first of `checkpoints` among all that this sender has for this receiver.
    pub(crate) first_checkpoint: u32,
    /// To the sealer, the sender's own. From the sealer, everybody's.
    pub(crate) checkpoints: Vec<Signed<Checkpoint>>,
    /// From the sealer, once the receiver has all that it covers.
    pub(crate) close: Option<Signed<Close>>,
}

/// Tells the packets of a match from those of the match before it, on the same connection.
pub(crate) fn tag(match_id: MatchId) -> [u8; 4] {
    let [a, b, c, d, ..] = match_id.0;
    [a, b, c, d]
}

impl Packet {
    pub(crate) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a packet holds no sequence of unknown length")
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        (bytes.len() <= MAX_PACKET_BYTES)
            .then(|| postcard::from_bytes::<Self>(bytes).ok())
            .flatten()
            .filter(|packet| packet.checkpoints.len() <= MAX_PACKET_CHECKPOINTS)
            .ok_or(Refusal::Malformed)
    }
}

/// Inputs for consecutive ticks. Each column is run-length coded: a player holds a key for many
/// ticks, so repeating a whole window costs little more than sending its last tick.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Window {
    /// The tick before the first.
    after: Tick,
    columns: Vec<Vec<(u16, Entry)>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Entry {
    Command(Vec<u8>),
    Missing,
    Away,
    Left,
}

impl Window {
    /// The ticks after `after` and through `through`: at most [`MAX_WINDOW_TICKS`].
    pub(crate) fn new(
        after: Tick,
        through: Tick,
        width: usize,
        input: impl Fn(Tick, usize) -> Input,
    ) -> Self {
        let ticks = (after..through).map(|tick| tick + 1);
        let column = |column| {
            let inputs: Vec<_> = ticks.clone().map(|tick| input(tick, column)).collect();
            inputs.chunk_by(PartialEq::eq).map(|run| (run.len() as u16, run[0].into())).collect()
        };
        let columns = if after < through { (0..width).map(column).collect() } else { Vec::new() };
        Self { after, columns }
    }

    /// Each tick with its `width` inputs.
    pub(crate) fn rows(&self, width: usize) -> Result<Vec<(Tick, Vec<Input>)>, Refusal> {
        let len = |column: &Vec<(u16, Entry)>| column.iter().map(|run| Tick::from(run.0)).sum();
        let Some(ticks) = self.columns.first().map(len) else { return Ok(Vec::new()) };
        if self.after > MAX_TICKS
            || ticks > MAX_WINDOW_TICKS
            || self.columns.len() != width
            || self.columns.iter().any(|column| len(column) != ticks)
        {
            return Err(Refusal::Malformed);
        }
        let mut rows: Vec<_> = (1..=ticks).map(|tick| (self.after + tick, Vec::new())).collect();
        for column in &self.columns {
            let mut rows = rows.iter_mut();
            for (count, entry) in column {
                let input = entry.try_into()?;
                rows.by_ref().take(usize::from(*count)).for_each(|row| row.1.push(input));
            }
        }
        Ok(rows)
    }
}

impl From<Input> for Entry {
    fn from(input: Input) -> Self {
        match input {
            Input::Command(command) => Self::Command(command.bytes().to_vec()),
            Input::Missing => Self::Missing,
            Input::Away => Self::Away,
            Input::Left => Self::Left,
        }
    }
}

impl TryFrom<&Entry> for Input {
    type Error = Refusal;

    fn try_from(entry: &Entry) -> Result<Self, Refusal> {
        Ok(match entry {
            Entry::Command(bytes) => Self::Command(Command::new(bytes).ok_or(Refusal::Malformed)?),
            Entry::Missing => Self::Missing,
            Entry::Away => Self::Away,
            Entry::Left => Self::Left,
        })
    }
}
