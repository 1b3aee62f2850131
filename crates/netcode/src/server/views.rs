//! Draws a `hosted` game for each seat, and for watchers. Drawing can cost more than a step, so it
//! waits until somebody needs the view.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use tickseal_sim::format::{FORMAT_2, Header, Input};
use tickseal_sim::{Body, Fault, Seat, Tick, body_data};

use super::game::Game;
use crate::events::events_in;
use crate::ledger::{Ledger, TickSummary};
use crate::limits::{
    EVENTS_KEPT_FOR, HEARTBEAT_INTERVAL, MAX_DRAWING_BYTES, STILL_AFTER, STILL_DRAW_INTERVAL,
};
use crate::scene::{Scene, TickEvents};
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;

/// What the game drew for one seat, or for watchers.
#[derive(Clone, Default)]
struct Drawing {
    tick: Option<Tick>,
    bodies: Rc<[u8]>,
    json: Rc<str>,
}

/// The game's `view`, which serves everybody unless the game has `view_for`.
#[derive(Default)]
struct CommonView {
    tick: Option<Tick>,
    bodies: Rc<[u8]>,
    events: Vec<u8>,
}

pub(super) struct Views {
    schedule: Schedule,
    max_bytes: usize,
    /// The newest for watchers, and then for each seat.
    drawings: Vec<Drawing>,
    common: CommonView,
    events: VecDeque<(Tick, Vec<u8>)>,
    has_player_view: bool,
    /// Those of the last tick.
    inputs: Vec<Input>,
    /// The last tick with an action or an admission.
    last_entry: Tick,
    /// The last tick with an event or an admission, which a page gets even if its scene is the same.
    last_notice: Tick,
    /// The last tick with any of those, a changed input or a changed drawing.
    last_change: Tick,
}

impl CommonView {
    fn draw(&mut self, game: &mut Game) -> Result<&Self, Fault> {
        if self.tick != Some(game.tick) {
            let view = game.view()?;
            *self =
                Self { tick: Some(game.tick), bodies: bodies_of(&view), events: events_of(&view) };
        }
        Ok(self)
    }
}

