//! Who may enter a ladder's queue, and who is sent back to a room that it has booked.

use tickseal_sim::format::PublicKey;

use super::checks;
use super::member::Member;
use super::room::Room;
use crate::ladders::QueueRules;
use crate::protocol::{ErrorCode, QueueEntry, Refusal};

/// Refuses now what the room would refuse later, when that would cost the player a no-show.
pub(crate) fn check_queue_entry(entry: &QueueEntry, queue: &QueueRules) -> Result<(), Refusal> {
    let QueueEntry { game, version, name, metadata, .. } = entry;
    checks::game(game, version)?;
    checks::player(Some(name), metadata.as_ref())?;
    if (game, version) == (&queue.game, &queue.version) {
        return Ok(());
    }
    let refusal = ErrorCode::VersionMismatch.because(format!(
        "the ladder plays {:?} version {:?}, and this player has {game:?} version {version:?}",
        queue.game, queue.version
    ));
    Err(Refusal { room_version: (*game == queue.game).then(|| queue.version.clone()), ..refusal })
}

impl Room {
    /// Whether the booked match has yet to start, or the page with `key` is still in it.
    pub(crate) fn awaits(&self, user: &str, key: Option<PublicKey>) -> bool {
        let Some(booking) = &self.booking else { return false };
        let plays = |member: &Member| {
            member.caller.user == user && member.key() == key && !member.has_finished
        };
        booking.is_open() || (self.running_match().is_some() && self.members().any(plays))
    }
}
