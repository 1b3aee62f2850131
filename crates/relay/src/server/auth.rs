//! Long-term credentials (RFC 8489 §9.2), checked without remembering anything about the client.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use hmac::Mac;
use rtc_stun::attributes::{ATTR_NONCE, ATTR_REALM, ATTR_USERNAME};

use crate::limits::{MAX_USERNAME, NONCE_LIFETIME};
use crate::wire::{HmacSha1, Key, Response, Stun, hmac_sha1};
use crate::{Config, Refusal, credentials};

const REALM: &str = "tickseal";
/// A nonce is the time of its issue and then this much of a MAC, in hexadecimal.
const NONCE_TAG_LEN: usize = 12;

/// Who signed a request.
pub(super) struct Login<'a> {
    /// As it was sent. Like coturn, the relay does not insist on UTF-8.
    pub(super) username: &'a [u8],
    /// The username without its expiry, so that a fresh credential brings no fresh quota.
    pub(super) user: Box<str>,
    pub(super) key: Key,
    /// In Unix seconds. Only Allocate looks at it, so that a match can outlast its credentials.
    pub(super) expiry: u64,
}

pub(super) struct Authenticator {
    secrets: Vec<String>,
    /// The password of each fixed user.
    users: BTreeMap<String, String>,
    nonce_mac: HmacSha1,
}

impl Authenticator {
    pub(super) fn new(config: &Config, nonce_key: &[u8]) -> Self {
        Self {
            secrets: config.secrets.clone(),
            users: config.users.iter().cloned().map(|u| (u.username, u.password)).collect(),
            nonce_mac: hmac_sha1(nonce_key),
        }
    }

    /// RFC 8489 §9.2.4. The nonce is checked first, so that a forged source costs one MAC at most.
    pub(super) fn check<'a>(
        &self,
        request: &Stun<'a>,
        source: SocketAddr,
        unix: u64,
    ) -> Result<Login<'a>, Refusal> {
        if !request.has_integrity() {
            return Err(Refusal::Unsigned);
        }
        let (Some(username), Some(_), Some(nonce)) =
            (request.get(ATTR_USERNAME), request.get(ATTR_REALM), request.get(ATTR_NONCE))
        else {
            return Err(Refusal::BadRequest);
        };
        if !self.is_fresh(nonce, source, unix) {
            return Err(Refusal::StaleNonce);
        }
        self.login(request, username).ok_or(Refusal::WrongPassword)
    }

    /// Adds what a client needs to try again.
    pub(super) fn challenge(&self, response: Response, source: SocketAddr, unix: u64) -> Response {
        let issued = unix.to_be_bytes();
        let tag = self.mac(issued, source).finalize().into_bytes();
        let nonce = hex::encode([&issued, &tag[..NONCE_TAG_LEN]].concat());
        response.text(ATTR_REALM, REALM).text(ATTR_NONCE, &nonce)
    }

    fn login<'a>(&self, request: &Stun, username: &'a [u8]) -> Option<Login<'a>> {
        if username.len() > MAX_USERNAME {
            return None;
        }
        let text = String::from_utf8_lossy(username);
        let try_password = |password: &str| {
            Some(Key::new(username, REALM, password)).filter(|key| request.is_signed_with(key))
        };
        if let Some(password) = self.users.get(&*text) {
            let key = try_password(password)?;
            return Some(Login { username, user: text.into(), key, expiry: u64::MAX });
        }
        let (expiry, user) = credentials::split(&text)?;
        let mut passwords = self.secrets.iter().map(|s| credentials::password(s, username));
        let key = passwords.find_map(|password| try_password(&password))?;
        Some(Login { username, user: user.into(), key, expiry })
    }

    fn is_fresh(&self, nonce: &[u8], source: SocketAddr, unix: u64) -> bool {
        let mut bytes = [0; 8 + NONCE_TAG_LEN];
        if hex::decode_to_slice(nonce, &mut bytes).is_err() {
            return false;
        }
        bytes.split_first_chunk().is_some_and(|(&issued, tag)| {
            unix.abs_diff(u64::from_be_bytes(issued)) < NONCE_LIFETIME.as_secs()
                && self.mac(issued, source).verify_truncated_left(tag).is_ok()
        })
    }

    /// Covers the source, so that a valid nonce proves that the client receives at that address.
    fn mac(&self, issued: [u8; 8], source: SocketAddr) -> HmacSha1 {
        self.nonce_mac.clone().chain_update(issued).chain_update(source.to_string())
    }
}
