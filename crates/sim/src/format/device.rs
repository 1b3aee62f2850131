//! Players who have logged in with a key of their own, and no account.

use super::{FORMAT_1, Header, Player};

/// The start of the user id of a device login.
pub const DEVICE_PREFIX: &str = "device:";

impl Header {
    /// Whether the issuer says that `player` has proved the device key that its user id names.
    ///
    /// Every issuer of format 2 keeps such ids from all other logins. An issuer of format 1 may have
    /// let anybody choose one.
    pub fn is_proven_device(&self, player: &Player) -> bool {
        self.format > FORMAT_1 && player.user.starts_with(DEVICE_PREFIX)
    }
}
