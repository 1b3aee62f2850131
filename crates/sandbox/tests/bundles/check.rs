//! `check` finds a bundle's faults, and what it costs.

use tickseal_sandbox::check::{Finding, Kind, Plan, Report, check};

use crate::game::bundle;

fn check_game(changes: &[(&str, &str)], plan: Plan) -> Report {
    check(bundle(changes).as_bytes(), plan).expect("the game starts")
}

fn fault_of(changes: &[(&str, &str)]) -> Finding {
    check_game(changes, Plan { ticks: 100, ..Plan::default() }).fault.expect("the fault is found")
}

#[test]
fn a_sound_game_passes_and_gets_commands_of_its_declared_length() {
    let step = "if (![0, 5].includes(input[1])) throw input[1]";
    let plan = Plan { ticks: 150, ..Plan::default() };
    let report = check_game(&[("export", "commandBytes: 5"), ("step", step)], plan);
    assert_eq!((report.fault, report.warnings), (None, vec![]));
    assert_eq!(
        (report.matches, report.ticks, report.cost.unwrap().rolled_back_ticks),
        (3, 150, 150)
    );
}

#[test]
fn a_variable_outside_the_state_is_found() {
    let counter = ("top", "let count = 0;");
    let fault = fault_of(&[counter, ("step", "state.extra = count++")]);
    assert_eq!((fault.kind, fault.tick), (Kind::Rollback, 1));
    // The server would start it afresh, but a page's second match would not.
    let fault = fault_of(&[counter, ("init", "return { tick: 0, extra: count++ }")]);
    assert_eq!((fault.kind, fault.tick), (Kind::Rerun, 0));
}

#[test]
fn a_forbidden_call_is_found_with_its_tick_and_line() {
    let Finding { kind, tick, message } = fault_of(&[("step", "if (state.tick === 9) Date.now()")]);
    assert_eq!((kind, tick), (Kind::Trap, 9));
    assert!(message.contains("(at game.ts:4)"), "{message}");
}

#[test]
fn a_heavy_game_is_told_so_in_figures() {
    let check_with_load = |rounds: u32| {
        let step = format!("for (let round = 0; round < {rounds}; round++);");
        check_game(&[("step", &step)], Plan { ticks: 2, tick_micros: 4_000, ..Plan::default() })
    };
    let Report { fault, warnings, cost, .. } = check_with_load(50_000);
    let figures = format!("too heavy to host: a tick takes {} instructions", cost.unwrap().hosting);
    assert!(fault.is_none() && warnings[0].contains(&figures), "{fault:?} {warnings:?}");

    let fault = check_with_load(200_000).fault.unwrap();
    assert!(fault.kind == Kind::SlowStep && fault.message.contains("or to verify"), "{fault:?}");
}

#[test]
fn a_game_too_dear_to_roll_back_throughout_is_still_played_to_its_end() {
    // The hash is dear in the first tick, from which the price of the trials is taken.
    let extra = "{ valueOf() { if (state.tick === 1) for (let round = 0; round < 1e6; round++); return 0; } }";
    let step = format!("if (state.tick === 60) throw 'at the end'; state.extra = {extra}");
    let report = check_game(&[("step", &step)], Plan::default());
    assert!(report.cost.unwrap().rolled_back_ticks < 60);
    assert_eq!(report.fault.unwrap().tick, 60);
}

#[test]
fn hosting_costs_a_view_for_each_snapshot() {
    // This engine has no cheaper way to its events than a view.
    let fuel_of_six_ticks = |tick_micros| {
        let view = ("view", "for (let round = 0; round < 1000; round++);");
        let plan = Plan { ticks: 2, tick_micros, ..Plan::default() };
        let cost = check_game(&[view], plan).cost.unwrap();
        6.0 * (cost.hosting - cost.verifying) as f64
    };
    let one_view = fuel_of_six_ticks(100_000) / 12.0;
    let counts = [16_667, 20_000, 33_333].map(|micros| fuel_of_six_ticks(micros) / one_view);
    assert_eq!(counts.map(f64::round), [8.0, 9.0, 12.0]);
}
