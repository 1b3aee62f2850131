//! A small bundle, written by hand, with places for a test's own code.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use tickseal_sandbox::{Compiler, Instance};
use tickseal_sim::abi::Host;
use tickseal_sim::{Command, Engine, Fault, Presence, Setup};

/// Counts ticks to 60. Its lines are those of `game.ts`, and each comment is a place.
const GAME: &str = "/*top*/
const game = {
  init: (options) => { /*init*/; return { tick: 0 }; },
  step: (state, input) => { state.tick++; /*step*/; },
  result: (state) => { /*result*/; return state.tick === 60 ? 'over' : ''; },
  view: (state) => { /*view*/; return new Uint8Array(); },
};";

/// As the SDK's, it catches what the game throws, and throws a text.
const ENGINE: &str = "function library(work) { return work(); }
class Engine {
  slots = [];
  abi_version() { return 1; }
  write(bytes) { this.bytes = bytes; }
  read() { return this.bytes; }
  call(name, ...args) {
    try { return game[name](...args); }
    catch (cause) { this.failure = cause; throw `its ${name} threw: ${cause}`; }
  }
  init() { this.state = this.call('init', new TextDecoder().decode(this.bytes.subarray(32))); return 0; }
  step() { this.call('step', this.state, this.bytes); }
  save(slot) { this.slots[slot] = { ...this.state }; }
  load(slot) { this.state = { ...this.slots[slot] }; }
  hash() { return BigInt(this.state.tick + (this.state.extra ?? 0)); }
  result() { return (this.bytes = new TextEncoder().encode(this.call('result', this.state))).length; }
  view() { return (this.bytes = this.call('view', this.state)).length; }
}
export const tickseal = { format: 1, id: 'script:count@1', createEngine: () => new Engine(), /*export*/ };";

pub(crate) const SETUP: Setup<'_> =
    Setup { seed: [0; 32], seats: 2, tick_micros: 16_667, options: "" };

pub(crate) fn bundle(changes: &[(&str, &str)]) -> String {
    let change =
        |text: String, (place, code): &(&str, &str)| text.replace(&format!("/*{place}*/"), code);
    let code = changes.iter().fold(format!("// tickseal bundle 1\n{GAME}\n{ENGINE}"), change);
    // Each line follows the last, and the engine's are in the next source.
    let next_lines = |source: &str| ";AACA".repeat(source.lines().count() - 1);
    let mappings = format!(";AAAA{};ACAA{}", next_lines(GAME), next_lines(ENGINE));
    let map = format!(r#"{{"sources":["game.ts","node_modules/sdk.js"],"mappings":"{mappings}"}}"#);
    let map = BASE64_STANDARD.encode(map);
    format!("{code}\n//# sourceMappingURL=data:application/json;base64,{map}\n")
}

pub(crate) fn start(file: &str) -> Result<Host<Instance>, Fault> {
    let mut game = Compiler::default().compile(file.as_bytes())?.instantiate()?;
    game.init(&SETUP).map(|()| game)
}

pub(crate) fn step(game: &mut Host<Instance>) -> Result<(), Fault> {
    let commands = [Command::new(&[7, 8]).expect("two bytes fit"), Command::NEUTRAL];
    game.step(&commands, &[Presence::Present, Presence::Left])
}

/// Plays and draws one tick, and gives the result.
pub(crate) fn play(file: &str) -> Result<Option<String>, Fault> {
    let mut game = start(file)?;
    step(&mut game)?;
    game.view()?;
    game.result()
}
