//! The server in `refereed`: it seals, and plays the game only if it must find the ending itself.

use std::time::Duration;

use tickseal_sim::format::{GameId, Header, MAX_TICKS};
use tickseal_sim::{Fault, Presence, Seat, Tick};

use super::closing::Closing;
use super::game::Game;
use super::{LoadGame, MatchState, ModeHandler, script_ending};
use crate::actions::Page;
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    AGREE_WITHIN, CLOSE_AFTER, MAX_COMMAND_TICKS, SERVER_INTERVAL, SOCKET_INTERVAL,
};
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, Status};
use crate::{MatchTime, Refusal};

/// The server's own run of the game.
enum Run {
    NotStarted(LoadGame),
    Playing(Game),
    Ended(TickSummary),
    /// The game could not be loaded, or has failed.
    Failed,
}

pub(super) struct Referee {
    schedule: Schedule,
    sealer: Sealer,
    is_script: bool,
    run: Run,
    /// When a seat first said that the game is over.
    first_ending_at: Option<MatchTime>,
    /// The tick by which all seats had left, and so the last that is played. Sealing goes on, since
    /// a page that waits for the close gives up on a log that stands still.
    deserted_at: Option<Tick>,
}

impl Referee {
    pub(super) fn new(header: &Header, load: LoadGame) -> Self {
        let schedule = Schedule::new(&header.rules);
        Self {
            schedule,
            sealer: Sealer::new(header),
            is_script: matches!(header.rules.module, GameId::Script(_)),
            run: Run::NotStarted(load),
            first_ending_at: None,
            deserted_at: None,
        }
    }

    /// The tick to close at, once the match is over. Where the server has an ending, it signs it.
    fn last_tick(&mut self, state: &mut MatchState, now: MatchTime) -> Option<Tick> {
        if !matches!(self.run, Run::Ended(_))
            && let Some(ending) = agreed_ending(&state.ledger)
        {
            let last = ending.tick;
            // A script's replay needs only the seats' endings.
            if !self.is_script {
                state.ledger.sign(ending, None, &state.key);
            }
            return Some(last);
        }
        let run = std::mem::replace(&mut self.run, Run::Failed);
        self.run = self.advance(run, &state.ledger, now).unwrap_or_else(|fault| {
            state.fault = Some(fault);
            Run::Failed
        });
        match &self.run {
            Run::NotStarted(_) => None,
            Run::Playing(game) => self.deserted_at.filter(|&last| game.tick >= last),
            Run::Ended(ending) if self.awaits_seats(&state.ledger, ending.tick, now) => None,
            Run::Ended(ending) => {
                state.ledger.sign(ending.clone(), None, &state.key);
                Some(ending.tick)
            }
            Run::Failed if self.is_script => (self.first_ending_at)
                .and_then(|since| script_ending::last_tick(state, since, now))
                .or(self.deserted_at),
            Run::Failed => Some(state.ledger.log.sealed()),
        }
    }

    /// Starts the run if it is needed, and plays some ticks towards the last seal.
    fn advance(&self, run: Run, ledger: &Ledger, now: MatchTime) -> Result<Run, Fault> {
        let mut game = match run {
            Run::NotStarted(load) if self.must_play(ledger, now) => match load() {
                // A script needs no bundle in this mode.
                Err(_) if self.is_script => return Ok(Run::Failed),
                engine => Game::start(engine?, ledger.header(), None)?,
            },
            Run::Playing(game) => game,
            other => return Ok(other),
        };
        for next in ledger.log.ticks(game.tick, game.reach(self.target(ledger))) {
            if game.step(next)? {
                return game.summary().map(Run::Ended);
            }
        }
        Ok(Run::Playing(game))
    }

    /// Whether the seats will not all sign one ending. A script may take minutes to catch up, so it
    /// is started as soon as that is likely.
    fn must_play(&self, ledger: &Ledger, now: MatchTime) -> bool {
        let is_likely = || {
            let presence = ledger.log.presence(ledger.log.sealed());
            let present = presence.iter().filter(|&&seat| seat == Presence::Present).count();
            present == 1 || present < ledger.log.roster().seated().count()
        };
        self.deserted_at.is_some()
            || self.first_ending_at.is_some_and(|since| now >= since + AGREE_WITHIN)
            || self.is_script && (is_likely() || has_all_signed_off(ledger, Tick::MAX))
    }

    /// The last tick that there is to play.
    fn target(&self, ledger: &Ledger) -> Tick {
        self.deserted_at.unwrap_or(ledger.log.sealed())
    }

