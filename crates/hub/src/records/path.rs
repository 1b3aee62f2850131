//! Paths into a record, applied exactly as deepstream's client applies them: every subscriber
//! repeats a patch on its own copy, and all must end on the server's value.
//!
//! A patch rewrites the record's text and opens only the containers on its way. The rest keeps its
//! key order, its numbers and its escapes, and a record takes no more memory than its length.

use crate::javascript::is_space;
use crate::json::{self, items, members};
use crate::limits::{MAX_ARRAY_INDEX, MAX_RECORD_DEPTH};

/// Keys through which a patch would reach the prototypes of every subscriber.
const FORBIDDEN_KEYS: [&str; 3] = ["__proto__", "constructor", "prototype"];

/// The path is malformed, over a bound, or cannot be applied to this record.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct BadPath;

impl From<serde_json::Error> for BadPath {
    fn from(_: serde_json::Error) -> Self {
        Self
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub(crate) struct Path<'a> {
    /// Never empty.
    steps: Vec<Step<'a>>,
}

impl<'a> Path<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, BadPath> {
        let mut steps = Vec::new();
        let parts = text.split('.').map(|part| part.trim_matches(is_space));
        for part in parts.filter(|part| !part.is_empty()) {
            for (position, piece) in part.split(['[', ']']).enumerate() {
                match position {
                    0 if FORBIDDEN_KEYS.contains(&piece) => return Err(BadPath),
                    0 => steps.push(Step::Key(piece)),
                    _ if piece.is_empty() => {}
                    _ => steps.push(Step::Index(parse_index(piece)?)),
                }
                if steps.len() > MAX_RECORD_DEPTH {
                    return Err(BadPath);
                }
            }
        }
        if steps.is_empty() {
            return Err(BadPath);
        }
        Ok(Self { steps })
    }

    /// How many containers enclose the value that the path leads to.
    pub(crate) fn depth(&self) -> usize {
        self.steps.len()
    }

    /// `record` with `value` at this path, or with nothing there for `None`. Both are valid JSON.
    pub(crate) fn apply(&self, record: &str, value: Option<&str>) -> Result<String, BadPath> {
        self.patch(Some(record), 0, value.map(str::trim))?.ok_or(BadPath)
    }

    /// What takes the place of `node`, which lies `depth` steps down. `None` is nothing at all.
    fn patch(
        &self,
        node: Option<&str>,
        depth: usize,
        value: Option<&str>,
    ) -> Result<Option<String>, BadPath> {
        let Some(&step) = self.steps.get(depth) else { return Ok(value.map(str::to_owned)) };
        let child = |old: Option<&str>| self.patch(old, depth + 1, value);
        let node = node.unwrap_or_default().trim_start();

        // Whatever is in the way and is no container gives way to one, even for an erase.
        let patched = match (node.as_bytes().first(), step) {
            (Some(b'{'), Step::Key(key)) => patch_object(members(node)?, key, child)?,
            (Some(b'{'), Step::Index(n)) => patch_object(members(node)?, &n.to_string(), child)?,
            (Some(b'['), Step::Index(n)) => patch_array(items(node)?, n, child)?,
            (Some(b'['), Step::Key("length")) => return Err(BadPath),
            (Some(b'['), Step::Key(key)) if is_array_index(key) => {
                patch_array(items(node)?, parse_index(key)?, child)?
            }
            // JavaScript sets a property on the array, which its JSON does not show.
            (Some(b'['), Step::Key(_)) => node.to_owned(),
            (_, Step::Key(key)) => patch_object(Vec::new(), key, child)?,
            (_, Step::Index(n)) => patch_array(vec!["null"; n], n, child)?,
        };
        Ok(Some(patched))
    }
}

fn patch_object(
    members: Vec<(&str, &str)>,
    key: &str,
    child: impl FnOnce(Option<&str>) -> Result<Option<String>, BadPath>,
) -> Result<String, BadPath> {
    let quoted = serde_json::to_string(key)?;
    let is_key = |text: &str| json::string(text).is_ok_and(|text| text == key);
    // Of a repeated key JavaScript keeps the last value, in the first one's place.
    let place = members.iter().position(|(text, _)| is_key(text)).unwrap_or(members.len());
    let new = child(members.iter().rfind(|(text, _)| is_key(text)).map(|(_, value)| *value))?;
    let mut members = members;
    members.retain(|(text, _)| !is_key(text));
    if let Some(new) = &new {
        members.insert(place, (&quoted, new));
    }

    let length: usize = members.iter().map(|(key, value)| key.len() + value.len() + 2).sum();
    let mut object = String::with_capacity(length + 2);
    object.push('{');
    for (position, (key, value)) in members.into_iter().enumerate() {
        object.extend([if position == 0 { "" } else { "," }, key, ":", value]);
    }
    object.push('}');
    Ok(object)
}

fn patch_array(
    items: Vec<&str>,
    index: usize,
    child: impl FnOnce(Option<&str>) -> Result<Option<String>, BadPath>,
) -> Result<String, BadPath> {
    let new = child(items.get(index).copied())?;
    let mut items = items;
    if new.is_some() && index >= items.len() {
        items.resize(index + 1, "null");
    }
    if let Some(item) = items.get_mut(index) {
        *item = new.as_deref().unwrap_or("null");
    }
    Ok(format!("[{}]", items.join(",")))
}

fn parse_index(text: &str) -> Result<usize, BadPath> {
    text.trim_matches(is_space).parse().ok().filter(|n| *n <= MAX_ARRAY_INDEX).ok_or(BadPath)
}

/// Only the plain spelling of a number is an index to JavaScript: `01` and `+1` are properties.
fn is_array_index(key: &str) -> bool {
    key.parse::<u32>().is_ok_and(|index| index.to_string() == key)
}
