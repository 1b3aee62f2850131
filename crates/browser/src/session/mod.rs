//! One player's or watcher's part in a match.

mod feed;
pub(crate) mod json;
#[cfg(test)]
mod typescript;

use std::time::Duration;

use tickseal_netcode::{Client, MatchTime, Outcome, Refusal, Settings, Via};
use tickseal_sim::abi::Host;
use tickseal_sim::format::SecretKey;
use tickseal_sim::{Command, Engine, Seat, v2};
use wasm_bindgen::prelude::*;

pub use self::feed::FeedLines;
use crate::exports::ModuleExports;

/// One player's part in a match. Times are milliseconds since the match's start. `via` is the seat
/// at the other end of a link, or nothing for the socket to the server.
#[wasm_bindgen]
pub struct Session(Box<dyn Client>);

#[wasm_bindgen]
extern "C" {
    /// Where packets go.
    #[wasm_bindgen(typescript_type = "{ send(via: number | undefined, bytes: Uint8Array): void }")]
    pub type PacketSink;

    /// `bytes` is a view of this module's memory, good only during the call.
    #[wasm_bindgen(method)]
    fn send(this: &PacketSink, via: Option<u8>, bytes: &[u8]);
}

#[wasm_bindgen]
impl Session {
    /// Takes the seat of the `admission`, or else that of the starter whose key comes from `seed`.
    /// `header`, `admission` and `settings` are JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(
        header: &str,
        admission: Option<String>,
        seed: &[u8],
        game: Option<ModuleExports>,
        settings: &str,
    ) -> Result<Self, JsError> {
        let key = SecretKey::from_seed(seed.try_into()?);
        let settings = parse_settings(settings)?;
        let engine = game.map(|game| Box::new(Host(game)) as Box<dyn Engine>);
        let header = serde_json::from_str(header)?;
        let admission = admission.as_deref().map(serde_json::from_str).transpose()?;
        Ok(Self(tickseal_netcode::join(header, admission, key, engine, settings)?))
    }

    /// Watches a match of any mode. Each binary message of its feed is a packet from the server.
    /// A secret match needs no `game`.
    pub fn watch(
        header: &str,
        game: Option<ModuleExports>,
        settings: &str,
    ) -> Result<Self, JsError> {
        let (header, settings) = (serde_json::from_str(header)?, parse_settings(settings)?);
        let engine = game.map(|game| Box::new(Host(game)) as Box<dyn Engine>);
        Ok(Self(tickseal_netcode::watch(header, engine, settings)?))
    }

    /// Takes a packet. One that is refused changes nothing. Returns the packet's version, if it was
    /// refused for that.
    pub fn receive(&mut self, via: Option<u8>, bytes: &[u8], now: f64) -> Option<u16> {
        let via = via.map_or(Via::Socket, |seat| Via::Link(Seat(seat)));
        match self.0.receive(via, bytes, time(now)) {
            Err(Refusal::UnsupportedVersion(version)) => Some(version),
            _ => None,
        }
    }

    /// Brings the match up to `now`, and sends what is due. Without a command the player is away.
    /// Returns a JSON list of what the game should know, if there is anything.
    pub fn update(
        &mut self,
        now: f64,
        command: Option<Vec<u8>>,
        is_hidden: bool,
        sink: &PacketSink,
    ) -> Result<Option<String>, JsError> {
        let too_long =
            || JsError::new(&format!("a command has at most {} bytes", Command::MAX_LEN));
        let command = command.map(|bytes| Command::new(&bytes).ok_or_else(too_long)).transpose()?;
        self.0.set_hidden(is_hidden);
        let notices = self.0.update(time(now), command);
        for (via, bytes) in self.0.transmit(time(now)) {
            sink.send(if let Via::Link(seat) = via { Some(seat.0) } else { None }, &bytes);
        }
        let notices: Vec<_> = notices.into_iter().map(json::Notice::from).collect();
        Ok((!notices.is_empty()).then(|| json::to_string(&notices)))
    }

    /// Whether the next update should follow at once.
    #[wasm_bindgen(js_name = isBehind)]
    pub fn is_behind(&self) -> bool {
        self.0.is_behind()
    }

    /// Whether a packet has brought something that should not wait for the next tick's update.
    #[wasm_bindgen(js_name = wantsUpdate)]
    pub fn wants_update(&self) -> bool {
        self.0.wants_update()
    }

    /// Queues a JSON value, which leaves with the next update. Returns JSON too: the id that its
    /// notice will have, or why it is refused.
    pub fn act(&mut self, value: String, now: f64) -> String {
        match self.0.act(value, time(now)) {
            Ok(id) => json::to_string(&id),
            Err(error) => json::to_string(&json::act_error(error)),
        }
    }

    /// What a reloaded page needs in order to deliver this one's actions, if that has changed.
    #[wasm_bindgen(js_name = takeSavedActions)]
    pub fn take_saved_actions(&mut self) -> Option<String> {
        self.0.take_saved_actions().map(|saved| json::to_string(&saved))
    }

    /// Takes that in the reloaded page, before any other call. Other text counts as nothing saved.
    #[wasm_bindgen(js_name = restoreActions)]
    pub fn restore_actions(&mut self, saved: &str) {
        self.0.restore_actions(serde_json::from_str(saved).unwrap_or_default());
    }

    /// Starts to leave.
    pub fn leave(&mut self, now: f64) {
        self.0.leave(time(now));
    }

    /// The bodies to draw at `now`.
    pub fn view(&self, now: f64) -> Vec<u8> {
        self.0.view(time(now)).bodies
    }

    /// The bodies at the newest tick that no rollback can change.
    #[wasm_bindgen(js_name = confirmedView)]
    pub fn confirmed_view(&self) -> Vec<u8> {
        self.0.confirmed_view().bodies
    }

    /// The game's JSON for this seat or watcher, if it has any.
    #[wasm_bindgen(js_name = playerView)]
    pub fn player_view(&self) -> Option<String> {
        self.0.player_view().map(str::to_owned)
    }

    /// Whether anybody is in each seat, in the numbering that games get.
    pub fn presence(&self) -> Vec<u8> {
        let seats = self.0.occupants().into_iter().zip(self.0.presence());
        let code = |(occupant, presence)| match occupant {
            Some(_) => presence as u8,
            None => v2::Presence::Empty as u8,
        };
        seats.map(code).collect()
    }

    /// Who has each seat or had it last, as a JSON list with null where nobody has.
    pub fn players(&self) -> String {
        json::to_string(&self.0.occupants())
    }

    /// How the match is going, as JSON.
    pub fn statistics(&self, now: f64) -> String {
        json::to_string(&json::Statistics::from(self.0.statistics(time(now))))
    }

    /// The game's result, once its last tick is sealed.
    pub fn result(&self) -> Option<String> {
        self.0.result().map(|(result, _)| result.to_owned())
    }

    /// How the match ended for this player, once it has.
    pub fn outcome(&self) -> Option<String> {
        let name = match self.0.outcome()? {
            Outcome::Closed => "closed",
            Outcome::Left => "left",
            Outcome::Dropped => "dropped",
            Outcome::NotSeated => "not-seated",
            Outcome::Over => "over",
            Outcome::SealerLost => "sealer-lost",
            Outcome::Forged => "forged",
            Outcome::GameFailed(_) => "game-failed",
        };
        Some(name.to_owned())
    }

    /// What went wrong, if the game failed.
    pub fn fault(&self) -> Option<String> {
        let Some(Outcome::GameFailed(fault)) = self.0.outcome() else { return None };
        Some(fault.to_string())
    }

    /// The replay, as far as this player has it.
    pub fn replay(&self) -> Option<String> {
        self.0.replay()
    }
}

fn parse_settings(text: &str) -> Result<Settings, JsError> {
    let given: json::Settings = serde_json::from_str(text)?;
    let duration = |milliseconds: u16| Duration::from_millis(milliseconds.into());
    Ok(Settings {
        input_delay: given.input_delay.unwrap_or(0),
        history: given.history,
        draw_delay: given.draw_delay_ms.map(duration),
        snapshot_interval: given.snapshot_ms.map(duration),
        resumed_at: given.resumed_at.map(|at| time(at as f64)),
    })
}

fn time(milliseconds: f64) -> MatchTime {
    MatchTime((milliseconds * 1000.0) as i64)
}
