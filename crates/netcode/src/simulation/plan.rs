//! What a simulated match is made from.

use tickseal_sim::format::{
    FORMAT_1, FORMAT_2, Hash, Header, Mode, NO_METADATA, Occupant, OccupantId, Player, Reveal,
    Rules, Secret, SecretKey, Seed, Share, Signed, sha256,
};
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
    /// Makes it a match of format 2. Without it, every seat has a numbered bot from the start.
    pub lobby: Option<Lobby>,
}

/// What a header of format 2 adds.
#[derive(Clone, Debug, Default)]
pub struct Lobby {
    /// By seat. The seats after the end are empty too.
    pub starters: Vec<Option<Bot>>,
    /// Whether newcomers are admitted.
    pub join_in_progress: bool,
    /// How far watchers are kept behind, if there may be any.
    pub watch_delay_ms: Option<u32>,
    /// The hash of a script's bundle.
    pub bundle: Option<Hash>,
}

impl Lobby {
    /// The first `starters` of `size` seats are taken, and newcomers are admitted.
    pub fn open(size: usize, starters: usize) -> Self {
        let starter = |seat| (seat < starters).then(|| Bot::numbered(seat + 1));
        Self {
            starters: (0..size).map(starter).collect(),
            join_in_progress: true,
            ..Self::default()
        }
    }
}

/// Who a simulated player says that it is.
#[derive(Clone, Debug)]
pub struct Bot {
    /// What it is called.
    pub name: String,
    /// Its login.
    pub user: String,
    /// JSON text.
    pub metadata: String,
}

impl Bot {
    /// "Bot 1" and so on, without metadata.
    pub fn numbered(number: usize) -> Self {
        let (name, user) = (format!("Bot {number}"), format!("bot-{number}"));
        Self { name, user, metadata: NO_METADATA.into() }
    }
}

impl Plan {
    /// The key of a seat's starter.
    pub fn seat_key(&self, seat: Seat) -> SecretKey {
        self.occupant_key(seat.into())
    }

    /// The key of a starter or a newcomer.
    pub fn occupant_key(&self, id: OccupantId) -> SecretKey {
        SecretKey::from_seed(&self.derive(&format!("seat {}", id.0)))
    }

    /// The key that signs the header.
    pub fn issuer_key(&self) -> SecretKey {
        SecretKey::from_seed(&self.derive("issuer"))
    }

    /// The match's header.
    pub fn header(&self) -> Signed<Header> {
        let full = || Lobby { join_in_progress: false, ..Lobby::open(self.players, self.players) };
        let lobby = self.lobby.clone().unwrap_or_else(full);
        let starters: Vec<_> = (Seat::all(self.players).zip(lobby.starters))
            .filter_map(|(seat, bot)| Some(self.occupant(seat.into(), seat, bot?)))
            .collect();
        let issuer = self.issuer_key();
        let purpose = format!("match {} {}", self.players, self.rules.options);
        let header = Header {
            format: if self.lobby.is_some() { FORMAT_2 } else { FORMAT_1 },
            issuer: issuer.public(),
            match_id: Hex(self.derive(&purpose).as_chunks().0[0]),
            rules: self.rules.clone(),
            sealer: (self.rules.mode == Mode::Mesh)
                .then(|| starters.first().map_or(Seat(0), |first| first.seat)),
            seed: self.game_seed(&starters),
            start_ms: 0,
            size: self.players,
            starters,
            bundle: lobby.bundle,
            join_in_progress: lobby.join_in_progress,
            watch_delay_ms: lobby.watch_delay_ms,
        };
        header.sign(&issuer)
    }

    /// The issuer's share of the seed, if the rules make the match secret.
    pub fn reveal(&self) -> Option<Reveal> {
        self.rules.secret.then(|| Reveal { share: Hex(self.derive("issuer's share")) })
    }

    /// In a secret match, every starter adds a share.
    fn game_seed(&self, starters: &[Occupant]) -> Seed {
        let Some(commitment) = self.reveal().as_ref().map(Reveal::commitment) else {
            return Seed::Public(Hex(self.derive("game")));
        };
        let share = |&Occupant { id, .. }: &Occupant| {
            let share = Hex(self.derive(&format!("share {}", id.0)));
            Some(Share::new(share, commitment, &self.occupant_key(id)))
        };
        Seed::Secret(Secret { commitment, shares: starters.iter().map(share).collect() })
    }

    /// The issuer's admission of a newcomer, by default a numbered bot.
    pub fn admission(&self, id: OccupantId, seat: Seat, bot: Option<Bot>) -> Signed<Occupant> {
        let bot = bot.unwrap_or_else(|| Bot::numbered(id.index() + 1));
        Signed::new(self.occupant(id, seat, bot), self.header().body.match_id, &self.issuer_key())
    }

    fn occupant(&self, id: OccupantId, seat: Seat, Bot { name, user, metadata }: Bot) -> Occupant {
        let key = self.occupant_key(id).public();
        Occupant { id, seat, player: Player { authenticated: false, key, name, user }, metadata }
    }

    /// 32 bytes that depend on the seed and on `purpose` alone.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        sha256(format!("{} {purpose}", self.seed).as_bytes()).0
    }
}

#[cfg(test)]
impl Plan {
    /// A `mesh` match of format 1, with ticks of 100 ms and a deadline of 400 ms.
    pub(crate) fn example(players: usize) -> Self {
        let rules = Rules {
            deadline_ms: 400,
            leave_after_ms: None,
            secret: false,
            mode: Mode::Mesh,
            module: Hex([0; 32]).into(),
            options: String::new(),
            tick_micros: 100_000,
        };
        let (conditions, settings) = Default::default();
        Self { rules, players, seed: 1, conditions, settings, lobby: None }
    }
}
