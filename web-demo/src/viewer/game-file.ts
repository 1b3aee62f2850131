// The file of a replay's game: a wasm module, or a TypeScript game's bundle.

import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import type { ReplayLog } from 'tickseal/verify';
import { SCRIPT_PREFIX } from '../../../sdk/src/generated/sim.js';
import type { GameFile } from '../sandbox/messages.js';

/** The hashes of all of the arena's modules, with commas between them. The build fills it in. */
declare const ARENA_MODULES: string;

type Kind = GameFile['kind'];

export const KIND_NAMES: Record<Kind, string> = { module: 'game module', bundle: 'bundle' };

/** Old replays name earlier modules. */
export function isArena(module: string | null | undefined): boolean {
  return ARENA_MODULES.split(',').includes(module ?? '');
}

export function kindNamedBy({ module }: ReplayLog): Kind {
  return module.startsWith(SCRIPT_PREFIX) ? 'bundle' : 'module';
}

/** Null for any other file, and for one that cannot be read, such as a folder. */
export async function kindOf(file: Blob): Promise<Kind | null> {
  // As text it has no byte order mark.
  const start = await file
    .slice(0, 32)
    .text()
    .catch(() => '');
  return start.startsWith('\0asm') ? 'module' : start.startsWith('// tickseal bundle ') ? 'bundle' : null;
}

export function hashOf({ bytes }: GameFile): string {
  return bytesToHex(sha256(bytes));
}

/** What to do about a game that the server lacks. */
export function describeMissing(log: ReplayLog): string {
  if (kindNamedBy(log) === 'module')
    return 'This server does not have the game module. Drop its .wasm file here to see the match.';
  return (
    `This server does not have the bundle of ${log.module.slice(SCRIPT_PREFIX.length)}. ` +
    'Make it with “tickseal-bundle” or the Vite plugin, and drop it here to see the match. ' +
    'Once the operator adds it with “tickseal game add”, everybody can.'
  );
}
