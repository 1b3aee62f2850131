//! Writes a replay in canonical form.

use super::{FORMAT_2, Hash, Line, LineHasher, Repeat, Seal, canonical};
use crate::Tick;

/// Collects lines as text. After a header of format 2, a run of equal seals becomes one `repeat`.
#[derive(Debug, Default)]
pub struct Writer {
    text: String,
    digest: LineHasher,
    has_repeats: bool,
    last_seal: Option<Seal>,
    /// The end of a run that is not written yet.
    repeats_through: Option<Tick>,
}

impl Writer {
    /// Appends a line.
    pub fn push(&mut self, line: &Line) {
        let canonical = canonical(line);
        self.digest.push(&canonical);
        match (line, &mut self.last_seal) {
            (Line::Header(header), None) => self.has_repeats |= header.body.format >= FORMAT_2,
            (Line::Seal(seal), Some(last))
                if last.tick.checked_add(1) == Some(seal.tick) && last.inputs == seal.inputs =>
            {
                (last.tick, self.repeats_through) = (seal.tick, Some(seal.tick));
                return;
            }
            (Line::Seal(seal), last) if self.has_repeats => *last = Some(seal.clone()),
            _ => {}
        }
        self.end_run();
        self.write(&canonical);
    }

    fn end_run(&mut self) {
        if let Some(tick) = self.repeats_through.take() {
            self.write(&canonical(&Repeat::Repeat { tick }));
        }
    }

    fn write(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    /// The hash of the lines so far, with runs written out. After the last, it is the replay's id.
    pub fn digest(&self) -> Hash {
        self.digest.clone().finish()
    }

    /// Takes the text so far, for a caller that passes it on as it comes. A run that may go on is
    /// held back.
    pub fn drain_text(&mut self) -> std::string::Drain<'_> {
        self.text.drain(..)
    }

    /// The file, or what has not been drained of it.
    pub fn into_text(mut self) -> String {
        self.end_run();
        self.text
    }
}
