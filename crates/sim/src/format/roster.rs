//! Who may sign in a match, who sat where, and who may act.

use std::collections::BTreeMap;

use super::action::ActionCounter;
use super::{
    Action, ActionError, Checkpoint, Header, Input, MAX_OCCUPANT_ACTION_BYTES, MAX_OCCUPANTS,
    MAX_SEAT_ACTION_BYTES, MatchId, Occupant, OccupantId, PublicKey, Seal, Signable, Signed, Term,
};
use crate::{Seat, Tick};

/// Why an admission does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AdmissionError {
    /// The header does not have `joinInProgress`.
    #[error("the match cannot be joined in progress")]
    NotJoinable,
    /// The seat, the id or a text is outside the format's limits.
    #[error("a value is outside the format's limits")]
    OutOfRange,
    /// The signature is another key's, or is for another match.
    #[error("the header's issuer did not sign the admission")]
    Forged,
    /// The chain holds it already, or its id is another occupant's.
    #[error("the id is in use")]
    Doubled,
    /// The seat has had an occupant with a higher id.
    #[error("a later occupant has had the seat")]
    Superseded,
    /// The seat's occupant has not left.
    #[error("the seat is taken")]
    SeatTaken,
}

/// The occupants of one match.
///
/// It knows two things, which are kept apart since a peer may meet a signature before the seals
/// that led to it. An occupant's key is [learned](Self::learn) in any order, and for good. Its
/// place in the chain is [given](Self::admit) in the chain's order, and a rewind takes it back.
#[derive(Clone, Debug)]
pub struct Roster {
    issuer: PublicKey,
    match_id: MatchId,
    join_in_progress: bool,
    known: BTreeMap<OccupantId, Occupant>,
    /// By seat: its occupants in order, each with the first tick that is its own, or 0.
    stays: Vec<Vec<(Tick, OccupantId)>>,
    actions: ActionCounter,
}

impl Roster {
    /// The starters of a header that has passed [`Header::check`].
    pub fn new(header: &Header) -> Self {
        let stay = |seat| header.starter(seat).map(|starter| (0, starter.id)).into_iter().collect();
        Self {
            issuer: header.issuer,
            match_id: header.match_id,
            join_in_progress: header.join_in_progress,
            known: header.starters.iter().map(|starter| (starter.id, starter.clone())).collect(),
            stays: Seat::all(header.size).map(stay).collect(),
            actions: ActionCounter::default(),
        }
    }

    /// Checks an admission by itself, without regard to any other.
    pub(super) fn check(&self, admission: &Signed<Occupant>) -> Result<(), AdmissionError> {
        let occupant = &admission.body;
        if !self.join_in_progress {
            Err(AdmissionError::NotJoinable)
        } else if !self.could_admit(occupant.seat, occupant.id) || occupant.check().is_err() {
            Err(AdmissionError::OutOfRange)
        } else if !self.was_signed(None, admission) {
            Err(AdmissionError::Forged)
        } else {
            Ok(())
        }
    }

    fn could_admit(&self, seat: Seat, id: OccupantId) -> bool {
        let size = self.stays.len();
        self.join_in_progress && seat.index() < size && (size..MAX_OCCUPANTS).contains(&id.index())
    }

    /// Checks an admission and remembers its key. Learning one again changes nothing.
    pub fn learn(&mut self, admission: &Signed<Occupant>) -> Result<(), AdmissionError> {
        // The signature is checked even if the body is known, since it goes into the replay.
        self.check(admission)?;
        let occupant = &admission.body;
        let known = self.known.entry(occupant.id).or_insert_with(|| occupant.clone());
        if known == occupant { Ok(()) } else { Err(AdmissionError::Doubled) }
    }

    /// Whether `occupant` can take its seat after the seal of tick `after`. `has_left` says whether
    /// that seal has the seat as `left`.
    pub fn check_seating(
        &self,
        occupant: &Occupant,
        after: Tick,
        has_left: bool,
    ) -> Result<(), AdmissionError> {
        let stays = self.stays.get(occupant.seat.index()).ok_or(AdmissionError::OutOfRange)?;
        match stays.last() {
            _ if self.joined_at(occupant.id).is_some() => Err(AdmissionError::Doubled),
            Some(&(_, last)) if last > occupant.id => Err(AdmissionError::Superseded),
            Some(&(since, _)) if since > after || !has_left => Err(AdmissionError::SeatTaken),
            _ => Ok(()),
        }
    }

    /// Learns an admission, and gives it its seat from the tick after `after`.
    pub fn admit(
        &mut self,
        admission: &Signed<Occupant>,
        after: Tick,
        has_left: bool,
    ) -> Result<(), AdmissionError> {
        self.learn(admission)?;
        let occupant = &admission.body;
        self.check_seating(occupant, after, has_left)?;
        self.stays[occupant.seat.index()].push((after.saturating_add(1), occupant.id));
        Ok(())
    }

    /// Counts an action for the seal of `tick`, whose admissions come first. An error changes
    /// nothing. The seal itself must then pass [`check_actors`](Self::check_actors).
    pub fn act(&mut self, action: &Action, tick: Tick) -> Result<(), ActionError> {
        if self.occupant_at(action.seat, tick).is_none_or(|seated| seated.id != action.occupant) {
            return Err(ActionError::NotSeated);
        }
        self.actions.add(action, tick, self.action_bytes_left(action.occupant))
    }

