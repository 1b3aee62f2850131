//! Time-limited credentials, as in draft-uberti-behave-turn-rest and coturn's `use-auth-secret`.

use std::fmt;
use std::net::IpAddr;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::Mac;
use tickseal_limits::Source;

use crate::wire::hmac_sha1;

/// A login for the relay.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    /// In a minted login: the expiry in Unix seconds, a colon, and the user.
    pub username: String,
    /// What `RTCIceServer` calls `credential`.
    pub password: String,
}

impl Credentials {
    /// A login that can make allocations until `expiry`, and keep them alive after it. Nothing is
    /// stored: the relay derives the password from the username.
    ///
    /// `user` crosses the network in the clear. The relay refuses usernames over 512 bytes.
    pub fn mint(secret: &str, user: &str, expiry: SystemTime) -> Self {
        let username = format!("{}:{user}", unix_seconds(expiry));
        Self { password: password(secret, username.as_bytes()), username }
    }

    /// As [`Self::mint`], for someone known only by an address. All logins minted for one IPv4
    /// address or IPv6 /64 have one user, and so share a quota wherever they are used.
    pub fn mint_for_address(secret: &str, address: IpAddr, expiry: SystemTime) -> Self {
        let mac =
            hmac_sha1(secret.as_bytes()).chain_update(format!("user at {}", Source::of(address)));
        Self::mint(secret, &hex::encode(&mac.finalize().into_bytes()[..8]), expiry)
    }
}

/// Leaves out the password.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

pub(crate) fn password(secret: &str, username: &[u8]) -> String {
    let mac = hmac_sha1(secret.as_bytes()).chain_update(username);
    BASE64_STANDARD.encode(mac.finalize().into_bytes())
}

/// The expiry in a username, in Unix seconds, and the user, found as coturn finds them.
///
/// The expiry follows the first colon, unless all that precedes the colon is digits. Either side
/// may be the user, so this order keeps a user's name from being read as the expiry.
pub(crate) fn split(username: &str) -> Option<(u64, &str)> {
    match username.split_once(':') {
        None => leading_seconds(username),
        Some(("", rest)) => leading_seconds(rest),
        Some((first, user)) if first.bytes().all(|byte| byte.is_ascii_digit()) => {
            Some((first.parse().ok()?, user))
        }
        Some((first, second)) => match leading_seconds(second) {
            Some((expiry, _)) => Some((expiry, first)),
            // `+EXPIRY:USER`, which coturn refuses.
            None => Some((first.parse().ok()?, second)),
        },
    }
}

/// Reads a number as C's `atol` does, and gives the text after it. A fraction, as from
/// `Date.now() / 1000`, is part of neither: it would make each credential a new user.
fn leading_seconds(text: &str) -> Option<(u64, &str)> {
    fn split_digits(text: &str) -> (&str, &str) {
        text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
    }
    let text = text.trim_ascii_start();
    let (seconds, rest) = split_digits(text.strip_prefix('+').unwrap_or(text));
    let rest = rest.strip_prefix('.').map_or(rest, |fraction| split_digits(fraction).1);
    Some((seconds.parse().ok()?, rest.strip_prefix(':').unwrap_or(rest)))
}

pub(crate) fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
