//! A match of bots in virtual time.

use std::time::Duration;

use serde::Deserialize;
use tickseal_netcode::simulation::{self, Bot, Conditions, Lobby};
use tickseal_netcode::{ActError, Notice, Outcome, Server, Settings};
use tickseal_sim::abi::Host;
use tickseal_sim::format::{Mode, Rules};
use tickseal_sim::{Command, Seat};
use wasm_bindgen::prelude::*;

use crate::ModuleExports;
use crate::session::json;

#[wasm_bindgen]
extern "C" {
    /// The games and the bots.
    #[derive(Clone)]
    #[wasm_bindgen(typescript_type = "object")]
    pub type Players;

    /// A new game for a seat, or for the server.
    #[wasm_bindgen(method)]
    fn engine(this: &Players, seat: Option<u8>) -> ModuleExports;
    /// `view` is good only during the call.
    #[wasm_bindgen(method)]
    fn command(this: &Players, seat: u8, tick: u32, view: &[u8]) -> Vec<u8>;
    /// A seat's player view has changed.
    #[wasm_bindgen(method)]
    fn see(this: &Players, seat: u8, json: Option<&str>);
    /// A seat's oldest action has been sealed, or else `refusal` is the SDK's error as JSON.
    #[wasm_bindgen(method)]
    fn settle(this: &Players, seat: u8, refusal: Option<String>);
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    rules: Rules,
    /// By seat.
    starters: Vec<Option<Player>>,
    join_in_progress: bool,
    seed: u32,
    delay_ms: u16,
    loss: f32,
    input_delay: u8,
}

#[derive(Deserialize)]
struct Player {
    name: String,
    user: String,
    /// JSON text.
    metadata: String,
}

impl From<Player> for Bot {
    fn from(Player { name, user, metadata }: Player) -> Self {
        Self { name, user, metadata }
    }
}

/// A match of bots in virtual time.
#[wasm_bindgen]
pub struct Simulation {
    inner: simulation::Simulation,
    players: Players,
    mode: Mode,
    seats: usize,
    /// By seat, what `players` was last told.
    player_views: Vec<Option<String>>,
}

