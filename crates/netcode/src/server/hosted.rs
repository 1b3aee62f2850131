//! The server in `hosted`: it plays the one true game, and sends snapshots of it.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{
    Header, Input, MAX_TICKS, Occupant, OccupantId, Reveal, Seal, SecretKey, Signed,
};
use tickseal_sim::{Fault, Seat, Tick};

use super::closing::Closing;
use super::game::Game;
use super::play_out::{PlayOut, Progress};
use super::sign_requests::SignRequests;
use super::snapshots::{Snapshots, viewpoint};
use super::views::Views;
use super::{LoadGame, MatchState, ModeHandler};
use crate::actions::{ActionQueue, Page};
use crate::arrivals::{Answer, Arrivals};
use crate::ledger::Ledger;
use crate::limits::{
    AWAY_AFTER, FEED_INTERVAL, IDLE_QUIET_AFTER, MAX_COMMAND_TICKS, MAX_QUEUED_COMMANDS,
    QUIET_AFTER, SERVER_INTERVAL, SIGN_WITHIN, STILL_AFTER, STILL_DRAW_INTERVAL,
};
use crate::link::Link;
use crate::log::Log;
use crate::scene::DeltaEncoder;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, Receipt, Status};
use crate::{MatchTime, Refusal};

/// The inputs of a seat's occupant. Clients do not predict, so the game waits for no command: each
/// applies from the first tick after it arrives.
struct Player {
    occupant: OccupantId,
    /// The current input, and then the changes that wait. Each gets a tick, so that a tap counts.
    inputs: VecDeque<Input>,
    /// The newest tick that the seat has reported for, and when.
    reported: (Tick, MatchTime),
    last_command_at: MatchTime,
    /// Whether its page has said that it will report only seldom, until its input changes.
    is_idle: bool,
}

pub(super) struct HostedGame {
    schedule: Schedule,
    /// `None` once the game has ended or failed, or all have left it.
    game: Option<Game>,
    /// The game from when all have left, until it ends.
    play_out: Option<PlayOut>,
    /// Once it has ended: until when the pages may sign their last inputs. They are shown the ending
    /// only afterwards, and the replay is closed with those signatures.
    signing_until: Option<MatchTime>,
    sign_requests: SignRequests,
    /// By seat, and `None` where nobody is in it.
    players: Vec<Option<Player>>,
    /// By seat, for its connection, which a newcomer has before it has the seat.
    snapshots: Vec<Snapshots>,
    arrivals: Arrivals,
    actions: ActionQueue,
    /// False for a game of ABI 1, which a page of this mode cannot tell by itself.
    takes_actions: bool,
    /// Until then the match goes on even without a player, since a newcomer is about to sit down.
    expects_until: MatchTime,
    /// When the last packet came from a page that was not idle.
    last_activity: MatchTime,
    views: Views,
    encoder: DeltaEncoder,
}

impl Player {
    /// One whose first tick is that after `tick`, which is at `time`.
    fn new(occupant: OccupantId, tick: Tick, time: MatchTime) -> Self {
        let inputs = [Input::Missing].into();
        Self { occupant, inputs, reported: (tick, time), last_command_at: time, is_idle: false }
    }

    fn report(&mut self, tick: Tick, input: Input, now: MatchTime) {
        if tick <= self.reported.0 {
            return;
        }
        self.reported = (tick, now);
        if input != Input::Away {
            self.last_command_at = now;
        }
        if self.inputs.back() != Some(&input) {
            self.inputs.push_back(input);
            self.inputs.drain(..self.inputs.len().saturating_sub(MAX_QUEUED_COMMANDS));
        }
    }

    fn next_input(&mut self, schedule: Schedule, time: MatchTime) -> Input {
        if self.inputs.len() > 1 {
            self.inputs.pop_front();
        }
        let pause = if self.is_idle { IDLE_QUIET_AFTER } else { schedule.tick_length() };
        let overdue_at = self.reported.1 + pause + schedule.deadline;
        match self.inputs.front() {
            _ if time > self.last_command_at + schedule.leave_after => Input::Left,
            Some(&input) if time <= overdue_at || input == Input::Away => input,
            _ if time > overdue_at + AWAY_AFTER => Input::Away,
            _ => Input::Missing,
        }
    }
}

