//! A game as its host sees it.

use crate::format::{Entry, Occupant, Start};
use crate::game::ABI_1;
use crate::record::{Player, Record};
use crate::view::check_player_view;
use crate::{Body, Command, Fault, Game, Presence, Seat, Setup};

const NEEDS_ABI_2: &str = "the game has ABI 1, and so can have no empty seat and no newcomer";

/// A running game, whether native or a module. The methods are the [ABI](crate::abi)'s, and mean
/// what [`Game`]'s do. Any can fail, since a module is foreign code.
pub trait Engine {
    /// Starts a game. Comes before all other calls.
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault>;
    /// Plays one tick.
    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault>;
    /// Copies the state into a slot. Slots are numbered from 0, and hosts use few.
    fn save(&mut self, slot: u16) -> Result<(), Fault>;
    /// Replaces the state with a copy of the one in a slot.
    fn load(&mut self, slot: u16) -> Result<(), Fault>;
    /// The hash of the state.
    fn hash(&mut self) -> Result<u64, Fault>;
    /// The outcome, once the game is over.
    fn result(&mut self) -> Result<Option<String>, Fault>;
    /// The [bodies](crate::Body) to draw, encoded.
    fn view(&mut self) -> Result<Vec<u8>, Fault>;

    /// What a seat, or with `None` a watcher, may know, as JSON. `None` if the game has no such view.
    fn player_view(&mut self, _seat: Option<Seat>) -> Result<Option<String>, Fault> {
        Ok(None)
    }

    /// The bodies that a seat, or with `None` a watcher, may see. `None` if all see the whole view.
    fn view_for(&mut self, _seat: Option<Seat>) -> Result<Option<Vec<u8>>, Fault> {
        Ok(None)
    }

    /// The game's ABI.
    #[doc(hidden)]
    fn abi_version(&mut self) -> Result<u32, Fault> {
        Ok(ABI_1)
    }

    /// `init`, with who starts in which seat. Hosts call this, so an engine that wraps another must
    /// forward it. By default it is that of ABI 1, and refuses an empty seat and a secret match.
    #[doc(hidden)]
    fn init_with(&mut self, start: &Start<'_>) -> Result<(), Fault> {
        records_of_start(ABI_1, start)?;
        self.init(&start.setup)
    }

    /// `step`, with what the chain holds before this tick's seal. The same holds as for
    /// `init_with`, and by default it refuses a newcomer.
    #[doc(hidden)]
    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        entries: &[Entry],
    ) -> Result<(), Fault> {
        records_of_step(ABI_1, entries)?;
        self.step(commands, presence)
    }

    /// A watcher's view that may leave out all but the tick's events, if the game has a way to make
    /// one for less than the whole. Only the server's bundles do.
    #[doc(hidden)]
    fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        Ok(None)
    }
}

/// What a game of the ABI `version` is told at its start.
pub(crate) fn records_of_start(version: u32, start: &Start<'_>) -> Result<Vec<Record>, Fault> {
    let Start { setup, starters, is_secret } = *start;
    match version {
        ABI_1 if is_secret => Err(Fault("the game has ABI 1, and so can keep no secret".into())),
        ABI_1 if starters.len() == setup.seats => Ok(Vec::new()),
        ABI_1 => Err(Fault(NEEDS_ABI_2.into())),
        // To a game, no records would mean that every seat is taken.
        _ if starters.is_empty() => Err(Fault("a match needs a player to start".into())),
        _ => {
            Ok(starters.iter().map(record_of).chain(is_secret.then_some(Record::Secret)).collect())
        }
    }
}

/// What it is told in one step.
pub(crate) fn records_of_step(version: u32, entries: &[Entry]) -> Result<Vec<Record>, Fault> {
    let record = |entry: &Entry| match entry {
        Entry::Admission(_) if version == ABI_1 => Some(Err(Fault(NEEDS_ABI_2.into()))),
        Entry::Admission(admission) => Some(Ok(record_of(&admission.body))),
        // A sealer need not have the game, so a fault here would let any seat end the match.
        Entry::Action(_) if version == ABI_1 => None,
        Entry::Action(action) => Some(Ok(Record::Action(action.seat, action.value.clone()))),
    };
    entries.iter().filter_map(record).collect()
}

fn record_of(Occupant { seat, player, metadata, .. }: &Occupant) -> Record {
    Record::Player(*seat, Player::new(&player.name, &player.user, metadata))
}

/// A [`Game`] that is compiled into its host.
#[derive(Debug)]
pub struct Native<G> {
    game: Option<G>,
    slots: Vec<Option<G>>,
}

impl<G> Default for Native<G> {
    fn default() -> Self {
        Self { game: None, slots: Vec::new() }
    }
}

impl<G: Game + 'static> Native<G> {
    /// A game that is not yet started, as hosts take it.
    pub fn boxed() -> Box<dyn Engine> {
        Box::new(Self::default())
    }
}

impl<G: Game> Native<G> {
    pub(crate) fn game(&mut self) -> Result<&mut G, Fault> {
        self.game.as_mut().ok_or_else(|| Fault("the game has not been started".into()))
    }

    pub(crate) fn start(&mut self, setup: &Setup<'_>, records: &[Record]) -> Result<(), Fault> {
        let game = G::init_with(setup, records).map_err(Fault)?;
        *self = Self { game: Some(game), slots: Vec::new() };
        Ok(())
    }

    pub(crate) fn play(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        records: &[Record],
    ) -> Result<(), Fault> {
        self.game()?.step_with(commands, presence, records);
        Ok(())
    }
}

impl<G: Game> Engine for Native<G> {
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault> {
        self.start(setup, &[])
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        Ok(G::ABI_VERSION)
    }

    fn init_with(&mut self, start: &Start<'_>) -> Result<(), Fault> {
        self.start(&start.setup, &records_of_start(G::ABI_VERSION, start)?)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault> {
        self.play(commands, presence, &[])
    }

    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        entries: &[Entry],
    ) -> Result<(), Fault> {
        self.play(commands, presence, &records_of_step(G::ABI_VERSION, entries)?)
    }

    fn save(&mut self, slot: u16) -> Result<(), Fault> {
        let slot = usize::from(slot);
        if self.slots.len() <= slot {
            self.slots.resize(slot + 1, None);
        }
        self.slots[slot] = Some(self.game()?.clone());
        Ok(())
    }

    fn load(&mut self, slot: u16) -> Result<(), Fault> {
        let saved = self.slots.get(usize::from(slot)).cloned().flatten();
        self.game = Some(saved.ok_or_else(|| Fault(format!("nothing is saved in slot {slot}")))?);
        Ok(())
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        Ok(self.game()?.hash())
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        // The ABI cannot tell an empty result from none.
        Ok(self.game()?.result().filter(|result| !result.is_empty()))
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        let mut bodies = Vec::new();
        self.game()?.view(&mut bodies);
        Ok(encode(&bodies))
    }

    fn player_view(&mut self, seat: Option<Seat>) -> Result<Option<String>, Fault> {
        let json = self.game()?.json_seen_by(seat).filter(|json| !json.is_empty());
        json.map(check_player_view).transpose()
    }

    fn view_for(&mut self, seat: Option<Seat>) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.game()?.bodies_seen_by(seat).as_deref().map(encode))
    }
}

fn encode(bodies: &[Body]) -> Vec<u8> {
    let mut view = Vec::with_capacity(bodies.len() * Body::ENCODED_LEN);
    for body in bodies {
        body.encode(&mut view);
    }
    view
}