#[wasm_bindgen]
impl Simulation {
    /// Seats the bots. `plan` is JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(plan: &str, players: Players) -> Result<Self, JsError> {
        let given: Plan = serde_json::from_str(plan)?;
        let delay = Duration::from_millis(given.delay_ms.into());
        let plan = simulation::Plan {
            rules: given.rules,
            players: given.starters.len(),
            lobby: Some(Lobby {
                starters: given.starters.into_iter().map(|seat| seat.map(Bot::from)).collect(),
                join_in_progress: given.join_in_progress,
                watch_delay_ms: None,
                bundle: None,
            }),
            seed: given.seed.into(),
            conditions: Conditions { delay, jitter: delay / 4, loss: given.loss, duplication: 0.0 },
            settings: Settings { input_delay: given.input_delay, ..Settings::default() },
        };
        plan.header().body.check().map_err(|flaw| JsError::new(&flaw))?;
        let games = players.clone();
        let inner = simulation::Simulation::new(&plan, move |seat| {
            Box::new(Host(games.engine(seat.map(|seat| seat.0))))
        })?;
        let (mode, seats) = (plan.rules.mode, plan.players);
        let mut simulation = Self { inner, players, mode, seats, player_views: vec![None; seats] };
        simulation.check_games()?;
        simulation.show_player_views();
        Ok(simulation)
    }

    /// Lets a few milliseconds pass, and fails if a game does. Returns the desyncs that were found, if
    /// any were, as a JSON list of `[tick, seat, other seat]`.
    pub fn step(&mut self) -> Result<Option<String>, JsError> {
        self.inner.step(|seat, view| {
            let bytes = self.players.command(seat.0, view.tick, &view.bodies);
            Command::new(&bytes).unwrap_or(Command::NEUTRAL)
        });
        self.check_games()?;
        self.show_player_views();
        let mut desyncs = Vec::new();
        for peer in &mut self.inner.peers {
            for notice in peer.notices.drain(..) {
                match notice {
                    Notice::Desync { tick, seats } => {
                        desyncs.extend(seats.iter().map(|&other| (tick, peer.seat, other)));
                    }
                    Notice::Action { outcome, .. } => {
                        self.players.settle(peer.seat.0, outcome.err().map(refusal));
                    }
                    _ => {}
                }
            }
        }
        Ok((!desyncs.is_empty()).then(|| json::to_string(&desyncs)))
    }

    /// Sends an action of a seat. `value` is JSON.
    pub fn act(&mut self, seat: u8, value: String) {
        if let Some(peer) = self.inner.peer_in(Seat(seat))
            && let Err(error) = self.inner.act(peer, value)
        {
            self.players.settle(seat, Some(refusal(error)));
        }
    }

    /// Makes a seat start to leave.
    pub fn leave(&mut self, seat: u8) {
        let now = self.inner.now();
        if let Some(peer) = self.inner.peer_in(Seat(seat)) {
            self.inner.peers[peer].client.leave(now);
        }
    }

    /// Brings a newcomer to a seat, unless somebody is still in it. `player` is JSON.
    pub fn join(&mut self, seat: u8, player: &str) -> Result<bool, JsError> {
        if self.inner.is_taken(Seat(seat)) {
            return Ok(false);
        }
        let player: Player = serde_json::from_str(player)?;
        self.inner.admit(Seat(seat), Some(player.into()))?;
        self.show_player_views();
        Ok(true)
    }

    /// The time since the start.
    pub fn seconds(&self) -> f64 {
        self.inner.now().0 as f64 / 1e6
    }

    /// Whether the match has ended for every seat, and for the server if it seals.
    #[wasm_bindgen(js_name = isOver)]
    pub fn is_over(&self) -> bool {
        let is_closed = self.inner.server.as_ref().is_some_and(Server::is_closed);
        self.inner.is_over() && (self.mode == Mode::Mesh || is_closed)
    }

    /// What the game ended with, for the first seat that saw it end.
    pub fn result(&self) -> Option<String> {
        self.inner.peers.iter().find_map(|peer| Some(peer.client.result()?.0.to_owned()))
    }

    /// The statistics of each seat's last player, as a JSON list with null where there was none.
    pub fn statistics(&self) -> String {
        let of_seat = |seat| {
            let peer = &self.inner.peers[self.inner.peer_in(seat)?];
            Some(json::Statistics::from(peer.client.statistics(self.inner.now())))
        };
        json::to_string(&Seat::all(self.seats).map(of_seat).collect::<Vec<_>>())
    }

    /// The server's replay, or in `mesh` the longest that a seat has.
    pub fn replay(&self) -> String {
        let of_seats = self.inner.peers.iter().filter_map(|peer| peer.client.replay());
        let of_server = self.inner.server.as_ref().and_then(Server::replay);
        of_server.or_else(|| of_seats.max_by_key(String::len)).unwrap_or_default()
    }

    fn show_player_views(&mut self) {
        for (seat, shown) in Seat::all(self.seats).zip(&mut self.player_views) {
            let peer = self.inner.peer_in(seat).map(|peer| &self.inner.peers[peer]);
            let view = peer.and_then(|peer| peer.client.player_view());
            if view != shown.as_deref() {
                self.players.see(seat.0, view);
                *shown = view.map(str::to_owned);
            }
        }
    }

    fn check_games(&mut self) -> Result<(), JsError> {
        let of_seat = self.inner.peers.iter().find_map(|peer| match peer.client.outcome() {
            Some(Outcome::GameFailed(fault)) => Some(fault.clone()),
            _ => None,
        });
        let fault = of_seat.or_else(|| self.inner.server.as_mut()?.take_fault());
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    }
}

fn refusal(error: ActError) -> String {
    json::to_string(&json::act_error(error))
}
