import { TicksealError } from '../error.js';
import { ScriptEngine } from '../game/engine.js';
import { type Game, gameId } from '../game/game.js';
import type { Report as FullReport, Verdict } from '../generated/sim.js';
import initVerifier, { verify } from '../match/generated/verifier.js';

export interface VerifyOptions {
  /** The keys of your servers, from `/v1/keys`. A replay that none of them issued is then `untrusted`. */
  trust?: string[];
}

/** What `tickseal verify --json` prints. The header's values are null if the file is cut off within it. */
export interface Report extends FullReport {
  /** Never `agreed`, since the game is played again. Treat a verdict that you do not know as not verified. */
  verdict: Exclude<Verdict, 'agreed'>;
}

interface NodeProcess {
  getBuiltinModule(name: 'node:fs/promises'): { readFile(url: URL): Promise<Uint8Array> };
}

let verifier: Promise<unknown> | undefined;

/**
 * Checks a replay's chain and signatures, and plays it again on `game`. `file` is the replay itself, not
 * its path. The thread is busy meanwhile.
 */
export async function verifyReplay(
  file: string | Uint8Array | ArrayBuffer | Blob,
  game: Game,
  { trust }: VerifyOptions = {},
): Promise<Report> {
  const id = gameId(game);
  if (trust && !(Array.isArray(trust) && trust.every((key) => /^[0-9a-f]{64}$/.test(key)))) {
    throw new TicksealError('bad-request', 'trust is a list of keys in hexadecimal, as /v1/keys gives them');
  }
  const [bytes] = await Promise.all([new Blob([file as BlobPart]).arrayBuffer(), (verifier ??= loadVerifier())]);
  let report: Report;
  try {
    report = JSON.parse(verify(new Uint8Array(bytes), new ScriptEngine(game), JSON.stringify(trust))) as Report;
  } catch (cause) {
    throw new TicksealError(
      'bad-replay',
      `this is not a replay (${(cause as Error).message}): pass the contents of the file`,
      { cause },
    );
  }
  if (report.module !== null && report.module !== id && report.verdict !== 'tampered') {
    throw new TicksealError(
      'version-mismatch',
      `the replay is of ${report.module}, not of ${id}: pass the game that it was played with`,
    );
  }
  return report;
}

async function loadVerifier(): Promise<unknown> {
  const url = new URL('../match/generated/verifier_bg.wasm', import.meta.url);
  try {
    // Node cannot fetch a file.
    const fs =
      url.protocol === 'file:' &&
      (globalThis as unknown as { process: NodeProcess }).process.getBuiltinModule('node:fs/promises');
    return await initVerifier(fs ? { module_or_path: await fs.readFile(url) } : undefined);
  } catch (cause) {
    verifier = undefined;
    throw new TicksealError('unreachable', 'the verifier could not be loaded: keep verifier_bg.wasm beside the SDK', {
      cause,
    });
  }
}
