//! The arena as a game.

use tickseal_arena::{Arena, Bot, Kind, options};
use tickseal_sim::v2::{Game, Player, Presence, Setup, Step};
use tickseal_sim::{Body, Command, Rng, Seat};

fn arena(seed: u8, seats: usize, ticks: u32) -> Arena {
    start(seed, &vec![true; seats], &options(ticks)).expect("the setup is valid")
}

fn start(seed: u8, is_taken: &[bool], options: &str) -> Result<Arena, String> {
    let player = |is_taken: &bool| is_taken.then(|| Player::new("", "", "null"));
    let players: Vec<_> = is_taken.iter().map(player).collect();
    Arena::init(&Setup::new([seed; 32], 16_667, options, &players))
}

/// The arena never asks who its players are.
fn step(arena: &mut Arena, commands: &[Command], presence: &[Presence], joined: &[Seat]) {
    arena.step(&Step::new(commands, presence, &[], joined));
}

fn seats_with(arena: &Arena, kind: Kind) -> Vec<u8> {
    bodies(arena, kind).iter().filter_map(|body| Some(body.seat?.0)).collect()
}

fn bodies(arena: &Arena, kind: Kind) -> Vec<Body> {
    let mut bodies = Vec::new();
    arena.view(&mut bodies);
    bodies.into_iter().filter(|body| body.kind == kind as u16).collect()
}

/// Lets a bot play seat 0 against a seat that does nothing.
fn play_alone(arena: &mut Arena, ticks: u32) {
    let mut bot = Bot::new(Seat(0), &[1; 32]);
    (0..ticks).for_each(|_| play(arena, &mut bot));
}

fn play(arena: &mut Arena, bot: &mut Bot) {
    let (mut bodies, mut view) = (Vec::new(), Vec::new());
    arena.view(&mut bodies);
    bodies.iter().for_each(|body| body.encode(&mut view));
    step(arena, &[bot.play(&view), Command::NEUTRAL], &[Presence::Present; 2], &[]);
}

