//! The arena's committed module against its native build.

use std::io::Cursor;
use std::sync::LazyLock;
use std::time::Duration;

use tickseal_arena::{Arena, Bot, options};
use tickseal_built_in::current_arena;
use tickseal_games::Games;
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{Outcome, Settings};
use tickseal_sim::format::{Mode, Rules};
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_sim::{Command, Engine, Hex, Native, Presence, Seat, Setup};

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
        rules: Rules { deadline_ms: 400, mode, module, options, tick_micros: 16_667 },
        players: 4,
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
    Native::<Arena>::boxed()
}

#[test]
fn the_module_plays_as_the_native_arena_does_at_every_tick() {
    const FIX: &str = "the arena has changed: run scripts/build-web --arena";
    for (seats, tick_micros, ticks) in [(2, 16_667, 1500), (5, 100_000, 300), (8, 16_667, 1500)] {
        let (mut native, mut module, mut bots) = (native(), module(), bots(seats));
        let setup = Setup { seed: [seats as u8; 32], seats, tick_micros, options: &options(ticks) };
        native.init(&setup).unwrap();
        module.init(&setup).unwrap();
        let mut presence = vec![Presence::Present; seats];
        for tick in 1..=ticks {
            let view = native.view().unwrap();
            assert_eq!(module.view().unwrap(), view, "tick {tick}: {FIX}");
            let commands: Vec<Command> = bots.iter_mut().map(|bot| bot.play(&view)).collect();
            presence[1] = [Presence::Present, Presence::Away, Presence::Left]
                [(tick * 3 / (ticks + 1)) as usize];
            native.step(&commands, &presence).unwrap();
            module.step(&commands, &presence).unwrap();
            assert_eq!(module.hash(), native.hash(), "tick {tick}: {FIX}");
            assert_eq!(module.result(), native.result(), "tick {tick}: {FIX}");
        }
        assert!(module.result().unwrap().is_some());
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
