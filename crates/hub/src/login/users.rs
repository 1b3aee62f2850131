//! deepstream's `users.yml`: names, each with a password and data.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pbkdf2::pbkdf2_hmac;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use super::Accepted;
use crate::config_error::ConfigError;
use crate::limits::{MAX_CONCURRENT_HASHES, is_valid_name};
use crate::reloadable::Reloadable;
use crate::yaml;

/// The length of the salt that `deepstream hash` puts after the key, in base64.
const SALT_CHARS: usize = 24;

/// How a users file's passwords were hashed, as `md5:100:32`: deepstream's `hash`, `iterations`
/// and `keyLength`.
#[derive(Clone, Copy, Debug)]
pub struct PasswordHash {
    pbkdf2: fn(&[u8], &[u8], u32, &mut [u8]),
    iterations: u32,
    key_bytes: u8,
}

impl FromStr for PasswordHash {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let parse = || {
            let [digest, iterations, key_bytes] = text.split(':').collect::<Vec<_>>()[..] else {
                return None;
            };
            let pbkdf2 = match digest.to_ascii_lowercase().as_str() {
                "md5" => pbkdf2_hmac::<md5::Md5>,
                "sha1" => pbkdf2_hmac::<sha1::Sha1>,
                "sha256" => pbkdf2_hmac::<Sha256>,
                "sha384" => pbkdf2_hmac::<sha2::Sha384>,
                "sha512" => pbkdf2_hmac::<sha2::Sha512>,
                _ => return None,
            };
            let iterations = iterations.parse().ok().filter(|n| *n > 0)?;
            Some(Self { pbkdf2, iterations, key_bytes: key_bytes.parse().ok().filter(|n| *n > 0)? })
        };
        let help = "write DIGEST:ITERATIONS:KEY_LENGTH, such as md5:100:32; \
                    the digests are md5, sha1, sha256, sha384 and sha512";
        parse().ok_or_else(|| ConfigError(help.to_owned()))
    }
}

impl PasswordHash {
    /// The key, and the salt. deepstream salts with the base64 text, not with what it encodes.
    fn split(&self, stored: &str) -> Option<(Vec<u8>, String)> {
        let (key, salt) = stored.split_at_checked(usize::from(self.key_bytes).div_ceil(3) * 4)?;
        let key = BASE64.decode(key).ok().filter(|key| key.len() == usize::from(self.key_bytes))?;
        Some((key, salt.to_owned()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    password: Spanned<String>,
    client_data: Option<Value>,
    server_data: Option<Value>,
}

/// The users of a file. Clones share them.
#[derive(Clone)]
pub struct Users {
    entries: Reloadable<HashMap<String, Entry>>,
    hash: Option<PasswordHash>,
    hashing: Arc<Semaphore>,
}

impl Users {
    /// Reads the YAML or JSON of a users file. Without `hash`, its passwords are plain text.
    pub fn parse(text: &str, hash: Option<PasswordHash>) -> Result<Self, ConfigError> {
        let entries: HashMap<String, Entry> = yaml::parse(text)?;
        if entries.is_empty() {
            return Err(ConfigError("it has no users".to_owned()));
        }
        let faults = entries.iter().filter_map(|(name, Entry { password, .. })| {
            let fault = match hash {
                _ if !is_valid_name(name) => "has a name that is empty or too long",
                _ if password.value.is_empty() => "has an empty password",
                Some(hash) if hash.split(&password.value).is_none() => {
                    "has a password that is not a hash of the given key length"
                }
                None if looks_hashed(&password.value) => {
                    "has a hashed password, but no hash setting was given (deepstream's is md5:100:32)"
                }
                _ => return None,
            };
            Some((password.defined.line(), format!("the user {name:?} {fault}")))
        });
        if let Some((line, fault)) = faults.min() {
            return Err(ConfigError::at_line(line, fault));
        }
        let hashing = Arc::new(Semaphore::new(MAX_CONCURRENT_HASHES));
        Ok(Self { entries: Reloadable::new(entries), hash, hashing })
    }

    /// Takes the users of `new`, which must have the same hash setting, for all later logins.
    pub fn replace(&self, new: Self) {
        self.entries.set(new.entries.get());
    }

    pub(super) fn knows(&self, name: &str) -> bool {
        self.entries.get().contains_key(name)
    }

    pub(super) async fn check(&self, name: &str, password: &str) -> Option<Accepted> {
        let entries = self.entries.get();
        let entry = entries.get(name);
        // An unknown name costs the same work, so that the time does not tell which names exist.
        let stored = &entry.or(entries.values().next())?.password.value;
        let is_right = match self.hash {
            None => Sha256::digest(stored).as_slice().ct_eq(&Sha256::digest(password)),
            Some(hash) => {
                let ((key, salt), password) = (hash.split(stored)?, password.to_owned());
                let _permit = self.hashing.acquire().await.ok()?;
                let work = tokio::task::spawn_blocking(move || {
                    let mut given = vec![0; key.len()];
                    (hash.pbkdf2)(
                        password.as_bytes(),
                        salt.as_bytes(),
                        hash.iterations,
                        &mut given,
                    );
                    given.ct_eq(&key)
                });
                work.await.ok()?
            }
        };
        let entry = entry.filter(|_| is_right.into())?;
        Accepted::verified(name, entry.server_data.as_ref(), entry.client_data.as_ref())
    }
}

/// Taking a hash for a plain password would let in whoever has seen the file, and nobody else.
fn looks_hashed(password: &str) -> bool {
    let parts = password.len().checked_sub(SALT_CHARS).and_then(|at| password.split_at_checked(at));
    parts.is_some_and(|(key, salt)| key.ends_with('=') && salt.ends_with("=="))
}