impl HostedGame {
    /// A game that cannot start leaves its `fault`.
    pub(super) fn new(
        header: &Header,
        reveal: Option<&Reveal>,
        load: LoadGame,
        fault: &mut Option<Fault>,
    ) -> Self {
        let starter = |seat| Some(Player::new(header.starter(seat)?.id, 0, MatchTime::default()));
        let game = load().and_then(|engine| Game::start(engine, header, reveal));
        Self {
            schedule: Schedule::new(&header.rules),
            takes_actions: game.as_ref().is_ok_and(|game| game.takes_actions),
            game: game.map_err(|cause| *fault = Some(cause)).ok(),
            play_out: None,
            signing_until: None,
            sign_requests: SignRequests::new(header),
            players: Seat::all(header.size).map(starter).collect(),
            snapshots: (0..header.size).map(|_| Snapshots::new(header)).collect(),
            arrivals: Arrivals::default(),
            actions: ActionQueue::default(),
            expects_until: MatchTime::NEVER,
            last_activity: MatchTime::NEVER,
            views: Views::new(header),
            encoder: DeltaEncoder::default(),
        }
    }

    /// Plays what is due, and says whether the match goes on.
    fn play(&mut self, state: &mut MatchState, now: MatchTime) -> Result<bool, Fault> {
        let MatchState { ledger, key, .. } = state;
        let Some(game) = &mut self.game else { return self.play_alone(ledger, key) };
        let last = game.reach(self.schedule.tick_at(now));
        for tick in game.tick + 1..=last {
            let time = self.schedule.time_of(tick);
            let inputs = self.players.iter_mut().map(|seat| {
                let input =
                    seat.as_mut().map_or(Input::Left, |it| it.next_input(self.schedule, time));
                seat.take_if(|_| input == Input::Left);
                input
            });
            let seal = Seal { inputs: inputs.collect(), tick };
            let mut next = SealedTick { entries: self.arrivals.take(), seal };
            self.actions.place(&mut next, &ledger.log, now);
            ledger.log.append(&next).expect("the arrivals and the actions fit the log");
            self.sign_requests.follow(&next);
            self.views.before_step(&next);
            let is_over = game.step(next)?;
            self.views.after_step(game)?;
            if is_over || ledger.log.checkpoints().is_due(tick) {
                ledger.sign(game.summary()?, None, key);
            }
            let is_deserted = self.players.iter().all(Option::is_none) && now > self.expects_until;
            if is_over || tick == MAX_TICKS || is_deserted {
                draw_ending(&mut self.views, game, &ledger.log)?;
                let unfinished = self.game.take().filter(|_| !is_over);
                self.play_out =
                    unfinished.map(|game| PlayOut::new(game, self.players.len(), self.schedule));
                return Ok(!is_over);
            }
        }
        Ok(true)
    }

    /// The same once all have left.
    fn play_alone(&mut self, ledger: &mut Ledger, key: &SecretKey) -> Result<bool, Fault> {
        let Some(play_out) = &mut self.play_out else { return Ok(false) };
        match play_out.advance(&mut ledger.log)? {
            Progress::Busy => return Ok(true),
            Progress::Ended(ending) => {
                ledger.sign(ending, None, key);
                draw_ending(&mut self.views, &mut play_out.game, &ledger.log)?;
            }
            Progress::Endless => {}
        }
        Ok(false)
    }

    /// Whether the game stands still, and no page has anything to say.
    fn is_waiting(&self, game: &Game) -> bool {
        self.views.is_still(game.tick)
            && self.schedule.time_of(game.tick) > self.last_activity + STILL_AFTER
    }

    /// The next tick that needs an update. Waking costs more than a step that changes nothing, so a
    /// waiting game plays its ticks together, when a drawing or a packet is due. It leaves no more
    /// of them unplayed than one update can play.
    fn next_tick_to_wake_at(&self, game: &Game, state: &MatchState) -> Tick {
        let has_work = |&tick: &Tick| {
            let time = self.schedule.time_of(tick);
            self.views.is_due(game.tick, STILL_DRAW_INTERVAL, tick)
                || state.ledger.seats().any(|seat| self.is_packet_due(state, seat, time))
        };
        let last = 1 + if self.is_waiting(game) { game.reach(MAX_TICKS) } else { game.tick };
        (game.tick + 1..last).find(has_work).unwrap_or(last)
    }

