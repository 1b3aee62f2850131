//! Applies patches to a record's text, with the result that deepstream's client gets on its copy.
//!
//! The text is read once and written once, however many patches there are and however deep they
//! go. Only the containers on their paths are opened. The rest stays text, and so keeps its key
//! order, its numbers and its escapes.

use std::borrow::Cow;

use super::path::{Invalid, Key, Path, Step};
use crate::json;
use crate::limits::{MAX_ARRAY_INDEX, MAX_FILLED_ITEMS};

const NOT_JSON: Invalid = Invalid("The stored record is not valid JSON.");
const ARRAY_LENGTH: Invalid = Invalid("The length of an array cannot be set.");
const TOO_MANY_GAPS: Invalid = Invalid("The paths would fill too many array items with null.");

/// `record` with each value at its path, or with nothing there for `None`. All are valid JSON.
pub(crate) fn apply<'a>(
    record: &'a str,
    patches: &[(Path<'a>, Option<&'a str>)],
) -> Result<String, Invalid> {
    let mut tree = PathTree::default();
    patches.iter().for_each(|(path, _)| tree.insert(&path.steps));
    let (mut root, mut filled, mut bytes) = (Node::Text(record), 0, record.len());
    for (path, value) in patches {
        root.patch(&path.steps, &tree, value.map(str::trim), &mut filled)?;
        bytes += value.map_or(0, str::len);
    }
    if filled > MAX_FILLED_ITEMS {
        return Err(TOO_MANY_GAPS);
    }
    let mut text = String::with_capacity(bytes);
    root.write(&mut text);
    Ok(text)
}

/// The keys that any of the paths takes from one container on, sorted.
#[derive(Default)]
struct PathTree<'a>(Vec<(Key<'a>, Self)>);

impl<'a> PathTree<'a> {
    fn insert(&mut self, steps: &[Step<'a>]) {
        let Some((step, rest)) = steps.split_first() else { return };
        let branch = self.find(step.key).unwrap_or_else(|branch| {
            self.0.insert(branch, (step.key, Self::default()));
            branch
        });
        self.0[branch].1.insert(rest);
    }

    fn find(&self, key: Key<'_>) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.cmp(&key))
    }
}

enum Node<'a> {
    Text(&'a str),
    Open(Container<'a>),
}

struct Container<'a> {
    /// `None` for an object.
    array_length: Option<usize>,
    parts: Vec<Part<'a>>,
    /// For each branch of its path tree, where in `parts` that child is.
    children: Vec<Option<usize>>,
}

enum Part<'a> {
    /// Members or items that no path leads to, with the commas between them.
    Untouched(&'a str),
    Nulls(usize),
    /// With its quoted key, in an object.
    Child(Option<Cow<'a, str>>, Node<'a>),
    Erased,
}

impl<'a> Node<'a> {
    fn patch(
        &mut self,
        steps: &[Step<'a>],
        tree: &PathTree<'a>,
        value: Option<&'a str>,
        filled: &mut usize,
    ) -> Result<(), Invalid> {
        let Some((step, rest)) = steps.split_first() else {
            *self = Self::Text(value.unwrap_or("null"));
            return Ok(());
        };
        if let Self::Text(text) = *self {
            *self = Scanner { text, at: 0 }.node(tree).ok_or(NOT_JSON)?;
        }
        // A scalar on the path is replaced by a container, even for an erase.
        if let Self::Text(_) = self {
            let mut container = Container::new(step.is_bracketed, tree);
            if let Key::Index(index) = step.key {
                *filled += container.extend_to(index, tree);
            }
            *self = Self::Open(container);
        }
        let (Self::Open(container), Ok(branch)) = (self, tree.find(step.key)) else {
            unreachable!("the node has just been opened, and the tree has every path");
        };

        let erases = rest.is_empty() && value.is_none();
        match (container.array_length, step.key) {
            (Some(_), Key::Name("length")) => return Err(ARRAY_LENGTH),
            (Some(_), Key::Index(index)) if index > MAX_ARRAY_INDEX => {
                return Err(Invalid::BAD_INDEX);
            }
            (Some(_), Key::Index(index)) if !erases => {
                *filled += container.extend_to(index + 1, tree);
            }
            // For a name, JavaScript sets a property on the array, which its JSON does not show.
            (Some(_), _) => {}
            (None, _) if erases => {
                if let Some(place) = container.children[branch].take() {
                    container.parts[place] = Part::Erased;
                }
            }
            (None, key) if container.children[branch].is_none() => {
                let quoted = match key {
                    Key::Index(index) => format!("\"{index}\""),
                    Key::Name(name) => serde_json::Value::from(name).to_string(),
                };
                container.put(branch, Some(quoted.into()), Self::Text("null"));
            }
            (None, _) => {}
        }
        match container.children[branch].map(|place| &mut container.parts[place]) {
            Some(Part::Child(_, child)) => child.patch(rest, &tree.0[branch].1, value, filled),
            _ => Ok(()),
        }
    }

    fn write(&self, out: &mut String) {
        let container = match self {
            Self::Text(text) => return out.push_str(text),
            Self::Open(container) => container,
        };
        let (open, close) = if container.array_length.is_some() { ('[', ']') } else { ('{', '}') };
        out.push(open);
        let parts = container.parts.iter().filter(|part| !matches!(part, Part::Erased));
        for (place, part) in parts.enumerate() {
            if place > 0 {
                out.push(',');
            }
            match part {
                Part::Untouched(text) => out.push_str(text),
                Part::Nulls(count) => out.push_str(&",null".repeat(*count)[1..]),
                Part::Child(key, child) => {
                    if let Some(key) = key {
                        out.extend([key, ":"]);
                    }
                    child.write(out);
                }
                Part::Erased => {}
            }
        }
        out.push(close);
    }
}

impl<'a> Container<'a> {
    fn new(is_array: bool, tree: &PathTree<'_>) -> Self {
        let children = vec![None; tree.0.len()];
        Self { array_length: is_array.then_some(0), parts: Vec::new(), children }
    }