    /// Whether all who act in the next seal's tick are still there in it.
    pub fn check_actors(&self, seal: &Seal) -> Result<(), ActionError> {
        let has_left = |seat: &Seat| seal.inputs.get(seat.index()) == Some(&Input::Left);
        match self.actions.actors(seal.tick).iter().any(has_left) {
            true => Err(ActionError::HasLeft),
            false => Ok(()),
        }
    }

    /// The number of the occupant's last action, or 0.
    pub fn action_count(&self, id: OccupantId) -> u32 {
        self.actions.count(id)
    }

    /// The tick in which an action counts, if the chain holds it.
    pub fn action_tick(&self, id: OccupantId, number: u32) -> Option<Tick> {
        self.actions.tick(id, number)
    }

    /// What is left of the occupant's total and its seat's, by [`Action::line_bytes`].
    pub fn action_bytes_left(&self, id: OccupantId) -> usize {
        let stays = self.get(id).and_then(|occupant| self.stays.get(occupant.seat.index()));
        let of_seat = stays.into_iter().flatten().map(|&(_, id)| self.actions.bytes(id)).sum();
        let own = MAX_OCCUPANT_ACTION_BYTES.saturating_sub(self.actions.bytes(id));
        own.min(MAX_SEAT_ACTION_BYTES.saturating_sub(of_seat))
    }

    /// Takes back the seats that were given, and the actions that were counted, for ticks after
    /// `after`.
    pub fn cut_back(&mut self, after: Tick) {
        self.actions.cut_back(after);
        for stays in &mut self.stays {
            stays.retain(|&(since, _)| since <= after);
        }
    }

    /// A starter, or an occupant whose admission was learned.
    pub fn get(&self, id: OccupantId) -> Option<&Occupant> {
        self.known.get(&id)
    }

    /// The occupant that a checkpoint or a term means by `seat` and `occupant`.
    pub fn named(&self, seat: Seat, occupant: Option<OccupantId>) -> Option<&Occupant> {
        self.get(occupant.unwrap_or(seat.into()))
            .filter(|known| (known.seat, known.admitted_id()) == (seat, occupant))
    }

    /// Who had last taken `seat` by `tick`, whether or not it had left again.
    pub fn occupant_at(&self, seat: Seat, tick: Tick) -> Option<&Occupant> {
        let &(_, id) = self.stays.get(seat.index())?.iter().rfind(|&&(since, _)| since <= tick)?;
        self.get(id)
    }

    /// Who took `seat` last.
    pub fn last(&self, seat: Seat) -> Option<&Occupant> {
        self.occupant_at(seat, Tick::MAX)
    }

    /// The first tick that is the occupant's own, or 0 for a starter. `None` if it has no seat.
    pub fn joined_at(&self, id: OccupantId) -> Option<Tick> {
        let stays = self.stays.get(self.get(id)?.seat.index())?;
        stays.iter().find(|stay| stay.1 == id).map(|&(since, _)| since)
    }

    /// All who have or had a seat, by rising id.
    pub fn seated(&self) -> impl Iterator<Item = &Occupant> {
        self.known.values().filter(|occupant| self.joined_at(occupant.id).is_some())
    }

    /// Whether the seal of `tick` must have `seat` as `left`. `was_left` says whether the seal
    /// before it has.
    pub fn must_be_left(&self, seat: Seat, tick: Tick, was_left: bool) -> bool {
        let since = self.occupant_at(seat, tick).and_then(|occupant| self.joined_at(occupant.id));
        since.is_none_or(|since| was_left && since < tick)
    }

    /// Whether `signer`, an occupant or else the issuer, signed `signed` for this match.
    pub fn was_signed<T: Signable>(&self, signer: Option<OccupantId>, signed: &Signed<T>) -> bool {
        let key = match signer {
            Some(id) => self.get(id).map(|occupant| &occupant.player.key),
            None => Some(&self.issuer),
        };
        key.is_some_and(|key| signed.is_by(key, self.match_id))
    }

    /// Whether the signer that a checkpoint names has signed it.
    pub fn is_genuine(&self, signed: &Signed<Checkpoint>) -> bool {
        let Checkpoint { seat, occupant, .. } = signed.body;
        let exists = seat.map_or(occupant.is_none(), |seat| self.named(seat, occupant).is_some());
        exists && self.was_signed(signed.body.signer(), signed)
    }

    /// Whether the sealer of `term`, or without a term the issuer, signed `signed`.
    pub fn sealer_signed<T: Signable>(&self, term: Option<Term>, signed: &Signed<T>) -> bool {
        term.is_none_or(|term| self.named(term.sealer, term.occupant).is_some())
            && self.was_signed(term.map(Term::sealer_id), signed)
    }

    /// Whether `signed` may be the next term after `previous`.
    ///
    /// Its sealer may be unknown as yet: after a rewind, a sealer places its own admission again.
    pub fn may_follow(&self, previous: Term, signed: &Signed<Term>) -> bool {
        let term = signed.body;
        let could_exist = match term.occupant {
            Some(id) => self.could_admit(term.sealer, id),
            None => self.named(term.sealer, None).is_some(),
        };
        let is_hand_over =
            || term.number - 1 == previous.number && term.sealer_id() != previous.sealer_id();
        term.number > previous.number
            && (term.is_grant() || is_hand_over())
            && could_exist
            && self.sealer_signed((!term.is_grant()).then_some(previous), signed)
    }
}
