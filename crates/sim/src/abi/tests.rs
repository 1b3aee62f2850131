//! Host and guest against each other, and against the same game in its host.

use super::{Exports, Guest, Host};
use crate::format::{self, Entry, Occupant, OccupantId, Signed, Start};
use crate::{Body, Command, Engine, Fault, Game, Hex, Native, Presence, Rng, Seat, Setup, v2};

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

/// Shows each seat its last action, and seat 0 alone a body. Its hash is its first random number.
#[derive(Clone)]
struct Hands {
    hands: [String; 3],
    first_draw: u32,
}

impl v2::Game for Hands {
    fn init(setup: &v2::Setup<'_>) -> Result<Self, String> {
        Ok(Self { hands: ["0"; 3].map(String::from), first_draw: setup.rng().next_u32() })
    }

    fn step(&mut self, step: &v2::Step<'_>) {
        for action in step.actions {
            self.hands[action.seat.index()] = action.value.into();
        }
    }

    fn hash(&self) -> u64 {
        self.first_draw.into()
    }

    fn result(&self) -> Option<String> {
        None
    }

    fn view(&self, _: &mut Vec<Body>) {}

    fn player_view(&self, seat: Option<Seat>) -> Option<String> {
        Some(seat.map_or("null", |seat| &self.hands[seat.index()]).into())
    }

    fn view_for(&self, seat: Option<Seat>) -> Option<Vec<Body>> {
        let is_shown = seat == Some(Seat(0));
        Some(Body::decode_all(&[0; Body::ENCODED_LEN]).filter(|_| is_shown).collect())
    }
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

    fn player_view(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        Ok(Some(Guest::player_view(self, seat)))
    }

    fn view_for(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        Ok(Some(Guest::view_for(self, seat)))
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

fn action(seat: u8, value: &str) -> Entry {
    let (seat, value) = (Seat(seat), value.into());
    Entry::Action(format::Action { number: 1, occupant: seat.into(), seat, value })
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

#[test]
fn a_game_gets_actions_in_order_and_shows_each_seat_its_own_view() {
    for mut game in engines::<v2::Seated<Hands>>() {
        game.init(&SETUP).unwrap();
        let actions = [action(1, "1"), action(0, r#""ÿ""#), action(1, "[2]")];
        game.step_with(&COMMANDS, &[Presence::Away; 3], &actions).unwrap();
        let seats = [Some(Seat(0)), Some(Seat(1)), None];
        assert_eq!(
            seats.map(|seat| game.player_view(seat).unwrap().unwrap()),
            [r#""ÿ""#, "[2]", "null"]
        );
        assert_eq!(seats.map(|seat| game.view_for(seat).unwrap().unwrap().len()), [32, 0, 0]);

        game.step_with(&COMMANDS, &[Presence::Away; 3], &[action(2, "{")]).unwrap();
        assert!(game.player_view(Some(Seat(2))).unwrap_err().0.ends_with("is not JSON"));
    }
}

#[test]
fn by_default_a_game_has_no_view_for_each_seat() {
    for mut game in engines::<v2::Seated<Echo>>().into_iter().chain(engines::<Echo>()) {
        game.init(&SETUP).unwrap();
        assert_eq!((game.player_view(None), game.view_for(Some(Seat(0)))), (Ok(None), Ok(None)));
    }
}

#[test]
fn a_secret_match_has_another_generator() {
    for mut game in engines::<v2::Seated<Hands>>() {
        for (is_secret, mut rng) in
            [(false, Rng::new(&SETUP.seed)), (true, Rng::unpredictable(&SETUP.seed))]
        {
            game.init_with(&Start { setup: SETUP, starters: &[occupant(0, "A")], is_secret })
                .unwrap();
            assert_eq!(game.hash(), Ok(rng.next_u32().into()));
        }
    }
}

#[test]
fn a_game_of_abi_1_refuses_a_secret_match_and_is_not_told_of_actions() {
    for mut game in engines::<Echo>() {
        let starters = [occupant(0, "A"), occupant(1, "B"), occupant(2, "C")];
        let secret = Start { setup: SETUP, starters: &starters, is_secret: true };
        assert!(game.init_with(&secret).unwrap_err().0.contains("can keep no secret"));
        game.init(&SETUP).unwrap();
        game.step_with(&COMMANDS, &[Presence::Away; 3], &[action(0, "1")]).unwrap();
        assert_told(&mut *game, "[Away, Away, Away]");
    }
}
