//! What a player who is in a room may ask for.

use std::time::Duration;

use tickseal_sim::Seat;

use super::Effect;
use super::caller::CallerId;
use super::checks;
use super::member::Member;
use super::room::Room;
use crate::protocol::{ErrorCode, Finish, PlayerChange, Refusal, Request, SeatChoice};

impl Room {
    pub(super) fn handle_request(
        &mut self,
        caller: CallerId,
        request: &Request,
        now: Duration,
    ) -> Result<Option<Effect>, Refusal> {
        let seat = self.seat_of(caller).filter(|&seat| self.is_connected(seat));
        let seat = seat.ok_or_else(Refusal::not_in_room)?;
        match request {
            Request::Ready(ready) => self.set_ready(seat, ready)?,
            Request::Start(start) => {
                return Ok(self.start(seat, start, now)?.map(Box::new).map(Effect::Match));
            }
            Request::Admission(request) => {
                return Ok(self.admit(seat, request)?.map(Effect::Admission));
            }
            Request::Finish(Finish { round }) => self.finish(seat, *round),
            Request::TakeSeat(SeatChoice { seat: wanted }) => self.change_seat(seat, *wanted)?,
            Request::SetPlayer(change) => self.set_player(seat, change)?,
            Request::SetRoom(change) => self.set_room(seat, change)?,
            Request::Kick(SeatChoice { seat: target }) => self.kick(seat, *target)?,
            Request::Leave => _ = self.members.remove(&seat),
            // These are not in `Scope::Room`, so the service answers them in other ways.
            Request::Time | Request::Challenge | Request::List(_) => {}
            Request::Create(_) | Request::Join(_) | Request::QuickMatch(_) => {}
            Request::Queue(_) | Request::Send(_) | Request::Signal(_) => {}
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

    fn is_connected(&self, seat: Seat) -> bool {
        self.members.get(&seat).is_some_and(Member::is_connected)
    }
}

pub(super) fn no_such_seat(seat: Seat) -> Refusal {
    ErrorCode::NoSuchSeat.because(format!("nobody is in {seat}"))
}
