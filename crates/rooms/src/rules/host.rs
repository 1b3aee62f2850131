//! What only a room's host may ask for.

use std::time::Duration;

use tickseal_sim::Seat;

use super::checks;
use super::requests::no_such_seat;
use super::room::{Ban, Room};
use super::round::NewMatch;
use crate::limits::{MAX_BANS, MAX_ROOM_METADATA_BYTES};
use crate::protocol::{ErrorCode, Refusal, RoomChange, Start};

impl Room {
    /// Starts a round with those who are there, whether or not they are ready.
    pub(super) fn start(
        &mut self,
        seat: Seat,
        Start { round, options, share }: &Start,
        now: Duration,
    ) -> Result<Option<NewMatch>, Refusal> {
        self.require_host(seat)?;
        if self.is_late_for(*round)? {
            return Ok(None);
        }
        self.require_no_match()?;
        self.set_room(seat, &RoomChange { options: options.clone(), ..RoomChange::default() })?;
        let (present, needed) = (self.connected().count(), self.settings.min_size());
        checks::require(present >= needed, || {
            format!("a round needs {needed} players, and the room has {present} online")
        })?;
        self.add_share(seat, *share)?;
        Ok(self.start_round(now))
    }

    pub(super) fn set_room(&mut self, seat: Seat, change: &RoomChange) -> Result<(), Refusal> {
        self.require_host(seat)?;
        checks::metadata(change.metadata.as_ref(), MAX_ROOM_METADATA_BYTES)?;
        self.settings = self.settings.with(change);
        if !change.affects_rounds() {
            return Ok(());
        }
        checks::require(!self.is_quick, || {
            "a quick room keeps the settings that all its players have asked for".into()
        })?;
        checks::require(change.options.is_none() || self.settings.rules.is_some(), || {
            "a room without rules has no options: use its metadata".into()
        })?;
        self.require_no_match()?;
        checks::values(&self.settings, self.game_info)?;
        self.require_settings_known_to_all()?;
        self.close_ranks()
    }

    pub(super) fn kick(&mut self, seat: Seat, target: Seat) -> Result<(), Refusal> {
        self.require_host(seat)?;
        checks::require(target != seat, || "the host cannot kick itself: leave".into())?;
        let kicked = self.members.remove(&target).ok_or_else(|| no_such_seat(target))?;
        if self.bans.len() == MAX_BANS {
            self.bans.pop_front();
        }
        self.bans.push_back(Ban { identity: kicked.identity, caller: kicked.caller });
        Ok(())
    }

    fn require_host(&self, seat: Seat) -> Result<(), Refusal> {
        let message = match self.booking {
            Some(_) => "a backend set this room up, and no player may change it",
            None if seat != self.host => "only the host may do that",
            None => return Ok(()),
        };
        Err(ErrorCode::NotHost.because(message))
    }
}
