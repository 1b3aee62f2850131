//! The open login, which accepts anyone under the name that they give.

use serde::Deserialize;
use serde_json::Value;

use crate::client::User;
use crate::config::Config;

#[derive(Deserialize)]
struct Credentials {
    #[serde(default)]
    username: Value,
}

/// The user, or `None` if `data` is not a JSON object or its `username` cannot be an id.
pub(crate) fn open(data: &str, config: &Config) -> Option<User> {
    // serde would also fill a struct from an array.
    if !data.trim_start().starts_with('{') {
        return None;
    }
    let id = match serde_json::from_str::<Credentials>(data).ok()?.username {
        Value::String(name) if !name.is_empty() => name,
        Value::Number(number) => number.to_string(),
        _ => "open".to_owned(),
    };
    config.is_valid_name(&id).then_some(User { id, authenticated: false })
}
