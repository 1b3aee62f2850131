//! The arena as a game.

use tickseal_arena::{Arena, Bot, Kind, options};
use tickseal_sim::{Body, Command, Game, Presence, Rng, Seat, Setup};

fn arena(seed: u8, seats: usize, ticks: u32) -> Arena {
    let setup = Setup { seed: [seed; 32], seats, tick_micros: 16_667, options: &options(ticks) };
    Arena::init(&setup).expect("the setup is valid")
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
    arena.step(&[bot.play(&view), Command::NEUTRAL], &[Presence::Present; 2]);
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
    arena.step(&[Command::NEUTRAL; 2], &[Presence::Left, Presence::Present]);
    assert!(arena.result().unwrap().ends_with(r#""winners":[1]}"#));
    assert_eq!(bodies(&arena, Kind::Player).len(), 1);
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
fn under_any_commands_a_clone_plays_alike_and_nothing_leaves_the_field() {
    let mut rng = Rng::new(&[3; 32]);
    let (mut straight, mut cloned) = (arena(3, 8, 3000), arena(3, 8, 3000));
    let mut commands = [Command::NEUTRAL; 8];
    for tick in 0..3000 {
        let bytes = rng.next_u32().to_le_bytes();
        commands[tick % 8] = Command::new(&bytes[..rng.below(5) as usize]).unwrap();
        cloned = cloned.clone();
        straight.step(&commands, &[Presence::Present; 8]);
        cloned.step(&commands, &[Presence::Present; 8]);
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
    let refusal = |seats, options| {
        Arena::init(&Setup { seed: [0; 32], seats, tick_micros: 16_667, options }).err()
    };
    assert!(refusal(9, r#"{"ticks":1}"#).unwrap().contains("2 to 8 players"));
    for options in ["", r#"{"ticks":0}"#, r#"{"ticks":1,"balls":0}"#, r#"{"ticks":1,"bats":2}"#] {
        assert!(refusal(2, options).unwrap().contains("options are"));
    }
}
