//! What the lodged checkpoints of one match show.

use std::time::Duration;

use serde_json::{Value, json};
use tickseal_netcode::LodgedStatus;
use tickseal_sim::format::MatchId;
use tickseal_store::{LodgedRow, Store, StoreError};

use crate::limits::LODGED_STALE_AFTER;

/// The `lodged` of a match or of a report, if the server has any. It says what the server saw, and
/// never why: a player whose connection failed, or whom the sealer dropped, looks like one who closed
/// the tab.
pub async fn lodged_summary(store: &Store, id: MatchId) -> Result<Option<Value>, StoreError> {
    let seats: Vec<_> = store.lodged(&id.to_string()).await?.into_iter().map(describe).collect();
    let agreed_tick = seats.iter().filter_map(|it| it["agreed"]["body"]["tick"].as_u64()).max();
    let agreed = match agreed_tick {
        Some(tick) => format!("The server saw all who were playing sign the same at tick {tick}."),
        None => "The server saw no tick for which all players signed the same.".into(),
    };
    let sentences: Vec<_> = [agreed].into_iter().chain(seats.iter().filter_map(sentence)).collect();
    Ok((!seats.is_empty()).then(
        || json!({ "message": sentences.join(" "), "agreedTick": agreed_tick, "players": seats }),
    ))
}

fn describe((row, age): (LodgedRow, Duration)) -> Value {
    let parse = |json: &str| json.parse::<Value>().ok();
    // No server has this player any more.
    let is_stale = row.status == <&str>::from(LodgedStatus::Playing) && age > LODGED_STALE_AFTER;
    json!({
        "occupant": row.occupant,
        "seat": row.seat,
        "player": parse(&row.player),
        "status": if is_stale { LodgedStatus::Silent.into() } else { row.status.as_str() },
        "heardAt": row.heard_tick,
        "latest": row.latest.as_deref().and_then(parse),
        "agreed": row.agreed.as_deref().and_then(parse),
    })
}

fn sentence(player: &Value) -> Option<String> {
    let (seat, occupant, heard_at) = (&player["seat"], &player["occupant"], &player["heardAt"]);
    let who = match seat == occupant {
        true => format!("Seat {seat}"),
        false => format!("Seat {seat} (occupant {occupant})"),
    };
    Some(match player["status"].as_str()? {
        "ended" => format!("{who} signed an ending at tick {}.", player["latest"]["body"]["tick"]),
        "left" => format!("{who} said that it was leaving."),
        "silent" if heard_at.is_null() => format!("{who} was never heard by the server."),
        "silent" => format!(
            "{who} went silent at tick {heard_at}, which a lost connection may have caused, or a \
             sealer that dropped it."
        ),
        _ => return None,
    })
}
