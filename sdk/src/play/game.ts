// The three things that `play` takes as a game: one in TypeScript, a module, and a name alone.

import { optionsText, rulesNaming } from '../game/game.js';
import { type Game, GameModule, Match, rulesFor } from '../match/index.js';
import type { Room, Rules } from '../rooms/index.js';
import type { AnyOptions } from './types.js';

/** By the module's URL. All the players of a page share one download. */
const modules = new Map<string, Promise<GameModule>>();

const isScript = (game: AnyOptions['game']): game is Game => game.step !== undefined;

export function hasMatches({ game }: AnyOptions): boolean {
  return isScript(game) || game.module !== undefined;
}

export function rulesOf({ game, rules = {} }: AnyOptions): Rules | undefined {
  if (isScript(game)) return rulesFor(game, rules);
  return game.module === undefined ? undefined : rulesNaming(game.module, optionsOf(game, rules.options), rules);
}

/** The game's options as the rules have them. */
export function optionsOf(game: AnyOptions['game'], options: unknown = ''): string {
  return optionsText(isScript(game) ? game : {}, options);
}

/** Downloads what a player or a watcher needs for the room's matches. */
export async function loadGame(room: Room, { game }: AnyOptions): Promise<Game | GameModule | undefined> {
  const { rules } = room.state;
  if (!rules) return undefined;
  const needsModule = !isScript(game) && (rules.mode !== 'hosted' || (room.isWatching && !rules.secret));
  if (needsModule) return loadModule(room.server, rules.module);
  await Match.preload();
  return isScript(game) ? game : undefined;
}

function loadModule(server: URL, sha256: string): Promise<GameModule> {
  const url = `${server.href}${sha256}`;
  const module = modules.get(url) ?? GameModule.load(server, sha256);
  modules.set(url, module);
  module.catch(() => modules.delete(url));
  return module;
}
