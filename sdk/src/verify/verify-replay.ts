import { TicksealError } from '../error.js';
import { type Bundle, scriptOf } from '../game/bundle.js';
import type { AnyGame } from '../game/game.js';
import type { Report as FullReport, Verdict } from '../generated/sim.js';
import initVerifier, { verify } from '../match/generated/verifier.js';
import { readWasm } from '../node.js';

export interface VerifyOptions {
  /** The keys of your servers, from `/v1/keys`. A replay that none of them issued is then `untrusted`. */
  trust?: string[];
}

/** What `tickseal verify --json` prints. The header's values are null if the file is cut off within it. */
export interface Report extends FullReport {
  /** Never `agreed`, since the game is played again. Treat a verdict that you do not know as not verified. */
  verdict: Exclude<Verdict, 'agreed'>;
}

let verifier: Promise<unknown> | undefined;

/**
 * Checks a replay's chain and signatures, and plays it again on `game`, or its bundle. `file` is the replay itself, not
 * its path. The thread is busy meanwhile.
 */
export async function verifyReplay(
  file: string | Uint8Array | ArrayBuffer | Blob,
  game: AnyGame | Bundle,
  { trust }: VerifyOptions = {},
): Promise<Report> {
  const { id, createEngine } = scriptOf(game);
  if (trust && !(Array.isArray(trust) && trust.every((key) => /^[0-9a-f]{64}$/.test(key)))) {
    throw new TicksealError('bad-request', 'trust is a list of keys in hexadecimal, as /v1/keys gives them');
  }
  const [bytes] = await Promise.all([new Blob([file as BlobPart]).arrayBuffer(), (verifier ??= loadVerifier())]);
  let report: Report;
  try {
    report = JSON.parse(verify(new Uint8Array(bytes), createEngine(), JSON.stringify(trust))) as Report;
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
  try {
    return await initVerifier(await readWasm('verifier'));
  } catch (cause) {
    verifier = undefined;
    throw new TicksealError('unreachable', 'the verifier could not be loaded: keep verifier_bg.wasm beside the SDK', {
      cause,
    });
  }
}
