//! What a player who is in a room may ask for.

use std::time::Duration;

use tickseal_sim::Seat;

use super::caller::CallerId;
use super::checks;
use super::member::Member;
use super::room::{Ban, Room};
use super::round::NewMatch;
use crate::limits::{MAX_BANS, MAX_ROOM_METADATA_BYTES};
use crate::protocol::{ErrorCode, Kick, PlayerChange, Ready, Refusal, Request, RoomChange};

impl Room {
    pub(super) fn handle_request(
        &mut self,
        caller: CallerId,
        request: &Request,
        now: Duration,
    ) -> Result<Option<NewMatch>, Refusal> {
        let seat = self.seat_of(caller).filter(|&seat| self.is_connected(seat));
        let seat = seat.ok_or_else(Refusal::not_in_room)?;
        match request {
            Request::Ready(Ready { ready }) => return self.set_ready(seat, *ready, now),
            Request::SetPlayer(change) => self.set_player(seat, change)?,
            Request::SetRoom(change) => self.set_room(seat, change)?,
            Request::Kick(Kick { seat: target }) => self.kick(seat, *target)?,
            Request::Leave => _ = self.members.remove(&seat),
            // These are not in `Scope::Room`, so the service answers them in other ways.
            Request::Time | Request::Challenge | Request::List(_) => {}
            Request::Create(_) | Request::Join(_) | Request::QuickMatch(_) => {}
            Request::Send(_) | Request::Signal(_) => {}
        }
        Ok(None)
    }

    /// The connections that get a message or a signal: that of seat `to`, or else all others.
    pub(crate) fn receivers(&self, from: Seat, to: Option<Seat>) -> Result<Vec<CallerId>, Refusal> {
        if let Some(to) = to.filter(|&to| !self.is_connected(to)) {
            return Err(no_such_seat(to));
        }
        let receivers = self.members.iter().filter(|&(&seat, member)| {
            member.is_connected() && to.map_or(seat != from, |to| seat == to)
        });
        Ok(receivers.map(|(_, member)| member.caller.id).collect())
    }

    fn set_player(&mut self, seat: Seat, change: &PlayerChange) -> Result<(), Refusal> {
        checks::player(change.name.as_deref(), change.metadata.as_ref())?;
        let member = self.members.get_mut(&seat).ok_or_else(|| no_such_seat(seat))?;
        member.metadata = change.metadata.clone().or(member.metadata.take());
        if let Some(name) = &change.name {
            member.name.clone_from(name);
        }
        Ok(())
    }

    fn set_room(&mut self, seat: Seat, change: &RoomChange) -> Result<(), Refusal> {
        self.require_host(seat)?;
        checks::metadata(change.metadata.as_ref(), MAX_ROOM_METADATA_BYTES)?;
        let settings = &mut self.settings;
        settings.public = change.public.unwrap_or(settings.public);
        settings.metadata = change.metadata.clone().or(settings.metadata.take());
        Ok(())
    }

    fn kick(&mut self, seat: Seat, target: Seat) -> Result<(), Refusal> {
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

    fn is_connected(&self, seat: Seat) -> bool {
        self.members.get(&seat).is_some_and(Member::is_connected)
    }
}

fn no_such_seat(seat: Seat) -> Refusal {
    ErrorCode::NoSuchSeat.because(format!("nobody is in {seat}"))
}
