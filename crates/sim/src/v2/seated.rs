//! Remembers who is in each seat, since the ABI tells only of changes.

use std::sync::Arc;

use super::{Game, Player, Presence, Setup, Step};
use crate::format::NO_METADATA;
use crate::game::ABI_2;
use crate::record::Record;
use crate::{Body, Command};

/// A game of ABI 2 with its players, which are saved and loaded with it.
#[derive(Clone, Debug)]
pub struct Seated<G> {
    game: G,
    /// Shared between saved states, which are many more than joins.
    players: Arc<[Option<Player>]>,
}

impl<G: Game> crate::Game for Seated<G> {
    const ABI_VERSION: u32 = ABI_2;

    fn init(setup: &crate::Setup<'_>) -> Result<Self, String> {
        Self::init_with(setup, &[])
    }

    fn init_with(setup: &crate::Setup<'_>, records: &[Record]) -> Result<Self, String> {
        let nameless = records.is_empty().then(|| Player::new("", "", NO_METADATA));
        let mut players = vec![nameless; setup.seats];
        for Record::Player(seat, player) in records {
            let place = players.get_mut(seat.index()).ok_or("a player has no seat")?;
            *place = Some(player.clone());
        }
        let game = G::init(&Setup::new(setup.seed, setup.tick_micros, setup.options, &players))?;
        Ok(Self { game, players: players.into() })
    }

    fn step(&mut self, commands: &[Command], presence: &[crate::Presence]) {
        self.step_with(commands, presence, &[]);
    }

    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[crate::Presence],
        records: &[Record],
    ) {
        let mut joined = Vec::new();
        for Record::Player(seat, player) in records {
            if let Some(place) = Arc::make_mut(&mut self.players).get_mut(seat.index()) {
                *place = Some(player.clone());
                joined.push(*seat);
            }
        }
        let presence = presence.iter().zip(&*self.players).map(|seat| match seat {
            (_, None) => Presence::Empty,
            (crate::Presence::Present, _) => Presence::Present,
            (crate::Presence::Away, _) => Presence::Away,
            (crate::Presence::Left, _) => Presence::Left,
        });
        let presence: Vec<_> = presence.collect();
        self.game.step(&Step::new(commands, &presence, &self.players, &joined));
    }

    fn hash(&self) -> u64 {
        self.game.hash()
    }

    fn result(&self) -> Option<String> {
        self.game.result()
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        self.game.view(bodies);
    }
}