    /// Of a repeated key JavaScript keeps the last value, in the first one's place.
    fn put(&mut self, branch: usize, key: Option<Cow<'a, str>>, child: Node<'a>) {
        match self.children[branch] {
            Some(place) => self.parts[place] = Part::Child(key, child),
            None => {
                self.children[branch] = Some(self.parts.len());
                self.parts.push(Part::Child(key, child));
            }
        }
    }

    /// Fills an array that is shorter than `length` with nulls, and says with how many.
    fn extend_to(&mut self, length: usize, tree: &PathTree<'_>) -> usize {
        let Some(old) = self.array_length.filter(|old| *old < length) else { return 0 };
        let mut next = old;
        for (branch, (key, _)) in tree.0.iter().enumerate() {
            if let Key::Index(index) = *key
                && (old..length).contains(&index)
            {
                self.parts.extend((index > next).then(|| Part::Nulls(index - next)));
                self.put(branch, None, Node::Text("null"));
                next = index + 1;
            }
        }
        self.parts.extend((length > next).then(|| Part::Nulls(length - next)));
        self.array_length = Some(length);
        length - old
    }
}

/// Finds where values end in JSON that has been checked before. A parser would have to read a
/// container again for each level that is opened. On text that is not JSON it may give `None`.
struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Reads a value, and opens it as far as the paths in `tree` lead.
    fn node(&mut self, tree: &PathTree<'_>) -> Option<Node<'a>> {
        let first = self.peek()?;
        if tree.0.is_empty() || !matches!(first, b'{' | b'[') {
            let start = self.at;
            self.skip_value()?;
            return self.text.get(start..self.at).map(Node::Text);
        }
        self.at += 1;
        let mut container = Container::new(first == b'[', tree);
        let (mut untouched, mut count) = (None, 0);
        while !matches!(self.peek()?, b'}' | b']') {
            let start = self.at;
            let (quoted, branch) = if first == b'{' {
                let quoted = self.key()?;
                let name = json::string(quoted).ok();
                (Some(quoted), name.and_then(|name| tree.find(Key::of(&name)).ok()))
            } else if count <= MAX_ARRAY_INDEX {
                (None, tree.find(Key::Index(count)).ok())
            } else {
                (None, None)
            };
            if let Some(branch) = branch {
                if let Some((from, to)) = untouched.take() {
                    container.parts.push(Part::Untouched(self.text.get(from..to)?));
                }
                container.put(branch, quoted.map(Cow::from), self.node(&tree.0[branch].1)?);
            } else {
                self.skip_value()?;
                untouched = Some((untouched.map_or(start, |(from, _)| from), self.at));
            }
            count += 1;
            self.at += usize::from(self.peek()? == b',');
        }
        self.at += 1;
        if let Some((from, to)) = untouched {
            container.parts.push(Part::Untouched(self.text.get(from..to)?));
        }
        container.array_length = container.array_length.map(|_| count);
        Some(Node::Open(container))
    }

    /// A quoted key and its colon.
    fn key(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.skip_value()?;
        let quoted = self.text.get(start..self.at)?;
        (self.peek()? == b':').then(|| self.at += 1)?;
        Some(quoted)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.skip_to(|byte| !byte.is_ascii_whitespace())
    }

    fn skip_to(&mut self, is_wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let rest = self.text.as_bytes().get(self.at..)?;
        let offset = rest.iter().position(|byte| is_wanted(*byte))?;
        self.at += offset;
        Some(rest[offset])
    }

    fn skip_value(&mut self) -> Option<()> {
        if !matches!(self.peek()?, b'"' | b'{' | b'[') {
            if self.skip_to(|byte| matches!(byte, b',' | b'}' | b']')).is_none() {
                self.at = self.text.len();
            }
            return Some(());
        }
        let mut depth = 0_usize;
        loop {
            let byte = self.skip_to(|byte| matches!(byte, b'"' | b'{' | b'[' | b'}' | b']'))?;
            self.at += 1;
            match byte {
                b'"' => {
                    while self.skip_to(|byte| matches!(byte, b'"' | b'\\'))? == b'\\' {
                        self.at += 2;
                    }
                    self.at += 1;
                }
                b'{' | b'[' => depth += 1,
                _ => depth -= 1,
            }
            if depth == 0 {
                return Some(());
            }
        }
    }
}
