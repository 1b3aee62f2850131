//! The server in `refereed`: it seals, and plays the game only if it must find the ending itself.

use std::time::Duration;

use tickseal_sim::replay::{Header, MAX_TICKS};
use tickseal_sim::{Fault, Presence, Seat};

use super::closing::Closing;
use super::game::Game;
use super::script_ending::ScriptEnding;
use super::{LoadGame, MatchState, ModeHandler, next_multiple};
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    AGREE_WITHIN, MAX_COMMAND_TICKS, MAX_STEPS_PER_UPDATE, SERVER_INTERVAL, SOCKET_INTERVAL,
};
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::wire::{Flag, Part, Status};
use crate::{MatchTime, Refusal};

pub(super) struct Referee {
    sealer: Sealer,
    /// Only for a script, which is never played here.
    script_ending: Option<ScriptEnding>,
    load: Option<LoadGame>,
    game: Option<Game>,
    /// When a seat first said that the game is over.
    first_ending_at: Option<MatchTime>,
}

impl Referee {
    pub(super) fn new(header: &Header, load: LoadGame) -> Self {
        let sealer = Sealer::new(Schedule::new(&header.rules), header.seats.len());
        let script_ending = header.rules.module.hash().is_none().then(ScriptEnding::default);
        Self { sealer, script_ending, load: Some(load), game: None, first_ending_at: None }
    }

    /// Plays towards the last seal, and gives the ending if it comes to one.
    fn play(&mut self, ledger: &Ledger) -> Result<Option<TickSummary>, Fault> {
        if let Some(load) = self.load.take() {
            self.game = Some(Game::start(load, ledger.header())?);
        }
        let Some(game) = &mut self.game else { return Ok(None) };
        for seal in ledger.log.seals(game.tick, game.tick + MAX_STEPS_PER_UPDATE) {
            if game.step(&seal.inputs)? {
                return game.summary().map(Some);
            }
        }
        Ok(None)
    }

    fn is_behind(&self, ledger: &Ledger) -> bool {
        self.game.as_ref().is_some_and(|game| game.tick < ledger.log.sealed())
    }
}

/// The ending that every seat has signed. A single seat's ending is never trusted.
fn agreed_ending(ledger: &Ledger) -> Option<TickSummary> {
    let mut endings = ledger.seats().map(|seat| ledger.attestations.ending(Some(seat)));
    let first = TickSummary::from(endings.next()??);
    let agrees = endings.all(|ending| ending.is_some_and(|ending| first == ending.into()));
    (agrees && ledger.seats().count() > 1).then_some(first)
}

impl ModeHandler for Referee {
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if state.links[from.index()].status.has(Flag::Leaves) {
            self.sealer.leave(from);
        }
        if state.ledger.closed_at().is_some() {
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
                Part::Checkpoints(checkpoints) => state.ledger.admit(checkpoints)?,
                _ => {}
            }
        }
        taken
    }

    fn update(&mut self, state: &mut MatchState, now: MatchTime) {
        let MatchState { ledger, key, .. } = state;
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
        if let Some(script_ending) = &mut self.script_ending {
            let deserted_at = is_deserted.then_some(ledger.log.sealed());
            state.closing = script_ending.last_tick(state, now).or(deserted_at).map(Closing::at);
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
                state.closing = Some(Closing::at(ending.tick));
                ledger.sign(ending, None, key);
            }
            Ok(None) if !is_deserted || self.is_behind(ledger) => {}
            Ok(None) | Err(_) => state.closing = Some(Closing::at(ledger.log.sealed())),
        }
    }

    fn next_update(&self, state: &MatchState, now: MatchTime) -> MatchTime {
        let is_open = state.ledger.closed_at().is_none();
        if is_open && self.is_behind(&state.ledger) {
            now
        } else {
            next_multiple(now, SERVER_INTERVAL)
        }
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        let has_close = state.links[to.index()].status.has(Flag::HasClose);
        (!has_close).then_some(SOCKET_INTERVAL - SERVER_INTERVAL / 5)
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        now: MatchTime,
    ) -> (Status, Vec<Part>) {
        let (ledger, link) = (&state.ledger, &mut state.links[to.index()]);
        let mut status = Status::new(0, ledger.log.cursor()).with(Flag::Seals, true);
        status.attested = ledger.attestations.counts();
        let seals = ledger.log.missing_part(link.status.cursor);
        (status, seals.into_iter().chain(ledger.checkpoints_for(link, true, now)).collect())
    }
}
