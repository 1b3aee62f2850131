//! `check` passes a sound module, and names the kind and the first tick of each planted fault.

use snakes::Snakes;
use tickseal_sandbox::Compiler;
use tickseal_sandbox::check::{Kind, Plan, Report, Unchecked, check};
use tickseal_sim::{Command, Engine, Native, Presence, Rng, Setup};

const SNAKES: &[u8] = include_bytes!("../../../examples/snakes/snakes.wasm");

/// Counts ticks to 60. `$extra` is outside what it saves, and each comment is a place for a fault.
const COUNTER: &str = r#"(module (memory (export "memory") 6)
    (global $tick (mut i32) (i32.const 0)) (global $extra (mut i32) (i32.const 0))
    (func $slot (param i32) (result i32) (;slot;) (i32.mul (local.get 0) (i32.const 4)))
    (func $at (param i32) (result i32) (i32.eq (global.get $tick) (local.get 0)))
    (func $after (param $input i32) (result i32)
        (i32.add (i32.add (local.get $input) (i32.const 2)) (i32.load8_u offset=1 (local.get $input))))
    (func $bump (global.set $extra (i32.add (global.get $extra) (i32.const 1))))
    (func $skip (global.set $tick (i32.add (global.get $tick) (i32.const 1))))
    (func $spin (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func (export "abi_version") (result i32) (;abi;) i32.const 1)
    (func (export "buffer") (param i32) (result i32) (;buffer;) i32.const 16384)
    (func (export "init") (param i32 i32) (result i32)
        (global.set $tick (i32.const 0)) (;init;) i32.const 0)
    (func (export "step") (call $skip) (;step;))
    (func (export "save") (param i32) (i32.store (call $slot (local.get 0)) (global.get $tick)))
    (func (export "load") (param i32) (global.set $tick (i32.load (call $slot (local.get 0)))))
    (func (export "hash") (result i64) (global.get $tick) (;hash;) i64.extend_i32_u)
    (func (export "result") (result i32)
        (i32.store8 (i32.const 16384) (i32.const 33)) (call $at (i32.const 60)))
    (func (export "view") (result i32) (;view;) i32.const 0))"#;

fn counter(changes: &[(&str, &str)]) -> Vec<u8> {
    let change =
        |text: String, (place, code): &(&str, &str)| text.replace(&format!("(;{place};)"), code);
    wat::parse_str(changes.iter().fold(COUNTER.to_owned(), change)).expect("the text is a module")
}

fn check_counter(changes: &[(&str, &str)]) -> Report {
    check(&counter(changes), Plan { ticks: 150, ..Plan::default() }).expect("the game starts")
}

#[track_caller]
fn assert_finds(changes: &[(&str, &str)], kind: Kind, tick: u32, words: &str) {
    let fault = check_counter(changes).fault.expect("the fault is found");
    assert_eq!((fault.kind, fault.tick), (kind, tick), "{}", fault.message);
    assert!(fault.message.contains(words), "{}", fault.message);
}

fn at(tick: u32, code: &str) -> String {
    format!("(if (call $at (i32.const {tick})) (then {code}))")
}

const HASH_EXTRA: (&str, &str) = ("hash", "(global.get $extra) i32.add");

#[test]
fn a_sound_game_passes_and_is_started_again_until_the_ticks_are_played() {
    let report = check_counter(&[]);
    assert_eq!((report.fault, report.warnings), (None, vec![]));
    assert_eq!((report.matches, report.ticks), (3, 150));
}

#[test]
fn hashed_state_that_save_misses_is_found() {
    let step = "(global.set $extra (i32.mul (global.get $tick) (i32.const 2)))";
    assert_finds(&[("step", step), HASH_EXTRA], Kind::Rollback, 1, "`save` misses");
}

