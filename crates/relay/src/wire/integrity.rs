//! The key and the MAC behind MESSAGE-INTEGRITY.

use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use sha1::Sha1;

pub(crate) type HmacSha1 = Hmac<Sha1>;

pub(crate) fn hmac_sha1(key: &[u8]) -> HmacSha1 {
    HmacSha1::new_from_slice(key).expect("HMAC takes a key of any length")
}

/// A long-term credential's key (RFC 8489 §9.2.2).
pub(crate) struct Key([u8; 16]);

impl Key {
    pub(crate) fn new(username: &[u8], realm: &str, password: &str) -> Self {
        Self(Md5::digest([username, realm.as_bytes(), password.as_bytes()].join(&b':')).into())
    }

    /// The MAC of a message, given all of it that precedes MESSAGE-INTEGRITY. The header's length
    /// is taken as if that attribute were the last (RFC 8489 §14.5).
    pub(crate) fn mac(&self, signed: &[u8]) -> HmacSha1 {
        // The length leaves out 20 bytes of header and takes in 24 of attribute.
        let length = (signed.len() + 4) as u16;
        hmac_sha1(&self.0)
            .chain_update(&signed[..2])
            .chain_update(length.to_be_bytes())
            .chain_update(&signed[4..])
    }
}
