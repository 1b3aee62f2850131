//! The netcode as JavaScript calls it. Only the SDK does, and it wraps all of this.
//!
//! The game is a module of its own, so its exports come back in through `ModuleExports`.

mod exports;

use tickseal_netcode::{MatchTime, Outcome, Settings};
use tickseal_sim::abi::Host;
use tickseal_sim::replay::SecretKey;
use tickseal_sim::{Command, Seat};
use wasm_bindgen::prelude::*;

use crate::exports::ModuleExports;

/// One peer's part in a match. Times are milliseconds since the match's start.
#[wasm_bindgen]
pub struct Session(tickseal_netcode::Session);

#[wasm_bindgen]
extern "C" {
    /// Where packets go.
    #[wasm_bindgen(typescript_type = "{ send(seat: number, bytes: Uint8Array): void }")]
    pub type Outlet;

    /// `bytes` is a view of this module's memory, good only during the call.
    #[wasm_bindgen(method)]
    fn send(this: &Outlet, seat: u8, bytes: &[u8]);
}

#[wasm_bindgen]
impl Session {
    /// Takes the seat whose key comes from `seed`. `header` is the signed header's JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(
        header: &str,
        seed: &[u8],
        game: ModuleExports,
        input_delay: u8,
        history: Option<u16>,
    ) -> Result<Self, JsError> {
        let key = SecretKey::from_seed(seed.try_into()?);
        let settings = Settings { input_delay, history };
        let header = serde_json::from_str(header)?;
        Ok(Self(tickseal_netcode::Session::new(header, key, Box::new(Host(game)), settings)?))
    }

    /// Takes a packet from a seat. One that is refused changes nothing.
    pub fn receive(&mut self, from: u8, bytes: &[u8], now: f64) {
        self.0.receive(Seat(from), bytes, time(now)).ok();
    }

    /// Brings the match up to `now`, and sends what is due.
    pub fn update(&mut self, now: f64, command: &[u8], outlet: &Outlet) -> Result<(), JsError> {
        let too_long =
            || JsError::new(&format!("a command has at most {} bytes", Command::MAX_LEN));
        self.0.update(time(now), Command::new(command).ok_or_else(too_long)?);
        for (seat, bytes) in self.0.transmit(time(now)) {
            outlet.send(seat.0, &bytes);
        }
        Ok(())
    }

    /// Starts to leave.
    pub fn leave(&mut self) {
        self.0.leave();
    }

    /// The bodies to draw at `now`.
    pub fn view(&self, now: f64) -> Vec<u8> {
        self.0.picture(time(now)).view
    }

    /// The bodies at the newest tick that no rollback can change.
    #[wasm_bindgen(js_name = confirmedView)]
    pub fn confirmed_view(&self) -> Vec<u8> {
        self.0.confirmed_picture().view
    }

    /// Who is in each seat, in the ABI's numbering.
    pub fn presence(&self) -> Vec<u8> {
        self.0.presence().into_iter().map(|presence| presence as u8).collect()
    }

    /// The newest tick, the newest confirmed tick, the rollbacks, and the deepest of them.
    pub fn statistics(&self) -> Vec<u32> {
        let statistics = self.0.statistics();
        vec![
            statistics.tick,
            statistics.confirmed,
            statistics.rollbacks,
            statistics.deepest_rollback,
        ]
    }

    /// The game's result, once its last tick is sealed.
    pub fn result(&self) -> Option<String> {
        self.0.result().map(|(result, _)| result.to_owned())
    }

    /// How the match ended for this peer, once it has.
    pub fn outcome(&self) -> Option<String> {
        let name = match self.0.outcome()? {
            Outcome::Closed => "closed",
            Outcome::Left => "left",
            Outcome::Dropped => "dropped",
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

    /// The replay, as far as this peer has it.
    pub fn replay(&self) -> String {
        self.0.replay()
    }
}

fn time(milliseconds: f64) -> MatchTime {
    MatchTime((milliseconds * 1000.0) as i64)
}