#[test]
fn unhashed_state_that_save_misses_is_found_at_the_tick_that_reads_it() {
    let step = format!(
        "(call $bump) {}",
        at(40, "(if (i32.ne (global.get $extra) (i32.const 40)) (then (call $skip)))")
    );
    assert_finds(&[("step", &step)], Kind::Rollback, 40, "played again");
}

#[test]
fn state_that_only_the_view_shows_is_found() {
    let view = "(memory.fill (i32.const 16384) (global.get $extra) (i32.const 32))
        (return (i32.const 32))";
    assert_finds(&[("step", "(call $bump)"), ("view", view)], Kind::Rollback, 1, "The view");
}

#[test]
fn a_game_with_too_few_slots_is_found() {
    let fault = check_counter(&[("slot", "(return (i32.const 0))")]).fault.unwrap();
    assert_eq!(fault.kind, Kind::Rollback);
    let bounded = "(if (i32.gt_u (local.get 0) (i32.const 255)) (then unreachable))";
    assert_finds(&[("slot", bounded)], Kind::Trap, 0, "save(2048)");
}

#[test]
fn a_view_that_changes_the_state_is_found() {
    assert_finds(&[("view", &at(17, "(call $skip)"))], Kind::SideEffect, 17, "two runs");
}

#[test]
fn state_that_outlives_init_is_found() {
    assert_finds(&[("init", "(call $bump)"), HASH_EXTRA], Kind::Rerun, 0, "`init` does not set");
}

/// ARM's own NaN is the one that the other run has.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_hash_of_the_bits_of_a_nan_is_found() {
    let hash = "(i32.reinterpret_f32 (f32.sqrt (f32.convert_i32_s
        (i32.sub (i32.const 22) (global.get $tick))))) i32.add";
    assert_finds(&[("hash", hash)], Kind::Rerun, 23, "NaN");
}

#[test]
fn a_slow_step_is_found_and_passes_with_longer_ticks() {
    let step = at(31, "(call $spin (i32.const 3000000))");
    assert_finds(&[("step", &step)], Kind::SlowStep, 31, "Over 8333500");
    let plan = Plan { ticks: 60, tick_micros: 100_000, ..Plan::default() };
    assert_eq!(check(&counter(&[("step", &step)]), plan).unwrap().fault, None);
}

#[test]
fn a_trap_a_loop_and_a_broken_view_are_found() {
    assert_finds(&[("step", &at(9, "unreachable"))], Kind::Trap, 9, "It was given [Command(");
    assert_finds(&[("step", &at(12, "(loop br 0)"))], Kind::Trap, 12, "instructions");
    assert_finds(&[("view", &at(5, "(return (i32.const 33))"))], Kind::Trap, 5, "33 bytes");
}

/// Whether the two seats' inputs are followed by a record of this kind.
fn starts_records_with(kind: u32) -> String {
    let bytes = "(i32.load16_u (call $after (call $after (i32.const 16384))))";
    format!("(i32.eq (i32.const {}) {bytes})", kind << 8 | 255)
}

#[test]
fn only_a_game_of_abi_2_gets_actions_and_a_fault_quotes_them() {
    let trap = format!("(if {} (then unreachable))", starts_records_with(2));
    let abi_2 = ("abi", "(return (i32.const 2))");
    assert_finds(&[abi_2, ("step", &trap)], Kind::Trap, 5, "Seat 1 sent the action `[]`.");
    let clear = ("buffer", "(memory.fill (i32.const 16384) (i32.const 0) (i32.const 100))");
    assert_eq!(check_counter(&[clear, ("step", &trap)]).fault, None);
}

