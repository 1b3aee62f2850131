//! Lets a player into a match that has begun.
//!
//! The room only has an admission signed. Its player takes it to the match, whose sealer places it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use tickseal_limits::Source;
use tickseal_sim::Seat;
use tickseal_sim::format::{MAX_OCCUPANTS, Occupant, OccupantId, Signed};

use super::member::Member;
use super::room::Room;
use crate::limits::MAX_ADMISSIONS_PER_ADDRESS;
use crate::protocol::{AdmissionRequest, ErrorCode, Refusal};

/// Those of the current round.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Admissions {
    /// Each seat's newest. A page that reloads must get the same again, whatever its name is now.
    newest: BTreeMap<Seat, Signed<Occupant>>,
    /// Who has had one, in order.
    addresses: Vec<IpAddr>,
}

impl Room {
    /// The admission of the player in `seat`. A starter has none.
    pub(crate) fn admission(&self, seat: Seat) -> Option<&Signed<Occupant>> {
        self.admissions.newest.get(&seat).filter(|_| self.plays(seat))
    }

    /// Completes the request that [`Self::admit`] has returned an occupant for.
    pub(crate) fn set_admission(&mut self, admission: Signed<Occupant>) {
        self.admissions.newest.insert(admission.body.seat, admission);
    }

    /// The last whom the round's match was given for `seat`.
    pub(super) fn occupant(&self, seat: Seat) -> Option<&Occupant> {
        let starter = || self.header()?.starter(seat);
        self.admissions.newest.get(&seat).map(|admission| &admission.body).or_else(starter)
    }

    /// Whether the player in `seat` takes part in the round. In one that is no match, all do.
    pub(super) fn plays(&self, seat: Seat) -> bool {
        let key = self.members.get(&seat).and_then(Member::key);
        self.header().is_none() || self.occupant(seat).is_some_and(|it| Some(it.player.key) == key)
    }

    pub(super) fn can_be_joined_in_progress(&self) -> bool {
        self.settings.joins_in_progress() && !self.is_round_over() && self.next_id().is_some()
    }

    /// The new occupant to have signed, unless the player has a place in the match already.
    pub(super) fn admit(
        &mut self,
        seat: Seat,
        &AdmissionRequest { round, after }: &AdmissionRequest,
    ) -> Result<Option<Occupant>, Refusal> {
        let refuse = |reason: &str| ErrorCode::InProgress.because(reason);
        let header = self.header().filter(|_| round == self.rounds);
        let format = header.ok_or_else(|| refuse("the room is not playing that round"))?.format;
        if self.plays(seat) && self.occupant(seat).map(|occupant| occupant.id) != after {
            return Ok(None);
        }
        if self.is_round_over() {
            return Err(refuse("the round is over"));
        }
        if !self.settings.joins_in_progress() {
            return Err(refuse("this room lets nobody join a round that has begun"));
        }
        let id = self.next_id().ok_or_else(|| {
            refuse(&format!("the match has had all the {MAX_OCCUPANTS} players that it may"))
        })?;
        let member = self.members.get_mut(&seat).ok_or_else(Refusal::not_in_room)?;
        self.admissions.charge(member.caller.address)?;
        member.begin_playing();
        Ok(member.occupant(id, seat, format))
    }

    fn next_id(&self) -> Option<OccupantId> {
        let id = self.settings.size + self.admissions.addresses.len();
        (id < MAX_OCCUPANTS).then_some(OccupantId(id as u16))
    }
}

impl Admissions {
    fn charge(&mut self, address: IpAddr) -> Result<(), Refusal> {
        let is_same = |other: &&IpAddr| Source::of(**other) == Source::of(address);
        if self.addresses.iter().filter(is_same).count() >= MAX_ADMISSIONS_PER_ADDRESS {
            let message = "this address has joined the match too often: wait for the next round";
            return Err(ErrorCode::RateLimited.because(message));
        }
        self.addresses.push(address);
        Ok(())
    }
}
