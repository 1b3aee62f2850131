//! A record's JSON text, and what a write makes of it. It knows nothing of versions or clients.

pub(crate) mod patch;
pub(crate) mod path;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json;
use crate::limits::{MAX_PATCHES, MAX_RECORD_DEPTH};
use crate::wire::{RecordAction as Action, RecordMessage};
pub(crate) use path::Invalid;
use path::Path;

/// What a record holds when it is created.
pub(crate) const EMPTY: &str = "{}";

#[derive(Deserialize)]
struct Patch<'a> {
    path: String,
    #[serde(borrow, default, deserialize_with = "json::present")]
    data: Option<&'a RawValue>,
}

/// The record's text after a write.
pub(crate) fn after_write<'a>(
    request: &'a RecordMessage,
    current: &'a str,
) -> Result<Cow<'a, str>, Invalid> {
    let value = request.data.as_deref().filter(|_| request.action() != Action::Erase);
    if !json::is_valid_or_absent(value) {
        return Err(Invalid(json::NOT_JSON));
    }
    match request.action() {
        Action::Update | Action::CreateAndUpdate => match json::depth(request.data()) {
            0 => Err(Invalid("A whole record must be an object or an array.")),
            1..=MAX_RECORD_DEPTH => Ok(request.data().into()),
            _ => Err(Invalid::TOO_DEEP),
        },
        Action::PatchMulti => {
            let patches: Vec<Patch<'_>> = serde_json::from_str(request.data())
                .map_err(|_| Invalid("The data must be a list of objects with path and data."))?;
            if !(1..=MAX_PATCHES).contains(&patches.len()) {
                return Err(Invalid("One write must have from 1 to 64 paths."));
            }
            let parsed = patches
                .iter()
                .map(|Patch { path, data }| parse_patch(path, data.map(RawValue::get)));
            let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
            patch::apply(current, &parsed).map(Cow::from)
        }
        _ => patch::apply(current, &[parse_patch(request.path(), value)?]).map(Cow::from),
    }
}

fn parse_patch<'a>(
    path: &'a str,
    value: Option<&'a str>,
) -> Result<(Path<'a>, Option<&'a str>), Invalid> {
    let path = Path::parse(path)?;
    let fits = path.depth() + value.map_or(0, json::depth) <= MAX_RECORD_DEPTH;
    if fits { Ok((path, value)) } else { Err(Invalid::TOO_DEEP) }
}
