//! Host and guest against each other, and against the same game in its host.

use super::{Exports, Guest, Host};
use crate::format::{self, Entry, Occupant, OccupantId, Signed, Start};
use crate::{Body, Command, Engine, Fault, Game, Hex, Native, Presence, Seat, Setup, v2};

const SETUP: Setup<'_> = Setup { seed: [0xff; 32], seats: 3, tick_micros: 4_000, options: "ÿ" };
const COMMANDS: [Command; 3] = [Command::NEUTRAL; 3];

/// Gives what it was last told as its result.
#[derive(Clone)]
struct Echo(String);

fn list(players: &[Option<v2::Player>]) -> String {
    let describe = |player: &Option<v2::Player>| match player {
        Some(player) => format!("{}/{}/{}", player.name, player.user, player.metadata),
        None => "-".into(),
    };
    players.iter().map(describe).collect::<Vec<_>>().join(" ")
}

impl v2::Game for Echo {
    fn init(setup: &v2::Setup<'_>) -> Result<Self, String> {
        Ok(Self(format!("{} {}", setup.options, list(setup.players))))
    }

    fn step(&mut self, step: &v2::Step<'_>) {
        let first = step.commands[0].bytes();
        self.0 = format!("{first:?} {:?} {} {:?}", step.presence, list(step.players), step.joined);
    }

    fn hash(&self) -> u64 {
        0
    }

    fn result(&self) -> Option<String> {
        Some(self.0.clone())
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

impl Game for Echo {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        Ok(Self(setup.options.into()))
    }

    fn step(&mut self, _: &[Command], presence: &[Presence]) {
        self.0 = format!("{presence:?}");
    }

    fn hash(&self) -> u64 {
        0
    }

    fn result(&self) -> Option<String> {
        Some(self.0.clone())
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

impl<G: Game> Exports for Guest<G> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.buffer(bytes.len()).copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, len: u32) -> Result<Vec<u8>, Fault> {
        Ok(self.buffer(len as usize).to_vec())
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        Ok(G::ABI_VERSION)
    }

    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault> {
        Ok(Guest::init(self, seats, tick_micros))
    }

    fn step(&mut self) -> Result<(), Fault> {
        Guest::step(self);
        Ok(())
    }

    fn save(&mut self, slot: u32) -> Result<(), Fault> {
        Guest::save(self, slot as u16);
        Ok(())
    }

    fn load(&mut self, slot: u32) -> Result<(), Fault> {
        Guest::load(self, slot as u16);
        Ok(())
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        Ok(Guest::hash(self))
    }

    fn result(&mut self) -> Result<u32, Fault> {
        Ok(Guest::result(self))
    }

    fn view(&mut self) -> Result<u32, Fault> {
        Ok(Guest::view(self))
    }
}

fn engines<G: Game + 'static>() -> [Box<dyn Engine>; 2] {
    [Native::<G>::boxed(), Box::new(Host(Guest::<G>::default()))]
}

fn occupant(seat: u8, name: &str) -> Occupant {
    let (key, user) = (Hex([seat; 32]), name.to_lowercase());
    let player = format::Player { authenticated: false, key, name: name.into(), user };
    Occupant { id: OccupantId(seat.into()), seat: Seat(seat), player, metadata: seat.to_string() }
}

fn admission(seat: u8, name: &str) -> [Entry; 1] {
    [Entry::Admission(Signed { body: occupant(seat, name), signature: Hex([0; 64]) })]
}

#[track_caller]
fn assert_told(game: &mut dyn Engine, expected: &str) {
    assert_eq!(game.result().unwrap().unwrap(), expected);
}

#[test]
fn a_game_is_told_who_starts_who_comes_and_which_seats_are_empty() {
    use Presence::{Away, Left, Present};
    for mut game in engines::<v2::Seated<Echo>>() {
        game.init_with(&Start::public(SETUP, &[occupant(0, "Åda"), occupant(2, "Cy")])).unwrap();
        assert_told(&mut *game, "ÿ Åda/åda/0 - Cy/cy/2");

        // The marker's byte means nothing in a command.
        let commands = [Command::new(&[255]).unwrap(), Command::NEUTRAL, Command::NEUTRAL];
        game.step_with(&commands, &[Present, Left, Left], &[]).unwrap();
        assert_told(&mut *game, "[255] [Present, Empty, Left] Åda/åda/0 - Cy/cy/2 []");

        game.step_with(&COMMANDS, &[Away, Left, Present], &admission(2, "Di")).unwrap();
        assert_told(&mut *game, "[] [Away, Empty, Present] Åda/åda/0 - Di/di/2 [Seat(2)]");
    }
}

#[test]
fn loading_a_state_takes_back_the_joins_since() {
    use Presence::{Left, Present};
    for mut game in engines::<v2::Seated<Echo>>() {
        game.init_with(&Start::public(SETUP, &[occupant(0, "A")])).unwrap();
        game.save(0).unwrap();
        game.step_with(&COMMANDS, &[Present, Present, Left], &admission(1, "B")).unwrap();
        game.load(0).unwrap();
        game.step(&COMMANDS, &[Present, Left, Left]).unwrap();
        assert_told(&mut *game, "[] [Present, Empty, Empty] A/a/0 - - []");
    }
}

#[test]
fn with_no_word_of_players_every_seat_has_a_nameless_one() {
    for mut game in engines::<v2::Seated<Echo>>() {
        game.init(&SETUP).unwrap();
        assert_told(&mut *game, "ÿ //null //null //null");
        assert!(game.init_with(&Start::public(SETUP, &[])).is_err());
    }
}

#[test]
fn a_game_of_abi_1_plays_full_seats_and_refuses_the_rest() {
    for mut game in engines::<Echo>() {
        let starters = [occupant(0, "A"), occupant(1, "B"), occupant(2, "C")];
        assert!(
            game.init_with(&Start::public(SETUP, &starters[..2])).unwrap_err().0.contains("ABI 1")
        );
        game.init_with(&Start::public(SETUP, &starters)).unwrap();
        assert_told(&mut *game, "ÿ");
        let presence = [Presence::Present, Presence::Away, Presence::Left];
        game.step_with(&COMMANDS, &presence, &[]).unwrap();
        assert_told(&mut *game, "[Present, Away, Left]");
        let refusal = game.step_with(&COMMANDS, &presence, &admission(2, "D")).unwrap_err();
        assert!(refusal.0.contains("ABI 1"));
    }
}
