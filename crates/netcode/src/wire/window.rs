//! Inputs for consecutive ticks, as they are sent.

use serde::{Deserialize, Serialize};
use tickseal_sim::format::{Input, MAX_TICKS};
use tickseal_sim::{Command, Tick};

use crate::Refusal;
use crate::limits::MAX_WINDOW_BYTES;

/// Each column is run-length coded: a player holds a key for many ticks, so repeating a whole
/// window costs little more than sending its last tick.
#[derive(Debug, Serialize, Deserialize)]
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
    /// The ticks after `after` and through `through`, or if those are too long, the first of them.
    pub(crate) fn new(
        after: Tick,
        through: Tick,
        width: usize,
        input: impl Fn(Tick, usize) -> Input,
    ) -> Option<Self> {
        Self::within(MAX_WINDOW_BYTES, after, through, width, input)
    }

    /// Like [`new`](Self::new), in `max_bytes`, which must be enough for one tick.
    pub(super) fn within(
        max_bytes: usize,
        after: Tick,
        through: Tick,
        width: usize,
        input: impl Fn(Tick, usize) -> Input,
    ) -> Option<Self> {
        let mut ticks = through.checked_sub(after).filter(|&ticks| ticks > 0)?;
        loop {
            let column = |column| -> Vec<(u16, Entry)> {
                let inputs: Vec<_> = (1..=ticks).map(|tick| input(after + tick, column)).collect();
                let runs = inputs.chunk_by(PartialEq::eq);
                runs.map(|run| (run.len() as u16, run[0].into())).collect()
            };
            let columns: Vec<_> = (0..width).map(column).collect();
            let bytes: usize = columns.iter().flatten().map(|run| run.1.most_bytes()).sum();
            if bytes <= max_bytes {
                return Some(Self { after, columns });
            }
            ticks /= 2;
        }
    }

    /// The last tick.
    pub(crate) fn through(&self) -> Tick {
        self.after + self.columns[0].iter().map(|run| Tick::from(run.0)).sum::<Tick>()
    }

    /// Each tick with its `width` inputs, unless there are over `max_ticks`.
    pub(crate) fn rows(
        &self,
        width: usize,
        max_ticks: Tick,
    ) -> Result<Vec<(Tick, Vec<Input>)>, Refusal> {
        let ticks = 1..=self.checked_len(width, max_ticks)?;
        let row = |tick| (self.after + tick, Vec::with_capacity(width));
        let mut rows: Vec<_> = ticks.map(row).collect();
        for column in &self.columns {
            let mut rows = rows.iter_mut();
            for (count, entry) in column {
                let input = entry.try_into()?;
                rows.by_ref().take(usize::from(*count)).for_each(|row| row.1.push(input));
            }
        }
        Ok(rows)
    }

    /// The ticks for which a seat gives a command, or says that it is away.
    pub(crate) fn reports(&self, max_ticks: Tick) -> Result<Vec<(Tick, Input)>, Refusal> {
        let mut reports = Vec::with_capacity(self.checked_len(1, max_ticks)? as usize);
        let mut first = self.after + 1;
        for (count, entry) in &self.columns[0] {
            let end = first + Tick::from(*count);
            if let input @ (Input::Command(_) | Input::Away) = entry.try_into()? {
                reports.extend((first..end).map(|tick| (tick, input)));
            }
            first = end;
        }
        Ok(reports)
    }

    /// The number of ticks, if each of `width` columns has that many, and at most `max_ticks`.
    fn checked_len(&self, width: usize, max_ticks: Tick) -> Result<Tick, Refusal> {
        let len = |column: &Vec<(u16, Entry)>| column.iter().map(|run| Tick::from(run.0)).sum();
        let ticks = self.columns.first().map_or(0, len);
        let is_sound = self.after <= MAX_TICKS
            && ticks <= max_ticks
            && self.columns.len() == width
            && self.columns.iter().all(|column| len(column) == ticks);
        if is_sound { Ok(ticks) } else { Err(Refusal::Malformed) }
    }
}

impl Entry {
    /// The most bytes that the entry takes, with the length of its run.
    fn most_bytes(&self) -> usize {
        4 + if let Self::Command(bytes) = self { bytes.len() } else { 0 }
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