    /// Whether a seat may yet sign the game's `last` tick. The replay should have those endings: a
    /// false one shows in the verdict, and the first release's verifier needs one for a script.
    fn awaits_seats(&self, ledger: &Ledger, last: Tick, now: MatchTime) -> bool {
        let patience = if self.first_ending_at.is_some() { AGREE_WITHIN } else { CLOSE_AFTER };
        self.deserted_at.is_none()
            && !has_all_signed_off(ledger, last)
            && now < self.schedule.time_of(last) + self.schedule.deadline + patience
    }
}

/// Whether all who had come by `tick` have signed an ending or their departure.
fn has_all_signed_off(ledger: &Ledger, tick: Tick) -> bool {
    ledger.unsigned(tick).next().is_none()
}

/// Whether the log is full, or all seats have left and had the time to sign their departures.
fn is_deserted(ledger: &Ledger) -> bool {
    let sealed = ledger.log.sealed();
    let settled = sealed.saturating_sub(2 * ledger.header().rules.checkpoint_interval());
    let mut occupants = ledger.log.roster().seated();
    sealed == MAX_TICKS || occupants.all(|occupant| ledger.log.has_left(occupant.id, settled))
}

/// The ending that all who have had a seat have signed. A single player's ending is never trusted.
fn agreed_ending(ledger: &Ledger) -> Option<TickSummary> {
    let occupants = || ledger.log.roster().seated();
    let mut endings = occupants().map(|occupant| ledger.attestations.ending(Some(occupant.id)));
    let first = TickSummary::from(endings.next()??);
    let agrees = endings.all(|ending| ending.is_some_and(|ending| first == ending.into()));
    (agrees && occupants().count() > 1).then_some(first)
}

impl ModeHandler for Referee {
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let link = &state.links[from.index()];
        let from = link.occupant().ok_or(Refusal::NoSuchSeat)?;
        if link.status.has(Flag::Leaves) {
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
                Part::Join if self.deserted_at.is_none() => {
                    let admission = link.admission().ok_or(Refusal::BadAdmission)?;
                    self.sealer.admit(admission, &mut state.ledger.log)?;
                }
                Part::Actions(offer) => {
                    let offered =
                        self.sealer.actions.offer(Page::on(link)?, offer, &state.ledger.log);
                    taken = taken.and(offered);
                }
                Part::Checkpoints(checkpoints) => state.ledger.admit(checkpoints)?,
                _ => {}
            }
        }
        taken
    }

    fn update(&mut self, state: &mut MatchState, now: MatchTime) {
        let ledger = &mut state.ledger;
        if ledger.closed_at().is_some() {
            return;
        }
        while ledger.log.sealed() < MAX_TICKS && self.sealer.extend(&mut ledger.log, now) {}
        if is_deserted(ledger) {
            self.deserted_at.get_or_insert(ledger.log.sealed());
        }
        if ledger.endings().next().is_some() {
            self.first_ending_at.get_or_insert(now);
        }
        state.closing = self.last_tick(state, now).map(Closing::at);
    }

    fn is_behind(&self, state: &MatchState) -> bool {
        matches!(&self.run, Run::Playing(game) if game.tick < self.target(&state.ledger))
    }

    fn next_update(&self, state: &MatchState, now: MatchTime) -> MatchTime {
        let usual = now.next_multiple(SERVER_INTERVAL);
        let for_action = self.sealer.next_action_at(now);
        for_action.filter(|_| state.ledger.closed_at().is_none()).map_or(usual, |at| at.min(usual))
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        let link = &state.links[to.index()];
        let interval = match link.transfer.has_news(&state.ledger.log) {
            true => Duration::ZERO,
            false => SOCKET_INTERVAL - SERVER_INTERVAL / 5,
        };
        (!link.status.has(Flag::HasClose)).then_some(interval)
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        now: MatchTime,
    ) -> (Status, Vec<Part>) {
        let (ledger, link) = (&state.ledger, &mut state.links[to.index()]);
        let cursor = Cursor { term: 0, sealed: ledger.log.released() };
        let mut status = Status::new(0, cursor).with(Flag::Seals, true);
        status.attested = ledger.attestations.counts();
        let receipt = self.sealer.actions.take_receipt(link, &ledger.log, 0);
        let mut parts = Vec::from_iter(receipt.map(Part::Receipt));
        parts.extend(link.log_parts(&ledger.log, now));
        parts.extend(ledger.checkpoints_for(link, true, now));
        (status, parts)
    }
}
