//! Who had a seat, for how long, and how much each played and signed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::report::Finding;
use crate::format::{Input, Line, Occupant, OccupantId, Player, Seal};
use crate::{Seat, Tick};

/// One player's stay in one seat. A player who leaves and comes back has two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Participation {
    /// Numbers the stay within its match. For a player who was there at the start, it is the seat.
    pub occupant: u16,
    /// Where the player sat.
    pub seat: Seat,
    /// Who it is. In a plain log the name and the user are empty.
    pub player: Player,
    /// Whether the player proved a device's key, in place of a login.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub device: bool,
    /// What the player picked in the lobby, as JSON text: `"null"` for nothing.
    pub metadata: String,
    /// The first tick that was the player's, or 0 if it was there at the start.
    pub joined_at: Tick,
    /// The ticks for which its command came in time, be it an empty one.
    pub commands: Tick,
    /// The ticks for which its command came too late.
    pub missing: Tick,
    /// The ticks for which it was hidden, or had been silent for a while.
    pub away: Tick,
    /// The first tick at which it had left, or null if it stayed.
    pub left_at: Option<Tick>,
    /// Whether it signed its ending or its departure.
    pub signed: bool,
    /// The last tick up to which it has signed its own commands and actions, or 0.
    pub signed_ticks: Tick,
}

impl Participation {
    pub(super) fn id(&self) -> OccupantId {
        OccupantId(self.occupant)
    }

    fn count(&mut self, input: Input, tick: Tick) {
        match input {
            Input::Command(_) => self.commands += 1,
            Input::Missing => self.missing += 1,
            Input::Away => self.away += 1,
            Input::Left => _ = self.left_at.get_or_insert(tick),
        }
    }
}

pub(super) struct Attendance {
    stays: BTreeMap<OccupantId, Participation>,
    /// Each seat's last occupant.
    by_seat: Vec<Option<OccupantId>>,
    /// Admitted since the last seal. They count only once another follows.
    arriving: Vec<Occupant>,
    is_joinable: bool,
    /// Whether the server has signed an ending.
    has_ended: bool,
}

impl Attendance {
    pub(super) fn new(size: usize, starters: &[Occupant], is_joinable: bool) -> Self {
        let (stays, by_seat) = (BTreeMap::new(), vec![None; size]);
        let mut attendance =
            Self { stays, by_seat, arriving: Vec::new(), has_ended: false, is_joinable };
        for starter in starters {
            attendance.seat(starter.clone(), 0);
        }
        attendance
    }

    fn seat(&mut self, Occupant { id, seat, player, metadata }: Occupant, joined_at: Tick) {
        let stay = Participation {
            occupant: id.0,
            seat,
            player,
            device: false,
            metadata,
            joined_at,
            commands: 0,
            missing: 0,
            away: 0,
            left_at: None,
            signed: false,
            signed_ticks: 0,
        };
        self.stays.insert(id, stay);
        self.by_seat[seat.index()] = Some(id);
    }

    /// Takes a line that fits those before it.
    pub(super) fn follow(&mut self, line: &Line) {
        match line {
            Line::Admission(admission) => self.arriving.push(admission.body.clone()),
            Line::Seal(seal) => self.count(seal),
            Line::Checkpoint(signed) if signed.body.seat.is_none() => {
                self.has_ended = signed.body.result.is_some();
            }
            Line::Inputs(signed) => {
                if let Some(stay) = self.stays.get_mut(&signed.body.occupant) {
                    stay.signed |= self.has_ended || stay.left_at.is_some();
                    stay.signed_ticks = signed.body.tick;
                }
            }
            Line::Checkpoint(signed) => {
                if let Some(stay) = signed.body.signer().and_then(|id| self.stays.get_mut(&id)) {
                    stay.signed = signed.body.result.is_some() || stay.left_at.is_some();
                    stay.signed_ticks = signed.body.tick;
                }
            }
            _ => {}
        }
    }

    fn count(&mut self, seal: &Seal) {
        for occupant in std::mem::take(&mut self.arriving) {
            self.seat(occupant, seal.tick);
        }
        for (occupant, &input) in self.by_seat.iter().zip(&seal.inputs) {
            if let Some(stay) = occupant.and_then(|id| self.stays.get_mut(&id)) {
                stay.count(input, seal.tick);
            }
        }
    }

    /// By rising id.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Participation> {
        self.stays.values()
    }

    /// Each seat's last player.
    pub(super) fn players(&self) -> Vec<Player> {
        let player = |id: OccupantId| self.stays[&id].player.clone();
        self.by_seat.iter().map(|id| id.map_or_else(Player::nobody, player)).collect()
    }

    pub(super) fn into_participation(self) -> Vec<Participation> {
        self.stays.into_values().collect()
    }

    /// A sealer may close a replay right after its own admission, and so have no stay.
    fn seat_of(&self, id: OccupantId) -> Option<Seat> {
        let arriving = || self.arriving.iter().find(|each| each.id == id).map(|each| each.seat);
        self.stays.get(&id).map(|stay| stay.seat).or_else(arriving)
    }

    /// `finding`, with the seats of `occupants`. Where a seat can change hands, a seat alone would
    /// point at whoever had it last.
    pub(super) fn pointing_at(
        &self,
        occupants: impl IntoIterator<Item = OccupantId>,
        mut finding: Finding,
    ) -> Finding {
        for id in occupants {
            finding.seats.extend(self.seat_of(id).filter(|seat| !finding.seats.contains(seat)));
            finding.occupants.extend(self.is_joinable.then_some(id.0));
        }
        finding
    }

    /// "seat 1", or "seats 1, 2". A seat that has had several occupants is "1 (occupant 4)".
    pub(super) fn name(&self, occupants: &[OccupantId]) -> String {
        let name = |&id: &OccupantId| {
            let seat = self.seat_of(id)?;
            let is_shared = self.iter().any(|other| other.seat == seat && other.id() != id);
            Some(if is_shared { format!("{} ({id})", seat.0) } else { seat.0.to_string() })
        };
        let names: Vec<_> = occupants.iter().filter_map(name).collect();
        format!("{} {}", if names.len() == 1 { "seat" } else { "seats" }, names.join(", "))
    }

    /// "seat 1", "the server", or "the server and seats 1, 2".
    pub(super) fn name_signers(&self, signers: &[Option<OccupantId>]) -> String {
        let occupants: Vec<_> = signers.iter().flatten().copied().collect();
        let seats = (!occupants.is_empty()).then(|| self.name(&occupants));
        let server = signers.contains(&None).then(|| "the server".to_owned());
        server.into_iter().chain(seats).collect::<Vec<_>>().join(" and ")
    }
}
