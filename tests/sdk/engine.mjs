// Calls a TypeScript game as the netcode does.

import { DebugEngine } from '../../sdk/dist/game/debug-engine.js';
import { ScriptEngine } from '../../sdk/dist/game/engine.js';

export function start(game, { seats = 2, debug = false } = {}) {
  const engine = debug ? new DebugEngine(game) : new ScriptEngine(game);
  engine.write(new Uint8Array(32));
  engine.init(seats, 16_667);
  return engine;
}

/** Each key is one present seat's command. */
export function step(engine, keys = [0, 0]) {
  engine.write(Uint8Array.from(keys.flatMap((key) => [0, 1, key])));
  engine.step();
}