#[test]
fn who_pushes_balls_home_wins_when_the_time_is_up() {
    let mut arena = arena(1, 2, 1800);
    play_alone(&mut arena, 1799);
    assert_eq!(arena.result(), None);
    play_alone(&mut arena, 1);
    let scores: Vec<_> = bodies(&arena, Kind::Goal).iter().map(|goal| goal.value).collect();
    assert!(scores[0] >= 5, "{scores:?}");
    let expected = format!(r#"{{"scores":[{},{}],"winners":[0]}}"#, scores[0], scores[1]);
    assert_eq!(arena.result(), Some(expected));
}

#[test]
fn who_leaves_while_ahead_does_not_win() {
    let mut arena = arena(1, 2, 1800);
    play_alone(&mut arena, 1799);
    step(&mut arena, &[Command::NEUTRAL; 2], &[Presence::Left, Presence::Present], &[]);
    assert!(arena.result().unwrap().ends_with(r#""winners":[1]}"#));
    assert_eq!([Kind::Player, Kind::Goal].map(|kind| seats_with(&arena, kind)), [[1], [1]]);
}

#[test]
fn an_empty_seat_has_no_disc_and_no_goal_and_cannot_win() {
    use Presence::{Empty, Present};
    let mut arena = start(1, &[true, false, false], &options(2)).unwrap();
    assert_eq!([Kind::Player, Kind::Goal].map(|kind| seats_with(&arena, kind)), [[0], [0]]);
    step(&mut arena, &[Command::NEUTRAL; 3], &[Present, Empty, Present], &[Seat(2)]);
    assert_eq!([Kind::Player, Kind::Goal].map(|kind| seats_with(&arena, kind)), [[0, 2], [0, 2]]);
    step(&mut arena, &[Command::NEUTRAL; 3], &[Present, Empty, Present], &[]);
    assert_eq!(arena.result().unwrap(), r#"{"scores":[0,0,0],"winners":[0,2]}"#);
}

#[test]
fn a_newcomer_inherits_nothing_from_whoever_had_the_seat() {
    let mut arena = arena(1, 2, 1800);
    let first = bodies(&arena, Kind::Player)[0];
    play_alone(&mut arena, 900);
    assert!(bodies(&arena, Kind::Goal)[0].value > 0);
    step(&mut arena, &[Command::NEUTRAL; 2], &[Presence::Left, Presence::Present], &[]);
    step(&mut arena, &[Command::NEUTRAL; 2], &[Presence::Present; 2], &[Seat(0)]);
    let second = bodies(&arena, Kind::Player)[0];
    assert_eq!((second.position, second.value), (first.position, 0));
    assert_ne!(second.id, first.id);
    assert_eq!(bodies(&arena, Kind::Goal)[0].value, 0);
}

#[test]
fn a_ball_that_lies_where_a_newcomers_goal_appears_does_not_count() {
    use Presence::{Empty, Present};
    let mut arena = start(1, &[true, false], r#"{"ticks":9000,"balls":32}"#).unwrap();
    let is_in_goal = |ball: &Body| (ball.position[0] - 9.0).hypot(ball.position[1]) < 1.5;
    let mut rng = Rng::new(&[2; 32]);
    let mut keys = Command::NEUTRAL;
    while !bodies(&arena, Kind::Ball).iter().any(is_in_goal) {
        assert_eq!(arena.result(), None, "no ball has come there");
        if rng.below(20) == 0 {
            keys = Command::new(&[rng.below(32) as u8]).unwrap();
        }
        step(&mut arena, &[keys, Command::NEUTRAL], &[Present, Empty], &[]);
    }
    step(&mut arena, &[Command::NEUTRAL; 2], &[Present; 2], &[Seat(1)]);
    assert_eq!(bodies(&arena, Kind::Goal)[1].value, 0);
}

#[test]
fn every_point_is_in_one_event_of_its_own() {
    let mut arena = arena(1, 2, 1800);
    let mut events = Vec::new();
    let mut bot = Bot::new(Seat(0), &[1; 32]);
    for _ in 0..1800 {
        play(&mut arena, &mut bot);
        events.extend(bodies(&arena, Kind::Score));
    }
    let points = events.iter().filter(|event| event.seat == Some(Seat(0))).map(|event| event.value);
    assert_eq!(points.sum::<i32>(), bodies(&arena, Kind::Goal)[0].value);
    let ids: std::collections::HashSet<_> = events.iter().map(|event| event.id).collect();
    assert!(ids.len() == events.len() && ids.len() > 1);
}

#[test]
fn the_seed_decides_where_balls_appear() {
    let balls = |seed| bodies(&arena(seed, 2, 1), Kind::Ball);
    assert_eq!(balls(1), balls(1));
    assert_ne!(balls(1), balls(2));
}

#[test]
fn under_any_commands_and_joins_a_clone_plays_alike_and_nothing_leaves_the_field() {
    let mut rng = Rng::new(&[3; 32]);
    let (mut straight, mut cloned) = (arena(3, 8, 3000), arena(3, 8, 3000));
    let mut commands = [Command::NEUTRAL; 8];
    let mut presence = [Presence::Present; 8];
    for tick in 0..3000 {
        let (seat, mut joined) = (Seat(rng.below(8) as u8), Vec::new());
        match (presence[seat.index()], rng.below(60)) {
            (Presence::Present, 0) => presence[seat.index()] = Presence::Left,
            (Presence::Left, ..10) => {
                presence[seat.index()] = Presence::Present;
                joined.push(seat);
            }
            _ => {}
        }
        let bytes = rng.next_u32().to_le_bytes();
        commands[tick % 8] = Command::new(&bytes[..rng.below(5) as usize]).unwrap();
        cloned = cloned.clone();
        step(&mut straight, &commands, &presence, &joined);
        step(&mut cloned, &commands, &presence, &joined);
        assert_eq!(straight.hash(), cloned.hash(), "tick {tick}");
        for body in [Kind::Player, Kind::Ball, Kind::Crate]
            .into_iter()
            .flat_map(|kind| bodies(&straight, kind))
        {
            assert!(body.position[0].hypot(body.position[1]) < 10.5, "tick {tick}: {body:?}");
        }
    }
}

#[test]
fn a_wrong_setup_is_refused_in_words() {
    let refusal = |seats, options| start(0, &vec![true; seats], options).err();
    assert!(refusal(9, r#"{"ticks":1}"#).unwrap().contains("2 to 8 players"));
    for options in ["", r#"{"ticks":0}"#, r#"{"ticks":1,"balls":0}"#, r#"{"ticks":1,"bats":2}"#] {
        assert!(refusal(2, options).unwrap().contains("options are"));
    }
}
