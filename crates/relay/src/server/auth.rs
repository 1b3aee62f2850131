//! Long-term credentials (RFC 8489 §9.2), checked without remembering anything about the client.

use std::net::SocketAddr;

use hmac::Mac;
use rtc_stun::attributes::{ATTR_NONCE, ATTR_REALM, ATTR_USERNAME};
use rtc_stun::error_code::{CODE_BAD_REQUEST, CODE_STALE_NONCE, CODE_UNAUTHORIZED, ErrorCode};

use crate::credentials;
use crate::limits::{MAX_USERNAME, NONCE_LIFETIME};
use crate::wire::{HmacSha1, Key, Response, Stun, hmac_sha1};

const REALM: &str = "tickseal";
/// A nonce is the time of its issue and then this much of a MAC, in hexadecimal.
const NONCE_TAG_LEN: usize = 12;

/// Who signed a request.
pub(super) struct Login<'a> {
    pub(super) username: &'a str,
    pub(super) key: Key,
    /// In Unix seconds. Only Allocate looks at it, so that a match can outlast its credentials.
    pub(super) expiry: u64,
}

pub(super) struct Authenticator {
    secrets: Vec<String>,
    nonce_mac: HmacSha1,
}

impl Authenticator {
    pub(super) fn new(secrets: Vec<String>, nonce_key: &[u8]) -> Self {
        Self { secrets, nonce_mac: hmac_sha1(nonce_key) }
    }

    /// RFC 8489 §9.2.4. The nonce is checked first, so that a forged source costs one MAC at most.
    pub(super) fn check<'a>(
        &self,
        request: &Stun<'a>,
        source: SocketAddr,
        unix: u64,
    ) -> Result<Login<'a>, ErrorCode> {
        if !request.has_integrity() {
            return Err(CODE_UNAUTHORIZED);
        }
        let (Some(username), Some(_), Some(nonce)) =
            (request.get(ATTR_USERNAME), request.get(ATTR_REALM), request.get(ATTR_NONCE))
        else {
            return Err(CODE_BAD_REQUEST);
        };
        if !self.is_fresh(nonce, source, unix) {
            return Err(CODE_STALE_NONCE);
        }
        self.login(request, username).ok_or(CODE_UNAUTHORIZED)
    }

    /// An error response, with what the client needs to try again where that can help.
    pub(super) fn refuse(
        &self,
        request: &Stun,
        code: ErrorCode,
        source: SocketAddr,
        unix: u64,
    ) -> Response {
        let response = Response::error(request, code);
        if code != CODE_UNAUTHORIZED && code != CODE_STALE_NONCE {
            return response;
        }
        let issued = unix.to_be_bytes();
        let tag = self.mac(issued, source).finalize().into_bytes();
        let nonce = hex::encode([&issued, &tag[..NONCE_TAG_LEN]].concat());
        response.text(ATTR_REALM, REALM).text(ATTR_NONCE, &nonce)
    }

    fn login<'a>(&self, request: &Stun, username: &'a [u8]) -> Option<Login<'a>> {
        let username = str::from_utf8(username).ok().filter(|name| name.len() <= MAX_USERNAME)?;
        let expiry = credentials::expiry(username)?;
        self.secrets
            .iter()
            .map(|secret| Key::new(username, REALM, &credentials::password(secret, username)))
            .find(|key| request.is_signed_with(key))
            .map(|key| Login { username, key, expiry })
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
