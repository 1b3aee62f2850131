//! Who had which seat when, as a log tells it.

use tickseal_sim::format::{
    AdmissionError, Entry, Input, Occupant, OccupantId, Roster, Seal, Signed,
};
use tickseal_sim::{Presence, Seat, Tick};

use super::Log;
use crate::Refusal;
use crate::limits::MAX_ADMISSIONS;
use crate::sealed_tick::SealedTick;

impl Log {
    pub(crate) fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Checks an admission and keeps it, whether or not the chain will hold it.
    pub(crate) fn learn(&mut self, admission: &Signed<Occupant>) -> Result<(), Refusal> {
        if self.admissions.get(&admission.body.id) != Some(admission) {
            self.roster.learn(admission).map_err(|_| Refusal::BadAdmission)?;
            self.admissions.insert(admission.body.id, admission.clone());
        }
        Ok(())
    }

    /// The first tick that is the occupant's own, or 0 for a starter. `None` if it has no seat.
    pub(crate) fn joined_at(&self, occupant: OccupantId) -> Option<Tick> {
        self.roster.joined_at(occupant)
    }

    pub(crate) fn was_seated_by(&self, occupant: OccupantId, tick: Tick) -> bool {
        self.joined_at(occupant).is_some_and(|joined_at| joined_at <= tick)
    }

    /// All who had taken a seat by `tick`.
    pub(crate) fn seated_by(&self, tick: Tick) -> impl Iterator<Item = &Occupant> {
        self.roster.seated().filter(move |occupant| self.was_seated_by(occupant.id, tick))
    }

    /// Whether the occupant had left by `tick`, whoever has had its seat since.
    pub(crate) fn has_left(&self, occupant: OccupantId, tick: Tick) -> bool {
        self.left_at.get(&occupant).is_some_and(|&left_at| left_at <= tick)
    }

    /// Who has `seat` by the newest seal, or had it last.
    pub(crate) fn occupant_in(&self, seat: Seat) -> Option<OccupantId> {
        self.roster.last(seat).map(|occupant| occupant.id)
    }

    /// Whether nobody is in `seat`, by the newest seal.
    pub(crate) fn is_vacant(&self, seat: Seat) -> bool {
        self.occupant_in(seat).is_none_or(|occupant| self.left_at.contains_key(&occupant))
    }

    /// By seat: who had last taken it by `tick`.
    pub(crate) fn occupants(&self, tick: Tick) -> Vec<Option<&Occupant>> {
        Seat::all(self.seats).map(|seat| self.roster.occupant_at(seat, tick)).collect()
    }

    /// The seats' occupants at `through`, as far as they came after `after`, each with its first tick.
    pub(crate) fn newcomers(&self, after: Tick, through: Tick) -> Vec<(Tick, Occupant)> {
        let with_tick = |occupant: &Occupant| {
            let tick = self.joined_at(occupant.id).filter(|&tick| tick > after)?;
            Some((tick, occupant.clone()))
        };
        self.occupants(through).into_iter().flatten().filter_map(with_tick).collect()
    }

    /// Whether anybody is in each seat at `tick`, which is sealed or 0.
    pub(crate) fn presence(&self, tick: Tick) -> Vec<Presence> {
        match self.inputs(tick) {
            Some(inputs) => inputs.iter().map(|input| input.presence()).collect(),
            None => {
                let starters = self.occupants(0).into_iter();
                starters
                    .map(|starter| starter.map_or(Presence::Left, |_| Presence::Present))
                    .collect()
            }
        }
    }

    /// Whether `newcomer` could take its seat with the next seal.
    pub(crate) fn check_seating(&self, newcomer: &Occupant) -> Result<(), AdmissionError> {
        self.roster.check_seating(newcomer, self.sealed(), self.is_vacant(newcomer.seat))
    }

    /// Whether the last occupant of `seat` has left since the last tick that gets checkpoints. It can
    /// sign its departure only if the seat stays empty until the next.
    pub(crate) fn awaits_departure(&self, seat: Seat) -> bool {
        let left_at = self.occupant_in(seat).and_then(|occupant| self.left_at.get(&occupant));
        left_at.is_some_and(|&tick| self.checkpoints.next_after(tick - 1) > self.sealed())
    }

    /// Seats, unseats and counts actions as the next tick says. If it breaks a rule, nothing changes.
    pub(super) fn change_seats(&mut self, next: &SealedTick) -> Result<(), Refusal> {
        let Seal { ref inputs, tick } = next.seal;
        let were_vacant: Vec<_> = Seat::all(self.seats).map(|seat| self.is_vacant(seat)).collect();
        let was_vacant = |seat: Seat| were_vacant.get(seat.index()) == Some(&true);
        let admissions = next.newcomers().count();
        let holds = |(index, entry): (usize, &Entry)| match entry {
            Entry::Admission(admission) => {
                let was_vacant = was_vacant(admission.body.seat);
                self.learn(admission).is_ok()
                    && self.roster.admit(admission, tick - 1, was_vacant).is_ok()
            }
            Entry::Action(action) => {
                self.takes_actions && index >= admissions && self.roster.act(action, tick).is_ok()
            }
        };
        let entries_hold = admissions <= MAX_ADMISSIONS
            && next.entries.iter().enumerate().all(holds)
            && self.roster.check_actors(&next.seal).is_ok();
        let is_left = |seat: Seat| inputs[seat.index()] == Input::Left;
        let returns =
            |seat| !is_left(seat) && self.roster.must_be_left(seat, tick, was_vacant(seat));
        if !entries_hold || Seat::all(self.seats).any(returns) {
            self.roster.cut_back(tick - 1);
            return Err(Refusal::BadSeal);
        }
        for seat in Seat::all(self.seats).filter(|&seat| is_left(seat)) {
            if let Some(occupant) = self.occupant_in(seat) {
                self.left_at.entry(occupant).or_insert(tick);
            }
        }
        Ok(())
    }
}
