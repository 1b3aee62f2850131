import { TicksealError } from '../error.js';
import { DebugEngine } from '../game/debug-engine.js';
import { ScriptEngine } from '../game/engine.js';
import { type AnyGame, gameId } from '../game/game.js';
import { codecOf } from '../game/input.js';
import type { Rules } from '../rooms/index.js';
import { GameModule, gameError } from './game-module.js';

/** The game as the netcode calls it. In `hosted` only a watcher has one, and in a secret match nobody. */
export async function instantiate(
  rules: Rules,
  game: GameModule | AnyGame | undefined,
  { debug = false, isWatching = false },
): Promise<object | undefined> {
  if (isWatching && rules.secret) return undefined;
  const runsGame = rules.mode !== 'hosted' || isWatching;
  // A declared input is packed by the page, so there the versions must agree.
  if (!runsGame && (game instanceof GameModule || !codecOf(game ?? {}))) return undefined;
  const id = game instanceof GameModule ? game.sha256 : game && gameId(game);
  if (!game || id !== rules.module) {
    const message = `the room's rules name the game ${rules.module}, and this page has ${id ?? 'none'}: reload it if it is out of date`;
    throw new TicksealError('version-mismatch', message);
  }
  if (!runsGame) return undefined;
  if (game instanceof GameModule)
    return game.instantiate().catch((cause: unknown) => Promise.reject(gameError('started', cause)));
  return debug ? new DebugEngine(game) : new ScriptEngine(game);
}
