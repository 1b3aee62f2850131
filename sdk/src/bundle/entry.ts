// The code that the bundler puts around a game.

import { BUNDLE_FORMAT } from '../game/bundle.js';
import { sdkFile } from './sources.js';

/** What `surveyEntry` reports of each game that a file exports. */
export interface ExportedGame {
  exportName: string;
  name: string;
  /** Either its id, or what is wrong with it. */
  id?: string;
  error?: string;
}

const quote = JSON.stringify;

/** Makes a game's export available as `ticksealGame`, and gives it a derived version. The page runs the same code. */
export function importGame(path: string, exportName: string, version?: string): string {
  const assignment = version ? `\nticksealGame.version = ${quote(version)};` : '';
  return `import { ${quote(exportName)} as ticksealGame } from ${quote(path)};${assignment}`;
}

/** Lists the games among a file's exports. One that is exported under two names counts once. */
export function surveyEntry(file: string, version?: string): string {
  return `import * as exported from ${quote(file)};
import { gameId } from ${quote(sdkFile('game/game.js'))};
const games = new Map();
for (const [exportName, game] of Object.entries(exported)) {
  if (typeof game?.init !== 'function' || typeof game.step !== 'function' || games.has(game)) continue;
  try {
    ${version ? `game.version = ${quote(version)};` : ''}
    games.set(game, { exportName, name: game.name, id: gameId(game) });
  } catch (error) {
    games.set(game, { exportName, error: error.message });
  }
}
globalThis.ticksealAnswer = JSON.stringify([...games.values()]);
`;
}

/** A bundle's one export. Servers keep bundles for ever, so its shape is a format: see docs/reference/bundles.md. */
export function bundleEntry(file: string, exportName: string, version?: string): string {
  return `${importGame(file, exportName, version)}
import { ScriptEngine } from ${quote(sdkFile('game/engine.js'))};
import { gameId } from ${quote(sdkFile('game/game.js'))};
import { commandBytes } from ${quote(sdkFile('game/input.js'))};
export const tickseal = {
  format: ${BUNDLE_FORMAT},
  id: gameId(ticksealGame),
  commandBytes: commandBytes(ticksealGame),
  createEngine: () => new ScriptEngine(ticksealGame),
};
`;
}
