//! Checks and reads JSON text. The hub passes text on as it came, and never builds a tree of it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    Deserialize, DeserializeOwned, Deserializer, Error, IgnoredAny, MapAccess, Visitor,
};
use serde_json::value::RawValue;

pub(crate) const NOT_JSON: &str = "The data is not valid JSON.";

/// A client parses every `data` that it gets and throws if it cannot, so none passes unchecked.
pub(crate) fn is_valid_or_absent(data: Option<&str>) -> bool {
    data.is_none_or(is_valid)
}

pub(crate) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// How deep the objects and arrays of valid JSON nest. A scalar has depth 0.
pub(crate) fn depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'{' | b'[', false) => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

/// The content of a valid JSON string. Fails on half a surrogate pair, which Rust cannot hold.
pub(crate) fn string(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    match quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => Ok(plain.into()),
        _ => serde_json::from_str::<String>(quoted).map(Cow::Owned),
    }
}

/// The content of a JSON string, with U+FFFD for half a surrogate pair.
pub(crate) fn string_lossy(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    string(quoted).or_else(|_| parse_lossy::<String>(quoted).map(Cow::Owned))
}

/// Reads JSON whose strings may hold half a surrogate pair, as those of JavaScript do when they
/// were cut in the middle of an emoji. Each such half becomes U+FFFD.
pub(crate) fn parse_lossy<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let code_unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut well_formed, mut at) = (Cow::from(text), 0);
    while let Some(byte) = text.as_bytes().get(at) {
        if *byte != b'\\' {
            at += 1;
            continue;
        }
        at += match (code_unit(at), code_unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                well_formed.to_mut().replace_range(at..at + 6, r"\ufffd");
                6
            }
            _ => 2,
        };
    }
    serde_json::from_str(&well_formed)
}

/// For `deserialize_with`, on a field with text from JavaScript: half a surrogate pair, which a
/// Rust string cannot hold, becomes U+FFFD.
pub fn deserialize_lossy<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    parse_lossy(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(D::Error::custom)
}

/// An object as `JSON.parse` reads it: its values may be of any depth and size, and of a repeated
/// key the last counts.
#[derive(Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let Entries::<&RawValue, &RawValue>(entries) = serde_json::from_str(text)?;
        let unquote = |(key, value): (&'a RawValue, _)| Ok((string_lossy(key.get())?, value));
        entries.into_iter().map(unquote).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &**key)
    }

    /// The JSON text of a member.
    pub(crate) fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// A member, if it is there and is a `T`.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        parse_lossy(self.raw(key)?.get()).ok()
    }
}

/// The text of each item of an array.
pub(crate) fn items(array: &str) -> serde_json::Result<Vec<&str>> {
    Ok(serde_json::from_str::<Vec<&RawValue>>(array)?.into_iter().map(RawValue::get).collect())
}

/// The keys, still quoted, and the values of an object, in their order.
pub(crate) fn members(object: &str) -> serde_json::Result<Vec<(&str, &str)>> {
    let Entries::<&RawValue, &RawValue>(entries) = serde_json::from_str(object)?;
    Ok(entries.into_iter().map(|(key, value)| (key.get(), value.get())).collect())
}

/// The text of an object's member. Of a repeated key the last counts, as in JavaScript.
pub(crate) fn member<'a>(object: &'a str, key: &str) -> serde_json::Result<Option<&'a str>> {
    let mut members = members(object)?.into_iter();
    Ok(members
        .rfind(|(text, _)| string(text).is_ok_and(|text| text == key))
        .map(|(_, value)| value))
}

/// For `deserialize_with`: tells a field that is `null` from one that is absent.
pub(crate) fn present<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(deserializer).map(Some)
}

/// A map of any format, in the order that it was written.
pub(crate) struct Entries<K, V>(pub(crate) Vec<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<K, V> {
    type Value = Entries<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(Entries(entries))
    }
}
