//! The parts of JavaScript that deepstream's protocol takes for granted: its white space, and its
//! regular expressions, which are translated for an engine that runs in linear time.

use std::fmt::Write;

/// What `String.prototype.trim` removes, which differs from Unicode's white space in two places.
pub(crate) fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

const SPACES: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
const ANYTHING: &str = r"\x00-\x{10FFFF}";

/// What stands for one character.
enum Atom {
    Char(char),
    /// In the target's syntax.
    Set(String),
}

/// The same expression in the syntax of the `regex` crates, or why there is none. It works on code
/// points, where JavaScript without the `u` flag counts an emoji as two characters.
pub(crate) fn translate_regex(source: &str, dot_all: bool) -> Result<String, &'static str> {
    let mut translator = Translator { rest: source, output: String::new() };
    while let Some(c) = translator.next() {
        translator.translate(c, dot_all)?;
    }
    Ok(translator.output)
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
}

impl Translator<'_> {
    fn translate(&mut self, c: char, dot_all: bool) -> Result<(), &'static str> {
        match c {
            '.' if dot_all => self.output.extend(["[", ANYTHING, "]"]),
            '.' => self.output.push_str(r"[^\n\r\u2028\u2029]"),
            '[' => self.class()?,
            '(' if self.eat("?") => self.special_group()?,
            '{' if self.starts_with_count() => self.copy_through('{', '}')?,
            '^' | '$' | '|' | '(' | ')' | '*' | '+' | '?' => self.output.push(c),
            '\\' if self.eat("b") => self.output.push_str(r"(?-u:\b)"),
            '\\' if self.eat("B") => self.output.push_str(r"(?-u:\B)"),
            '\\' => {
                let atom = self.escape()?;
                self.push(&atom);
            }
            _ => self.push(&Atom::Char(c)),
        }
        Ok(())
    }

    fn special_group(&mut self) -> Result<(), &'static str> {
        self.output.push_str("(?");
        if self.eat(":") {
            self.output.push(':');
            Ok(())
        } else if !self.rest.starts_with("<=") && !self.rest.starts_with("<!") && self.eat("<") {
            self.copy_through('<', '>')
        } else {
            Err("lookahead, lookbehind and inline flags are not supported")
        }
    }

    /// A brace that does not open `{n}`, `{n,}` or `{n,m}` is an ordinary character.
    fn starts_with_count(&self) -> bool {
        let Some((count, _)) = self.rest.split_once('}') else { return false };
        let (min, max) = count.split_once(',').unwrap_or((count, ""));
        !min.is_empty() && min.bytes().chain(max.bytes()).all(|byte| byte.is_ascii_digit())
    }

    fn class(&mut self) -> Result<(), &'static str> {
        let negated = self.eat("^");
        if self.eat("]") {
            self.output.extend([if negated { "[" } else { "[^" }, ANYTHING, "]"]);
            return Ok(());
        }
        self.output.push_str(if negated { "[^" } else { "[" });
        while !self.eat("]") {
            let first = self.class_atom()?;
            self.push(&first);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.class_atom()?;
                let is_range = matches!((&first, &last), (Atom::Char(_), Atom::Char(_)));
                self.output.push_str(if is_range { "-" } else { r"\-" });
                self.push(&last);
            }
        }
        self.output.push(']');
        Ok(())
    }

    fn class_atom(&mut self) -> Result<Atom, &'static str> {
        match self.next().ok_or("a [ is not closed")? {
            '\\' => self.escape(),
            c => Ok(Atom::Char(c)),
        }
    }

    fn escape(&mut self) -> Result<Atom, &'static str> {
        let c = self.next().ok_or("it ends in a backslash")?;
        let set = match c.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => SPACES,
            _ if matches!(c, '1'..='9' | 'k') => return Err("backreferences are not supported"),
            _ if c == 'c' => return Err(r"\c is not supported"),
            _ => return unescape(c, &mut self.rest).map(Atom::Char),
        };
        Ok(Atom::Set(format!("[{}{set}]", if c.is_ascii_uppercase() { "^" } else { "" })))
    }

    fn push(&mut self, atom: &Atom) {
        match atom {
            Atom::Set(set) => self.output.push_str(set),
            Atom::Char(c) if c.is_ascii_alphanumeric() => self.output.push(*c),
            Atom::Char(c) => _ = write!(self.output, r"\x{{{:X}}}", u32::from(*c)),
        }
    }

    fn copy_through(&mut self, open: char, close: char) -> Result<(), &'static str> {
        let (inside, rest) = self.rest.split_once(close).ok_or("a group's name is not closed")?;
        _ = write!(self.output, "{open}{inside}{close}");
        self.rest = rest;
        Ok(())
    }

    fn next(&mut self) -> Option<char> {
        take_char(&mut self.rest)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }
}

pub(crate) fn take_char(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let c = chars.next();
    *rest = chars.as_str();
    c
}

/// The character that a backslash and `c` stand for, in a string or a regular expression.
pub(crate) fn unescape(c: char, rest: &mut &str) -> Result<char, &'static str> {
    let digits = match c {
        'x' => 2,
        'u' => 4,
        'b' => return Ok('\u{8}'),
        't' => return Ok('\t'),
        'n' => return Ok('\n'),
        'v' => return Ok('\u{b}'),
        'f' => return Ok('\u{c}'),
        'r' => return Ok('\r'),
        '0' if !rest.starts_with(|next: char| next.is_ascii_digit()) => return Ok('\0'),
        '0'..='9' => return Err("octal escapes are not supported"),
        _ => return Ok(c),
    };
    let malformed = r"\x needs two hex digits, and \u four that are not half a surrogate pair";
    let (hex, after) = rest.split_at_checked(digits).ok_or(malformed)?;
    *rest = after;
    let code = u32::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'));
    code.and_then(char::from_u32).ok_or(malformed)
}
