//! What a bundle finds in the sandbox, and what the host learns of it.

use tickseal_sandbox::{Compiler, is_bundle};
use tickseal_sim::Engine;

use crate::game::{SETUP, bundle, play, start, step};

fn value_of(expression: &str) -> String {
    let result = format!("return JSON.stringify({expression})");
    play(&bundle(&[("step", "state.input = input"), ("result", &result)]))
        .expect("the game does not fail")
        .expect("there is a value")
}

#[test]
fn a_bundle_names_itself_and_its_input() {
    let compile = |changes| Compiler::default().compile(bundle(changes).as_bytes()).unwrap();
    let module = compile(&[("export", "commandBytes: 5")]);
    assert_eq!(module.script_id().unwrap().to_string(), "script:count@1");
    assert_eq!((module.command_bytes(), compile(&[]).command_bytes()), (Some(5), None));
    assert!(module.size() < 1 << 20, "{}", module.size());
}

#[test]
fn a_step_gets_presence_length_and_bytes_for_each_seat() {
    assert_eq!(value_of("[...state.input]"), "[0,2,7,8,2,0]");
}

#[test]
fn no_state_passes_between_instances_or_games_and_each_takes_the_same_fuel() {
    let changes = [("top", "let steps = 0;"), ("step", "state.extra = 100 * ++steps")];
    let module = Compiler::default().compile(bundle(&changes).as_bytes()).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| module.instantiate().unwrap());
    let mut evaluated_again = start(&bundle(&changes)).unwrap();
    let play = |game: &mut tickseal_sim::abi::Host<tickseal_sandbox::Instance>| {
        game.init(&SETUP).unwrap();
        let before = game.0.fuel_spent();
        step(game).unwrap();
        (game.hash().unwrap(), game.0.fuel_spent() - before)
    };
    let (hash, fuel) = play(&mut first);
    assert_eq!(hash, 101);
    for game in [&mut second, &mut first, &mut evaluated_again] {
        assert_eq!(play(game), (hash, fuel));
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = format!("\u{feff}{}", bundle(&[("step", "null.x")]).replace('\n', "\r\n"));
    assert!(is_bundle(&saved.as_bytes()[..64]));
    assert!(play(&saved).unwrap_err().0.ends_with("(at game.ts:4)"));
}

#[test]
fn there_is_no_way_out() {
    let names = "fetch XMLHttpRequest WebSocket WebAssembly require process std os print window";
    assert_eq!(
        value_of(&format!("'{names}'.split(' ').filter((name) => name in globalThis)")),
        "[]"
    );
}

#[test]
fn what_is_exact_still_works() {
    let exact = "[Math.sqrt(2), new Date(Date.UTC(2020, 1, 2)).toISOString(), console.log('x')]";
    assert_eq!(value_of(exact), r#"[1.4142135623730951,"2020-02-02T00:00:00.000Z",null]"#);
    let digits = "[(71).toString(36), (0.5).toString(2), (0.1).toString(), NaN.toString(3)]";
    assert_eq!(value_of(digits), r#"["1z","0.1","0.1","NaN"]"#);
    let depth = "(function depth(left) { return left && 1 + depth(left - 1) })(1400)";
    assert_eq!(value_of(depth), "1400");
}

#[test]
fn what_is_forbidden_may_be_kept_and_swapped_as_planck_needs() {
    let top = "const kept = [Math.sin, Math.random, Date.now, performance.now.bind(performance)];
        Math.sin = () => 5; const { sin } = Math; Math.sin = kept[0];"
        .replace('\n', "");
    assert_eq!(
        play(&bundle(&[("top", &top), ("result", "return `${sin(1)}`")])),
        Ok(Some("5".into()))
    );
}

#[test]
fn a_library_may_test_for_what_is_forbidden() {
    let tests =
        "[[] instanceof SharedArrayBuffer, [] instanceof WeakRef, !new TextDecoder('utf-16le')]";
    assert_eq!(value_of(tests), "[false,false,false]");
}

#[test]
fn cycles_are_collected() {
    let litter =
        "for (let i = 0; i < 2e4; i++) { const it = { big: new ArrayBuffer(2e4) }; it.it = it }";
    assert_eq!(play(&bundle(&[("init", litter)])), Ok(None));
}

#[test]
fn the_clock_reads_zero_only_while_the_watch_is_off() {
    assert_eq!(value_of("(__ticksealWatch(false), Date.now())"), "0");
    let step = "__ticksealWatch(false); __ticksealWatch(true); Date.now()";
    assert!(play(&bundle(&[("step", step)])).is_err());
}

#[test]
fn only_a_view_may_use_inexact_math() {
    assert_eq!(play(&bundle(&[("view", "Math.atan2(1, 2)")])), Ok(None));
    assert!(play(&bundle(&[("view", "Math.sin(1)"), ("result", "Math.sin(1)")])).is_err());
    assert!(play(&bundle(&[("view", "Math.random()")])).is_err());
}

#[test]
fn any_bytes_are_decoded_as_browsers_do() {
    const EDGES: [u8; 16] = *b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xe1\xed\xf0\xf1\xf4\xf5";
    let mut rng = tickseal_sim::Rng::new(&[1; 32]);
    let bytes: Vec<_> = (0..1200).map(|_| EDGES[rng.below(16) as usize]).collect();
    let decoded = value_of(&format!("new TextDecoder().decode(Uint8Array.from({bytes:?}))"));
    // Rust replaces bad bytes by the same rule.
    assert_eq!(serde_json::from_str::<String>(&decoded).unwrap(), String::from_utf8_lossy(&bytes));
    assert_eq!(value_of(r"[...new TextEncoder().encode('é\ud800')]"), "[195,169,239,191,189]");
}
