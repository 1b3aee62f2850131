//! When a round starts, and when the room opens again.

use std::net::IpAddr;
use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, MatchId, Mode, Player, Rules, Signed};

use super::member::Member;
use super::room::Room;
use crate::limits::COUNTDOWN;
use crate::protocol::{Refusal, Round};

/// A match that a round needs: the parts of its header that the room decides.
pub(crate) struct NewMatch {
    /// The id that a backend was given for it. Other matches get a random one.
    pub(crate) booked_id: Option<MatchId>,
    pub(crate) rules: Rules,
    pub(crate) sealer: Option<Seat>,
    pub(crate) seats: Vec<Player>,
    pub(crate) start_ms: u64,
    /// Of the players, since an address may be in only so many matches.
    pub(crate) addresses: Vec<IpAddr>,
}

impl Room {
    pub(crate) fn has_started(&self) -> bool {
        self.round.is_some()
    }

    /// Completes the round that asked for a [`NewMatch`].
    pub(crate) fn set_header(&mut self, header: Signed<Header>) {
        if let Some(round) = &mut self.round {
            round.header = Some(header);
        }
    }

    /// Starts a round if the room is full, and `seat` is the last to be ready.
    pub(super) fn set_ready(
        &mut self,
        seat: Seat,
        ready: bool,
        now: Duration,
    ) -> Result<Option<NewMatch>, Refusal> {
        if ready && let Some(booking) = &self.booking {
            booking.require_open()?;
        }
        self.members.entry(seat).and_modify(|member| member.ready = ready);
        let can_start = self.free_seats() == 0 && self.members().all(Member::is_ready);
        Ok(if can_start { self.start_round(now) } else { None })
    }

    /// After a round, `ready` asks for a rematch. A full room starts one at once, so if all are
    /// still ready here, a seat is free, and the room opens to fill it.
    pub(super) fn reopen_if_all_are_ready(&mut self) {
        if self.members().all(Member::is_ready) {
            self.round = None;
        }
    }

    /// A round is a match only in a room with rules.
    fn start_round(&mut self, now: Duration) -> Option<NewMatch> {
        let start_ms = (now + COUNTDOWN).as_millis() as u64;
        self.rounds += 1;
        self.round = Some(Round { number: self.rounds, start_ms, header: None });
        for member in self.members.values_mut() {
            member.ready = false;
        }
        if let Some(booking) = &mut self.booking {
            booking.open_until = None;
        }
        let rules = self.settings.rules.clone()?;
        Some(NewMatch {
            booked_id: self.booking.as_ref().map(|booking| booking.match_id),
            sealer: (rules.mode == Mode::Mesh).then_some(self.host),
            rules,
            seats: self.members().filter_map(header_seat).collect(),
            start_ms,
            addresses: self.members().map(|member| member.caller.address).collect(),
        })
    }
}

/// Every member of a room with rules has a key.
fn header_seat(member: &Member) -> Option<Player> {
    Some(Player {
        authenticated: member.caller.authenticated,
        key: member.key()?,
        name: member.name.clone(),
        user: member.caller.user.clone(),
    })
}