#[test]
fn a_game_of_abi_2_gets_newcomers_unless_its_seats_are_fixed() {
    let has_newcomer = starts_records_with(1);
    let trap = format!("(if {has_newcomer} (then unreachable))");
    let abi_2 = ("abi", "(return (i32.const 2))");
    let clear = ("buffer", "(memory.fill (i32.const 16384) (i32.const 0) (i32.const 100))");
    assert_finds(&[abi_2, clear, ("step", &trap)], Kind::Trap, 16, "`--fixed-seats`");
    assert_eq!(check_counter(&[clear, ("step", &trap)]).fault, None);
    let plan = Plan { ticks: 150, fixed_seats: true, ..Plan::default() };
    assert_eq!(check(&counter(&[abi_2, clear, ("step", &trap)]), plan).unwrap().fault, None);

    let unsaved = format!("(if {has_newcomer} (then (call $bump)))");
    assert_finds(
        &[abi_2, clear, ("step", &unsaved), HASH_EXTRA],
        Kind::Rollback,
        16,
        "rolled back",
    );

    let fault = check_counter(&[abi_2, ("step", &at(30, "unreachable"))]).fault.unwrap();
    assert!(!fault.message.contains("--fixed-seats"), "{}", fault.message);
}

#[test]
fn what_spoils_no_verdict_is_a_warning() {
    let moving = "(memory.fill (i32.const 16384) (global.get $tick) (i32.const 32))
        (return (i32.const 32))";
    let twins =
        "(memory.fill (i32.const 16384) (i32.const 0) (i32.const 64)) (return (i32.const 64))";
    let many_bodies = "(memory.fill (i32.const 16384) (i32.const 0) (i32.const 256032))
        (return (i32.mul (call $at (i32.const 7)) (i32.const 256032)))";
    let cases: [(&[_], _); 4] = [
        (&[("view", moving), ("hash", "drop i32.const 0")], "while the hash stays"),
        (&[("view", many_bodies)], "too many for a hosted match"),
        (&[("view", twins)], "two bodies with the id 0"),
        (&[("init", "(global.set $tick (i32.const 61))")], "did not end in 150 ticks"),
    ];
    for (changes, words) in cases {
        let Report { fault, warnings, .. } = check_counter(changes);
        assert!(fault.is_none() && warnings.concat().contains(words), "{fault:?} {warnings:?}");
    }
}

#[test]
fn what_cannot_be_checked_says_why() {
    let why =
        |wasm, plan| check(wasm, plan).map(drop).map_err(|error: Unchecked| error.to_string());
    let with =
        |players, options: &str| Plan { players, options: Some(options.into()), ..Plan::default() };
    assert!(why(b"<html>", with(2, "")).unwrap_err().contains("not WebAssembly"));
    assert!(why(SNAKES, with(17, "")).unwrap_err().contains("from 1 to 16"));
    assert!(why(SNAKES, with(2, "soon")).unwrap_err().contains("number of ticks"));
}

#[test]
fn the_example_passes() {
    for players in [1, 4] {
        let plan = Plan { players, tick_micros: 100_000, ticks: 700, ..Plan::default() };
        let Report { fault, warnings, .. } = check(SNAKES, plan).unwrap();
        assert_eq!((fault, warnings), (None, vec![]));
    }
}

#[test]
fn the_examples_committed_module_plays_as_its_source_does() {
    let mut module = Compiler::default().compile(SNAKES).unwrap().instantiate().unwrap();
    let mut native = Native::<Snakes>::default();
    let setup = Setup { seed: [3; 32], seats: 4, tick_micros: 100_000, options: "3000" };
    let mut rng = Rng::new(&setup.seed);
    assert_eq!(module.init(&setup), native.init(&setup));
    for tick in 1..=3000 {
        let commands = [(); 4].map(|()| Command::new(&[rng.below(12) as u8]).unwrap());
        let mut presence = [Presence::Present; 4];
        presence[3] = [Presence::Present, Presence::Away, Presence::Left][tick / 1001];
        assert_eq!(module.step(&commands, &presence), native.step(&commands, &presence));
        assert_eq!(
            (module.hash(), module.view(), module.result()),
            (native.hash(), native.view(), native.result()),
            "tick {tick}: the example has changed, so run scripts/build-web --snakes"
        );
    }
    assert!(module.result().unwrap().is_some());
}
