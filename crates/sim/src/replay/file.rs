//! A replay's lines, and their reader and writer.

use std::io::BufRead;

use serde::{Deserialize, Serialize};

use super::{
    Checkpoint, Claim, Close, FORMAT, Hash, Header, PlainHeader, ReadError, Seal, Signed, Term,
    convert, sha256,
};
use crate::format;

/// One line of a replay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// The first line of a signed replay.
    Header(Box<Signed<Header>>),
    /// One for each tick, in order.
    Seal(Seal),
    /// After the seal of its tick, in the order of the seats.
    Checkpoint(Signed<Checkpoint>),
    /// Before the first seal of a new sealer.
    Term(Signed<Term>),
    /// The last line.
    Close(Signed<Close>),
    /// The first line of a plain log.
    Log(Box<PlainHeader>),
    /// In a plain log, after the seal of its tick.
    Claim(Claim),
}

/// The canonical form, without the line feed.
impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format::canonical(self))
    }
}

impl Line {
    fn narrow(line: format::Line) -> Self {
        match line {
            format::Line::Header(header) => Self::Header(convert(*header, Header::narrow).into()),
            format::Line::Seal(seal) => Self::Seal(seal),
            format::Line::Checkpoint(signed) => {
                Self::Checkpoint(convert(signed, Checkpoint::narrow))
            }
            format::Line::Term(signed) => Self::Term(convert(signed, Term::narrow)),
            format::Line::Close(signed) => Self::Close(signed),
            format::Line::Log(header) => Self::Log(header),
            format::Line::Claim(claim) => Self::Claim(claim),
            format::Line::Admission(_)
            | format::Line::Action(_)
            | format::Line::Inputs(_)
            | format::Line::Reveal(_) => {
                unreachable!("the reader refuses it in format 1")
            }
        }
    }
}

/// The first line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// It is a signed replay.
    Signed(Box<Signed<Header>>),
    /// It is a plain command log.
    Plain(Box<PlainHeader>),
}

impl From<Opening> for Line {
    fn from(opening: Opening) -> Self {
        match opening {
            Opening::Signed(header) => Self::Header(header),
            Opening::Plain(header) => Self::Log(header),
        }
    }
}

/// Parses lines and hashes their values. It checks no signature and no order.
#[derive(Debug)]
pub struct Reader<R>(format::Reader<R>);

impl<R: BufRead> Reader<R> {
    /// Reads up to the header, and checks that it is within the format's limits.
    pub fn open(source: R) -> Result<(Self, Opening), ReadError> {
        let (reader, opening) = format::Reader::open_up_to(FORMAT, source)?;
        let opening = match opening {
            format::Opening::Signed(header) => {
                Opening::Signed(convert(*header, Header::narrow).into())
            }
            format::Opening::Plain(header) => Opening::Plain(header),
        };
        Ok((Self(reader), opening))
    }

    /// The next line, or `None` at the end. Before the close, a line that was cut off is the end.
    pub fn next_line(&mut self) -> Result<Option<Line>, ReadError> {
        Ok(self.0.next_line()?.map(Line::narrow))
    }

    /// The number of the line that was read last.
    pub fn line_number(&self) -> u64 {
        self.0.line_number()
    }

    /// The hash of the lines so far, in canonical form. After the last, it is the replay's id.
    pub fn digest(&self) -> Hash {
        self.0.digest()
    }
}

/// Collects lines as text.
#[derive(Debug, Default)]
pub struct Writer(String);

impl Writer {
    /// Appends a line.
    pub fn push(&mut self, line: &Line) {
        self.0.push_str(&format::canonical(line));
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
