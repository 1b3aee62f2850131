//! Writes a replay in canonical form.

use super::{Hash, Line, canonical, sha256};

/// Collects lines as text.
#[derive(Debug, Default)]
pub struct Writer(String);

impl Writer {
    /// Appends a line.
    pub fn push(&mut self, line: &Line) {
        self.0.push_str(&canonical(line));
        self.0.push('\n');
    }

    /// The hash of the lines so far. After the last, it is the replay's id.
    pub fn digest(&self) -> Hash {
        sha256(self.0.as_bytes())
    }

    /// The file.
    pub fn into_text(self) -> String {
        self.0
    }
}
