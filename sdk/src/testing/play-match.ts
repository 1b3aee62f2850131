import { TicksealError } from '../error.js';
import { type AnyGame, type Game, rulesFor } from '../game/game.js';
import { type ParsedResult, parseResult } from '../game/result.js';
import { verifyReplay } from '../verify/verify-replay.js';
import { checkRange, withVersion } from './arguments.js';
import { BotMatch } from './bot-match.js';
import { castOf } from './cast.js';
import { loadTesting } from './load.js';
import type { PlayedMatch, PlayOptions } from './types.js';

/**
 * Plays a whole match of bots through the netcode, in virtual time. The same options give the same replay. It rejects
 * with `game-failed` if the game throws, and with what a bot throws.
 */
export async function playMatch<State, Input = undefined, Options = string, Result = unknown, View = unknown>(
  game: Game<State, unknown, Input, Options, Result, View>,
  options: PlayOptions<State, Input, Options, View>,
): Promise<PlayedMatch<State, ParsedResult<Result>, View>> {
  const played = withVersion(game);
  const { seed = 1, delayMs = 40, loss = 0.02, inputDelay = 0, maxSeconds = 300 } = options;
  const cast = castOf(options as PlayOptions<State, Input, Options>);
  checkRange('seed', seed, 0, 0xffff_ffff);
  checkRange('delayMs', Math.round(delayMs), 0, 60_000);
  checkRange('inputDelay', inputDelay, 0, 255);
  checkRange('maxSeconds', Math.ceil(maxSeconds), 1, 86_400);
  if (!(loss >= 0 && loss < 1))
    throw new TicksealError('bad-request', `loss is ${loss}, and must be from 0 to below 1`);
  const rules = rulesFor(played, options);
  const starters = cast.starters.map((part) => part?.player ?? null);
  const joinInProgress = cast.newcomers.length > 0;
  const plan = { rules, starters, joinInProgress, seed, delayMs: Math.round(delayMs), loss, inputDelay };

  await loadTesting();
  const match = new BotMatch(played as AnyGame<State>, cast, seed, rules);
  const outcome = match.play(JSON.stringify(plan), maxSeconds);
  return {
    ...outcome,
    playerViews: outcome.playerViews as (View | undefined)[],
    parsedResult: parseResult(outcome.result),
    report: await verifyReplay(outcome.replay, played as AnyGame),
  };
}
