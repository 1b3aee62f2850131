//! Bundles that misbehave get a fault with the source's line, and the host goes on.

use tickseal_sandbox::{Compiler, MAX_MODULE_BYTES};
use tickseal_sim::Fault;

use crate::game::{bundle, play, start, step};

#[track_caller]
fn assert_fails(place: &str, code: &str, words: &str, line: u32) {
    let Fault(message) = play(&bundle(&[(place, code)])).expect_err(code);
    let is_placed = message.ends_with(&format!(" (at game.ts:{line})"));
    assert!(message.contains(words) && is_placed, "{code}: {message}");
}

#[test]
fn what_differs_between_players_ends_the_game_even_if_it_is_caught() {
    let cases = [
        ("Math.random()", "Math.random() differs between players: use the `random`"),
        ("Math.sin(1)", "Math.sin() differs between players: use `math`"),
        ("Math.pow(2, 0.5)", "Math.pow()"),
        ("(0.1).toString(36)", "toString(36) of a fraction"),
        ("new TextDecoder('latin1').decode()", "only for UTF-8"),
        ("Date.now()", "count ticks"),
        ("new Date()", "count ticks"),
        ("Date()", "count ticks"),
        ("new Date(0).getHours()", "local time"),
        ("new Date(2020, 1)", "local time"),
        ("performance.now()", "performance.now()"),
        ("setTimeout(() => {})", "setTimeout()"),
        ("crypto.getRandomValues([])", "crypto.getRandomValues()"),
        ("new WeakRef({})", "new WeakRef()"),
        ("new FinalizationRegistry(() => {})", "FinalizationRegistry"),
        ("new Intl.NumberFormat()", "new Intl.NumberFormat()"),
        ("'a'.localeCompare('b')", "localeCompare()"),
        ("[1].toLocaleString()", "toLocaleString()"),
        ("Atomics.wait()", "Atomics.wait()"),
        ("import('node:fs')", "import()"),
        ("eval('1')", "eval()"),
        ("(() => {}).constructor('return 1')", "Function()"),
        ("Promise.resolve().then(() => {})", "promise"),
        ("library(Math.random)", "Math.random()"),
    ];
    for (code, words) in cases {
        assert_fails("step", &format!("try {{ {code} }} catch {{}}"), words, 4);
    }
    assert_fails("top", "Math.random();", "Math.random()", 1);
}

#[test]
fn a_throw_has_its_line_whatever_is_thrown() {
    assert_fails("step", "throw new Error('no ball')", "its step threw: Error: no ball", 4);
    assert_fails("step", "try { throw 'a\\n\\x1bb' } finally {}", "its step threw: a  b", 4);
    assert_fails("init", "options.no.such", "TypeError", 3);
    assert_fails("view", "library(null)", "not a function", 6);
    assert_fails("result", "throw 'x'.repeat(1e6)", "xxx", 5);
    assert_fails("top", "document.title;", "'document' is not defined", 1);
    assert_fails("top", "throw null;", "null", 1);
}

#[test]
fn a_loop_without_end_is_stopped_at_its_line() {
    assert_fails("step", "while (true);", "one call took over", 4);
    assert_fails("view", "/(a+)+b/.test('a'.repeat(99))", "one call took over", 6);
    assert_fails("top", "for (;;);", "one call took over", 1);
}

/// Tests run on threads with the default stack, as the server's matches do.
#[test]
fn recursion_without_end_is_stopped_at_its_line() {
    for code in [
        "(function again() { again(); })()",
        "(function again() { try { again(); } catch { again(); } })()",
        "(function again() { [0].forEach(again); })()",
        "(function again() { [0, 1].sort(again); })()",
        "(function* again() { yield* again(); })().next()",
        "({ get again() { return this.again; } }).again",
        "new (class Again { constructor() { new Again(); } })()",
        "Array(1e5).fill().reduce((inner) => new Proxy(inner, {}), {}).x",
    ] {
        assert_fails("step", code, "stack overflow", 4);
    }
    // Here it may be the host's stack that runs out.
    assert_fails("step", "JSON.parse('['.repeat(1e5))", "stack", 4);
    assert_fails("step", "Array(1e5).fill().reduce((inner) => [inner], []).flat(1e9)", "stack", 4);
}

#[test]
fn eating_memory_is_stopped_at_its_line() {
    let eat = "for (const kept = []; ; ) try { kept.push(new ArrayBuffer(1e8)); } catch {}";
    assert_fails("step", eat, "over 256 MiB", 4);
    let Fault(message) =
        play(&bundle(&[("top", "const all = new ArrayBuffer(7e7);")])).unwrap_err();
    assert!(message.contains("over 64 MiB of memory before any match"), "{message}");
}

#[test]
fn a_game_that_has_failed_stays_so() {
    let mut game = start(&bundle(&[("step", "if (state.tick === 1) Math.random()")])).unwrap();
    assert!(step(&mut game).is_err() && step(&mut game).is_err());
}

#[test]
fn a_syntax_error_and_an_import_have_their_line() {
    assert_fails("step", "let let", "SyntaxError", 4);
    assert_fails("top", "import 'node:fs';", "it imports 'node:fs'", 1);
    assert_fails("top", "export * from './more.js';", "it imports './more.js'", 1);
}

#[test]
fn what_is_no_bundle_of_a_game_says_why() {
    let good = bundle(&[]);
    let utf16: Vec<_> =
        format!("\u{feff}{good}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, _); 12] = [
        ("export const game = {}".into(), "nor a bundle: make one"),
        (utf16, "not UTF-16"),
        ([good.as_bytes(), b"\xff"].concat(), "is not UTF-8"),
        (good.replace("bundle 1", "bundle 2").into(), "upgrade"),
        ((good.clone() + &" ".repeat(MAX_MODULE_BYTES)).into(), "over 16 MiB"),
        (good[..400].into(), "of the bundle)"),
        (good.replace("export const", "const").into(), "exports no game"),
        (bundle(&[("top", "await new Promise(() => {});")]).into(), "never comes"),
        (bundle(&[("export", "createEngine: 1")]).into(), "no function createEngine"),
        (bundle(&[("export", "format: 2")]).into(), "not of format 1"),
        (bundle(&[("export", "id: '0'.repeat(64)")]).into(), "its id"),
        (bundle(&[("export", "commandBytes: 33")]).into(), "the limit is 32"),
    ];
    for (file, words) in cases {
        let Fault(message) = Compiler::default().compile(&file).expect_err(words);
        assert!(message.contains(words), "{words}: {message}");
    }
    let Fault(message) = Compiler::default().compile_with(good.as_bytes(), "next").unwrap_err();
    assert!(message.contains(r#"the build "next" of QuickJS"#), "{message}");
}
