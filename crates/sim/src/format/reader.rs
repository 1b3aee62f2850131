//! Reads a replay line by line, in constant memory.

use std::io::{self, BufRead, ErrorKind, Read};

use serde_json::Value;
use serde_json::error::Category;
use sha2::{Digest, Sha256};

use super::{
    FORMAT, Hash, Header, Line, MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_LINES, MAX_TICKS, PlainHeader,
    Signed, canonical,
};
use crate::Hex;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a file cannot be read as a replay.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The bytes could not be fetched.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is no line at all.
    #[error("the file is empty")]
    Empty,
    /// The file starts as a replay does, and ends before its header does.
    #[error("the file is cut off within its first line")]
    CutOff,
    /// A line breaks the format or one of its limits.
    #[error("line {line}: {cause}")]
    Malformed {
        /// Counted from 1, blank lines too.
        line: u64,
        /// A sentence, without control characters.
        cause: String,
    },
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

/// The hash of the lines up to some point.
#[derive(Clone, Debug, Default)]
pub(crate) struct LineHasher(Sha256);

impl LineHasher {
    pub(crate) fn finish(self) -> Hash {
        Hex(self.0.finalize().into())
    }
}

/// Parses lines and hashes their values. It checks no signature and no order.
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    text: Vec<u8>,
    number: u64,
    bytes: u64,
    digest: LineHasher,
    is_closed: bool,
    /// The source has reported an unexpected end, as a gzip decoder does for a truncated file.
    is_truncated: bool,
}

impl<R: BufRead> Reader<R> {
    /// Reads up to the header, and checks that it is within the format's limits.
    pub fn open(source: R) -> Result<(Self, Opening), ReadError> {
        let mut reader = Self {
            source,
            text: Vec::new(),
            number: 0,
            bytes: 0,
            digest: LineHasher::default(),
            is_closed: false,
            is_truncated: false,
        };
        if !reader.fetch()? {
            return Err(if reader.is_truncated { ReadError::CutOff } else { ReadError::Empty });
        }
        if let Err(error) = reader.check_format() {
            let is_cut_off = reader.starts_as_header() && reader.is_cut_off();
            return Err(if is_cut_off { ReadError::CutOff } else { error });
        }
        let (checked, opening) = match reader.parse()? {
            Line::Header(header) => (header.body.check(), Opening::Signed(header)),
            Line::Log(header) => (header.check(), Opening::Plain(header)),
            _ => return Err(reader.malformed("a replay starts with its header")),
        };
        checked.map_err(|cause| reader.malformed(cause))?;
        Ok((reader, opening))
    }

    /// The next line, or `None` at the end. Before the close, a line that was cut off is the end.
    pub fn next_line(&mut self) -> Result<Option<Line>, ReadError> {
        if !self.fetch()? {
            return Ok(None);
        }
        let line = match self.parse() {
            Err(_) if !self.is_closed && self.is_cut_off() => return Ok(None),
            parsed => parsed?,
        };
        self.is_closed |= matches!(line, Line::Close(_));
        match line {
            Line::Seal(seal) if seal.tick > MAX_TICKS => {
                Err(self.malformed(format!("a match has at most {MAX_TICKS} ticks")))
            }
            line => Ok(Some(line)),
        }
    }

    /// The number of the line that was read last.
    pub fn line_number(&self) -> u64 {
        self.number
    }

    /// The hash of the lines so far, in canonical form. After the last, it is the replay's id.
    pub fn digest(&self) -> Hash {
        self.hasher().finish()
    }

    pub(crate) fn hasher(&self) -> LineHasher {
        self.digest.clone()
    }

