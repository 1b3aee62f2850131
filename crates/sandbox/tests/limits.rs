//! Modules that misbehave get a fault, and the host goes on.

use tickseal_sandbox::Compiler;
use tickseal_sim::{Command, Engine, Fault, Presence, Setup};

fn play(from: &str, to: &str) -> Result<u64, Fault> {
    play_for(1, from, to)
}

/// A game that hashes to the bytes of its last step, with `from` replaced by `to` in its text.
fn play_for(ticks: u32, from: &str, to: &str) -> Result<u64, Fault> {
    let text = r#"(module (;imports;) (memory (export "memory") 1)
        (func (export "abi_version") (result i32) (;abi;) i32.const 1)
        (func (export "buffer") (param i32) (result i32) (;buffer;) i32.const 64)
        (func (export "init") (param i32 i32) (result i32) (;init;) i32.const 0)
        (func (export "step") (;step;))
        (func (export "save") (param i32))
        (func (export "load") (param i32))
        (func (export "hash") (result i64) i32.const 64 i64.load)
        (func (export "result") (result i32) (;result;) i32.const 0)
        (func (export "view") (result i32) i32.const 0))"#;
    let wasm = wat::parse_str(text.replace(from, to)).expect("the text is a module");
    let mut game = Compiler::default().compile(&wasm)?.instantiate()?;
    game.init(&Setup { seed: [0; 32], seats: 2, tick_micros: 16_667, options: "" })?;
    let commands = [Command::new(&[0xaa, 0xbb]).expect("two bytes fit"), Command::NEUTRAL];
    (0..ticks).try_for_each(|_| game.step(&commands, &[Presence::Present, Presence::Left]))?;
    game.result()?;
    game.hash()
}

#[test]
fn a_step_gets_presence_length_and_bytes_for_each_seat() {
    assert_eq!(play("(;step;)", "").unwrap().to_le_bytes(), [0, 2, 0xaa, 0xbb, 2, 0, 0, 0]);
}

#[test]
fn each_kind_of_misbehaviour_is_a_fault_that_names_it() {
    let cases = [
        ("(;imports;)", r#"(import "env" "now" (func))"#, "needs env.now"),
        (r#""view""#, r#""draw""#, "view() -> i32"),
        (r#""step")"#, r#""step") (param i64)"#, "step()"),
        (r#""memory") 1"#, r#""memory") 5000"#, "over 256 MiB"),
        ("(;imports;)", "(func $spin (loop br 0)) (start $spin)", "instructions"),
        ("(;abi;)", "i32.const 3 return", "ABI 3"),
        ("(;init;)", "i32.const 3 return", "\0\0\0"),
        ("(;buffer;)", "i32.const -1 return", "outside its memory"),
        ("(;step;)", "(loop br 0)", "instructions"),
        ("(;step;)", "unreachable", "unreachable"),
        ("(;step;)", "call 3", "stack"),
        ("(;step;)", "(drop (memory.grow (i32.const 5000)))", "over 256 MiB"),
        ("(;result;)", "i32.const 5000 return", "the limit is 4096"),
        ("(;result;)", "i32.const 4 return", "not UTF-8"),
    ];
    for (from, to, cause) in cases {
        let Fault(message) = play(from, to).expect_err(to);
        assert!(message.contains(cause), "{to}: {message}");
    }
    assert!(Compiler::default().compile(b"<!doctype html>").is_err());
}

#[test]
fn a_game_may_be_slow_for_a_while_but_not_for_ever() {
    // Some 150 million instructions, where a tick brings in 33 million.
    let slow = "(local i32) (local.set 0 (i32.const 30000000))
        (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))";
    assert!(play_for(5, "(;step;)", slow).is_ok());
    let Fault(message) = play_for(20, "(;step;)", slow).unwrap_err();
    assert!(message.contains("for each microsecond"), "{message}");
}
