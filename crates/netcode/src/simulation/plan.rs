//! What a simulated match is made from.

use tickseal_sim::format::{FORMAT, Header, Mode, Player, Rules, SecretKey, Signed, sha256};
use tickseal_sim::{Hex, Seat};

use super::Conditions;
use crate::Settings;

/// A match to simulate. The same plan gives the same replay, byte for byte.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What is played.
    pub rules: Rules,
    /// The number of seats.
    pub players: usize,
    /// Everything random comes from this, the keys too. So they are no secret.
    pub seed: u64,
    /// The network between them.
    pub conditions: Conditions,
    /// The same for every peer.
    pub settings: Settings,
}

impl Plan {
    /// The key of a seat.
    pub fn seat_key(&self, seat: Seat) -> SecretKey {
        SecretKey::from_seed(&self.derive(&seat.to_string()))
    }

    /// The key that signs the header.
    pub fn issuer_key(&self) -> SecretKey {
        SecretKey::from_seed(&self.derive("issuer"))
    }

    /// The match's header.
    pub fn header(&self) -> Signed<Header> {
        let player = |seat: Seat| Player {
            authenticated: false,
            key: self.seat_key(seat).public(),
            name: format!("Bot {}", seat.0 + 1),
            user: format!("bot-{}", seat.0 + 1),
        };
        let issuer = self.issuer_key();
        let purpose = format!("match {} {}", self.players, self.rules.options);
        let header = Header {
            format: FORMAT,
            issuer: issuer.public(),
            match_id: Hex(self.derive(&purpose).as_chunks().0[0]),
            rules: self.rules.clone(),
            sealer: (self.rules.mode == Mode::Mesh).then_some(Seat(0)),
            seats: Seat::all(self.players).map(player).collect(),
            seed: Hex(self.derive("game")),
            start_ms: 0,
        };
        header.sign(&issuer)
    }

    /// 32 bytes that depend on the seed and on `purpose` alone.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        sha256(format!("{} {purpose}", self.seed).as_bytes()).0
    }
}
