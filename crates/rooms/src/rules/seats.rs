//! Who may have a seat, and which.

use tickseal_sim::Seat;

use super::checks;
use super::member::Member;
use super::room::{Ban, Room};
use crate::protocol::{ErrorCode, Refusal};

impl Room {
    /// Whether it is listed as a room in which a newcomer could get a seat.
    pub(super) fn is_open(&self) -> bool {
        let is_between_rounds = self.settings.is_flexible() && self.is_round_over();
        self.free_seats() > 0 && (is_between_rounds || self.awaits_newcomers())
    }

    /// How many connected players are waiting for a newcomer. Those who only look at a result are
    /// not: they may never play again, and would then hold up every stranger who is sent to them.
    pub(crate) fn waiting(&self) -> usize {
        if self.free_seats() > 0 && self.awaits_newcomers() { self.connected().count() } else { 0 }
    }

    /// Seats `member`, in place of any other connection that holds its seat.
    pub(super) fn seat(&mut self, member: &Member, wanted: Option<Seat>) -> Result<(), Refusal> {
        let seat = self.seat_for(member, wanted)?;
        let member = match self.members.remove(&seat) {
            Some(before) if before.identity == member.identity => member.continuing(&before),
            _ => member.clone(),
        };
        // The connection may have a seat from an entry that was stored although it timed out.
        self.members.retain(|_, held| held.caller.id != member.caller.id);
        self.members.insert(seat, member);
        Ok(())
    }

    /// A player asks for another seat.
    pub(super) fn change_seat(&mut self, from: Seat, to: Seat) -> Result<(), Refusal> {
        if from == to {
            return Ok(());
        }
        checks::require(self.booking.is_none(), || "a backend chose this room's seats".into())?;
        self.require_free(to)?;
        if self.plays(from) {
            self.require_no_match()?;
        }
        self.move_member(from, to);
        Ok(())
    }

    /// Moves the players whose seats a smaller room no longer has.
    pub(super) fn close_ranks(&mut self) -> Result<(), Refusal> {
        let size = self.settings.size;
        while let Some((&from, member)) = self.members.last_key_value()
            && from.index() >= size
        {
            let to = self.lowest_free_seat().map_err(|_| {
                let players = self.members.len();
                ErrorCode::BadRequest.because(format!("{players} players do not fit {size} seats"))
            })?;
            // A page finds its new seat by its key, in the state that it is sent now.
            let can_follow =
                member.speaks_format_2 && member.key().is_some() && member.is_connected();
            checks::require(can_follow, || {
                format!("the page in {from} is offline or too old to be moved to another seat")
            })?;
            self.move_member(from, to);
        }
        Ok(())
    }

    pub(super) fn seat_held_by(&self, member: &Member) -> Option<Seat> {
        let is_same = |held: &Member| held.identity.is_some() && held.identity == member.identity;
        self.members.iter().find(|(_, held)| is_same(held)).map(|(&seat, _)| seat)
    }

    pub(super) fn require_not_banned(&self, member: &Member) -> Result<(), Refusal> {
        if self.bans.iter().any(|ban| ban.covers(member)) {
            return Err(ErrorCode::Kicked.because("the host has removed this player from the room"));
        }
        Ok(())
    }

    fn awaits_newcomers(&self) -> bool {
        self.round.is_none() || self.can_be_joined_in_progress()
    }

    /// The seat that `member` holds already or has booked, or else a free one.
    fn seat_for(&self, member: &Member, wanted: Option<Seat>) -> Result<Seat, Refusal> {
        let held = self.seat_held_by(member);
        let booked = self.booking.as_ref().map(|booking| booking.seat_of(member)).transpose()?;
        if let Some(seat) = held.filter(|&held| booked.is_none_or(|booked| booked == held)) {
            return Ok(seat);
        }
        self.require_not_banned(member)?;
        if self.settings.rules.is_some() && member.key().is_none() {
            return Err(ErrorCode::BadProof.because("a room with rules needs a key and its proof"));
        }
        if let (Some(booking), Some(seat)) = (&self.booking, booked) {
            if held.is_some() {
                return Err(ErrorCode::BadProof.because("another user in this room has this key"));
            }
            // Until the match starts, the user may come back with another key.
            return booking.require_open().map(|()| seat);
        }
        let seat = match wanted.or_else(|| self.former_seat(member)) {
            Some(seat) => self.require_free(seat).map(|()| seat)?,
            None => self.lowest_free_seat()?,
        };
        // An older page would take a round that is over for one that it has to resume.
        if self.awaits_newcomers() || (self.is_round_over() && member.speaks_format_2) {
            Ok(seat)
        } else {
            Err(ErrorCode::InProgress.because("the room is in the middle of a round"))
        }
    }

    /// The seat that `member` has had in this round's match, if nobody has taken it since.
    fn former_seat(&self, member: &Member) -> Option<Seat> {
        let key = member.key()?;
        self.empty_seats().find(|&seat| self.occupant(seat).is_some_and(|it| it.player.key == key))
    }

    fn empty_seats(&self) -> impl Iterator<Item = Seat> {
        Seat::all(self.settings.size).filter(|seat| !self.members.contains_key(seat))
    }

    fn lowest_free_seat(&self) -> Result<Seat, Refusal> {
        let size = self.settings.size;
        self.empty_seats().next().ok_or_else(|| {
            ErrorCode::RoomFull.because(format!("all {size} seats of the room are taken"))
        })
    }

    fn require_free(&self, seat: Seat) -> Result<(), Refusal> {
        let size = self.settings.size;
        if seat.index() >= size {
            Err(ErrorCode::NoSuchSeat.because(format!("a room of {size} has no {seat}")))
        } else if self.members.contains_key(&seat) {
            Err(ErrorCode::RoomFull.because(format!("{seat} is taken")))
        } else {
            Ok(())
        }
    }

    fn move_member(&mut self, from: Seat, to: Seat) {
        if let Some(member) = self.members.remove(&from) {
            self.members.insert(to, member);
        }
        if self.host == from {
            self.host = to;
        }
    }
}

impl Ban {
    fn covers(&self, member: &Member) -> bool {
        let (banned, caller) = (&self.caller, &member.caller);
        banned.id == caller.id
            || self.identity.is_some() && self.identity == member.identity
            || banned.is_proven() && caller.is_proven() && banned.user == caller.user
    }
}