    /// Takes a newcomer's request for its seat.
    fn admit(
        &mut self,
        admission: &Signed<Occupant>,
        log: &mut Log,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let Occupant { id, seat, .. } = admission.body;
        match self.arrivals.request(admission, log)? {
            Answer::Accepted => {
                self.players[seat.index()] = Some(Player::new(id, log.sealed(), now))
            }
            Answer::SeatTaken => self.players[seat.index()] = None,
            Answer::Later => {}
            Answer::Outdated => return Ok(()),
        }
        self.expects_until = now + QUIET_AFTER;
        Ok(())
    }

    /// The player on `link`, unless it has no seat yet, or has left it.
    fn player_on(&mut self, link: &Link) -> Option<&mut Player> {
        self.players.iter_mut().flatten().find(|player| Some(player.occupant) == link.occupant())
    }

    fn end(&mut self, state: &mut MatchState, fault: Option<Fault>) {
        (self.game, self.play_out, self.signing_until) = (None, None, None);
        state.fault = fault.or(state.fault.take());
        state.closing = Some(Closing::at(state.ledger.log.sealed()));
        // A page may come back for the last view when the log takes no more requests.
        if state.ledger.header().rules.secret {
            state.storage.request(state.ledger.log.sealed());
        }
    }

    /// Draws the views that are due, for the seats' pages and for the feed. It cannot fail once the
    /// game has ended.
    fn show(&mut self, state: &mut MatchState, now: MatchTime) -> Result<(), Fault> {
        let MatchState { ledger, links, storage, view_feed, .. } = state;
        let (sealed, is_over) = (ledger.log.sealed(), self.game.is_none());
        let mut draw = |views: &mut Views, seat| match &mut self.game {
            Some(game) => views.draw(game, seat),
            None => Ok(()),
        };
        let views = &mut self.views;
        for (snapshots, link) in self.snapshots.iter_mut().zip(links) {
            if snapshots.wants_frame(link, views, (sealed, is_over), now) {
                let seat = viewpoint(link, &ledger.log);
                draw(views, seat)?;
                snapshots.add_frame(views, seat, ledger);
            }
            snapshots.release(storage, ledger.header().rules.secret);
        }
        let Some(feed) = view_feed else { return Ok(()) };
        let (last, is_over) = (feed.recorded_at(), is_over && self.play_out.is_none());
        let needed = if is_over { sealed } else { feed.last_beat(sealed) };
        let is_due = |last| last < needed || views.is_due(last, FEED_INTERVAL, sealed);
        if feed.is_recording(is_over) && last.is_none_or(is_due) {
            draw(views, None)?;
            let events = views.events(last.unwrap_or(sealed), sealed);
            feed.record(sealed, views.scene(None, ledger), events);
        }
        if let Some(tick) = feed.advance(ledger, now) {
            storage.request(tick);
        }
        Ok(())
    }
}

/// Draws the last tick for all who may yet ask for it.
fn draw_ending(views: &mut Views, game: &mut Game, log: &Log) -> Result<(), Fault> {
    let seats =
        (log.roster().seated().map(|occupant| occupant.seat)).filter(|&seat| !log.is_vacant(seat));
    seats.map(Some).chain([None]).try_for_each(|seat| views.draw(game, seat))
}