    /// Loads the next line that is not blank. False at the end.
    fn fetch(&mut self) -> Result<bool, ReadError> {
        while !self.is_truncated {
            self.text.clear();
            let mut source = (&mut self.source).take(MAX_LINE_BYTES as u64 + 1);
            match source.read_until(b'\n', &mut self.text) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.is_truncated = true,
                read => _ = read?,
            }
            let len = self.text.len();
            if len == 0 {
                return Ok(false);
            }
            self.number += 1;
            self.bytes += len as u64;
            if len > MAX_LINE_BYTES {
                return Err(self.malformed(format!(
                    "a line has at most {MAX_LINE_BYTES} bytes, and ends with a line feed"
                )));
            }
            if self.bytes > MAX_FILE_BYTES || self.number > MAX_LINES {
                let size = MAX_FILE_BYTES >> 20;
                return Err(self
                    .malformed(format!("a replay has at most {size} MiB and {MAX_LINES} lines")));
            }
            if self.number == 1 && self.text.starts_with(BYTE_ORDER_MARK) {
                self.text.drain(..BYTE_ORDER_MARK.len());
            }
            if !self.text.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the line agrees with a first line for as long as it goes.
    fn starts_as_header(&self) -> bool {
        let start = || self.text.iter().filter(|byte| !byte.is_ascii_whitespace());
        let agrees = |opening: &&str| start().zip(opening.as_bytes()).all(|(a, b)| a == b);
        [r#"{"header":{"#, r#"{"log":{"#].iter().any(agrees)
    }

    /// Whether the line stops short and is the last. An editor may have added a line feed.
    fn is_cut_off(&mut self) -> bool {
        let value = serde_json::from_slice::<Value>(self.text.trim_ascii_end());
        value.is_err_and(|error| error.is_eof()) && matches!(self.fetch(), Ok(false))
    }

    /// Looks at the version alone, since another version may differ in everything else.
    fn check_format(&self) -> Result<(), ReadError> {
        let first: Value = self.decode()?;
        let format = first.pointer("/header/body/format").or(first.pointer("/log/format"));
        match format.and_then(Value::as_u64) {
            Some(format) if format > FORMAT.into() => Err(self.malformed(format!(
                "the replay has format {format}, and this tickseal reads {FORMAT}: upgrade it"
            ))),
            Some(_) => Ok(()),
            None => Err(self.malformed("this is not the header of a tickseal replay")),
        }
    }

    fn parse(&mut self) -> Result<Line, ReadError> {
        let line: Line = self.decode()?;
        let canonical = canonical(&line);
        // serde also takes an array for a struct, uppercase digits and an absent null. Those are
        // other values than the ones that were signed.
        if canonical.as_bytes() != self.text.trim_ascii()
            && serde_json::from_str(&canonical).ok() != Some(self.decode::<Value>()?)
        {
            let cause = "a key is absent, a value has the wrong type, or digits are not lowercase";
            return Err(self.malformed(cause));
        }
        self.digest.0.update(canonical);
        self.digest.0.update("\n");
        Ok(line)
    }

    fn decode<T: serde::de::DeserializeOwned>(&self) -> Result<T, ReadError> {
        let text = str::from_utf8(&self.text).map_err(|_| {
            self.malformed("this is not UTF-8 text: save it as UTF-8, or unpack the file")
        })?;
        serde_json::from_str(text.trim_end()).map_err(|error| {
            let column = error.column();
            let error_text = error.to_string();
            let cause =
                error_text.rsplit_once(" at line ").map_or(&*error_text, |(cause, _)| cause);
            self.malformed(match error.classify() {
                Category::Data => format!("{cause} (column {column})"),
                _ => format!(
                    "{cause} (column {column}); a replay is UTF-8 text with one JSON value a line"
                ),
            })
        })
    }

    fn malformed(&self, cause: impl AsRef<str>) -> ReadError {
        // serde quotes unknown keys, and those are a stranger's text on its way to a terminal.
        let cause = cause.as_ref().chars().take(300).map(|c| if c.is_control() { '?' } else { c });
        ReadError::Malformed { line: self.number, cause: cause.collect() }
    }
}
