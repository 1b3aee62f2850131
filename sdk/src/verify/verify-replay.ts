import { TicksealError } from '../error.js';
import { ScriptEngine } from '../game/engine.js';
import { type Game, gameId } from '../game/game.js';
import initVerifier, { verify } from '../match/generated/verifier.js';
import type { Rules } from '../rooms/index.js';

export interface VerifyOptions {
  /** The keys of your servers, from `/v1/keys`. A replay that none of them issued is then `untrusted`. */
  trust?: string[];
}

/** What `tickseal verify --json` prints. The header's values are null if the file is cut off within it. */
export interface Report {
  /** Treat one that you do not know as not verified. */
  verdict: 'verified' | 'diverged' | 'unconfirmed' | 'inconclusive' | 'incomplete' | 'untrusted' | 'tampered';
  /** The grounds, in plain words. */
  message: string;
  /** What playing again gave, if the verdict is `verified` or `diverged`. */
  result: string | null;
  attestation: 'witnessed' | 'countersigned' | 'self-signed' | 'unsigned';
  /** Whether the result was played again from a whole, witnessed log of authenticated seats. */
  rankable: boolean;
  /** The hash of the replay's values. */
  id: string;
  match: string | null;
  issuer: string | null;
  module: string | null;
  mode: Rules['mode'] | null;
  /** A room's creator chooses these two, so check them before you rank a result. */
  options: string | null;
  tickMicros: number | null;
  startMs: number | null;
  ticks: number;
  /** The last tick that a signature covers. Anybody could have written the seals after it. */
  signedTicks: number;
  players: { key: string; name: string; user: string; authenticated: boolean }[];
  /** What was found to hold, in sentences. */
  checked: string[];
  /** The tick, the seats, and the first and last line that `message` names. */
  tick?: number;
  seats?: number[];
  lines?: [number, number];
}

interface NodeProcess {
  getBuiltinModule(name: 'node:fs/promises'): { readFile(url: URL): Promise<Uint8Array> };
}

let verifier: Promise<unknown> | undefined;

/**
 * Checks a replay's chain and signatures, and plays it again on `game`. `file` is the replay itself, not
 * its path. The thread is busy meanwhile.
 */
export async function verifyReplay(file: string | Uint8Array | ArrayBuffer | Blob, game: Game, { trust }: VerifyOptions = {}): Promise<Report> {
  const id = gameId(game);
  if (trust && !(Array.isArray(trust) && trust.every((key) => /^[0-9a-f]{64}$/.test(key)))) {
    throw new TicksealError('bad-request', 'trust is a list of keys in hexadecimal, as /v1/keys gives them');
  }
  const [bytes] = await Promise.all([new Blob([file as BlobPart]).arrayBuffer(), (verifier ??= loadVerifier())]);
  let report: Report;
  try {
    report = JSON.parse(verify(new Uint8Array(bytes), new ScriptEngine(game), JSON.stringify(trust))) as Report;
  } catch (cause) {
    throw new TicksealError('bad-replay', `this is not a replay (${(cause as Error).message}): pass the contents of the file`, { cause });
  }
  if (report.module !== null && report.module !== id && report.verdict !== 'tampered') {
    throw new TicksealError('version-mismatch', `the replay is of ${report.module}, not of ${id}: pass the game that it was played with`);
  }
  return report;
}

async function loadVerifier(): Promise<unknown> {
  const url = new URL('../match/generated/verifier_bg.wasm', import.meta.url);
  try {
    // Node cannot fetch a file.
    const fs = url.protocol === 'file:' && (globalThis as unknown as { process: NodeProcess }).process.getBuiltinModule('node:fs/promises');
    return await initVerifier(fs ? { module_or_path: await fs.readFile(url) } : undefined);
  } catch (cause) {
    verifier = undefined;
    throw new TicksealError('unreachable', 'the verifier could not be loaded: keep verifier_bg.wasm beside the SDK', { cause });
  }
}
