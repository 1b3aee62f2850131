//! Players who have logged in with a key of their own, and no account.

use super::{FORMAT_1, Header, Player};

/// Whether `user` is `device:` and a public key in lower-case hexadecimal. Other ids with that prefix
/// are ordinary ones, which a deployment may have had before there were device logins.
pub fn is_device_id(user: &str) -> bool {
    user.strip_prefix("device:").is_some_and(|key| {
        key.len() == 64 && key.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    })
}

impl Header {
    /// Whether the issuer says that `player` has proved the device key that its user id names.
    ///
    /// Every issuer of format 2 keeps such ids from all other logins. An issuer of format 1 may have
    /// let anybody choose one.
    pub fn is_proven_device(&self, player: &Player) -> bool {
        self.format > FORMAT_1 && is_device_id(&player.user)
    }
}
