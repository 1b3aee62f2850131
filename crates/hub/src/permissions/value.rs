//! JavaScript's values and their conversions (ECMA-262, sections 7.1 and 7.2).
//!
//! Objects and arrays stay JSON text, and only the parts that a rule asks for are read.

use std::borrow::Cow;
use std::cmp::Ordering;

use regex_automata::Span;

use super::Stop;
use crate::javascript::is_space;
use crate::json;
use crate::limits::MAX_RECORD_DEPTH;

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(Cow<'a, str>),
    Object(&'a str),
    Array(&'a str),
    /// An array that the rule made itself.
    List(Vec<Self>),
}

impl<'a> Value<'a> {
    pub(super) fn from_json(text: &'a str) -> Result<Self, Stop> {
        let text = text.trim();
        Ok(match text.as_bytes().first() {
            Some(b'{') => Self::Object(text),
            Some(b'[') => Self::Array(text),
            Some(b'"') => Self::String(json::string_lossy(text)?),
            Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Bool(text == "true"),
            _ => Self::Number(parse_number(text)),
        })
    }

    pub(super) fn from_unchecked_json(text: &'a str) -> Result<Self, Stop> {
        if json::is_valid(text) { Self::from_json(text) } else { Err(Stop::Thrown) }
    }

    pub(super) fn captured(text: &str, span: Option<Span>) -> Self {
        span.map_or(Self::Undefined, |span| Self::String(text[span].to_owned().into()))
    }

    pub(super) fn is_truthy(&self) -> bool {
        match self {
            Self::Undefined | Self::Null => false,
            Self::Bool(value) => *value,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(text) => !text.is_empty(),
            Self::Object(_) | Self::Array(_) | Self::List(_) => true,
        }
    }

    pub(super) fn is_nullish(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }

    fn is_object(&self) -> bool {
        matches!(self, Self::Object(_) | Self::Array(_) | Self::List(_))
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Undefined => "undefined",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            _ => "object",
        }
    }

    /// The items of either kind of array.
    pub(super) fn into_items(self) -> Result<Vec<Self>, Stop> {
        match self {
            Self::Array(text) => json::items(text)?.into_iter().map(Self::from_json).collect(),
            Self::List(items) => Ok(items),
            _ => Err(Stop::Thrown),
        }
    }

    pub(super) fn into_text(self) -> Result<Cow<'a, str>, Stop> {
        Ok(match self {
            Self::Undefined => "undefined".into(),
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Number(number) => format_number(number).into(),
            Self::String(text) => text,
            Self::Object(_) => "[object Object]".into(),
            // Bounds the recursion below.
            Self::Array(text) if json::depth(text) > MAX_RECORD_DEPTH => return Err(Stop::Thrown),
            Self::Array(_) | Self::List(_) => {
                let text =
                    |item: Self| if item.is_nullish() { Ok("".into()) } else { item.into_text() };
                let items: Result<Vec<_>, _> = self.into_items()?.into_iter().map(text).collect();
                items?.join(",").into()
            }
        })
    }

    pub(super) fn into_primitive(self) -> Result<Self, Stop> {
        if self.is_object() { self.into_text().map(Self::String) } else { Ok(self) }
    }

    pub(super) fn into_number(self) -> Result<f64, Stop> {
        Ok(match self {
            Self::Undefined => f64::NAN,
            Self::Null => 0.0,
            Self::Bool(value) => u8::from(value).into(),
            Self::Number(number) => number,
            other => parse_number(other.into_text()?.trim_matches(is_space)),
        })
    }

    /// Only data has properties here. Nothing is inherited, so `constructor` is `undefined`.
    pub(super) fn property(self, key: &str) -> Result<Option<Self>, Stop> {
        let index = key.parse::<usize>().ok().filter(|index| index.to_string() == key);
        let length = |length: usize| Some(Self::Number(length as f64));
        Ok(match (self, index) {
            (Self::Undefined | Self::Null, _) => return Err(Stop::Thrown),
            (Self::Object(text), _) => json::member(text, key)?.map(Self::from_json).transpose()?,
            (Self::String(text), _) if key == "length" => length(text.encode_utf16().count()),
            (Self::String(text), Some(index)) => {
                let unit = text.encode_utf16().nth(index);
                unit.map(|unit| Self::String(String::from_utf16_lossy(&[unit]).into()))
            }
            (array @ (Self::Array(_) | Self::List(_)), _) if key == "length" => {
                length(array.into_items()?.len())
            }
            (array @ (Self::Array(_) | Self::List(_)), Some(index)) => {
                array.into_items()?.into_iter().nth(index)
            }
            _ => None,
        })
    }

    /// `key in self`
    pub(super) fn has(self, key: &str) -> Result<bool, Stop> {
        if self.is_object() { Ok(self.property(key)?.is_some()) } else { Err(Stop::Thrown) }
    }

    /// `===`. An object is the same only as itself, which here is the same stretch of text.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Object(a), Self::Object(b)) | (Self::Array(a), Self::Array(b)) => {
                std::ptr::eq(*a, *b)
            }
            _ => false,
        }
    }

    /// `==`
    pub(super) fn equals(self, other: Self) -> Result<bool, Stop> {
        if self.is_nullish() || other.is_nullish() {
            Ok(self.is_nullish() && other.is_nullish())
        } else if self.is_object() && other.is_object() {
            Ok(self.is_same(&other))
        } else {
            Ok(self.compare(other)? == Some(Ordering::Equal))
        }
    }

    /// The order for `<`, `<=`, `>` and `>=`. `None` if a NaN is involved.
    pub(super) fn compare(self, other: Self) -> Result<Option<Ordering>, Stop> {
        Ok(match (self.into_primitive()?, other.into_primitive()?) {
            (Self::String(a), Self::String(b)) => Some(a.encode_utf16().cmp(b.encode_utf16())),
            (a, b) => a.into_number()?.partial_cmp(&b.into_number()?),
        })
    }
}

/// `Number(text)`, for text that has been trimmed.
pub(super) fn parse_number(text: &str) -> f64 {
    let radix = match text.as_bytes() {
        [] => return 0.0,
        [b'0', b'x' | b'X', _, ..] => 16,
        [b'0', b'o' | b'O', _, ..] => 8,
        [b'0', b'b' | b'B', _, ..] => 2,
        // Rust also reads `inf`, `infinity` and `nan`, in any case.
        _ if text.contains(['n', 'N']) && !text.ends_with("Infinity") => return f64::NAN,
        _ => return text.parse().unwrap_or(f64::NAN),
    };
    let digit = |c: char| c.to_digit(radix).map_or(f64::NAN, f64::from);
    text[2..].chars().fold(0.0, |number, c| number * f64::from(radix) + digit(c))
}

/// `String(number)`
fn format_number(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        f64::INFINITY => number.to_string().replace("inf", "Infinity"),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        ..1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}
