//! What a room needs of its pages, and which format its matches get.

use tickseal_sim::format::{FORMAT_1, FORMAT_2};

use super::member::Member;
use super::room::Room;
use crate::protocol::{ErrorCode, Refusal};

impl Room {
    /// The newest replay format that every seated page speaks.
    pub(super) fn format(&self) -> u32 {
        if self.members().all(|member| member.speaks_format_2) { FORMAT_2 } else { FORMAT_1 }
    }

    pub(super) fn require_settings_known_to(&self, member: &Member) -> Result<(), Refusal> {
        match self.need_for_format_2() {
            Some(need) if !member.speaks_format_2 => Err(too_old(need)),
            _ => Ok(()),
        }
    }

    /// A player may come back to a round on an older page than the one that started it.
    pub(super) fn require_round_known_to(&self, member: &Member) -> Result<(), Refusal> {
        if !member.speaks_format_2 && self.header().is_some_and(|header| header.format > FORMAT_1) {
            return Err(too_old("has started a match in a newer format"));
        }
        Ok(())
    }

    /// Refuses settings that a page which is in the room already could not play.
    pub(super) fn require_settings_known_to_all(&self) -> Result<(), Refusal> {
        let oldest = self.members.iter().find(|(_, member)| !member.speaks_format_2);
        let Some(((seat, _), need)) = oldest.zip(self.need_for_format_2()) else { return Ok(()) };
        Err(ErrorCode::VersionMismatch
            .because(format!("the page in {seat} is too old for a room that {need}")))
    }

    /// What the room does that the first release's pages cannot.
    fn need_for_format_2(&self) -> Option<&'static str> {
        // A page brings its own build of a script, whatever the ABI of the server's bundle.
        let has_newer_module =
            self.game_info.is_some_and(|game| game.abi > 1 && game.bundle.is_none());
        if self.settings.is_secret() {
            Some("plays secret matches")
        } else if self.settings.is_flexible() {
            Some("has open seats")
        } else if self.settings.leave_after().is_some() {
            Some("sets leaveAfterMs")
        } else if self.booking.as_ref().is_some_and(|booking| booking.allows_devices) {
            // Only a header of format 2 shows that a device's id was proved.
            Some("takes device logins")
        } else {
            has_newer_module.then_some("plays a game module of ABI 2")
        }
    }
}

/// `need` continues the words "the room, which".
pub(super) fn too_old(need: &str) -> Refusal {
    ErrorCode::VersionMismatch.because(format!(
        "this page is too old for the room, which {need}: the page needs a newer tickseal SDK"
    ))
}
