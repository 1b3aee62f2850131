//! The optional exports of ABI 2, in a module that is written by hand.

use tickseal_sandbox::Compiler;
use tickseal_sandbox::check::{Kind, Plan, check};
use tickseal_sim::{Engine, Fault, Seat, Setup};

/// `$answer` puts one byte into the buffer, and gives that length.
fn module(abi: u32, exports: &str) -> Vec<u8> {
    let text = format!(
        r#"(module (memory (export "memory") 2)
        (func $answer (param i32) (result i32) (i32.store8 (i32.const 0) (local.get 0)) i32.const 1)
        (func (export "abi_version") (result i32) i32.const {abi})
        (func (export "buffer") (param i32) (result i32) i32.const 0)
        (func (export "init") (param i32 i32) (result i32) i32.const 0)
        (func (export "step")) (func (export "save") (param i32)) (func (export "load") (param i32))
        (func (export "hash") (result i64) i64.const 0)
        (func (export "result") (result i32) i32.const 0)
        (func (export "view") (result i32) i32.const 0)
        {exports})"#
    );
    wat::parse_str(text).expect("the text is a module")
}

fn export(name: &str, body: &str) -> String {
    format!(r#"(func (export "{name}") (param $seat i32) (result i32) {body})"#)
}

fn start(abi: u32, exports: &str) -> Result<impl Engine + use<>, Fault> {
    let mut game = Compiler::default().compile(&module(abi, exports))?.instantiate()?;
    game.init(&Setup { seed: [0; 32], seats: 2, tick_micros: 16_667, options: "" })?;
    Ok(game)
}

#[test]
fn a_module_without_the_exports_and_one_of_abi_1_have_no_views_for_seats() {
    let unrelated =
        r#"(func (export "player_view")) (global (export "view_for") i32 (i32.const 0))"#;
    for mut game in [start(2, "").unwrap(), start(1, unrelated).unwrap()] {
        assert_eq!((game.player_view(None), game.view_for(None)), (Ok(None), Ok(None)));
    }
    let Fault(cause) = start(2, unrelated).unwrap().view_for(None).unwrap_err();
    assert_eq!(cause, "it does not export the function view_for(i32) -> i32");
}

#[test]
fn the_exports_get_a_seat_or_255_for_a_watcher() {
    let digit =
        "(call $answer (i32.add (i32.const 48) (i32.rem_u (local.get $seat) (i32.const 10))))";
    let mut game = start(2, &export("player_view", digit)).unwrap();
    assert_eq!(game.player_view(Some(Seat(1))), Ok(Some("1".into())));
    assert_eq!(game.player_view(None), Ok(Some("5".into())));
}

#[test]
fn a_player_view_that_is_too_large_or_no_json_is_a_fault() {
    let fault =
        |body| start(2, &export("player_view", body)).unwrap().player_view(None).unwrap_err().0;
    assert_eq!(
        fault("i32.const 65537"),
        "the game's player view has 65537 bytes; the limit is 65536"
    );
    assert_eq!(fault("(call $answer (i32.const 123))"), "the game's player view is not JSON");
    assert_eq!(fault("(call $answer (i32.const 255))"), "the game's player view is not UTF-8");
}

#[test]
fn the_check_tries_every_seats_views_and_warns_of_what_is_not_hidden() {
    let plan = Plan { players: 3, ticks: 5, fixed_seats: true, secret: true, ..Plan::default() };
    let report = |exports: &str| check(&module(2, exports), plan.clone()).unwrap();
    let trap = "(if (i32.eq (local.get $seat) (i32.const 2)) (then unreachable)) i32.const 0";
    let fault = report(&export("player_view", trap)).fault.unwrap();
    assert_eq!((fault.kind, fault.tick), (Kind::Trap, 0));
    assert!(fault.message.starts_with("`player_view(seat 2)` failed"), "{}", fault.message);

    assert!(report("").warnings[0].starts_with("The game has no view for each seat"));
    let but_for_watchers = "(i32.sub (i32.const 0) (i32.eq (local.get $seat) (i32.const 255)))";
    let warnings = report(&export("view_for", but_for_watchers)).warnings;
    assert!(warnings[0].contains("nothing hidden from a watcher"), "{warnings:?}");

    let Err(refusal) = check(&module(1, ""), plan.clone()) else { panic!("ABI 1 is refused") };
    assert!(refusal.to_string().contains("can keep no secret"), "{refusal}");
}
