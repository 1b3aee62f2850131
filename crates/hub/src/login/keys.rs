//! Reads the public keys that sign JSON Web Tokens, in the forms that providers publish them.

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, DecodingKeyKind};
use serde::Deserialize;
use serde_json::Value;

use crate::config_error::ConfigError;

/// A token is tried against each key. Providers publish fewer than ten.
const MAX_FETCHED_KEYS: usize = 100;
const ED25519_KEY_BYTES: usize = 32;
const PEM_START: &str = "-----BEGIN ";
const UNSUPPORTED: &str = "it is not a valid RSA, P-256, P-384 or Ed25519 key";

/// Where the keys were read from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    File,
    Url,
}

/// A key's name for the log, and the key or why it cannot be used.
type Candidate = (String, Result<DecodingKey, &'static str>);

/// Skips each key that cannot be used, with a warning. Fails if that leaves none.
pub(super) fn parse(text: &str, source: Source) -> Result<Vec<DecodingKey>, ConfigError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains("PRIVATE KEY") {
        return Err(ConfigError("it holds a private key; give the public one".to_owned()));
    }
    let candidates = match serde_json::from_str(text) {
        Ok(json) => from_json(&json, source)?,
        Err(_) => (text.split(PEM_START).skip(1).zip(1..))
            .map(|(rest, number)| (format!("key {number}"), from_pem(&[PEM_START, rest].concat())))
            .collect(),
    };
    if source == Source::Url && candidates.len() > MAX_FETCHED_KEYS {
        return Err(ConfigError(format!("it has more than {MAX_FETCHED_KEYS} keys")));
    }
    let (mut keys, mut skipped) = (Vec::new(), Vec::new());
    for (name, key) in candidates {
        match key {
            Ok(key) if can_verify(&key) => keys.push(key),
            other => skipped.push(format!("{name}: {}", other.err().unwrap_or(UNSUPPORTED))),
        }
    }
    if keys.is_empty() {
        return Err(ConfigError(match skipped.first() {
            Some(first) => format!("it has no usable key; {first}"),
            None => "it holds neither a public key in PEM nor a JSON Web Key Set".to_owned(),
        }));
    }
    for key in skipped {
        tracing::warn!("skipping JWT {key}");
    }
    Ok(keys)
}

/// A key set (RFC 7517, section 5), a single key, or Google's map of key ids to certificates.
fn from_json(json: &Value, source: Source) -> Result<Vec<Candidate>, ConfigError> {
    if let Some(url) = json["jwks_uri"].as_str() {
        return Err(ConfigError(format!("it is an OpenID configuration; give its keys, {url:?}")));
    }
    let candidate = |(key, number): (&Value, usize)| {
        let name = key["kid"].as_str().map_or(number.to_string(), |id| format!("{id:?}"));
        (format!("key {name}"), from_jwk(key, source))
    };
    Ok(match json["keys"].as_array() {
        Some(keys) => keys.iter().zip(1..).map(candidate).collect(),
        None if json["kty"].is_string() => vec![candidate((json, 1))],
        None => (json.as_object().into_iter().flatten())
            .filter_map(|(id, pem)| Some((id, pem.as_str().filter(|pem| pem.contains(PEM_START))?)))
            .map(|(id, pem)| (format!("key {id:?}"), from_pem(pem)))
            .collect(),
    })
}

fn from_jwk(json: &Value, source: Source) -> Result<DecodingKey, &'static str> {
    let jwk = Jwk::deserialize(json).map_err(|_| UNSUPPORTED)?;
    if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) {
        return Err("it is for encryption");
    }
    let key = DecodingKey::from_jwk(&jwk).map_err(|_| UNSUPPORTED)?;
    if source == Source::Url && key.family() == AlgorithmFamily::Hmac {
        return Err("it is a secret, with which anyone who reads the URL could sign");
    }
    Ok(key)
}

fn from_pem(pem: &str) -> Result<DecodingKey, &'static str> {
    let readers = [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
    readers.iter().find_map(|read| read(pem.as_bytes()).ok()).ok_or(UNSUPPORTED)
}

/// jsonwebtoken loads a key of any curve and length, and looks at it only when it checks a token.
fn can_verify(key: &DecodingKey) -> bool {
    let family = key.family();
    let has_length = match key.kind() {
        DecodingKeyKind::RsaModulusExponent { n, e } => !n.is_empty() && !e.is_empty(),
        // It panics on a shorter one.
        DecodingKeyKind::SecretOrDer(bytes) => {
            family != AlgorithmFamily::Ed || bytes.len() == ED25519_KEY_BYTES
        }
    };
    let suits = |algorithm: &_| jsonwebtoken::crypto::verify("", b"", key, *algorithm).is_ok();
    has_length && family.algorithms().iter().any(suits)
}
