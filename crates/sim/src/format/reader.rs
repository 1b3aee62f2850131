//! Reads a replay line by line, in constant memory.

use std::io::{self, BufRead, ErrorKind, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::error::Category;

use super::{
    FORMAT_1, FORMAT_2, Hash, Header, Line, LineHasher, MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_LINES,
    MAX_TICKS, PlainHeader, Repeat, Seal, Signed, canonical,
};
use crate::Tick;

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

/// Parses lines, writes out repeats, and hashes the values. It checks no signature and no order.
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    text: Vec<u8>,
    format: u32,
    number: u64,
    bytes: u64,
    /// The same as `bytes`, but with each repeat counted as the seals that it stands for.
    expanded_bytes: u64,
    /// How many more lines have been given than the file has.
    repeated_lines: u64,
    /// Kept only in a format with repeats.
    last_seal: Option<Seal>,
    /// The end of the repeat that is being written out.
    repeats_through: Option<Tick>,
    digest: LineHasher,
    is_closed: bool,
    /// The source has reported an unexpected end, as a gzip decoder does for a truncated file.
    is_truncated: bool,
}

impl<R: BufRead> Reader<R> {
    /// Reads up to the header, and checks that it is within the format's limits.
    pub fn open(source: R) -> Result<(Self, Opening), ReadError> {
        Self::open_up_to(FORMAT_2, source)
    }

    /// The same as [`open`](Self::open), for a caller that knows no format after `newest`.
    pub(crate) fn open_up_to(newest: u32, source: R) -> Result<(Self, Opening), ReadError> {
        let mut reader = Self {
            source,
            text: Vec::new(),
            format: FORMAT_1,
            number: 0,
            bytes: 0,
            expanded_bytes: 0,
            repeated_lines: 0,
            last_seal: None,
            repeats_through: None,
            digest: LineHasher::default(),
            is_closed: false,
            is_truncated: false,
        };
        if !reader.fetch()? {
            return Err(if reader.is_truncated { ReadError::CutOff } else { ReadError::Empty });
        }
        if let Err(error) = reader.check_format(newest) {
            let is_cut_off = reader.starts_as_header() && reader.is_cut_off();
            return Err(if is_cut_off { ReadError::CutOff } else { error });
        }
        let (checked, opening) = match reader.parse()? {
            Line::Header(header) => {
                reader.format = header.body.format;
                (header.body.check(), Opening::Signed(header))
            }
            Line::Log(header) => (header.check(), Opening::Plain(header)),
            _ => return Err(reader.malformed("a replay starts with its header")),
        };
        checked.map_err(|cause| reader.malformed(cause))?;
        Ok((reader, opening))
    }

    /// The next line, or `None` at the end. Before the close, a line that was cut off is the end.
    pub fn next_line(&mut self) -> Result<Option<Line>, ReadError> {
        if let Some(through) = self.repeats_through.take() {
            self.repeated_lines += 1;
            return self.repeat_seal(through).map(Some);
        }
        if !self.fetch()? {
            return Ok(None);
        }
        let line = match self.parse() {
            Err(_) if self.is_repeat() => {
                let Repeat::Repeat { tick } = self.decode_exactly()?.0;
                self.expanded_bytes -= self.text.len() as u64;
                return self.repeat_seal(tick).map(Some);
            }
            Err(_) if !self.is_closed && self.is_cut_off() => return Ok(None),
            parsed => parsed?,
        };
        self.is_closed |= matches!(line, Line::Close(_));
        if let Line::Seal(seal) = &line {
            self.check_tick(seal.tick)?;
            self.last_seal = (self.format >= FORMAT_2).then(|| seal.clone());
        }
        match needs_format_2(&line) {
            Some(what) if self.format == FORMAT_1 => {
                Err(self.malformed(format!("format 1 has no {what}")))
            }
            _ => Ok(Some(line)),
        }
    }

    fn is_repeat(&self) -> bool {
        self.format >= FORMAT_2
            && serde_json::from_slice::<Value>(&self.text)
                .is_ok_and(|line| line.get("repeat").is_some())
    }

