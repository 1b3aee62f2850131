//! The players of one match: real netcode on real sockets, with their links to each other in memory.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{FutureExt, SinkExt, StreamExt};
use rand::random;
use serde_json::json;
use tickseal_arena::{Arena, Bot};
use tickseal_netcode::{Client, MatchTime, Outcome, Settings, Via, join, version_of};
use tickseal_sandbox::RandomCommands;
use tickseal_sim::format::{Header, Mode, SecretKey, Signed};
use tickseal_sim::{Body, Command, Game, Native, Presence, Rng, Seat, Setup, Tick, v2};
use tokio::time::{Instant, MissedTickBehavior, interval};
use tokio_tungstenite::tungstenite::Message;

use crate::rooms::{Socket, open, prove};
use crate::{TICK, Window};

/// A browser sends to a referee in every third frame, so stand-ins need no frames in between.
const STAND_IN_FRAME: Duration = Duration::from_millis(50);
const FRAMES_BETWEEN_SAMPLES: u32 = 7;
/// How long after its last tick a match may take to end.
const PATIENCE: Duration = Duration::from_secs(30);

/// What all players see while the server is measured.
#[derive(Default)]
pub(crate) struct Tally {
    /// How old the newest tick from the server was, at each sample.
    pub(crate) lags: Vec<Duration>,
    /// How long a seat took to read its socket and to update, at each sample.
    pub(crate) updates: Vec<Duration>,
    pub(crate) frames_up: u64,
    pub(crate) frames_down: u64,
    pub(crate) bytes_up: u64,
    pub(crate) bytes_down: u64,
}

pub(crate) struct Players {
    pub(crate) header: Signed<Header>,
    pub(crate) keys: Vec<SecretKey>,
    pub(crate) start: Instant,
    /// Whether they play [`StandIn`] in place of the arena.
    pub(crate) are_stand_ins: bool,
    /// What they send in a game other than the arena.
    pub(crate) commands: Option<RandomCommands>,
}

/// Counts the arena's ticks and skips its physics, which no one core could run for thousands of
/// players. All seats sign the same states, so a referee does for them what it does for any.
#[derive(Clone)]
struct StandIn(Tick);

impl Game for StandIn {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        let options: serde_json::Value = setup.options.parse().map_err(|_| "no JSON")?;
        Ok(Self(options["ticks"].as_u64().ok_or("no ticks")? as Tick))
    }

    fn step(&mut self, _: &[Command], _: &[Presence]) {
        self.0 -= 1;
    }

    fn hash(&self) -> u64 {
        self.0.into()
    }

    fn result(&self) -> Option<String> {
        (self.0 == 0).then(|| "over".into())
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

struct Player {
    client: Box<dyn Client>,
    socket: Socket,
    /// Without one, it presses keys at random.
    bot: Option<Bot>,
    command: Command,
}

impl Players {
    /// Plays to the close, which every seat must get.
    pub(crate) async fn play(
        self,
        server: SocketAddr,
        ticks: Tick,
        window: Window,
        tally: Rc<RefCell<Tally>>,
    ) -> Result<()> {
        let mut players = Vec::new();
        for seat in Seat::all(self.keys.len()) {
            players.push(self.take_seat(server, seat).await?);
        }
        let tick = Duration::from_micros(self.header.body.rules.tick_micros.into());
        let (mut rng, mut count) = (Rng::new(&random()), 0);
        let mut frames = interval(if self.are_stand_ins { STAND_IN_FRAME } else { TICK });
        frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while players.iter().any(|player| player.client.outcome().is_none()) {
            frames.tick().await;
            count += 1;
            let instant = Instant::now();
            ensure!(instant < self.start + tick * ticks + PATIENCE, "a match did not end");
            let now = MatchTime::default() + (instant - self.start) - (self.start - instant);
            let mut seen = Tally::default();
            for seat in Seat::all(players.len()) {
                let (player, began) = (&mut players[seat.index()], Instant::now());
                player.read(now, &mut seen)?;
                player.act(now, self.commands, &mut rng);
                if count % FRAMES_BETWEEN_SAMPLES == 0 {
                    seen.updates.push(began.elapsed());
                    let newest = player.client.statistics(now).confirmed;
                    seen.lags.push(instant - (self.start + tick * newest));
                }
                for (via, bytes) in player.client.transmit(now) {
                    if let Via::Link(to) = via {
                        _ = players[to.index()].client.receive(Via::Link(seat), &bytes, now);
                    } else {
                        seen.frames_up += 1;
                        seen.bytes_up += bytes.len() as u64;
                        players[seat.index()].socket.send(Message::binary(bytes)).await?;
                    }
                }
            }
            if window.contains(&instant) {
                tally.borrow_mut().add(seen);
            }
        }
        for outcome in players.iter().map(|player| player.client.outcome()) {
            ensure!(outcome == Some(&Outcome::Closed), "a seat ended with {outcome:?}");
        }
        Ok(())
    }

    async fn take_seat(&self, server: SocketAddr, seat: Seat) -> Result<Player> {
        let (header, key) = (&self.header, &self.keys[seat.index()]);
        let mut socket =
            open(server, &format!("/v1/matches/{}/live", header.body.match_id)).await?;
        let challenge = socket.next().await.context("no challenge")??.into_text()?;
        let (version, proof) = (version_of(&header.body), prove(key, &challenge));
        let hello = json!({ "version": version, "header": header, "seat": seat, "proof": proof });
        socket.send(Message::text(hello.to_string())).await?;
        let engine = match header.body.rules.mode {
            Mode::Hosted => None,
            _ if self.are_stand_ins => Some(Native::<StandIn>::boxed()),
            _ => Some(v2::Native::<Arena>::boxed()),
        };
        let client = join(header.clone(), None, key.clone(), engine, Settings::default())?;
        let bot = (!self.are_stand_ins).then(|| Bot::new(seat, &random()));
        Ok(Player { client, socket, bot, command: Command::NEUTRAL })
    }
}

impl Player {
    fn read(&mut self, now: MatchTime, seen: &mut Tally) -> Result<()> {
        while let Some(message) = self.socket.next().now_or_never() {
            if let Message::Binary(frame) = message.context("the server hung up")?? {
                seen.frames_down += 1;
                seen.bytes_down += frame.len() as u64;
                _ = self.client.receive(Via::Socket, &frame, now);
            }
        }
        Ok(())
    }

    fn act(&mut self, now: MatchTime, commands: Option<RandomCommands>, rng: &mut Rng) {
        if let Some(commands) = commands {
            self.command = commands.hold_or_draw(self.command, rng);
        } else if let Some(bot) = &mut self.bot {
            self.command = bot.play(&self.client.view(now).bodies);
        } else if rng.below(3) == 0 {
            self.command = Command::new(&[1 + rng.below(15) as u8]).unwrap_or(Command::NEUTRAL);
        }
        self.client.update(now, Some(self.command));
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.lags.extend(other.lags);
        self.updates.extend(other.updates);
        self.bytes_up += other.bytes_up;
        self.frames_up += other.frames_up;
        self.frames_down += other.frames_down;
        self.bytes_down += other.bytes_down;
    }
}
