//! The server in `refereed`: it seals, and closes the match where its own run of the game ends.

use std::time::Duration;

use tickseal_sim::format::{GameId, Header, MAX_TICKS};
use tickseal_sim::verify::Trace;
use tickseal_sim::{Fault, Presence, Seat, Tick};

use super::closing::Closing;
use super::game::Game;
use super::play_out::{PlayOut, Progress};
use super::{LoadGame, MatchState, ModeHandler, script_ending};
use crate::actions::Page;
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    AGREE_WITHIN, CLOSE_AFTER, MAX_COMMAND_TICKS, PLAY_ALONG_AFTER, REST_FOR, SERVER_INTERVAL,
    SOCKET_INTERVAL,
};
use crate::sealer::Sealer;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, Status};
use crate::{MatchTime, Refusal};

/// The server's own run of the game.
enum Run {
    NotStarted(LoadGame),
    Playing(Game),
    /// It has played all that the seats had a part in.
    PlayingOut(PlayOut),
    Ended(TickSummary),
    /// The seats have left, and the game does not end without them.
    Endless,
    /// The game could not be loaded, or has failed.
    Failed,
}

pub(super) struct Referee {
    schedule: Schedule,
    sealer: Sealer,
    is_script: bool,
    run: Run,
    /// The last sealed tick after which the run has found the game to go on.
    played: Tick,
    /// The run's hash at each tick that gets checkpoints.
    hashes: Vec<(Tick, u64)>,
    last_update: Option<MatchTime>,
    /// Until then the run goes on only if it is needed.
    rests_until: MatchTime,
    /// When a seat first said that the game is over.
    first_ending_at: Option<MatchTime>,
    /// The tick by which all seats had left. Sealing goes on, since a page that waits for the close
    /// gives up on a log that stands still.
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
            played: 0,
            hashes: Vec::new(),
            last_update: None,
            rests_until: MatchTime::NEVER,
            first_ending_at: None,
            deserted_at: None,
        }
    }

    /// The tick to close at, once the match is over. Where the server has an ending, it signs it.
    fn last_tick(&mut self, state: &mut MatchState, now: MatchTime) -> Option<Tick> {
        if self.should_play(&state.ledger, now) {
            let run = std::mem::replace(&mut self.run, Run::Failed);
            self.run = self.advance(run, &mut state.ledger).unwrap_or_else(|fault| {
                state.fault = Some(fault);
                Run::Failed
            });
        }
        match &self.run {
            Run::NotStarted(_) | Run::Playing(_) | Run::PlayingOut(_) => None,
            Run::Ended(ending) if self.awaits_seats(&state.ledger, ending.tick, now) => None,
            Run::Ended(ending) => {
                let mut hashes = std::mem::take(&mut self.hashes);
                hashes.push((ending.tick, ending.hash));
                state.trace = ending.result.clone().map(|result| Trace { hashes, result });
                state.ledger.sign(ending.clone(), None, &state.key);
                Some(ending.tick)
            }
            Run::Endless => self.deserted_at,
            Run::Failed => self.last_tick_without_game(state, now),
        }
    }

    /// The same where only the seats can say when the game is over.
    fn last_tick_without_game(&self, state: &mut MatchState, now: MatchTime) -> Option<Tick> {
        // The game may have failed only after it has shown that ending to be early.
        if let Some(ending) = agreed_ending(&state.ledger).filter(|it| it.tick > self.played) {
            let last = ending.tick;
            // A script's replay needs only the seats' endings.
            if !self.is_script {
                state.ledger.sign(ending, None, &state.key);
            }
            return Some(last);
        }
        if self.is_script {
            let last = |since| script_ending::last_tick(state, since, now);
            return self.first_ending_at.and_then(last).or(self.deserted_at);
        }
        match self.first_ending_at {
            Some(since) if now < since + AGREE_WITHIN => None,
            // A module that only this server could not start must not cut a long match short.
            None if self.played == 0 => self.deserted_at,
            _ => Some(state.ledger.log.sealed()),
        }
    }

    /// Starts the run if need be, and plays some ticks towards the game's ending.
    fn advance(&mut self, run: Run, ledger: &mut Ledger) -> Result<Run, Fault> {
        let mut game = match run {
            Run::NotStarted(load) => match load() {
                // A script needs no bundle in this mode.
                Err(_) if self.is_script => return Ok(Run::Failed),
                engine => Game::start(engine?, ledger.header(), None)?,
            },
            Run::Playing(game) => game,
            Run::PlayingOut(mut play_out) => {
                return Ok(match play_out.advance(&mut ledger.log)? {
                    Progress::Busy => Run::PlayingOut(play_out),
                    Progress::Ended(ending) => Run::Ended(ending),
                    Progress::Endless => Run::Endless,
                });
            }
            other => return Ok(other),
        };
        for next in ledger.log.ticks(game.tick, game.reach(self.target(ledger))) {
            if game.step(next)? {
                return game.summary().map(Run::Ended);
            }
            self.played = game.tick;
            if ledger.log.checkpoints().is_due(game.tick) {
                self.hashes.push((game.tick, game.hash()?));
            }
        }
        Ok(match self.deserted_at.is_some_and(|last| game.tick >= last) {
            true => Run::PlayingOut(PlayOut::new(game, ledger.header().size, self.schedule)),
            false => Run::Playing(game),
        })
    }

    /// Whether the run goes on now. A module catches up in moments, so it waits for the end, and
    /// takes no memory until then. A script may take minutes, so it plays along. While that holds up
    /// the seals it rests, unless the seats may not say when the game is over.
    fn should_play(&self, ledger: &Ledger, now: MatchTime) -> bool {
        let sealed = ledger.log.sealed();
        let lacks_witnesses = || {
            let presence = ledger.log.presence(sealed);
            let present = presence.iter().filter(|&&seat| seat == Presence::Present).count();
            present == 1 || present < ledger.log.roster().seated().count()
        };
        self.deserted_at.is_some()
            || self.first_ending_at.is_some()
            || match self.is_script {
                true => now >= self.rests_until || lacks_witnesses(),
                false => sealed >= self.schedule.ticks_in(PLAY_ALONG_AFTER),
            }
    }

    /// The last tick that there is to play.
    fn target(&self, ledger: &Ledger) -> Tick {
        self.deserted_at.unwrap_or(ledger.log.sealed())
    }

    /// Whether a seat may yet sign the game's `last` tick. The replay should have those endings: a
    /// false one shows in the verdict, and the first release's verifier needs one for a script.
    fn awaits_seats(&self, ledger: &Ledger, last: Tick, now: MatchTime) -> bool {
        let patience = if self.first_ending_at.is_some() { AGREE_WITHIN } else { CLOSE_AFTER };
        let sealed_by = self.schedule.time_of(last) + self.schedule.deadline;
        let since = self.first_ending_at.map_or(sealed_by, |first| first.max(sealed_by));
        self.deserted_at.is_none()
            && ledger.unsigned(last).next().is_some()
            && now < since + patience
    }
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
        if self.last_update.replace(now).is_some_and(|last| now > last + 2 * SERVER_INTERVAL) {
            self.rests_until = now + REST_FOR;
        }
        if !matches!(&self.run, Run::PlayingOut(play_out) if play_out.is_sealing()) {
            while ledger.log.sealed() < MAX_TICKS && self.sealer.extend(&mut ledger.log, now) {}
        }
        if is_deserted(ledger) {
            self.deserted_at.get_or_insert(ledger.log.sealed());
        }
        if ledger.endings().next().is_some() {
            self.first_ending_at.get_or_insert(now);
        }
        state.closing = self.last_tick(state, now).map(Closing::at);
    }

    fn is_behind(&self, state: &MatchState) -> bool {
        match &self.run {
            Run::Playing(game) => {
                let is_running = |now| self.should_play(&state.ledger, now);
                game.tick < self.target(&state.ledger) && self.last_update.is_some_and(is_running)
            }
            run => matches!(run, Run::PlayingOut(_)),
        }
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
