import { TicksealError } from '../error.js';
import { type AnyGame, type Game, gameId, type GameRules, optionsText } from '../game/game.js';
import { commandBytes } from '../game/input.js';
import { encodeAction } from '../match/actions.js';
import { check } from '../match/generated/testing.js';
import { checkRange, withVersion } from './arguments.js';
import { CheckedEngines, type Finding } from './checked-engines.js';
import { loadTesting } from './load.js';

export interface CheckOptions<Options = string> extends Pick<GameRules<Options>, 'options' | 'tickMicros' | 'secret'> {
  /** By default 2. */
  players?: number;
  /** How many to play, in as many matches as that takes. By default 2,000. */
  ticks?: number;
  /** Decides the matches' seeds and commands. By default 1. */
  seed?: number;
  /** Leaves no seat empty and lets nobody join, for a game whose rooms allow neither. */
  fixedSeats?: boolean;
  /** Actions that mean something to the game. Seats send them at random, as they are and with odd parts. */
  actions?: unknown[];
}

export interface CheckReport {
  matches: number;
  ticks: number;
  /** What spoils no match, but is probably a mistake. */
  warnings: string[];
}

/**
 * Runs the checks of `tickseal game check` on random commands and actions, apart from those of speed. At the first fault it rejects
 * with `game-failed`, and names the tick, and the field or the line.
 */
export async function checkGame<Input = undefined, Options = string>(
  game: Game<unknown, unknown, Input, Options>,
  given: CheckOptions<Options> = {},
): Promise<CheckReport> {
  const { players = 2, ticks = 2000, seed = 1, tickMicros = 16_667, options } = given;
  const { fixedSeats = false, secret = false, actions: examples = [] } = given;
  const checked = withVersion(game) as AnyGame;
  gameId(checked);
  for (const [name, value] of Object.entries({ players, ticks, seed, tickMicros }))
    checkRange(name, value, 0, 0xffff_ffff);
  const text = options === undefined ? null : optionsText(game, options);
  if (!Array.isArray(examples)) throw new TicksealError('bad-request', '`actions` must be a list of JSON values');
  const actions = examples.map((example) => encodeAction(example));
  const plan = { players, ticks, seed, tickMicros, options: text, fixedSeats, secret, actions };

  await loadTesting();
  const engines = new CheckedEngines(checked);
  let report: { progress: CheckReport; fault: Finding | null };
  try {
    report = JSON.parse(check(JSON.stringify(plan), engines, commandBytes(checked))) as typeof report;
  } catch (cause) {
    const { message } = cause as Error;
    throw engines.isUsed ? engines.failure(message) : new TicksealError('bad-request', message);
  }
  if (report.fault) throw engines.explain(report.fault);
  const { progress } = report;
  return { matches: progress.matches, ticks: progress.ticks, warnings: progress.warnings };
}
