//! Logs for the verifier. Nobody signs them, so they cost the generator next to nothing.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use rand::random;
use serde_json::{Value, json};
use tickseal_built_in::current_arena;
use tickseal_sim::format::FORMAT_1;
use tickseal_sim::{Hex, Rng};
use tokio::time::sleep;

use crate::TICK;
use crate::server::Server;

const TICKS: u32 = 3600;
const FLOOD: u32 = 100;
const FLOOD_INTERVAL: Duration = Duration::from_millis(20);

/// A minute of the arena in which four players press keys at random. No two are alike.
fn log() -> String {
    let header = json!({ "log": {
        "format": FORMAT_1,
        "module": current_arena(),
        "options": json!({ "ticks": TICKS }).to_string(),
        "seats": 4,
        "seed": Hex::<32>(random()),
        "tickMicros": TICK.as_micros(),
    }});
    let (mut text, mut rng, mut inputs) = (format!("{header}\n"), Rng::new(&random()), json!([]));
    for tick in 1..=TICKS {
        if tick % 10 == 1 {
            inputs = json!([(); 4].map(|()| format!("{:02x}", 1 + rng.below(15))));
        }
        text += &format!("{{\"seal\":{{\"inputs\":{inputs},\"tick\":{tick}}}}}\n");
    }
    text
}

/// Gives the replay's id.
pub(crate) async fn upload(server: &Server) -> Result<String> {
    let answer: Value = server.request("POST /v1/replays", &log()).await?.parse()?;
    Ok(answer["id"].as_str().context("no id")?.to_owned())
}

/// Uploads within two seconds what takes the verifier far longer.
pub(crate) async fn flood(server: &Server) -> Result<Vec<String>> {
    let one = async |number| {
        sleep(FLOOD_INTERVAL * number).await;
        upload(server).await
    };
    try_join_all((0..FLOOD).map(one)).await
}