    /// The last seal again, one tick later.
    fn repeat_seal(&mut self, through: Tick) -> Result<Line, ReadError> {
        self.check_tick(through)?;
        let Some(seal) = self.last_seal.as_mut().filter(|last| last.tick < through) else {
            return Err(self.malformed("a repeat comes after a seal, and names a later tick"));
        };
        seal.tick += 1;
        self.repeats_through = (seal.tick < through).then_some(through);
        let line = Line::Seal(seal.clone());
        let canonical = canonical(&line);
        self.digest.push(&canonical);
        self.expanded_bytes += canonical.len() as u64 + 1;
        self.check_size().map(|()| line)
    }

    fn check_tick(&self, tick: Tick) -> Result<(), ReadError> {
        if tick > MAX_TICKS {
            return Err(self.malformed(format!("a match has at most {MAX_TICKS} ticks")));
        }
        Ok(())
    }

    fn check_size(&self) -> Result<(), ReadError> {
        let bytes = self.bytes.max(self.expanded_bytes);
        if bytes > MAX_FILE_BYTES || self.number + self.repeated_lines > MAX_LINES {
            let size = MAX_FILE_BYTES >> 20;
            return Err(
                self.malformed(format!("a replay has at most {size} MiB and {MAX_LINES} lines"))
            );
        }
        Ok(())
    }

    /// How much has been read, with repeats written out.
    pub fn expanded_bytes(&self) -> u64 {
        self.expanded_bytes
    }

    /// The number of the line in the file that was read last.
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
            self.expanded_bytes += len as u64;
            if len > MAX_LINE_BYTES {
                return Err(self.malformed(format!(
                    "a line has at most {MAX_LINE_BYTES} bytes, and ends with a line feed"
                )));
            }
            self.check_size()?;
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
    fn check_format(&self, newest: u32) -> Result<(), ReadError> {
        let first: Value = self.decode()?;
        let format = first.pointer("/header/body/format").or(first.pointer("/log/format"));
        match format.and_then(Value::as_u64) {
            Some(format) if format > FORMAT_2.into() => Err(self.malformed(format!(
                "the replay has format {format}, and this tickseal reads {FORMAT_2}: upgrade it"
            ))),
            Some(format) if format > newest.into() => Err(self.malformed(format!(
                "the replay has format {format}, and this reader reads {newest}: `verify` reads both"
            ))),
            Some(_) => Ok(()),
            None => Err(self.malformed("this is not the header of a tickseal replay")),
        }
    }

    fn parse(&mut self) -> Result<Line, ReadError> {
        let (line, canonical) = self.decode_exactly()?;
        self.digest.push(&canonical);
        Ok(line)
    }

    /// The line's value, and its canonical form.
    fn decode_exactly<T: Serialize + DeserializeOwned>(&self) -> Result<(T, String), ReadError> {
        let line: T = self.decode()?;
        let canonical = canonical(&line);
        // serde also takes an array for a struct, uppercase digits and an absent null. Those are
        // other values than the ones that were signed.
        if canonical.as_bytes() != self.text.trim_ascii()
            && serde_json::from_str(&canonical).ok() != Some(self.decode::<Value>()?)
        {
            let cause = "a key is absent, a value has the wrong type, or digits are not lowercase";
            return Err(self.malformed(cause));
        }
        Ok((line, canonical))
    }

    fn decode<T: DeserializeOwned>(&self) -> Result<T, ReadError> {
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

/// What a line has that format 1 lacks.
fn needs_format_2(line: &Line) -> Option<&'static str> {
    match line {
        Line::Admission(_) => Some("admissions"),
        Line::Action(_) => Some("actions"),
        Line::Reveal(_) => Some("reveal"),
        Line::Inputs(_) => Some("signed inputs"),
        Line::Checkpoint(signed) => signed.body.occupant.map(|_| "`occupant`"),
        Line::Term(signed) => signed.body.occupant.map(|_| "`occupant`"),
        Line::Header(signed) => {
            let Header { format, rules, .. } = &signed.body;
            let is_secret = rules.secret || signed.body.secret().is_some();
            (*format != FORMAT_1 || rules.leave_after_ms.is_some() || is_secret)
                .then_some("header of format 2")
        }
        Line::Seal(_) | Line::Close(_) | Line::Log(_) | Line::Claim(_) => None,
    }
}