impl ModeHandler for HostedGame {
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let is_idle = parts.iter().any(|part| matches!(part, Part::Idle));
        if !is_idle {
            // What the page says must not count in ticks that are past.
            if self.game.as_ref().is_some_and(|game| self.is_waiting(game)) {
                self.update(state, now);
            }
            self.last_activity = now;
        }
        let link = &state.links[from.index()];
        if link.status.has(Flag::Leaves) && self.player_on(link).is_some() {
            self.players[from.index()] = None;
        }
        self.snapshots[from.index()].is_page_idle = is_idle;
        if let Some(player) = self.player_on(link) {
            player.is_idle = is_idle;
        }
        self.actions.stop_receipts(link);
        for part in parts {
            match part {
                Part::Actions(mut offer) => {
                    offer.actions.retain(|_| self.takes_actions);
                    self.actions.offer(Page::on(link)?, offer, &state.ledger.log)?;
                }
                Part::InputsSigned(tick, signature) => {
                    self.sign_requests.take(link, (tick, signature), &mut state.ledger)?;
                }
                Part::SnapshotInterval(milliseconds) => {
                    let interval = Duration::from_millis(milliseconds.into());
                    self.snapshots[from.index()].wanted_interval = interval;
                }
                Part::Join if self.game.is_some() => {
                    let admission = link.admission().ok_or(Refusal::BadAdmission)?;
                    self.admit(admission, &mut state.ledger.log, now)?;
                }
                Part::Commands(window) => {
                    let schedule = self.schedule;
                    let Some(player) = self.player_on(link) else { continue };
                    for (tick, input) in window.reports(MAX_COMMAND_TICKS)? {
                        if schedule.is_too_early(tick, now) {
                            return Err(Refusal::TooEarly);
                        }
                        player.report(tick, input, now);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn update(&mut self, state: &mut MatchState, now: MatchTime) {
        if state.ledger.closed_at().is_none() {
            match self.play(state, now) {
                // The views are still those of the tick at which all had left.
                Ok(true) if self.play_out.as_ref().is_some_and(PlayOut::is_sealing) => return,
                Ok(true) => {}
                Ok(false) => {
                    self.play_out = None;
                    let until = *self.signing_until.get_or_insert(now + SIGN_WITHIN);
                    if now < until && self.sign_requests.awaits_any(&state.links, now) {
                        return;
                    }
                    self.end(state, None);
                }
                Err(fault) => self.end(state, Some(fault)),
            }
        }
        while let Err(fault) = self.show(state, now) {
            self.end(state, Some(fault));
        }
    }

    fn is_behind(&self, _: &MatchState) -> bool {
        self.play_out.is_some()
    }

    fn next_update(&self, state: &MatchState, now: MatchTime) -> MatchTime {
        match &self.game {
            None if self.signing_until.is_some()
                && !self.sign_requests.awaits_any(&state.links, now) =>
            {
                now
            }
            Some(game) if now >= MatchTime::default() => {
                self.schedule.time_of(self.next_tick_to_wake_at(game, state))
            }
            _ => now.next_multiple(SERVER_INTERVAL),
        }
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        let (link, is_closed) = (&state.links[to.index()], state.ledger.closed_at().is_some());
        let stored = state.storage.stored().unwrap_or(0);
        if self.actions.owes_receipt(link, &state.ledger.log, stored) {
            return Some(Duration::ZERO);
        }
        // From the last tick on, the server updates only every `SERVER_INTERVAL`.
        if self.signing_until.is_some() && self.sign_requests.awaits(link) {
            return Some(Duration::ZERO);
        }
        self.snapshots[to.index()].interval(link, is_closed)
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        now: MatchTime,
    ) -> (Status, Vec<Part>) {
        let (link, snapshots) = (&state.links[to.index()], &mut self.snapshots[to.index()]);
        let mut parts = snapshots.parts(link, &self.views, &mut self.encoder, &state.ledger);
        let stored = state.storage.stored().unwrap_or(0);
        if let Some(receipt) = self.actions.take_receipt(link, &state.ledger.log, stored) {
            let bytes_left = receipt.bytes_left.filter(|_| self.takes_actions);
            parts.insert(0, Part::Receipt(Receipt { bytes_left, ..receipt }));
        }
        if state.ledger.closed_at().is_none()
            && let Some(request) = self.sign_requests.request(link, self.game.is_none(), now)
        {
            parts.insert(0, Part::SignRequest(request));
        }
        let tick = snapshots.ready_tick(link);
        let has_close = tick.is_some() && tick == state.ledger.closed_at();
        let reported = self.player_on(link).map_or(tick.unwrap_or(0), |player| player.reported.0);
        let status = Status::new(0, Cursor { term: 0, sealed: reported });
        (status.with(Flag::HasClose, has_close), parts)
    }
}
