import { TicksealError } from '../error.js';
import { ScriptEngine } from './engine.js';
import { type AnyGame, gameId } from './game.js';
import type { Engine } from './module-engine.js';

export const BUNDLE_FORMAT = 1;

/** A bundle's export `tickseal`: a game, with the SDK's engine as it was when the bundle was made. */
export interface Bundle {
  format: number;
  /** `script:NAME@VERSION` */
  id: string;
  /** The length of a command, if the game declares its input. */
  commandBytes?: number;
  createEngine(): object;
}

/** The id of a game or a bundle, and how to run it. It throws if this is neither. */
export function scriptOf(game: AnyGame | Bundle): { id: string; createEngine: () => Engine } {
  if (!isBundle(game)) return { id: gameId(game), createEngine: () => new ScriptEngine(game) };
  if (game.format !== BUNDLE_FORMAT) {
    const message = `the bundle has format ${game.format}, and only ${BUNDLE_FORMAT} is known here: update tickseal`;
    throw new TicksealError('version-mismatch', message);
  }
  return { id: game.id, createEngine: () => game.createEngine() as Engine };
}

function isBundle(game: AnyGame | Bundle): game is Bundle {
  return typeof (game as Partial<Bundle> | undefined)?.createEngine === 'function';
}
