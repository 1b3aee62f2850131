//! The server in `refereed`: it seals, and plays the game only if it must find the ending itself.

use std::time::Duration;

use tickseal_sim::replay::{Header, MAX_TICKS};
use tickseal_sim::{Fault, Presence, Seat};

use super::closing::Closing;
use super::consensus::Consensus;
use super::game::Game;
use super::{Job, LoadGame, Table, next_beat};
use crate::ledger::{Ledger, Milestone};
use crate::limits::{
    AGREE_WITHIN, MAX_COMMAND_TICKS, MAX_STEPS_PER_UPDATE, SERVER_BEAT, SOCKET_INTERVAL,
};
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::wire::{Flag, Part, Status};
use crate::{MatchTime, Refusal};

pub(super) struct Referee {
    sealer: Sealer,
    /// Only for a script, which is never played here.
    consensus: Option<Consensus>,
    load: Option<LoadGame>,
    game: Option<Game>,
    /// When a seat first said that the game is over.
    first_ending_at: Option<MatchTime>,
}

impl Referee {
    pub(super) fn new(header: &Header, load: LoadGame) -> Self {
        let sealer = Sealer::new(Schedule::new(&header.rules), header.seats.len());
        let consensus = header.rules.module.hash().is_none().then(Consensus::default);
        Self { sealer, consensus, load: Some(load), game: None, first_ending_at: None }
    }

    /// Plays towards the last seal, and gives the ending if it comes to one.
    fn play(&mut self, ledger: &Ledger) -> Result<Option<Milestone>, Fault> {
        if let Some(load) = self.load.take() {
            self.game = Some(Game::start(load, ledger.header())?);
        }
        let Some(game) = &mut self.game else { return Ok(None) };
        for seal in ledger.log.seals(game.tick, game.tick + MAX_STEPS_PER_UPDATE) {
            if game.step(&seal.inputs)? {
                return game.milestone().map(Some);
            }
        }
        Ok(None)
    }

    fn is_behind(&self, ledger: &Ledger) -> bool {
        self.game.as_ref().is_some_and(|game| game.tick < ledger.log.sealed())
    }
}

/// The ending that every seat has signed. One seat's word alone is not enough.
fn agreed_ending(ledger: &Ledger) -> Option<Milestone> {
    let mut endings = ledger.seats().map(|seat| ledger.attestations.ending(Some(seat)));
    let first = Milestone::from(endings.next()??);
    let agrees = endings.all(|ending| ending.is_some_and(|ending| first == ending.into()));
    (agrees && ledger.seats().count() > 1).then_some(first)
}

impl Job for Referee {
    fn receive(
        &mut self,
        table: &mut Table,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if table.links[from.index()].status.has(Flag::Leaves) {
            self.sealer.leave(from);
        }
        if table.ledger.closed_at().is_some() {
            return Ok(());
        }
        let mut taken = Ok(());
        for part in parts {
            match part {
                Part::Commands(window) => {
                    let mut inputs = window.reports(MAX_COMMAND_TICKS)?.into_iter();
                    taken = inputs
                        .try_for_each(|(tick, input)| self.sealer.submit(from, tick, input, now));
                }
                Part::Checkpoints(checkpoints) => table.ledger.admit(checkpoints)?,
                _ => {}
            }
        }
        taken
    }

    fn update(&mut self, table: &mut Table, now: MatchTime) {
        let Table { ledger, key, .. } = table;
        if ledger.closed_at().is_some() {
            return;
        }
        while let Some(seal) = self.sealer.poll_seal(now) {
            ledger.log.append(&seal).expect("the sealer extends the log");
        }
        // Each seat gets the time to sign its departure.
        let settled =
            ledger.log.sealed().saturating_sub(2 * ledger.header().rules.checkpoint_interval());
        let is_deserted = ledger.log.sealed() == MAX_TICKS
            || ledger.log.inputs(settled).is_some_and(|inputs| {
                inputs.iter().all(|input| input.presence() == Presence::Left)
            });
        if let Some(consensus) = &mut self.consensus {
            let deserted_at = is_deserted.then_some(ledger.log.sealed());
            table.closing = consensus.last_tick(table, now).or(deserted_at).map(Closing::at);
            return;
        }
        if ledger.seats().any(|seat| ledger.attestations.ending(Some(seat)).is_some()) {
            self.first_ending_at.get_or_insert(now);
        }
        let is_disputed = self.first_ending_at.is_some_and(|since| now >= since + AGREE_WITHIN);
        let ending = match agreed_ending(ledger) {
            None if is_deserted || is_disputed => self.play(ledger),
            agreed => Ok(agreed),
        };
        match ending {
            Ok(Some(ending)) => {
                table.closing = Some(Closing::at(ending.tick));
                ledger.sign(ending, None, key);
            }
            Ok(None) if !is_deserted || self.is_behind(ledger) => {}
            Ok(None) | Err(_) => table.closing = Some(Closing::at(ledger.log.sealed())),
        }
    }

    fn next_update(&self, table: &Table, now: MatchTime) -> MatchTime {
        let is_open = table.ledger.closed_at().is_none();
        if is_open && self.is_behind(&table.ledger) { now } else { next_beat(now, SERVER_BEAT) }
    }

    fn interval(&self, table: &Table, to: Seat) -> Option<Duration> {
        let has_close = table.links[to.index()].status.has(Flag::HasClose);
        (!has_close).then_some(SOCKET_INTERVAL - SERVER_BEAT / 5)
    }

    fn packet_for(&mut self, table: &mut Table, to: Seat, now: MatchTime) -> (Status, Vec<Part>) {
        let (ledger, link) = (&table.ledger, &mut table.links[to.index()]);
        let mut status = Status::new(0, ledger.log.cursor()).with(Flag::Seals, true);
        status.attested = ledger.attestations.counts();
        let seals = ledger.log.supply(link.status.cursor);
        (status, seals.into_iter().chain(ledger.attest_to(link, true, now)).collect())
    }
}