impl Views {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            schedule: Schedule::new(&header.rules),
            max_bytes: if header.format >= FORMAT_2 { MAX_DRAWING_BYTES } else { usize::MAX },
            drawings: vec![Drawing::default(); 1 + header.size],
            common: CommonView::default(),
            events: VecDeque::new(),
            has_player_view: false,
            inputs: Vec::new(),
            last_entry: 0,
            last_notice: 0,
            last_change: 0,
        }
    }

    /// Takes note of a tick that the game is about to play.
    pub(super) fn before_step(&mut self, next: &SealedTick) {
        let tick = next.seal.tick;
        for newcomer in next.newcomers() {
            self.drawings[index(Some(newcomer.seat))] = Drawing::default();
            self.last_notice = tick;
        }
        if !next.entries.is_empty() {
            (self.last_entry, self.last_change) = (tick, tick);
        }
        if self.inputs != next.seal.inputs {
            (self.inputs, self.last_change) = (next.seal.inputs.clone(), tick);
        }
    }

    /// Collects the events of the tick that the game has played. They are public, so they are those
    /// of the watchers' view.
    pub(super) fn after_step(&mut self, game: &mut Game) -> Result<(), Fault> {
        let events = match game.events()? {
            Some(view) => events_of(&view),
            None => match game.view_for(None)? {
                Some(view) => events_of(&view),
                None => self.common.draw(game)?.events.clone(),
            },
        };
        if !events.is_empty() {
            self.events.push_back((game.tick, events));
            (self.last_notice, self.last_change) = (game.tick, game.tick);
        }
        let forgotten = game.tick.saturating_sub(self.schedule.ticks_in(EVENTS_KEPT_FOR));
        while self.events.pop_front_if(|events| events.0 <= forgotten).is_some() {}
        Ok(())
    }

    /// Whether the game waits for a move, as one with JSON views mostly does.
    pub(super) fn is_still(&self, sealed: Tick) -> bool {
        self.has_player_view && sealed > self.last_change + self.schedule.ticks_in(STILL_AFTER)
    }

    /// Whether one who gets a view every `interval`, and got the last at `drawn_at`, is due another.
    pub(super) fn is_due(&self, drawn_at: Tick, interval: Duration, sealed: Tick) -> bool {
        let interval = match self.is_still(sealed) {
            true => STILL_DRAW_INTERVAL,
            false => interval.min(HEARTBEAT_INTERVAL),
        };
        let stride =
            self.schedule.ticks_in(interval.saturating_sub(self.schedule.tick_length() / 2)).max(1);
        // At multiples of the stride, so that one drawing can serve all seats.
        self.last_entry > drawn_at || sealed / stride > drawn_at / stride
    }

    /// Draws the game for a seat, or for watchers, unless that is done for its tick.
    pub(super) fn draw(&mut self, game: &mut Game, seat: Option<Seat>) -> Result<(), Fault> {
        let drawing = &mut self.drawings[index(seat)];
        if drawing.tick == Some(game.tick) {
            return Ok(());
        }
        let bodies = match game.view_for(seat)? {
            Some(view) => bodies_of(&view),
            None => self.common.draw(game)?.bodies.clone(),
        };
        let json = game.player_view(seat)?.unwrap_or_default();
        let (bytes, most) = (bodies.len() + json.len(), self.max_bytes);
        if bytes > most {
            return Err(Fault(format!("a view has {bytes} bytes, and `hosted` allows {most}")));
        }
        self.has_player_view |= !json.is_empty();
        if bodies != drawing.bodies {
            (drawing.bodies, self.last_change) = (bodies, game.tick);
        }
        if *json != *drawing.json {
            (drawing.json, self.last_change) = (json.into(), game.tick);
        }
        drawing.tick = Some(game.tick);
        Ok(())
    }

    /// The newest tick for a seat, or for watchers. A game that has failed draws no more, so its last
    /// scenes have an older drawing.
    pub(super) fn scene(&self, seat: Option<Seat>, ledger: &Ledger) -> Scene {
        let Drawing { bodies, json, .. } = self.drawings[index(seat)].clone();
        let presence = ledger.log.presence(ledger.log.sealed());
        let ending = ledger.attestations.ending(None).map(TickSummary::from);
        let shown = |hash| if ledger.header().rules.secret { 0 } else { hash };
        Scene {
            bodies,
            json,
            presence: presence.into_iter().map(|presence| presence as u8).collect(),
            result: ending.and_then(|ending| Some((ending.result?, shown(ending.hash)))),
        }
    }

    /// Whether there has been an event or an admission after `tick`.
    pub(super) fn has_notice_after(&self, tick: Tick) -> bool {
        self.last_notice > tick
    }

    /// The events of the ticks after `after` and through `through`, as far as they are kept.
    pub(super) fn events(&self, after: Tick, through: Tick) -> TickEvents {
        let events = self.events.iter().filter(|events| events.0 > after && events.0 <= through);
        events.cloned().collect()
    }
}

fn index(seat: Option<Seat>) -> usize {
    seat.map_or(0, |seat| 1 + seat.index())
}

fn events_of(view: &[u8]) -> Vec<u8> {
    let mut events = Vec::new();
    events_in(view).for_each(|event| event.encode(&mut events));
    events
}

/// A view without its events.
fn bodies_of(view: &[u8]) -> Rc<[u8]> {
    let (records, data) = body_data::split(view);
    let mut bodies = Vec::with_capacity(view.len());
    for record in records.chunks_exact(Body::ENCODED_LEN) {
        if events_in(record).next().is_none() {
            bodies.extend_from_slice(record);
        }
    }
    bodies.extend_from_slice(data);
    bodies.into()
}
