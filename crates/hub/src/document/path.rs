//! Paths into a record, read exactly as deepstream's client reads them: every subscriber
//! repeats a patch on its own copy, and all must end on the server's value.

use crate::javascript::is_space;
use crate::limits::{MAX_ARRAY_INDEX, MAX_RECORD_DEPTH};

/// Keys through which a patch would reach the prototypes of every subscriber.
const FORBIDDEN_KEYS: [&str; 3] = ["__proto__", "constructor", "prototype"];

/// Why a write cannot be applied, in words for its sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Invalid(pub(crate) &'static str);

impl Invalid {
    pub(super) const TOO_DEEP: Self = Self("The record would nest more than 64 levels deep.");
    pub(super) const BAD_INDEX: Self = Self("An array index must be a number from 0 to 10,000.");
    const FORBIDDEN: Self = Self("A path may not have __proto__, constructor or prototype in it.");
}

/// A property as JavaScript sees it, to which `a.0` and `a[0]` are the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key<'a> {
    Index(usize),
    Name(&'a str),
}

impl<'a> Key<'a> {
    /// Only the plain spelling of a number is an index: `01` and `+1` are names.
    pub(super) fn of(text: &'a str) -> Self {
        let is_plain = matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..]);
        match is_plain.then(|| text.parse::<u32>()) {
            Some(Ok(index)) => Self::Index(index as usize),
            _ => Self::Name(text),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) key: Key<'a>,
    /// It is in brackets, so it makes an array where there is no container yet.
    pub(super) is_bracketed: bool,
}

pub(crate) struct Path<'a> {
    /// Never empty.
    pub(super) steps: Vec<Step<'a>>,
}

impl<'a> Path<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Invalid> {
        let mut steps = Vec::new();
        let parts = text.split('.').map(|part| part.trim_matches(is_space));
        for part in parts.filter(|part| !part.is_empty()) {
            for (position, piece) in part.split(['[', ']']).enumerate() {
                let key = match position {
                    0 if FORBIDDEN_KEYS.contains(&piece) => return Err(Invalid::FORBIDDEN),
                    0 => Key::of(piece),
                    _ if piece.is_empty() => continue,
                    _ => Key::Index(parse_index(piece)?),
                };
                steps.push(Step { key, is_bracketed: position > 0 });
                if steps.len() > MAX_RECORD_DEPTH {
                    return Err(Invalid::TOO_DEEP);
                }
            }
        }
        if steps.is_empty() {
            return Err(Invalid("The path is empty."));
        }
        Ok(Self { steps })
    }

    /// How many containers enclose the value that the path leads to.
    pub(crate) fn depth(&self) -> usize {
        self.steps.len()
    }
}

fn parse_index(text: &str) -> Result<usize, Invalid> {
    let index = text.trim_matches(is_space).parse().ok();
    index.filter(|index| *index <= MAX_ARRAY_INDEX).ok_or(Invalid::BAD_INDEX)
}
