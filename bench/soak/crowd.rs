//! Everybody but the relayed players. Each visit, once over, is followed by a new one.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rand::random;
use serde_json::{Value, json};
use tickseal_built_in::current_arena;
use tickseal_sim::format::{Mode, Rules, SecretKey};
use tickseal_sim::{Hex, Tick};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep_until};

use crate::players::{Players, Tally};
use crate::rooms::{Visitor, start_round};
use crate::server::Server;
use crate::{TICK, VISIT, Window, uploads};

const SEATS: usize = 4;
const LOBBIES: u32 = 500;
/// In each lobby. The message goes to the three others.
const MESSAGE_INTERVAL: Duration = Duration::from_secs(1);
/// Of each of `refereed` and `hosted`.
const MATCHES: u32 = 15;
/// With its countdown and its ending, a match fits into a visit.
const MATCH_TICKS: Tick = 55 * 60;
/// Each once in a visit's time.
const RECORD_WRITES: u32 = 1200;
const UPLOADS: u32 = 6;

/// What the crowd has seen since that was last taken.
#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) play: Tally,
    /// How long the hub took to answer each message.
    pub(crate) answers: Vec<Duration>,
    pub(crate) failures: Vec<String>,
}

pub(crate) struct Crowd {
    server: Rc<Server>,
    window: Window,
    play: Rc<RefCell<Tally>>,
    seen: RefCell<Seen>,
}

impl Crowd {
    /// It comes to full strength within the first visit's time.
    pub(crate) fn gather(server: &Rc<Server>, window: Window) -> Rc<Self> {
        let (server, play, seen) = (server.clone(), Rc::default(), RefCell::default());
        let crowd = Rc::new(Self { server, window, play, seen });
        crowd.repeat(LOBBIES, async |crowd, _| crowd.chat().await);
        crowd.repeat(2 * MATCHES, async |crowd, number| {
            crowd.play(if number % 2 == 0 { Mode::Hosted } else { Mode::Refereed }).await
        });
        crowd.repeat(RECORD_WRITES, async |crowd, number| crowd.write_record(number).await);
        crowd.repeat(UPLOADS, async |crowd, _| uploads::upload(&crowd.server).await.map(drop));
        crowd
    }

    pub(crate) fn take(&self) -> Seen {
        Seen { play: self.play.take(), ..self.seen.take() }
    }

    /// Starts `count` visits, evenly spread, in every visit's time.
    fn repeat(
        self: &Rc<Self>,
        count: u32,
        visit: impl AsyncFn(&Self, u32) -> Result<()> + Copy + 'static,
    ) {
        for number in 0..count {
            let crowd = self.clone();
            spawn_local(async move {
                let mut due = crowd.window.start + VISIT * number / count;
                while due < crowd.window.end {
                    sleep_until(due).await;
                    if let Err(error) = visit(&crowd, number).await {
                        crowd.seen.borrow_mut().failures.push(format!("{error:#}"));
                    }
                    due += VISIT;
                }
            });
        }
    }

    /// Four clients open a room, take turns to talk, and hang up without a goodbye.
    async fn chat(&self) -> Result<()> {
        let (began, code) = (Instant::now(), Hex::<8>(random()));
        let entry =
            json!({ "protocol": 1, "game": "chat", "code": code, "room": { "size": SEATS } });
        let mut visitors = Vec::new();
        for _ in 0..SEATS {
            let mut visitor = Visitor::log_in(self.server.http).await?;
            visitor.call("join", entry.clone()).await?;
            visitors.push(visitor);
        }
        for turn in 1..VISIT.div_duration_f64(MESSAGE_INTERVAL) as u32 {
            sleep_until(began + MESSAGE_INTERVAL * turn).await;
            let (asked, message) = (Instant::now(), json!({ "data": "x".repeat(100) }));
            visitors[turn as usize % SEATS].call("send", message).await?;
            self.seen.borrow_mut().answers.push(asked.elapsed());
        }
        Ok(())
    }

    async fn play(&self, mode: Mode) -> Result<()> {
        let rules = Rules {
            deadline_ms: 400,
            leave_after_ms: None,
            secret: false,
            mode,
            module: current_arena().into(),
            options: json!({ "ticks": MATCH_TICKS }).to_string(),
            tick_micros: TICK.as_micros() as u32,
        };
        let keys: Vec<_> = (0..SEATS).map(|_| SecretKey::from_seed(&random())).collect();
        let (header, start) = start_round(self.server.http, &rules, &keys).await?;
        let players =
            Players { header, keys, start, are_stand_ins: mode == Mode::Refereed, commands: None };
        let in_play = start..start + TICK * MATCH_TICKS;
        players.play(self.server.http, MATCH_TICKS, in_play, self.play.clone()).await
    }

    async fn write_record(&self, number: u32) -> Result<()> {
        let (name, data) = (format!("player/{number}"), json!({ "save": Hex::<32>(random()) }));
        let item =
            json!({ "topic": "record", "action": "write", "recordName": name, "data": data });
        let answer =
            self.server.request("POST /api", &json!({ "body": [item] }).to_string()).await?;
        ensure!(answer.parse::<Value>()?["result"] == "SUCCESS", "a write failed: {answer}");
        Ok(())
    }
}
