//! Login with a JSON Web Token (RFC 7519) that the game's own backend, or its identity provider,
//! has signed. `sub` is the user id, and all the claims are the user's server data.

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::Value;

use super::key_url::KeyUrl;
use super::keys::{self, Source};
use super::{Accepted, as_id};
use crate::config_error::ConfigError;
use crate::reloadable::Reloadable;

/// RFC 7518, section 3.2. One token is enough to guess a shorter secret offline.
const MIN_SECRET_BYTES: usize = 32;

/// The keys that may sign a token, and whom it must be from and for. Clones share the keys.
#[derive(Clone)]
pub struct Jwt {
    keys: Reloadable<Vec<DecodingKey>>,
    url: Option<Arc<KeyUrl>>,
    /// The `iss` that a token must have.
    pub issuer: Option<String>,
    /// The `aud` that it must have. Without this, a token that names any audience is refused.
    pub audience: Option<String>,
}

impl Jwt {
    fn new(keys: Vec<DecodingKey>) -> Self {
        Self { keys: Reloadable::new(keys), url: None, issuer: None, audience: None }
    }

    /// For tokens signed with HS256, HS384 or HS512. If the secret ends in a line break, tokens may
    /// be signed with or without it, since some backends drop it and others do not.
    pub fn with_secret(secret: &str) -> Result<Self, ConfigError> {
        let mut forms = vec![secret.trim_end_matches(['\r', '\n']), secret];
        forms.retain(|form| form.len() >= MIN_SECRET_BYTES);
        if forms.is_empty() {
            return Err(ConfigError(format!(
                "it must have at least {MIN_SECRET_BYTES} characters"
            )));
        }
        forms.dedup();
        let keys = forms.iter().filter_map(|form| DecodingKey::from_secret(form.as_bytes()).ok());
        Ok(Self::new(keys.collect()))
    }

    /// For tokens signed with RSA, ECDSA or Ed25519: public keys in PEM, or a JSON key set.
    pub fn with_public_keys(text: &str) -> Result<Self, ConfigError> {
        keys::parse(text, Source::File).map(Self::new)
    }

    /// The same, from a URL. The hub fetches them again on a schedule, and for a token that none of
    /// them has signed.
    pub async fn with_key_url(url: &str) -> Result<Self, ConfigError> {
        let jwt = Self::new(Vec::new());
        Ok(Self { url: Some(KeyUrl::new(url, jwt.keys.clone()).await?), ..jwt })
    }

    /// Takes the keys of `new`, and keeps the issuer and the audience.
    pub fn replace_keys(&self, new: Self) {
        self.keys.set(new.keys.get());
    }

    /// Fetches the keys now, if they come from a URL. A failure is logged, and keeps the old ones.
    pub async fn refresh_keys(&self) {
        if let Some(url) = &self.url {
            url.refresh().await;
        }
    }

    /// The task that fetches the keys on a schedule, if they come from a URL.
    pub(crate) fn keep_refreshing(self) -> Option<impl Future<Output = ()>> {
        self.url.map(KeyUrl::keep_refreshing)
    }

    pub(super) async fn check(&self, token: &str) -> Result<Accepted, &'static str> {
        let mut outcome = self.check_with_known_keys(token);
        if outcome.is_none()
            && let Some(url) = &self.url
            && jsonwebtoken::decode_header(token).is_ok()
        {
            url.refresh_unless_recent().await;
            outcome = self.check_with_known_keys(token);
        }
        outcome.unwrap_or(Err("The token is malformed, or was not signed by a known key."))
    }

    /// Gives `None` if none of them has signed it.
    fn check_with_known_keys(&self, token: &str) -> Option<Result<Accepted, &'static str>> {
        let keys = self.keys.get();
        for key in keys.iter() {
            return Some(match jsonwebtoken::decode::<Value>(token, key, &self.validation(key)) {
                Ok(data) => {
                    let id = data.claims.get("sub").and_then(as_id);
                    id.and_then(|id| Accepted::verified(&id, Some(&data.claims), None))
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
            });
        }
        None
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
