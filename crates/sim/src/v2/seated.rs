//! Remembers who is in each seat, since the ABI tells only of changes.

use std::sync::Arc;

use super::{Action, Game, Player, Presence, Setup, Step};
use crate::format::NO_METADATA;
use crate::game::ABI_2;
use crate::record::Record;
use crate::{Body, Command, Seat};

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
        for record in records {
            if let Record::Player(seat, player) = record {
                let place = players.get_mut(seat.index()).ok_or("a player has no seat")?;
                *place = Some(player.clone());
            }
        }
        let setup = Setup::new(setup.seed, setup.tick_micros, setup.options, &players);
        let game = G::init(&Setup { secret: records.contains(&Record::Secret), ..setup })?;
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
        let (mut joined, mut actions) = (Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Player(seat, player) => {
                    if let Some(place) = Arc::make_mut(&mut self.players).get_mut(seat.index()) {
                        *place = Some(player.clone());
                        joined.push(*seat);
                    }
                }
                Record::Action(seat, value) => actions.push(Action::new(*seat, value)),
                Record::Secret => {}
            }
        }
        let presence = presence.iter().zip(&*self.players).map(|seat| match seat {
            (_, None) => Presence::Empty,
            (crate::Presence::Present, _) => Presence::Present,
            (crate::Presence::Away, _) => Presence::Away,
            (crate::Presence::Left, _) => Presence::Left,
        });
        let presence: Vec<_> = presence.collect();
        let step = Step::new(commands, &presence, &self.players, &joined);
        self.game.step(&Step { actions: &actions, ..step });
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

    fn json_seen_by(&self, seat: Option<Seat>) -> Option<String> {
        self.game.player_view(seat)
    }

    fn bodies_seen_by(&self, seat: Option<Seat>) -> Option<Vec<Body>> {
        self.game.view_for(seat)
    }
}
