//! The arena's committed modules against their native builds.

use std::io::Cursor;
use std::sync::LazyLock;
use std::time::Duration;

use tickseal_arena::{Arena, Bot, options};
use tickseal_built_in::{current_arena, first_arena};
use tickseal_games::{BuiltIn, Games, Loaded};
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{Outcome, Settings};
use tickseal_sim::format::{Entry, Hash, Mode, Occupant, Rules, Signed, Start};
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_sim::{Command, Engine, Hex, Presence, Seat, Setup, v2};

static GAMES: LazyLock<Games> = LazyLock::new(|| Games::new(tickseal_built_in::modules()));

fn module() -> Box<dyn Engine> {
    GAMES.engine(&current_arena().into()).expect("the current module is built in")
}

fn bots(seats: usize) -> Vec<Bot> {
    Seat::all(seats).map(|seat| Bot::new(seat, &[seat.0; 32])).collect()
}

/// Four players, with 100 ms of delay and 10% loss.
fn plan(ticks: u32) -> Plan {
    let (mode, module, options) = (Mode::Mesh, current_arena().into(), options(ticks));
    Plan {
        rules: Rules {
            deadline_ms: 400,
            mode,
            module,
            options,
            tick_micros: 16_667,
            leave_after_ms: None,
            secret: false,
        },
        players: 4,
        lobby: None,
        seed: 5,
        conditions: Conditions {
            delay: Duration::from_millis(100),
            loss: 0.1,
            ..Conditions::default()
        },
        settings: Settings::default(),
    }
}

fn play(plan: &Plan, engine: impl Fn(Option<Seat>) -> Box<dyn Engine> + 'static) -> Simulation {
    let (mut played, mut bots) =
        (Simulation::new(plan, engine).expect("it starts"), bots(plan.players));
    played.run(|seat, view| bots[seat.index()].play(&view.bodies));
    played
}

fn native() -> Box<dyn Engine> {
    v2::Native::<Arena>::boxed()
}

/// Seat 1 goes away and then leaves. With `has_open_seats` it is taken again, and seat 0 starts
/// empty.
fn assert_plays_as_native(module: Hash, has_open_seats: bool, fix: &str) {
    let game = module.into();
    for (seats, tick_micros, ticks) in [(2, 16_667, 1000), (5, 100_000, 300), (8, 16_667, 1000)] {
        let Ok(Loaded::Native(native)) = GAMES.load(&game) else { panic!("no native build") };
        let mut module = GAMES.engine(&game).expect("it is built in");
        let (mut native, mut bots) = (native(), bots(seats));
        let setup = Setup { seed: [seats as u8; 32], seats, tick_micros, options: &options(ticks) };
        let starters: Vec<_> =
            Seat::all(seats).skip(has_open_seats.into()).map(Occupant::anonymous).collect();
        assert_eq!(native.init_with(&Start::public(setup, &starters)), Ok(()));
        assert_eq!(module.init_with(&Start::public(setup, &starters)), Ok(()));
        let mut presence = vec![Presence::Left; seats];
        starters.iter().for_each(|starter| presence[starter.seat.index()] = Presence::Present);
        for tick in 1..=ticks {
            let view = native.view().expect("it has started");
            assert_eq!(module.view().as_ref(), Ok(&view), "tick {tick}: {fix}");
            let commands: Vec<Command> = bots.iter_mut().map(|bot| bot.play(&view)).collect();
            let mut entries = Vec::new();
            match (tick % (ticks / 5), tick / (ticks / 5)) {
                (0, 2) => presence[1] = Presence::Away,
                (0, 3) => presence[1] = Presence::Left,
                (0, fifth @ (1 | 4)) if has_open_seats => {
                    let body = Occupant::anonymous(Seat((fifth == 4).into()));
                    presence[body.seat.index()] = Presence::Present;
                    entries.push(Entry::Admission(Signed { body, signature: Hex([0; 64]) }));
                }
                _ => {}
            }
            assert_eq!(native.step_with(&commands, &presence, &entries), Ok(()));
            assert_eq!(module.step_with(&commands, &presence, &entries), Ok(()));
            assert_eq!(module.hash(), native.hash(), "tick {tick}: {fix}");
            assert_eq!(module.result(), native.result(), "tick {tick}: {fix}");
        }
        assert!(matches!(module.result(), Ok(Some(_))));
    }
}

#[test]
fn the_current_module_plays_as_its_native_build_does_at_every_tick() {
    let fix = "the arena has changed: run scripts/build-web --arena";
    assert_plays_as_native(current_arena(), true, fix);
}

#[test]
fn the_first_module_plays_as_its_native_build_does_at_every_tick() {
    let fix = "the arena has changed: the first module can have no native build any more";
    assert_plays_as_native(first_arena(), false, fix);
}

#[test]
fn each_module_has_the_abi_that_it_is_listed_with() {
    for BuiltIn { module, abi, .. } in tickseal_built_in::modules() {
        let setup = Setup { seed: [0; 32], seats: 2, tick_micros: 16_667, options: &options(1) };
        let mut game = GAMES.engine(&module.into()).unwrap();
        let started = game.init_with(&Start::public(setup, &[Occupant::anonymous(Seat(0))]));
        assert_eq!(started.is_ok(), abi > 1, "{module}");
    }
}

#[test]
fn native_and_wasm_peers_roll_back_under_delay_and_loss_and_end_on_one_hash() {
    let played =
        play(
            &plan(600),
            |seat| if matches!(seat, Some(Seat(0 | 2))) { native() } else { module() },
        );
    let ending = played.peers[0].client.result().unwrap();
    for peer in &played.peers {
        assert_eq!(peer.client.outcome(), Some(&Outcome::Closed));
        assert!(peer.client.statistics(played.now()).rollbacks > 50);
        assert_eq!(peer.client.result(), Some(ending));
    }
    let replay = played.peers[1].client.replay().unwrap();
    let in_sandbox =
        tickseal_sim::verify::verify(replay.as_bytes(), Trust::default(), |_| Ok(module()));
    let report =
        tickseal_games::audit(Cursor::new(&replay), &GAMES, Trust::default()).unwrap().report;
    assert_eq!(report.finding.verdict, Verdict::Verified);
    assert_eq!(in_sandbox.unwrap(), report);
}

#[test]
fn the_native_arena_never_stands_in_for_another_module() {
    let mut plan = plan(30);
    plan.rules.module = Hex([1; 32]).into();
    let replay = play(&plan, |_| native()).peers[0].client.replay().unwrap();
    let finding = tickseal_games::audit(Cursor::new(replay), &GAMES, Trust::default())
        .unwrap()
        .report
        .finding;
    assert_eq!(finding.verdict, Verdict::Inconclusive);
    assert!(finding.message.contains("is missing"), "{}", finding.message);
}
