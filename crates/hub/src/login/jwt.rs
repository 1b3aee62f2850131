//! Login with a JSON Web Token (RFC 7519) that the game's own backend, or its identity provider,
//! has signed. `sub` is the user id, and all the claims are the user's server data.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::Value;

use super::{Accepted, as_id};
use crate::config::ConfigError;

/// RFC 7518, section 3.2. One token is enough to guess a shorter secret offline.
const MIN_SECRET_BYTES: usize = 32;

/// The keys that may sign a token, and whom it must be from and for.
pub struct Jwt {
    keys: Vec<DecodingKey>,
    /// The `iss` that a token must have.
    pub issuer: Option<String>,
    /// The `aud` that it must have. Without this, a token that names any audience is refused.
    pub audience: Option<String>,
}

impl Jwt {
    /// For tokens signed with HS256, HS384 or HS512.
    pub fn with_secret(secret: &str) -> Result<Self, ConfigError> {
        let key = DecodingKey::from_secret(secret.as_bytes()).ok();
        let key = key.filter(|_| secret.len() >= MIN_SECRET_BYTES).ok_or_else(|| {
            ConfigError(format!("it must have at least {MIN_SECRET_BYTES} characters"))
        })?;
        Ok(Self { keys: vec![key], issuer: None, audience: None })
    }

    /// For tokens signed with RSA, ECDSA or Ed25519: one public key in PEM, or a JSON key set.
    pub fn with_public_keys(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let keys: Vec<_> = match serde_json::from_str::<JwkSet>(text) {
            Ok(set) => set.keys.iter().filter_map(|key| DecodingKey::from_jwk(key).ok()).collect(),
            Err(_) if text.contains("PRIVATE KEY") => {
                return Err(ConfigError("it holds a private key; give the public one".to_owned()));
            }
            Err(_) => {
                [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem]
                    .iter()
                    .filter_map(|read| read(text.as_bytes()).ok())
                    .collect()
            }
        };
        if keys.is_empty() {
            let problem = "it holds neither a public key in PEM nor a JSON Web Key Set";
            return Err(ConfigError(problem.to_owned()));
        }
        Ok(Self { keys, issuer: None, audience: None })
    }

    pub(super) fn check(&self, token: &str) -> Result<Accepted, &'static str> {
        for key in &self.keys {
            return match jsonwebtoken::decode::<Value>(token, key, &self.validation(key)) {
                Ok(data) => {
                    let id = data.claims.get("sub").and_then(as_id);
                    id.and_then(|id| Accepted::vouched(&id, Some(&data.claims), None))
                        .ok_or("The token has no usable sub.")
                }
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => Err("The token has expired."),
                    ErrorKind::ImmatureSignature => Err("The token is not valid yet."),
                    ErrorKind::InvalidAudience => Err("The token is for another audience."),
                    ErrorKind::InvalidIssuer => Err("The token is from another issuer."),
                    ErrorKind::MissingRequiredClaim(_) => Err("The token lacks exp, iss or aud."),
                    _ => continue,
                },
            };
        }
        Err("The token is malformed, or was not signed by a known key.")
    }

    /// The key decides the family of algorithms, so a token cannot choose a weaker one.
    fn validation(&self, key: &DecodingKey) -> Validation {
        let mut validation = Validation::new_for_family(key.family());
        validation.validate_nbf = true;
        if let Some(issuer) = &self.issuer {
            validation.set_issuer(&[issuer]);
            validation.required_spec_claims.insert("iss".to_owned());
        }
        if let Some(audience) = &self.audience {
            validation.set_audience(&[audience]);
            validation.required_spec_claims.insert("aud".to_owned());
        }
        validation
    }
}
